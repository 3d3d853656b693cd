"""Watch one camera, for as long as it takes, whatever befalls it."""

import threading
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Literal

from nirvis.decision import Identification
from nirvis.errors import InputError, NirvisError
from nirvis.faces.face import Box
from nirvis.gallery import Gallery
from nirvis.media.address import Video, is_live
from nirvis.media.feed import looks_at
from nirvis.media.frame import Frame
from nirvis.progress import log
from nirvis.tracking.follow import Tracking, for_visits
from nirvis.visits.visit import local
from nirvis.watch.announcer import Announcer, Tell
from nirvis.watch.events import Event

State = Literal["starting", "up", "down", "ended"]

_FIRST_WAIT, _LONGEST_WAIT = 0.5, 10.0
_STEADY_SECONDS = 10.0
_REFRESH_SECONDS = 1.0
_SHOWN_SECONDS = 0.5


@dataclass(frozen=True)
class Snapshot:
    frame: Frame
    faces: list[tuple[Box, Identification]]


class Camera:
    def __init__(self, name: str, source: Video, gallery: Gallery, far: float, tell: Tell) -> None:
        self.name, self.is_live = name, is_live(source)
        self.state: State = "starting"
        self.problem: str | None = None
        """Why it is down, or why it can name nobody."""
        self.looks, self.lag = 0, 0.0
        """`lag` is the seconds from the last frame's arrival to its answers."""
        self.snapshot: Snapshot | None = None
        self._source, self._gallery, self._far, self._tell = source, gallery, far, tell

    def run(self, stop: threading.Event, seconds: float | None) -> None:
        """A file is read once, as fast as can be, and for at most `seconds` of it."""
        wait = _FIRST_WAIT
        while not stop.is_set():
            began = time.monotonic()
            try:
                with closing(
                    looks_at(self._source, None if self.is_live else seconds, stop)
                ) as frames:
                    self._watch(frames)
                # A live source never ends well by itself, so this was a recording.
                self.state, self.is_live = "ended", False
            except InputError as error:
                self._down(error.reason)
            except Exception as error:  # Whatever it was, the door still needs watching.
                self._down(f"{type(error).__name__}: {error}")
            self.snapshot = None
            if not self.is_live:
                return
            wait = _FIRST_WAIT if time.monotonic() - began > wait + _STEADY_SECONDS else wait
            stop.wait(wait)
            wait = min(2 * wait, _LONGEST_WAIT)

    def _down(self, reason: str) -> None:
        if self.state != "down":
            log.warning("%s: %s", self.name, reason)
            self._tell(Event("camera_down", self.name, local(time.time())), None)
        self.state, self.problem = "down", reason

    def _watch(self, frames: Iterator[Frame]) -> None:
        session: _Session | None = None
        began, refreshed = time.time(), 0.0
        try:
            for frame in frames:
                if self.state != "up" and frame.is_live:
                    self._tell(Event("camera_up", self.name, local(frame.arrived)), None)
                self.state = "up"
                try:
                    if session is None or time.monotonic() - refreshed > _REFRESH_SECONDS:
                        refreshed, session = time.monotonic(), self._refreshed(session)
                    # Taken anew each time, as the wall clock can be set.
                    origin = frame.arrived - frame.seconds if frame.is_live else began
                    self.snapshot, self.problem = session.look(frame, origin), None
                except NirvisError as error:  # The gallery's trouble, which may pass.
                    if refreshed and self.problem != str(error):
                        log.warning("%s", error)
                    self.snapshot, self.problem, refreshed = Snapshot(frame, []), str(error), 0
                self.looks, self.lag = self.looks + 1, time.time() - frame.arrived
        finally:
            if session:
                session.close()

    def _refreshed(self, session: "_Session | None") -> "_Session":
        """Take up whatever has changed in the gallery: its people, or its model."""
        model = self._gallery.model
        if session and session.tracking.model is model:
            session.tracking.tracker.judge_again()
            return session
        if session:
            session.close()
        judge = for_visits(lambda face, rate: self._gallery.judge(model, face, 1, rate), self._far)
        announcer = Announcer(self.name, model.fingerprint, self._tell, self._gallery.has)
        return _Session(Tracking(model, None, judge), announcer)


@dataclass
class _Session:
    """A run of frames under one model."""

    tracking: Tracking
    announcer: Announcer
    origin: float = 0.0

    def look(self, frame: Frame, origin: float) -> Snapshot:
        ended, self.origin = self.tracking.look(frame), origin
        trails = self.tracking.tracker.trails
        self.announcer(trails, ended, origin)
        shown = (t for t in trails if t.number and frame.seconds - t.end < _SHOWN_SECONDS)
        return Snapshot(frame, [(trail.box, trail.verdict) for trail in shown if trail.verdict])

    def close(self) -> None:
        self.announcer([], self.tracking.tracker.end(), self.origin)
