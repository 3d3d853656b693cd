"""The pictures and videos in a folder."""

import os
from collections.abc import Iterator
from pathlib import Path

from nirvis.faces.source import ANNOTATION_SUFFIXES
from nirvis.media.kinds import kind_of
from nirvis.progress import log
from nirvis.storage.files import PathLike

_SYSTEM_ENTRIES = ("__MACOSX", "@eaDir", "$RECYCLE.BIN")


def visible_entries(folder: Path) -> list[Path]:
    """A folder's entries in order, less those that operating systems hide."""
    names = sorted(entry.name for entry in folder.iterdir())
    return [folder / name for name in names if name[0] != "." and name not in _SYSTEM_ENTRIES]


def everything_under(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Links are followed, but not in circles."""
    if (real := folder.resolve()) in above:
        return
    for entry in visible_entries(folder):
        if entry.is_dir():
            yield from everything_under(entry, (*above, real))
        else:
            yield entry


def files_under(folder: Path, *, videos: bool = False) -> list[Path]:
    """The pictures in a folder and its subfolders. What is passed over is counted in the log."""
    wanted = ("picture", "video") if videos else ("picture",)
    found: list[Path] = []
    others: list[Path] = []
    for file in everything_under(folder):
        if file.suffix.lower() not in ANNOTATION_SUFFIXES:
            (found if kind_of(file) in wanted else others).append(file)
    if others:
        log.warning(
            "%s: passed over %d file%s that %s, such as %s",
            folder,
            len(others),
            "s" * (len(others) > 1),
            ("are " if len(others) > 1 else "is ")
            + ("neither picture nor video" if videos else "no picture"),
            others[0].relative_to(folder),
        )
    return found


def paths_under(folder: PathLike, *, videos: bool = False) -> list[str]:
    """`files_under`, with the folder spelt as the user gave it."""
    files = files_under(Path(folder), videos=videos)
    return [os.path.join(folder, file.relative_to(folder)) for file in files]
