"""Who came, and what the operator says of it."""

import shlex
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Form, Query, Response

from nirvis.review.learning import Readiness, readiness
from nirvis.review.visits import State
from nirvis.server import forms
from nirvis.server.problems import documented
from nirvis.server.service import Served, answers_with, face_answer, guarded_router
from nirvis.visits import Visit
from nirvis.visits.spreadsheet import spreadsheet

router = guarded_router()

Time = Annotated[str | None, Query(description="Such as 2027-01-04, 2027-01-04T08:15, or 12h.")]
VisitIds = Annotated[str, Form(description="Visits' ids, with spaces between them.")]


@dataclass
class Visits:
    visits: list[Visit]


@dataclass
class Groups:
    groups: list[Visits]


@dataclass
class Added:
    added: int


@dataclass(frozen=True)
class Training(Readiness):
    commands: tuple[str, ...] = ()


def _found(
    service: Served,
    since: Time = None,
    until: Time = None,
    person: Annotated[str | None, Query(description=forms.A_PERSON)] = None,
    camera: str | None = None,
    state: Annotated[
        State | None, Query(description="unknown, unnamed, unconfirmed or confirmed.")
    ] = None,
    last: Annotated[int | None, Query(ge=1, le=10**9, description="Only the newest.")] = None,
) -> list[Visit]:
    return service.visits.find(since, until, person, camera=camera, state=state, last=last)


Found = Annotated[list[Visit], Depends(_found)]


@router.get("/v1/visits", responses=documented(404, 409))
def visits(found: Found) -> Visits:
    """List the visits, the oldest first."""
    return Visits(found)


@router.get("/v1/visits.csv", **answers_with("text/csv", 404, 409))
def visits_as_csv(found: Found, daily: bool = False) -> Response:
    """The same as a spreadsheet, or if `daily`, each person's first and last time of each day."""
    return Response(spreadsheet(found, daily), media_type="text/csv")


@router.get("/v1/visits/groups")
def groups(service: Served) -> Groups:
    """The unknown visits by person, regulars first."""
    return Groups([Visits(group) for group in service.visits.groups()])


@router.get("/v1/visits/{visit}/face", **answers_with("image/jpeg", 404))
def visit_face(service: Served, visit: str) -> Response:
    """A visit's best face."""
    return face_answer(service.visits.face(visit))


@router.post("/v1/visits/confirm", status_code=204, responses=documented(404, 409))
def confirm(
    service: Served,
    visits: VisitIds,
    person: Annotated[str | None, Form(description="Who it really was.")] = None,
) -> None:
    """Say that these visits' names are right, or correct them."""
    service.visits.confirm(visits.split(), person)


@router.post("/v1/visits/dismiss", status_code=204, responses=documented(404))
def dismiss(service: Served, visits: VisitIds) -> None:
    """Say that these were nobody who is enrolled, or who should be."""
    service.visits.dismiss(visits.split())


@router.post("/v1/visits/enroll", responses=documented(404, 409))
def enroll_visitor(
    service: Served,
    visits: VisitIds,
    name: forms.Name,
    id: forms.Id = None,
    force: forms.Force = False,
) -> Added:
    """Enrol a visitor from these visits' best frames, and confirm the visits as theirs."""
    return Added(service.visits.enroll(visits.split(), name, id=id, force=force))


@router.get("/v1/training")
def training(service: Served) -> Training:
    """How many people have a confirmed visit, how many make training worth it, and how to."""
    gallery = service.gallery.path.absolute()
    model = gallery.with_name(f"{gallery.stem}-trained.nirvis")
    commands = (
        shlex.join(["nirvis", "train", str(gallery), "--out", str(model)]),
        shlex.join(["nirvis", "gallery", "rebuild", str(gallery), "--model", str(model)]),
    )
    return Training(**vars(readiness(service.gallery)), commands=commands)
