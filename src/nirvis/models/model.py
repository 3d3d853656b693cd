"""A Model: an encoder, its thresholds, and where it came from."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from nirvis.arrays import Floats, unit
from nirvis.decision import Embedded, Thresholds, Verification, compare
from nirvis.defaults import VERIFY_FAR
from nirvis.errors import InputError, NirvisError, attempt
from nirvis.faces import (
    VIS,
    Crop,
    Face,
    Modality,
    Picture,
    Source,
    main_face,
    modality_named,
    only_face,
)
from nirvis.faces.source import each
from nirvis.models.encoder import Encoder
from nirvis.models.file import write_model
from nirvis.parallel import staged
from nirvis.progress import log
from nirvis.storage.files import PathLike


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
        return self.encoder.digest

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
        """`modality` is what the user says of it, which counts only if it has no colour."""
        return self._embedded(crop, self.encoder.encode(crop), modality_named(modality))

    def _embedded(self, crop: Crop, vector: Floats, modality: Modality | None = None) -> Embedded:
        if not np.isfinite(vector := unit(vector)).all():
            raise NirvisError(f"{self.name or 'the model'}: its embeddings are not finite")
        # A crowd's rule is laxer between colour and grey, and needs no word on either.
        said = None if self.thresholds.crowd and modality == VIS else modality
        return Embedded(vector, VIS if crop.natural else said, crop.box, crop.quality)

    def _embed_batch(self, found: list[Crop | InputError]) -> list[Embedded | InputError]:
        crops = [crop for crop in found if isinstance(crop, Crop)]
        vectors = iter(self.encoder.encode_many(crops) if crops else ())
        return [self._embedded(c, next(vectors)) if isinstance(c, Crop) else c for c in found]

    def embed_face(self, face: Face, modality: Modality | None = None) -> Embedded:
        return self.embed_crop(self.encoder.alignment.cut(face), modality)

    def embed(self, picture: Picture) -> Floats:
        """The unit vector of the picture's main face. Raises InputError if it has none."""
        return self.embed_crop(main_face(Source.of(picture), self.encoder.alignment)).vector

    def embed_many(self, pictures: Iterable[Picture]) -> Iterator[Floats | InputError]:
        """`embed` on every core, in order, with each failure in its picture's place."""
        faces = self.main_faces(pictures)
        return (face.vector if isinstance(face, Embedded) else face for face in faces)

    def main_faces(self, pictures: Iterable[Picture]) -> Iterator[Embedded | InputError]:
        """`embed_many`, with what a decision needs to know of each face."""
        find = partial(attempt, partial(main_face, alignment=self.encoder.alignment))
        return staged(find, self._embed_batch, map(Source.of, each(pictures)), self.encoder.batch)

    def verify(
        self, a: Picture, b: Picture, *, far: float = VERIFY_FAR, modality: Modality | None = None
    ) -> Verification:
        """Whether two pictures show one person. `modality` is that of those without colour."""
        faces = [only_face(Source.of(picture), self.encoder.alignment) for picture in (a, b)]
        first, second = (self.embed_face(face, modality) for face in faces)
        result = compare(self.thresholds, first, second, far)
        if result.threshold is None:
            self.warn_uncalibrated()
        return result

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
