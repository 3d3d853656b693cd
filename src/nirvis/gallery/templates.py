"""Make templates from pictures and clips, and make them again for another model."""

import os
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from nirvis.errors import InputError
from nirvis.faces import Face, Modality, Source, only_face
from nirvis.faces.patch import to_patch
from nirvis.gallery.jobs import Job
from nirvis.gallery.store import Template, TemplateInfo
from nirvis.media.address import Video, is_live
from nirvis.media.feed import every_frame
from nirvis.models import Model
from nirvis.networks.weights import sha256_of
from nirvis.tracking.clip import enrolment_views

_LIVE_SECONDS = 5.0


def _file_digest(path: Path) -> bytes:
    return bytes.fromhex(sha256_of(path))[:16]


def templates_of(
    model: Model, modality: Modality | None, seconds: float | None, job: Job
) -> list[Template]:
    if isinstance(job.item, Source):
        return [_from_picture(model, modality, job.item)]
    return _from_clip(model, modality, seconds, job.item)


def _from_picture(model: Model, modality: Modality | None, source: Source) -> Template:
    path = source.content if isinstance(source.content, Path) else None
    if path:  # It is needed twice, and a pipe gives it once.
        source = replace(source, content=source.data(), annotation=source.annotation_file())
        path = path if os.path.isfile(path) else None
    face = only_face(source, model.encoder.alignment)
    if face.quality.is_poor:
        raise source.failure("poor_face", face.quality.complaint())
    patch = source.data() if source.is_patch else to_patch(face)
    return Template(model.embed_face(face, modality), source.digest(), path, None, patch)


def _from_clip(
    model: Model, modality: Modality | None, seconds: float | None, video: Video
) -> list[Template]:
    path = None if is_live(video) else Path(str(video)).absolute()
    views = enrolment_views(video, model, modality, seconds or (None if path else _LIVE_SECONDS))
    digest = _file_digest(path) if path else os.urandom(16)
    return [
        Template(view.face, digest + view.frame.to_bytes(4), path, view.frame, view.patch)
        for view in views
    ]


def made_again(model: Model, stored: tuple[TemplateInfo, bytes | None]) -> Template:
    """The template that `model` makes from a stored one's patch, or else from its file."""
    old, patch = stored
    alignment = model.encoder.alignment
    face = only_face(patch_source(patch), alignment) if patch else _face_in_file(model, old)
    return Template(model.embed_face(face), old.digest, patch=None if patch else to_patch(face))


def patch_source(patch: bytes, name: str = "<stored face>") -> Source:
    return Source(name, patch, is_patch=True)


def _face_in_file(model: Model, old: TemplateInfo) -> Face:
    if old.source is None:
        raise InputError(str(old.who), "unreadable", "a picture was enrolled from no file")
    source, path = Source.of(old.source), Path(old.source)
    if not os.access(path, os.R_OK) or not path.is_file() or _file_digest(path) != old.digest[:16]:
        raise source.failure("unreadable", "gone or changed since it was enrolled")
    if old.frame is not None:
        with closing(every_frame(path)) as frames:
            frame = next((frame for frame in frames if frame.number == old.frame), None)
            if frame is None:
                raise source.failure("unreadable", f"it has no frame {old.frame}")
            source = replace(source, content=frame.pixels)
    return only_face(source, model.encoder.alignment)
