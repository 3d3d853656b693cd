"""Where a picture comes from, and which files in a folder are pictures."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar, cast

import numpy as np

from nirvis.arrays import Array
from nirvis.errors import FailureKind, InputError, NirvisError
from nirvis.files import PathLike

T = TypeVar("T")
Modality = Literal["vis", "nir"]
MODALITIES: tuple[Modality, ...] = ("vis", "nir")

MAX_PICTURE_BYTES = 2**28
PICTURE_SUFFIXES = frozenset(
    ".png .jpg .jpeg .jpe .jfif .bmp .tif .tiff .pgm .ppm .pnm .webp .heic .heif .avif .gif".split()  # noqa: SIM905
)
VIDEO_SUFFIXES = frozenset(
    ".mp4 .m4v .mov .avi .mkv .webm .mpg .mpeg .mjpeg .mjpg .wmv .ts .h264".split()  # noqa: SIM905
)
ANNOTATION_SUFFIXES = (".pts", ".pos")
MEDIA_SUFFIXES = PICTURE_SUFFIXES | VIDEO_SUFFIXES
_SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN")


def require_modality(modality: str | None) -> None:
    if modality not in (None, *MODALITIES):
        raise NirvisError(f"the modality is vis or nir, not {modality!r}")


@dataclass(frozen=True, eq=False, slots=True)
class Source:
    """A picture that has not been read yet, with whatever is known of its face."""

    name: str
    """What results and errors call it: for a file, the path as the user gave it."""
    content: Path | bytes | Array
    eyes: tuple[float, float, float, float] | None = None
    annotation: Path | None = None
    """A .pts or .pos file. Without one, such a file beside the picture is used."""
    is_crop: bool = False
    """The picture is a ready crop, to be taken as aligned."""
    is_tight: bool = False
    """The face fills the picture, which is taken as aligned only if detection fails."""

    @staticmethod
    def of(picture: "Picture") -> "Source":
        if isinstance(picture, Source):
            return picture
        if isinstance(picture, np.ndarray):
            return Source("<array>", picture)
        if isinstance(picture, bytes):
            return Source("<bytes>", picture)
        if not isinstance(picture, str | os.PathLike):
            raise NirvisError(
                f"a picture is a path, bytes or a NumPy array, not a {type(picture).__name__}"
            )
        return Source(os.fspath(picture), Path(picture).absolute())

    def failure(self, kind: FailureKind, reason: str) -> InputError:
        return InputError(self.name, kind, reason)

    def data(self) -> bytes:
        """The file's bytes, or the array's."""
        if isinstance(self.content, np.ndarray):
            return self.content.tobytes()
        if isinstance(self.content, bytes):
            return self.content
        try:
            if self.content.is_dir():
                raise self.failure("unreadable", "a folder that holds no pictures")
            if self.content.stat().st_size > MAX_PICTURE_BYTES:
                limit = MAX_PICTURE_BYTES >> 20
                raise self.failure("too_large", f"larger than the limit of {limit} MiB")
            with self.content.open("rb") as file:
                return file.read(None if self.content.is_file() else MAX_PICTURE_BYTES)
        except OSError as error:
            raise self.failure("unreadable", error.strerror or str(error)) from error

    def annotation_file(self) -> Path | None:
        if self.annotation or not (isinstance(self.content, Path) and self.content.name):
            return self.annotation
        return next(
            filter(os.path.isfile, map(self.content.with_suffix, ANNOTATION_SUFFIXES)), None
        )

    def digest(self) -> bytes:
        return hashlib.sha256(self.data()).digest()[:16]


Picture = PathLike | Array | bytes | Source
"""A path, a file's bytes, or a grey or RGB array of any depth."""


def each(items: Iterable[T]) -> Iterable[T]:
    """The items, where a lone path or picture stands for a list of one, not for its letters."""
    is_lone = isinstance(items, str | bytes | os.PathLike | Source | int)
    return [cast(T, items)] if is_lone else items


def visible_entries(folder: Path) -> list[Path]:
    """A folder's entries in order, less those that operating systems leave behind."""
    names = sorted(entry.name for entry in folder.iterdir())
    return [folder / name for name in names if name[0] != "." and name not in _SYSTEM_FOLDERS]


def files_under(
    folder: Path, suffixes: frozenset[str] = PICTURE_SUFFIXES, _above: tuple[Path, ...] = ()
) -> Iterator[Path]:
    """The pictures in a folder and its subfolders. Links are followed, but not in circles."""
    if folder.resolve() in _above:
        return
    for entry in visible_entries(folder):
        if entry.is_dir():
            yield from files_under(entry, suffixes, (*_above, folder.resolve()))
        elif entry.suffix.lower() in suffixes:
            yield entry


def paths_under(folder: PathLike, suffixes: frozenset[str]) -> list[str]:
    """`files_under`, with the folder spelt as the user gave it."""
    files = files_under(Path(folder), suffixes)
    return [os.path.join(folder, file.relative_to(folder)) for file in files]
