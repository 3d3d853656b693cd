"""The watched cameras, and their events."""

from dataclasses import dataclass, replace
from typing import Annotated

from fastapi import Query

from nirvis.decision import Who
from nirvis.errors import UnknownPersonError
from nirvis.server.problems import documented
from nirvis.server.routes.faces import Scene
from nirvis.server.service import Served, guarded_router
from nirvis.watch import Event
from nirvis.watch.camera import State

router = guarded_router()

_LATEST = 30


@dataclass
class CameraHealth:
    name: str
    state: State
    problem: str | None
    lag: float


@dataclass
class Cameras:
    cameras: list[CameraHealth]
    problems: list[str]
    """With the log, the webhook or the broker."""


@dataclass
class Events:
    events: list[Event]
    next: int


@router.get("/v1/cameras")
async def cameras(service: Served) -> Cameras:
    """Each watched camera's health, and any trouble with the log or a receiver."""
    if (watcher := service.watcher) is None:
        return Cameras([], [])
    health = [CameraHealth(c.name, c.state, c.problem, c.lag) for c in watcher.cameras.values()]
    return Cameras(health, watcher.problems())


@router.get("/v1/cameras/scene", responses=documented(404))
def scene(service: Served, camera: str) -> Scene:
    """A camera's latest picture, and the faces in it."""
    watched = service.watcher.cameras.get(camera) if service.watcher else None
    if not (watched and (snapshot := watched.snapshot)):
        raise UnknownPersonError("no camera of that name is sending pictures")
    faces = [replace(found, path=camera, box=box) for box, found in snapshot.faces]
    return Scene.of(snapshot.frame.pixels, faces)


@router.get("/v1/events")
def events(
    service: Served,
    after: Annotated[
        int | None, Query(ge=0, description="The last answer's `next`. Else the latest are given.")
    ] = None,
) -> Events:
    """The events since an earlier answer, the oldest first, less those of people since removed."""
    if (watcher := service.watcher) is None:
        return Events([], 0)
    count = watcher.journal.count
    is_valid = after is not None and after <= count  # It may be from before a restart.
    found, count = watcher.journal.after(after or 0 if is_valid else max(0, count - _LATEST))
    named = {Who(event.match, event.id) for event in found if event.match}
    gone = {who for who in named if not service.gallery.has(who)}
    return Events([event for event in found if (event.match, event.id) not in gone], count)
