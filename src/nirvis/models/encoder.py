"""The one thing that a recognition method must provide."""

from abc import ABC, abstractmethod
from typing import ClassVar, Self

from nirvis.arrays import Floats
from nirvis.errors import NirvisError
from nirvis.faces import Alignment, Crop


class Encoder(ABC):
    """Turns an aligned face into a vector. Faces are then compared by the cosine.

    `encode` is called from several threads at once.
    """

    kind: ClassVar[str] = ""
    """Names the class in model files. Only encoders that can be saved need one."""

    alignment: Alignment
    digest: str
    """Identifies the weights: encoders with equal digests must give the same vectors."""

    @abstractmethod
    def encode(self, crop: Crop) -> Floats:
        """A vector of any length but zero."""

    def to_files(self) -> dict[str, bytes]:
        """What a model file must hold to make this encoder again."""
        raise NirvisError(f"{type(self).__name__} can't be saved: it has no to_files")

    @classmethod
    def from_files(cls, files: dict[str, bytes], digest: str) -> Self:
        """The inverse of `to_files`. It may raise anything if the files are damaged."""
        raise NirvisError(f"{cls.__name__} can't be loaded: it has no from_files")
