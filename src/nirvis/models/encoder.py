"""The one thing that a recognition method must provide."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import ClassVar, Self

import numpy as np

from nirvis.arrays import Floats
from nirvis.errors import NirvisError
from nirvis.faces import Alignment, Crop
from nirvis.parallel import batched, threaded


class Encoder(ABC):
    """Turns an aligned face into a vector. Faces are then compared by the cosine.

    `encode` is called from several threads at once.
    """

    kind: ClassVar[str] = ""
    """Names the class in model files. Only encoders that can be saved need one."""

    alignment: Alignment
    digest: str
    """Identifies the weights: encoders with equal digests must give the same vectors."""
    batch: int = 8
    """How many crops `encode_many` is best given at once."""

    @abstractmethod
    def encode(self, crop: Crop) -> Floats:
        """A vector of any length but zero."""

    def encode_many(self, crops: Sequence[Crop]) -> Floats:
        """A row for each. Override it where a batch is quicker."""
        return np.array([self.encode(crop) for crop in crops])

    def to_files(self) -> dict[str, bytes]:
        """What a model file must hold to make this encoder again."""
        raise NirvisError(f"{type(self).__name__} can't be saved: it has no to_files")

    @classmethod
    def from_files(cls, files: dict[str, bytes], digest: str) -> Self:
        """The inverse of `to_files`. It may raise anything if the files are damaged."""
        raise NirvisError(f"{cls.__name__} can't be loaded: it has no from_files")


def encoded(encoder: Encoder, crops: Iterable[Crop]) -> Iterator[Floats]:
    """Each crop's vector, in batches on every core."""
    return chain.from_iterable(threaded(encoder.encode_many, batched(crops, encoder.batch)))
