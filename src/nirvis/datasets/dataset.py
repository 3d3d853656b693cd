"""Samples, and the folds that divide them into training, gallery and probes."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np

from nirvis.errors import NirvisError
from nirvis.faces import NIR, VIS, Modality, Picture, Source, modality_named
from nirvis.faces.modality import FAMILIAR, is_slip

FEWEST_TO_TRAIN = 6
_FOLDS = 3


class Sample:
    """A picture of a known person. Pictures that share a `capture` are never compared.

    `columns` holds whatever else is known of it, for breaking results down.
    """

    __slots__ = ("capture", "columns", "modality", "source", "subject")

    def __init__(
        self,
        picture: Picture,
        subject: str,
        modality: Modality,
        capture: str | None = None,
        columns: Mapping[str, str] | None = None,
    ) -> None:
        self.source = Source.of(picture)
        try:
            self.modality = modality_named(str(modality))
        except NirvisError as error:
            raise NirvisError(f"{self.source.name}: {error}") from None
        self.subject = str(subject)
        self.capture = capture
        self.columns = columns or {}

    @property
    def instant(self) -> object:
        """Equal for twins, which were taken together."""
        return (self.subject, self.capture) if self.capture else self

    def __repr__(self) -> str:
        return f"Sample({self.source.name!r}, {self.subject!r}, {self.modality!r})"


def people_of(samples: Iterable[Sample]) -> list[str]:
    return sorted({sample.subject for sample in samples})


def modalities_of(samples: Iterable[Sample]) -> list[Modality]:
    """The first is the reference, which people are enrolled from: VIS if there is any, then NIR."""
    found = {sample.modality for sample in samples}
    return sorted(found, key=lambda modality: (modality != VIS, modality != NIR, modality))


def sides_of(samples: Iterable[Sample]) -> tuple[list[Sample], list[Sample]]:
    """The pictures of the reference modality, and all the others."""
    samples = list(samples)
    reference = modalities_of(samples)[:1]
    enrolled = [sample for sample in samples if sample.modality in reference]
    return enrolled, [sample for sample in samples if sample.modality not in reference]


def signature(samples: Iterable[Sample]) -> str:
    """Changes when a picture or its labels do. It decides whether saved work can be resumed."""
    digest = hashlib.sha256()
    for sample in samples:
        source, content = sample.source, sample.source.content
        version: object
        if isinstance(content, Path):
            files = [content, source.annotation_file()]
            version = [
                (f, f.stat().st_size, f.stat().st_mtime_ns) for f in files if f and f.is_file()
            ]
        else:
            version = source.digest()
        labels = sample.subject, sample.modality, sample.capture
        framing = source.eyes, source.is_crop, source.is_tight
        digest.update(ascii((version, labels, framing)).encode())
    return digest.hexdigest()


@dataclass(frozen=True)
class Fold:
    name: str
    train: Sequence[Sample]
    gallery: Sequence[Sample]
    probes: Sequence[Sample]

    @property
    def test(self) -> list[Sample]:
        return [*self.gallery, *self.probes]


@dataclass(frozen=True)
class Dataset:
    name: str
    samples: Sequence[Sample]
    """Every picture, once."""
    given_folds: Sequence[Fold] = ()
    development: Sequence[Sample] = ()
    """The training list of CASIA's View 1."""

    def __post_init__(self) -> None:
        if not self.samples:
            raise NirvisError(f"{self.name}: holds no pictures")
        for a, b in combinations(modalities_of(self.samples), 2):
            if is_slip(a, b) and not {a, b} <= set(FAMILIAR):
                raise NirvisError(
                    f"{self.name}: the modalities {a!r} and {b!r} may be one; "
                    "give them the same name, or clearly different ones"
                )
        for fold in self.given_folds:
            if both := sorted(set(people_of(fold.train)) & set(people_of(fold.test))):
                raise NirvisError(
                    f"{self.name}: fold {fold.name} both trains and tests on {', '.join(both[:5])}"
                )

    @property
    def folds(self) -> Sequence[Fold]:
        """The data set's own folds, or else seeded ones with disjoint people."""
        for fold in self.given_folds:
            if not (fold.gallery and fold.probes):
                raise NirvisError(f"{self.name}: fold {fold.name} lacks a gallery or probes")
        if self.given_folds:
            return self.given_folds
        people = shuffled_people(self.samples)
        if len(people) < 2:
            raise NirvisError(f"{self.name}: needs two people with pictures of two modalities")
        count = min(_FOLDS, len(people) // 2)
        return [fold_testing(str(k + 1), self.samples, people[k::count]) for k in range(count)]

    def training_samples(self, fold: str | None = None) -> Sequence[Sample]:
        """One fold's training list, or every picture that any fold may train on."""
        if fold is None and not self.given_folds:
            return self.samples
        known = self.given_folds or self.folds
        folds = [f for f in known if fold in (None, f.name)]
        if not folds:
            names = ", ".join(f.name for f in known)
            raise NirvisError(f"{self.name}: has no fold {fold}, only {names}")
        if not any(f.train for f in folds):
            raise NirvisError(f"{self.name}: no picture has the role 'train'")
        return list(dict.fromkeys(sample for f in folds for sample in f.train))


def shuffled_people(samples: Sequence[Sample], seed: int = 0) -> list[str]:
    """The people who have pictures on both sides, in a seeded order."""
    enrolled, probes = map(people_of, sides_of(samples))
    people = sorted(set(enrolled) & set(probes))
    return [people[index] for index in np.random.default_rng(seed).permutation(len(people))]


def fold_testing(name: str, samples: Sequence[Sample], people: Iterable[str]) -> Fold:
    """Enrol these people from one reference picture each, and test them. Train on the rest."""
    tested, (enrolled, others) = set(people), sides_of(samples)
    gallery: dict[str, Sample] = {}
    for sample in enrolled:
        if sample.subject in tested:
            gallery.setdefault(sample.subject, sample)
    twins = {(s.subject, s.capture) for s in gallery.values() if s.capture}
    probes = [s for s in others if s.subject in tested and (s.subject, s.capture) not in twins]
    return Fold(name, [s for s in samples if s.subject not in tested], [*gallery.values()], probes)


def set_aside(samples: Sequence[Sample], seed: int = 0) -> tuple[list[Sample], list[Sample]]:
    """The samples to train on, and those of a quarter of the people (4 to 100) to check on."""
    people = shuffled_people(samples, seed)
    if len(people) < FEWEST_TO_TRAIN:
        raise NirvisError(
            f"training needs {FEWEST_TO_TRAIN} or more people with faces in two modalities, "
            "such as VIS and NIR, "
            f"not {len(people)}"
        )
    aside = set(people[: int(np.clip(round(len(people) / 4), 4, 100))])
    return [s for s in samples if s.subject not in aside], [
        s for s in samples if s.subject in aside
    ]
