"""Named ways to train a Model."""

from nirvis.recipes.recipe import Fitted, Recipe
from nirvis.recipes.registry import RECIPES, RecipeLike, load_recipe
from nirvis.recipes.training import calibrate, pretrain, train
from nirvis.recipes.workspace import Workspace

__all__ = [
    "RECIPES",
    "Fitted",
    "Recipe",
    "RecipeLike",
    "Workspace",
    "calibrate",
    "load_recipe",
    "pretrain",
    "train",
]
