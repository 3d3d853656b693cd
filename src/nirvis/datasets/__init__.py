"""Labelled pictures, from a manifest, from folders, or from CASIA NIR-VIS 2.0."""

from nirvis.datasets.dataset import (
    Dataset,
    Fold,
    Sample,
    modalities_of,
    people_of,
    set_aside,
    sides_of,
)
from nirvis.datasets.load import DatasetLike, load_dataset

__all__ = [
    "Dataset",
    "DatasetLike",
    "Fold",
    "Sample",
    "load_dataset",
    "modalities_of",
    "people_of",
    "set_aside",
    "sides_of",
]
