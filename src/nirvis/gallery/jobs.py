"""From what the user names to jobs: whose each picture or video is."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from nirvis.decision import Who
from nirvis.errors import InputError, NirvisError
from nirvis.faces import NIR, VIS, Picture, Source
from nirvis.gallery.names import clean_who
from nirvis.gallery.staff_list import LIST_SUFFIXES, read_staff_list
from nirvis.media.address import Video, video_name
from nirvis.media.folders import paths_under
from nirvis.media.kinds import is_video

Media = Picture | Video


@dataclass(frozen=True)
class Job:
    who: Who
    item: Source | Video

    @staticmethod
    def of(who: Who, item: Media) -> "Job":
        return Job(who, item if is_video(item) else Source.of(item))  # type: ignore[arg-type]

    @property
    def label(self) -> str:
        return self.item.name if isinstance(self.item, Source) else video_name(self.item)


def jobs_for(
    items: Iterable[Media], who: Who | None, name_from_file: bool = False
) -> Iterator[Job | InputError]:
    """With `who`, everything is that person's. Without, lists, folders or files' names say."""
    if who and name_from_file:
        raise NirvisError("give either --name or --name-from-file")
    for item in items:
        path = Path(item) if isinstance(item, str | os.PathLike) else None
        if path and os.path.isdir(path):
            yield from _folder_jobs(item, who, name_from_file)  # type: ignore[arg-type]
        elif who:
            yield Job.of(who, item)
        elif path and path.suffix.lower() in LIST_SUFFIXES:
            rows = read_staff_list(path)
            yield from (row if isinstance(row, InputError) else Job.of(*row) for row in rows)
        elif path and name_from_file:
            yield Job.of(clean_who(path.stem), item)
        else:
            label = Job.of(Who(""), item).label
            raise NirvisError(f"{label}: not a folder of people; say whose it is with --name")


def _folder_jobs(
    folder: str | os.PathLike[str], who: Who | None, name_from_file: bool
) -> Iterator[Job | InputError]:
    files = {file: Path(file).relative_to(folder) for file in paths_under(folder, videos=True)}
    if not files:
        yield InputError(os.fspath(folder), "unreadable", "a folder that holds no pictures")
    if not (who or name_from_file):
        _require_person_folders(Path(folder), [inner.parts for inner in files.values()])
    for file, inner in files.items():
        yield Job.of(who or clean_who(inner.stem if name_from_file else inner.parts[0]), file)


def _require_person_folders(folder: Path, paths: list[tuple[str, ...]]) -> None:
    if loose := [parts[0] for parts in paths if len(parts) == 1]:
        raise NirvisError(
            f"{folder / loose[0]}: in no person's folder; give --name-from-file if each file is "
            f"named after its person, or --name if {folder} is one person's"
        )
    if spectra := {parts[0] for parts in paths if parts[0].lower() in (VIS, NIR)}:
        photos = max(spectra, key=str.lower)  # VIS, if it is there.
        raise NirvisError(f"{folder}: {photos} is not a person; enrol {folder / photos}")
