"""Tell the kinds of data set apart."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from nirvis.datasets.casia import read_casia
from nirvis.datasets.dataset import Dataset, Sample
from nirvis.datasets.folders import read_folders
from nirvis.datasets.manifest import read_manifest
from nirvis.errors import NirvisError
from nirvis.files import PathLike

DatasetLike = Dataset | PathLike | Sequence[Sample]


def load_dataset(
    source: DatasetLike, *, crops: bool = False, annotations: PathLike | None = None
) -> Dataset:
    """A data set from a CSV manifest, a folder of people, a CASIA folder, or a list of samples.

    `crops` says that the pictures are ready crops, or for CASIA, to use its 128×128 ones.
    `annotations` is a tree of .pos or .pts files that mirrors CASIA's.
    """
    if isinstance(source, Dataset):
        return source
    folder = None if annotations is None else Path(annotations).absolute()
    if folder and not folder.is_dir():
        raise NirvisError(f"{annotations}: no such folder")
    if not isinstance(source, str | os.PathLike):
        return Dataset("the samples", list(source))
    path = Path(source)
    if (path / "protocols").is_dir():
        return read_casia(path, crops, folder)
    if folder:
        raise NirvisError(f"{path}: not a CASIA folder; put .pos or .pts files beside the pictures")
    dataset = read_folders(path) if path.is_dir() else read_manifest(path)
    for sample in dataset.samples if crops else ():
        sample.source = replace(sample.source, is_crop=True)
    return dataset
