"""Labelled NIR and VIS pictures, from a manifest, from folders, or from CASIA NIR-VIS 2.0."""

from nirvis.datasets.dataset import Dataset, Fold, Sample, people_of, set_aside
from nirvis.datasets.load import DatasetLike, load_dataset

__all__ = ["Dataset", "DatasetLike", "Fold", "Sample", "load_dataset", "people_of", "set_aside"]
