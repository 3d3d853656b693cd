"""From a video's frames to its tracks."""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any

from nirvis.decision import Embedded, Identification
from nirvis.decision.thresholds import require_rate
from nirvis.errors import InputError
from nirvis.faces import Modality
from nirvis.faces.face import Box
from nirvis.faces.patch import picture_of
from nirvis.media.address import Video, is_live, video_name
from nirvis.media.feed import looks_at
from nirvis.media.frame import Frame
from nirvis.models import Model
from nirvis.tracking.scanner import Scanner
from nirvis.tracking.tracker import Judge, Tracker
from nirvis.tracking.trail import Sighting, Trail

# A trail is judged whenever its evidence changes, and one visit can break into several trails,
# the more the poorer its frames. So each judgement gets only a share of the rate.
_SHARE, _POOR_SHARE = 1 / 3, 1 / 30
_REST_SECONDS = 0.2
_FIRST_REPORT_SECONDS = 1.0

Observer = Callable[[Frame, list[Trail]], None]


@dataclass(frozen=True)
class Track(Identification):
    """A face's passage through a video. `box` is where it was seen best."""

    track: int
    start: float
    end: float
    best: float
    """These three are seconds from the video's start."""
    frames: int
    """In how many frames it was looked at."""
    final: bool
    """False for an early report of a face that a live camera still sees."""
    picture: bytes = field(repr=False)
    """The face at its best, as a JPEG."""

    def as_json(self) -> dict[str, Any]:
        return {key: value for key, value in super().as_json().items() if key != "picture"}

    @staticmethod
    def of(trail: Trail, path: str, final: bool) -> "Track":
        assert trail.verdict
        return Track(
            **vars(replace(trail.verdict, path=path)),
            track=trail.number,
            start=round(trail.start, 3),
            end=round(trail.end, 3),
            best=round(trail.views[0].seconds, 3),
            frames=trail.looks,
            final=final,
            picture=picture_of(trail.views[0].patch),
        )


def for_visits(search: Callable[[Embedded, float], Identification], far: float) -> Judge:
    """A judge under whom `far` holds for a whole visit, from a `search` that takes a rate."""
    require_rate(far)
    return lambda face: search(face, far * (_POOR_SHARE if face.is_poor else _SHARE))


class Tracking:
    """One video's scanner and tracker. Without a `judge`, trails get no names."""

    def __init__(self, model: Model, modality: Modality | None, judge: Judge | None) -> None:
        self.model, self._modality = model, modality
        self._scanner, self.tracker = Scanner(), Tracker(model.thresholds, judge)
        self.looks_with_a_face = 0

    def look(self, frame: Frame) -> list[Trail]:
        """Take in a frame, and give the trails that have ended."""
        now, due, resting = frame.seconds, list[Box](), list[Box]()
        for trail in self.tracker.trails:
            is_resting = trail.is_settled and now - trail.end < _REST_SECONDS
            (resting if is_resting else due).append(trail.box)
        sightings = [
            Sighting(face, self.model.embed_face(face, self._modality), frame.number, now)
            for face in self._scanner(frame.pixels, now, due, resting)
        ]
        self.looks_with_a_face += bool(sightings)
        return self.tracker.update(now, sightings)

    def through(
        self, video: Video, seconds: float | None, stop: threading.Event | None = None
    ) -> Iterator[tuple[Frame | None, list[Trail]]]:
        """Each frame that is looked at, with the trails that ended there; then None, with the
        rest. What came before a break in the video counts, so its error comes last."""
        try:
            with closing(looks_at(video, seconds, stop)) as frames:
                for frame in frames:
                    yield frame, self.look(frame)
        except InputError:
            yield None, self.tracker.end()
            raise
        yield None, self.tracker.end()


def tracks_in(
    video: Video,
    tracking: Tracking,
    seconds: float | None,
    stop: threading.Event | None,
    observe: Observer | None,
) -> Iterator[Track]:
    """Each track as it ends. A live one also after its first second, and when it gets a name."""
    path, count = video_name(video), 0
    told: dict[Trail, bool] = {}
    for frame, ended in tracking.through(video, seconds, stop):
        if frame and observe:
            observe(frame, tracking.tracker.trails)
        for trail in ended:
            count += 1
            told.pop(trail, None)
            yield Track.of(trail, path, True)
        for trail in tracking.tracker.trails if is_live(video) else ():
            is_due = trail.who or trail.end - trail.start >= _FIRST_REPORT_SECONDS
            if trail.number and is_due and told.get(trail) not in (True, bool(trail.who)):
                told[trail] = bool(trail.who)
                yield Track.of(trail, path, False)
    if not (count or (stop and stop.is_set())):
        raise InputError(path, "no_face", "no face found")
