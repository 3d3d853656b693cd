"""Where a picture comes from."""

import hashlib
import io
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, TypeVar, cast

import numpy as np
from PIL import Image

from nirvis.arrays import Array
from nirvis.errors import FailureKind, InputError, NirvisError, brief
from nirvis.storage.files import PathLike

T = TypeVar("T")

MAX_PICTURE_BYTES = 2**28
ANNOTATION_SUFFIXES = (".pts", ".pos")


@dataclass(frozen=True, eq=False, slots=True)
class Source:
    """A picture that has not been read yet, with whatever is known of its face."""

    name: str
    """What results and errors call it: for a file, the path as the user gave it."""
    content: Path | bytes | Array | Image.Image
    eyes: tuple[float, float, float, float] | None = None
    annotation: Path | None = None
    """A .pts or .pos file. Without one, such a file beside the picture is used."""
    is_crop: bool = False
    """The picture is a ready crop, to be taken as aligned."""
    is_tight: bool = False
    """The face fills the picture, which is taken as aligned only if detection fails."""
    is_patch: bool = False
    """The content is a face as `to_patch` stores it."""

    @staticmethod
    def of(picture: "Picture") -> "Source":
        if isinstance(picture, Source):
            return picture
        if isinstance(picture, np.ndarray):
            return Source("<array>", picture)
        if isinstance(picture, Image.Image):
            return Source(getattr(picture, "filename", "") or "<image>", picture)
        if isinstance(picture, bytes | bytearray | memoryview):
            return Source("<bytes>", bytes(picture))
        if isinstance(picture, str | os.PathLike):
            name = os.fspath(picture)
            return Source(name if os.path.lexists(name) else brief(name), Path(picture).absolute())
        if hasattr(picture, "read") and not isinstance(picture, io.TextIOBase):
            label = getattr(picture, "name", None)
            data = picture.read(MAX_PICTURE_BYTES + 1)
            return Source(label if isinstance(label, str) else "<file>", data)
        raise NirvisError(
            "a picture is a path, bytes, a binary file, a PIL image or a NumPy array, "
            f"not a {type(picture).__name__}"
        )

    def failure(self, kind: FailureKind, reason: str) -> InputError:
        return InputError(self.name, kind, reason)

    def data(self) -> bytes:
        """The file's bytes, or the pixels'."""
        if isinstance(self.content, np.ndarray | Image.Image):
            return self.content.tobytes()
        if isinstance(self.content, bytes):
            self._require_size(len(self.content))
            return self.content
        try:
            if self.content.is_dir():
                raise self.failure("unreadable", "a folder that holds no pictures")
            self._require_size(self.content.stat().st_size)
            with self.content.open("rb") as file:
                return file.read(None if self.content.is_file() else MAX_PICTURE_BYTES)
        except (OSError, ValueError) as error:  # Their own words would repeat the whole name.
            raise self.failure("unreadable", getattr(error, "strerror", "not a path")) from None

    def _require_size(self, size: int) -> None:
        if size > MAX_PICTURE_BYTES:
            raise self.failure(
                "too_large", f"larger than the limit of {MAX_PICTURE_BYTES >> 20} MiB"
            )

    def annotation_file(self) -> Path | None:
        if self.annotation or not (isinstance(self.content, Path) and self.content.name):
            return self.annotation
        return next(
            filter(os.path.isfile, map(self.content.with_suffix, ANNOTATION_SUFFIXES)), None
        )

    def digest(self) -> bytes:
        return hashlib.sha256(self.data()).digest()[:16]


Picture = PathLike | Array | bytes | bytearray | memoryview | BinaryIO | Image.Image | Source
"""A path, a file's bytes, an open file, a PIL image, or a grey or RGB array of any depth."""


def each(items: Iterable[T]) -> Iterable[T]:
    """The items, where a lone path or picture stands for a list of one, not for its letters."""
    is_lone = isinstance(items, str | bytes | bytearray | memoryview | io.IOBase) or not isinstance(
        items, Iterable
    )
    return [cast(T, items)] if is_lone else items
