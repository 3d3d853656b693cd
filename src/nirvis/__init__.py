"""Match faces from a near-infrared camera against ordinary photos."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nirvis.datasets import Dataset, Sample, load_dataset
    from nirvis.errors import InputError, NirvisError
    from nirvis.experiments.evaluation import evaluate
    from nirvis.experiments.papers import reproduce
    from nirvis.faces import ALIGNMENTS, Crop
    from nirvis.gallery import Gallery
    from nirvis.keypoints.dsift import dsift
    from nirvis.keypoints.fcbf import FCBF
    from nirvis.models import Encoder, Model, load_model
    from nirvis.models.export import export
    from nirvis.parallel import cluster
    from nirvis.recipes import Recipe, Workspace, calibrate, load_recipe, pretrain, train
    from nirvis.review import Visits
    from nirvis.watch import Watcher

__all__ = [
    "ALIGNMENTS", "FCBF", "Crop", "Dataset", "Encoder", "Gallery", "InputError", "Model",
    "NirvisError", "Recipe", "Sample", "Visits", "Watcher", "Workspace", "calibrate", "cluster",
    "dsift", "evaluate", "export", "load_dataset", "load_model", "load_recipe", "pretrain",
    "reproduce", "train",
]  # fmt: skip

# Each name is imported when it is first used, so that a command pays only for what it needs.
_MODULES = {
    "datasets": "Dataset Sample load_dataset",
    "errors": "InputError NirvisError",
    "experiments.evaluation": "evaluate",
    "experiments.papers": "reproduce",
    "faces": "ALIGNMENTS Crop",
    "keypoints.dsift": "dsift",
    "keypoints.fcbf": "FCBF",
    "gallery": "Gallery",
    "models": "Encoder Model load_model",
    "models.export": "export",
    "parallel": "cluster",
    "recipes": "Recipe Workspace calibrate load_recipe pretrain train",
    "review": "Visits",
    "watch": "Watcher",
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names.split():
            return globals().setdefault(name, getattr(import_module(f"nirvis.{module}"), name))
    raise AttributeError(f"module 'nirvis' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
