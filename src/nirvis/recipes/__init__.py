"""Named ways to train a Model."""

from nirvis.recipes.recipe import Recipe
from nirvis.recipes.registry import RECIPES, RecipeLike, load_recipe
from nirvis.recipes.training import calibrate, pretrain, train
from nirvis.recipes.workspace import Workspace

__all__ = [
    "RECIPES",
    "Recipe",
    "RecipeLike",
    "Workspace",
    "calibrate",
    "load_recipe",
    "pretrain",
    "train",
]
