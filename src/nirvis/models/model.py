"""A Model: an encoder, its thresholds, and where it came from."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from nirvis.arrays import Floats, unit
from nirvis.defaults import VERIFY_FAR
from nirvis.errors import InputError, NirvisError
from nirvis.faces import Crop, Modality, Picture, Source, main_face, only_face
from nirvis.faces.source import each, require_modality
from nirvis.files import PathLike
from nirvis.models.encoder import Encoder
from nirvis.models.file import write_model
from nirvis.models.thresholds import Thresholds
from nirvis.parallel import spread
from nirvis.progress import log

PREPROCESSING_VERSION = 1
"""Raised by any change to `nirvis.faces` that moves embeddings."""

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Embedded:
    """A face as a unit vector."""

    vector: Floats
    modality: Modality | None
    """None for a grey or single-hue picture that the user said nothing about."""
    box: tuple[int, int, int, int] = (0, 0, 0, 0)


@dataclass(frozen=True)
class Verification:
    score: float
    threshold: float | None
    """None if the model has no thresholds, and then nothing matches."""
    match: bool


def attempt(function: Callable[[Source], T], source: Source) -> T | InputError:
    """The result, or the failure as a value, so that one bad picture doesn't stop a batch."""
    try:
        return function(source)
    except InputError as error:
        return error.detached()


@dataclass
class Model:
    encoder: Encoder
    thresholds: Thresholds = field(default_factory=Thresholds)
    provenance: dict[str, Any] = field(default_factory=dict)
    name: str = ""
    """What `load_model` finds it by: a published name or a path. Empty until it is saved."""

    @property
    def fingerprint(self) -> str:
        """Equal for two models only if their embeddings can be compared."""
        return f"{self.encoder.digest}/{PREPROCESSING_VERSION}"

    @cached_property
    def dimensions(self) -> int:
        """The length of an embedding, found by trying the encoder on a test pattern."""
        alignment = self.encoder.alignment
        pixels = np.indices((alignment.height, alignment.width), np.uint8)[0]
        vector = self.encoder.encode(Crop(pixels, np.full((68, 2), 50.0), (0, 0, 0, 0), False))
        if vector.ndim != 1 or len(vector) == 0 or not np.isfinite(vector).all():
            raise ValueError("the encoder gives no finite vector")
        return len(vector)

    def embed_crop(self, crop: Crop, modality: Modality | None = None) -> Embedded:
        require_modality(modality)
        vector = unit(self.encoder.encode(crop))
        if not np.isfinite(vector).all():
            raise NirvisError(f"{self.name or 'the model'}: its embeddings are not finite")
        return Embedded(vector, modality or ("vis" if crop.natural else None), crop.box)

    def embed(self, picture: Picture) -> Floats:
        """The unit vector of the picture's main face. Raises InputError if it has none."""
        return self.embed_crop(main_face(Source.of(picture), self.encoder.alignment)).vector

    def embed_many(self, pictures: Iterable[Picture]) -> Iterator[Floats | InputError]:
        """`embed` on every core, in order, with each failure in its picture's place."""
        return spread(partial(attempt, self.embed), map(Source.of, each(pictures)))

    def verify(
        self, a: Picture, b: Picture, *, far: float = VERIFY_FAR, modality: Modality | None = None
    ) -> Verification:
        """Whether two pictures show one person. `modality` is that of those without colour."""
        crops = [only_face(Source.of(picture), self.encoder.alignment) for picture in (a, b)]
        one_in_colour = crops[0].natural != crops[1].natural
        first, second = (
            self.embed_crop(crop, None if one_in_colour and crop.natural else modality)
            for crop in crops
        )
        score = float(first.vector @ second.vector)
        threshold = self.thresholds.at(far, first.modality, second.modality)
        if threshold is None:
            self.warn_uncalibrated()
        return Verification(score, threshold, threshold is not None and score >= threshold)

    def warn_uncalibrated(self) -> None:
        log.warning(
            "%s has no thresholds for these pictures, so it gives scores but never a match. "
            "Set them with `nirvis calibrate`.",
            self.name or "The model",
        )

    def save(self, path: PathLike) -> None:
        """Write a .nirvis file, whole or not at all."""
        write_model(Path(path), self.encoder, self.thresholds, self.provenance)
        self.name = str(Path(path).absolute())
