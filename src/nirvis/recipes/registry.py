"""Recipes by name, or from a TOML file that changes a named one's settings."""

import os
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from nirvis.defaults import DEFAULT_RECIPE
from nirvis.errors import NirvisError
from nirvis.recipes.adapt import Adapt
from nirvis.recipes.idr import Idr
from nirvis.recipes.keypoints import Keypoints
from nirvis.recipes.lightcnn import Pretrain
from nirvis.recipes.recipe import Recipe
from nirvis.storage.files import PathLike, read_toml

RecipeLike = Recipe | PathLike
R = TypeVar("R", bound=Recipe)


_PAPER_IDR: dict[str, Any] = {
    "steps": 100_000,
    "learning_rate": 1e-4,
    "optimiser": "sgd",
    "backbone_rate": 1.0,
    "augmentation": "shifted",
    "warm": False,
}

RECIPES: dict[str, Recipe] = {
    "adapt": Adapt(),
    "keypoints": Keypoints(points="ff1", alignment="five-points", compress=True),
    "keypoints-paper": Keypoints(),
    **{f"dr-{d}": Idr(dimensions=d, unique=False) for d in (64, 128)},
    **{f"idrm-{d}": Idr(dimensions=d, maxout=False) for d in (64, 128)},
    **{f"idr-{d}": Idr(dimensions=d) for d in (64, 128)},
    **{f"idr-{d}-paper": Idr(dimensions=d, **_PAPER_IDR) for d in (64, 128)},
    "idr-warm": Idr(),
    "lightcnn": Pretrain(),
    "lightcnn-paper": Pretrain(steps=4_000_000, optimiser="sgd"),
}


def load_recipe(recipe: RecipeLike = DEFAULT_RECIPE, **settings: object) -> Recipe:
    """A recipe by name or from a file, with any `settings` that aren't None changed."""
    if isinstance(recipe, Recipe):
        found, label = recipe, "the recipe"
    elif not isinstance(recipe, str | os.PathLike):
        raise NirvisError(f"a recipe is a name, a path or an instance of Recipe, not {recipe!r}")
    elif (label := os.fspath(recipe)) in RECIPES:
        found = RECIPES[label]
    elif Path(label).is_file():
        found = _from_file(Path(label))
    else:
        raise NirvisError(f"{label}: neither a TOML file nor one of {', '.join(RECIPES)}")
    return _changed(
        found, {key: value for key, value in settings.items() if value is not None}, label
    )


def _changed(recipe: R, settings: dict[str, Any], label: str) -> R:
    known = msgspec.structs.asdict(recipe)
    if unknown := settings.keys() - known.keys():
        raise NirvisError(f"{label}: has no setting {min(unknown)!r}; it has {', '.join(known)}")
    try:
        return msgspec.convert(known | settings, type(recipe))
    except msgspec.ValidationError as error:
        raise NirvisError(f"{label}: {error}") from error


def _from_file(path: Path) -> Recipe:
    settings = read_toml(path)
    name = settings.pop("recipe", None)
    if not isinstance(name, str) or name not in RECIPES:
        raise NirvisError(
            f'{path}: needs a line such as recipe = "adapt", naming one of {", ".join(RECIPES)}'
        )
    for key in settings.keys() & {"backbone", "teacher"}:
        beside = path.parent / str(settings[key])
        if os.path.isfile(beside):  # Path.is_file raises on an overlong name.
            settings[key] = str(beside.absolute())
    return _changed(RECIPES[name], settings, str(path))
