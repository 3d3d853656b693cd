"""From what the user names to templates: whose each file is, and its face as a vector."""

import os
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from nirvis.errors import InputError, NirvisError
from nirvis.faces import MODALITIES, Modality, Picture, Source, only_face
from nirvis.faces.source import MEDIA_SUFFIXES, paths_under
from nirvis.faces.video import Video, is_live, is_video, read_frames, video_name
from nirvis.matching.store import Origin, Template
from nirvis.matching.tracks import enrolment_views, sightings_in
from nirvis.models import Model
from nirvis.weights import sha256_of

_LONGEST_NAME = 200
_LIVE_SECONDS = 5.0


def clean_name(name: str) -> str:
    """Composed, because macOS spells folder names with separate accents."""
    if not isinstance(name, str):
        raise NirvisError(f"a name is text, not {name!r}")
    cleaned = unicodedata.normalize("NFC", name).strip()
    if not 0 < len(cleaned) <= _LONGEST_NAME:
        raise NirvisError(f"a name has 1 to {_LONGEST_NAME} characters, not {name[:40]!r}")
    if cleaned in (".", ".."):  # No address could name them.
        raise NirvisError(f"{cleaned!r} is not a name")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in cleaned):
        raise NirvisError(f"the name {name!r} holds a control character, or bytes that aren't text")
    return cleaned


@dataclass(frozen=True)
class Job:
    name: str
    item: Source | Video

    @property
    def label(self) -> str:
        return self.item.name if isinstance(self.item, Source) else video_name(self.item)


def jobs_for(items: Iterable[Picture | Video], name: str | None) -> Iterator[Job]:
    """With a name, everything is that person's. Without, items are folders of person folders."""

    def job(person: str, item: Picture | Video) -> Job:
        is_picture = not (isinstance(item, int) or is_video(item))
        return Job(clean_name(person), Source.of(item) if is_picture else item)  # type: ignore[arg-type]

    for item in items:
        if not (isinstance(item, str | os.PathLike) and os.path.isdir(item)):
            if name is None:
                raise NirvisError(
                    f"{job('?', item).label}: not a folder of people; say whose it is with --name"
                )
            yield job(name, item)
            continue
        files = [(Path(f).relative_to(item).parts, f) for f in paths_under(item, MEDIA_SUFFIXES)]
        if not files:
            yield job(name or "nobody", item)  # It fails, as an input of its own.
        if name is None:
            _require_person_folders(Path(item), [parts for parts, _ in files])
        yield from (job(parts[0] if name is None else name, file) for parts, file in files)


def _require_person_folders(folder: Path, paths: list[tuple[str, ...]]) -> None:
    if loose := [parts[0] for parts in paths if len(parts) == 1]:
        raise NirvisError(
            f"{folder / loose[0]}: in no person's folder; move it, or give --name if "
            f"{folder} is one person's"
        )
    if spectra := {parts[0] for parts in paths if parts[0].lower() in MODALITIES}:
        photos = max(spectra, key=str.lower)  # VIS, if it is there.
        raise NirvisError(f"{folder}: {photos} is not a person; enrol {folder / photos}")


def _file_digest(path: Path) -> bytes:
    return bytes.fromhex(sha256_of(path))[:16]


def templates_of(
    model: Model, modality: Modality | None, seconds: float | None, job: Job
) -> list[Template] | InputError:
    try:
        if isinstance(source := job.item, Source):
            if isinstance(source.content, Path) and not os.path.isfile(source.content):
                source = replace(source, content=source.data())  # A pipe can be read only once.
            face = model.embed_crop(only_face(source, model.encoder.alignment), modality)
            path = source.content if isinstance(source.content, Path) else None
            return [Template(Origin(job.name, face.modality, source.digest(), path), face.vector)]
        live = is_live(source)
        views = enrolment_views(
            source, model, modality, seconds or (_LIVE_SECONDS if live else None)
        )
    except InputError as error:
        return error.detached()
    path = None if live else Path(str(source)).absolute()
    digest = _file_digest(path) if path else os.urandom(16)
    return [
        Template(
            Origin(job.name, v.face.modality, digest + v.frame.to_bytes(4), path, v.frame),
            v.face.vector,
        )
        for v in views
    ]


def made_again(model: Model, old: Origin) -> Template | InputError:
    """The template that `model` makes from the same picture or frame."""
    if old.path is None:
        return InputError(old.name, "unreadable", "a picture was enrolled from no file")
    source = Source.of(old.path)
    try:
        if not old.path.is_file() or _file_digest(old.path) != old.digest[:16]:
            raise source.failure("unreadable", "gone or changed since it was enrolled")
        if old.frame is None:
            face = model.embed_crop(only_face(source, model.encoder.alignment))
        else:
            frames = (frame for frame in read_frames(old.path) if frame.number == old.frame)
            sightings = next((sightings_in(frame, model, None) for frame in frames), [])
            if len(sightings) != 1:
                raise source.failure("no_face", f"frame {old.frame} has no single face")
            face = sightings[0].face
    except InputError as error:
        return error.detached()
    return Template(old, face.vector)
