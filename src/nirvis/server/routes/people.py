"""Who is enrolled."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

from fastapi import Form, Query, Response, UploadFile
from fastapi.responses import StreamingResponse

from nirvis.faces import Modality
from nirvis.gallery import Person
from nirvis.gallery.upkeep import Finding
from nirvis.server import forms
from nirvis.server.problems import documented
from nirvis.server.service import Served, answers_with, face_answer, guarded_router

router = guarded_router()


@dataclass
class People:
    people: list[Person]


@dataclass
class Enrolled:
    name: str
    added: int
    id: str | None


@dataclass
class Template:
    template: int
    name: str
    id: str | None
    source: str | None
    frame: int | None
    modality: Modality | None
    quality: float | None
    has_face: bool


@dataclass
class Templates:
    templates: list[Template]


@dataclass
class Findings:
    findings: list[Finding]


@router.get("/v1/people")
def people(service: Served) -> People:
    """List who is enrolled."""
    return People(service.gallery.people())


@router.post("/v1/people", responses=documented(400, 409, 413))
async def enroll(
    service: Served,
    name: forms.Name,
    image: list[UploadFile],
    id: forms.Id = None,
    modality: forms.Spectrum = None,
    force: forms.Force = False,
) -> Enrolled:
    """Enrol a person from one or more pictures. If any can't be used, none is enrolled."""
    gallery, sources = service.gallery, [await forms.source_of(upload) for upload in image]
    results = await service.on_a_core(
        partial(gallery.enroll_all, name, sources, id, modality, force)
    )
    return Enrolled(results[0].name, sum(result.added for result in results), results[0].id)


@router.delete("/v1/people/{name:path}", status_code=204, responses=documented(404, 409))
def remove(service: Served, name: str) -> None:
    """Erase a person, by name or id, with their visits."""
    service.gallery.remove(name)


@router.post("/v1/rename", status_code=204, responses=documented(404, 409))
def rename(
    service: Served,
    person: forms.Person,
    name: forms.Name,
    id: forms.Id = None,
    no_id: Annotated[bool, Form(description="Take their id away.")] = False,
) -> None:
    """Give a person another name, or an id."""
    service.gallery.rename(person, name, id="" if no_id else id)


@router.post("/v1/merge", status_code=204, responses=documented(404, 409))
def merge(service: Served, person: forms.Person, into: forms.Person) -> None:
    """Make one entry of a person who was enrolled twice, under the name of `into`."""
    service.gallery.merge(person, into)


@router.get("/v1/face", **answers_with("image/jpeg", 404, 409))
def best_face(
    service: Served, person: Annotated[str, Query(description=forms.A_PERSON)]
) -> Response:
    """A person's best photo."""
    kept = [info for info in service.gallery.templates(person) if info.has_face]
    best = max(kept, key=lambda info: (info.modality == "vis", info.quality or 0), default=None)
    return face_answer(service.gallery.face(best.template) if best else None)


@router.get("/v1/templates", responses=documented(404, 409))
def templates(
    service: Served, person: Annotated[str | None, Query(description=forms.A_PERSON)] = None
) -> Templates:
    """List each template's id, source and quality: everyone's, or one person's."""
    return Templates([Template(**info.as_json()) for info in service.gallery.templates(person)])


@router.get("/v1/templates/{template}/face", **answers_with("image/jpeg", 404))
def template_face(service: Served, template: int) -> Response:
    """A template's face."""
    return face_answer(service.gallery.face(template))


@router.delete("/v1/templates/{template}", status_code=204, responses=documented(404))
def remove_template(service: Served, template: int) -> None:
    """Erase one template. A person goes with their last."""
    service.gallery.remove(templates=[template])


@router.get("/v1/check")
def check(service: Served) -> Findings:
    """Find the conflicts and poor templates that are already in."""
    return Findings(service.gallery.check())


@router.get("/v1/backup", **answers_with("application/vnd.sqlite3"))
def backup(service: Served) -> Response:
    """A copy of the gallery as it is now."""
    with ExitStack() as stack:
        beside = service.gallery.path.absolute().parent  # Faces stay on the gallery's own disk.
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix=".nirvis-", dir=beside))
        service.gallery.backup(copy := Path(folder, "backup.gallery"))
        held = stack.pop_all()

    def chunks() -> Iterator[bytes]:
        with held, copy.open("rb") as file:
            yield from iter(partial(file.read, 2**20), b"")

    headers = {
        "Content-Disposition": f'attachment; filename="{copy.name}"',
        "Content-Length": str(copy.stat().st_size),
    }
    return StreamingResponse(chunks(), headers=headers, media_type="application/vnd.sqlite3")
