"""Tell the kinds of data set apart."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from nirvis.datasets.casia import read_casia
from nirvis.datasets.dataset import Dataset, Sample, people_of, shuffled_people, sides_of
from nirvis.datasets.folders import read_folders
from nirvis.datasets.manifest import read_manifest
from nirvis.errors import NirvisError
from nirvis.progress import log
from nirvis.storage.files import PathLike

DatasetLike = Dataset | PathLike | Sequence[Sample]


def load_dataset(
    source: DatasetLike,
    *,
    crops: bool = False,
    annotations: PathLike | None = None,
    photos_will_do: bool = False,
) -> Dataset:
    """A data set from a CSV manifest, a folder of people, a CASIA folder, or a list of samples.

    `crops` says that the pictures are ready crops, or for CASIA, to use its 128×128 ones.
    `annotations` is a tree of .pos or .pts files that mirrors CASIA's.
    `photos_will_do` also admits a plain folder of people's photos.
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
    dataset = (
        read_folders(path, photos_will_do=photos_will_do) if path.is_dir() else read_manifest(path)
    )
    _check_names(dataset)
    for sample in dataset.samples if crops else ():
        sample.source = replace(sample.source, is_crop=True)
    return dataset


def _check_names(dataset: Dataset) -> None:
    """One person under two names would count as their own impostor, and spoil the thresholds."""
    both = set(shuffled_people(dataset.samples))
    spellings: dict[str, str] = {}
    for person in people_of(dataset.samples):
        other = spellings.setdefault(" ".join(person.casefold().split()), person)
        if other != person and not both.issuperset((person, other)):
            raise NirvisError(
                f"{dataset.name}: {other!r} and {person!r} may be one person; "
                "give them the same name, or clearly different ones"
            )
    lone = [[s for s in side if s.subject not in both] for side in sides_of(dataset.samples)]
    if all(lone):
        first, second = (side[-1] for side in lone)
        log.warning(
            "%s: %r has only %s pictures, and %r only %s. Is a name mistyped?", dataset.name,
            first.subject, first.modality.upper(), second.subject, second.modality.upper(),
        )  # fmt: skip
