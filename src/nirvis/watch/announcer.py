"""From one camera's trails to visits and their events."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, field

from nirvis.decision import Who
from nirvis.tracking import Trail
from nirvis.visits import Entry
from nirvis.visits.log import Look
from nirvis.visits.visit import local
from nirvis.watch.events import Event, Kind

Tell = Callable[[Event | None, Entry | None], None]

_UNKNOWN_AFTER_SECONDS = 2.0
_LOGGED_EVERY_SECONDS = 10.0  # So much of a visit's length can be lost to a kill.
_LOOKS_KEPT = 3


@dataclass
class _Told:
    visit: str = field(default_factory=lambda: secrets.token_hex(6))
    who: Who | None = None
    score: float | None = None
    logged: float | None = None
    looks: list[Look] = field(default_factory=list)


class Announcer:
    """A visit gives `recognised`, or `unknown` and perhaps then `recognised`, and then `left`."""

    def __init__(
        self, camera: str, model: str, tell: Tell, is_enrolled: Callable[[Who], bool]
    ) -> None:
        self._is_enrolled = is_enrolled
        self._camera, self._model, self._tell = camera, model, tell
        self._told: dict[Trail, _Told] = {}

    def __call__(self, present: list[Trail], ended: list[Trail], origin: float) -> None:
        """`origin` is the time at which the trails' clock read 0."""
        for trail in (*ended, *(trail for trail in present if trail.number)):
            told, is_over = self._told.get(trail), trail in ended
            if trail.who and told and told.who not in (None, trail.who):
                if told.who and self._is_enrolled(told.who):  # A better view shows someone else.
                    self._say("left", trail, origin)
                    told = None
                else:
                    told.who = trail.who  # They have been renamed, or merged.
            if trail.who and not (told and told.who):
                self._say("recognised", trail, origin)
            elif told is None and (is_over or trail.end - trail.start >= _UNKNOWN_AFTER_SECONDS):
                self._say("unknown", trail, origin)
            elif told and not is_over and trail.end - (told.logged or 0) > _LOGGED_EVERY_SECONDS:
                self._say(None, trail, origin)
            if is_over:
                self._say("left", trail, origin)

    def _say(self, kind: Kind | None, trail: Trail, origin: float) -> None:
        told = self._told.setdefault(trail, _Told())
        if told.who is None and trail.verdict:
            leader = trail.verdict.leader
            told.who, told.score = trail.who, round(leader.score, 4) if leader else None
        if trail.who in (None, told.who):
            told.looks = [Look(v.face, self._model, v.patch) for v in trail.views[:_LOOKS_KEPT]]
        looks = told.looks
        start, end, is_first = origin + trail.start, origin + trail.end, told.logged is None
        entry = Entry(told.visit, self._camera, start, end, told.who, told.score, looks, is_first)
        name, identifier = told.who or (None, None)
        told.logged = trail.end
        if kind == "left":
            del self._told[trail]
        self._tell(
            kind
            and Event(kind, self._camera, local(end), told.visit, name, identifier, told.score),
            entry,
        )
