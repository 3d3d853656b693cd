"""Follow faces through a video, so that each gets one decision on all its evidence."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from nirvis.arrays import Floats
from nirvis.errors import InputError
from nirvis.faces import Crop, Modality, all_faces
from nirvis.faces.video import Frame, Video, is_live, lit_frames, read_frames, video_name
from nirvis.matching.decision import Identification
from nirvis.models import Embedded, Model
from nirvis.parallel import threaded

_LOST_AFTER_SECONDS = 1.5
_LIVE_REPORT_SECONDS = 1.0
_VIEWS = 5
_LOOKS_OF_A_PERSON = 10  # A briefer and poorer track beside the main one is a glitch.
_SAME_VIEW = 0.9
# A face in the same place needs less likeness to continue a track than one that has jumped.
_NEAR_FAR, _JUMP_FAR = 0.001, 0.0001
_OTHER_FAR = 0.01  # In enrolment, any less likeness than this means another person.
_UNCALIBRATED_LIKENESS = 0.5


@dataclass(frozen=True)
class Track(Identification):
    """A face's passage through a video. `box` is where it was seen best."""

    track: int
    start: float
    end: float
    """Seconds from the video's start."""
    frames: int
    final: bool
    """False for the first report of a face that a live camera still sees."""


@dataclass(frozen=True, slots=True)
class Sighting:
    face: Embedded
    frame: int
    seconds: float
    quality: float


@dataclass(eq=False)
class Trail:
    """What is kept of a track's sightings, which doesn't grow with their number."""

    number: int
    start: float
    last: Sighting
    total: Floats
    weight: float = 0.0
    frames: int = 0
    modalities: set[Modality | None] = field(default_factory=set)
    views: list[Sighting] = field(default_factory=list)
    """A few good sightings that differ from each other, the best first."""
    seen_with: set[int] = field(default_factory=set)
    """The trails that shared a frame with it, and so are other people's."""
    reported: bool = False

    def add(self, sighting: Sighting) -> None:
        self.last = sighting
        self.total = self.total + sighting.quality * sighting.face.vector
        self.weight += sighting.quality
        self.frames += 1
        self.modalities.add(sighting.face.modality)
        self.views = best_views([*self.views, sighting])

    def evidence(self) -> Embedded:
        """The mean vector, not scaled to unit length, so that its score is the mean of the frames'.

        A mean of impostor scores spreads no wider than one of them, however long the track.
        """
        modality = next(iter(self.modalities)) if len(self.modalities) == 1 else None
        return Embedded(self.total / self.weight, modality, self.views[0].face.box)

    def likeness(self, face: Embedded) -> float:
        return max(float(seen.face.vector @ face.vector) for seen in (self.last, *self.views))


def best_views(sightings: list[Sighting]) -> list[Sighting]:
    views: list[Sighting] = []
    for new in sorted(sightings, key=lambda sighting: -sighting.quality):
        is_good = not views or new.quality >= views[0].quality / 3
        if is_good and all(new.face.vector @ old.face.vector < _SAME_VIEW for old in views):
            views.append(new)
    return views[:_VIEWS]


def _quality(crop: Crop) -> float:
    """The detector's confidence falls as a face turns or blurs. Small faces count less too."""
    return float(crop.confidence**8 * min(1, max(*crop.box[2:], 1) / 80))


def sightings_in(frame: Frame, model: Model, modality: Modality | None) -> list[Sighting]:
    try:
        crops = all_faces(frame.source(""), model.encoder.alignment)
    except InputError:
        return []
    return [
        Sighting(model.embed_crop(crop, modality), frame.number, frame.seconds, _quality(crop))
        for crop in crops
    ]


def _affinity(model: Model, trail: Trail, sighting: Sighting) -> float:
    """Positive if the sighting may continue the trail."""
    old, new = np.array(trail.last.face.box), np.array(sighting.face.box)
    near = np.hypot(*(old[:2] + old[2:] / 2 - new[:2] - new[2:] / 2)) < max(*old[2:], *new[2:])
    needed = _needed(model, sighting, _NEAR_FAR if near else _JUMP_FAR)
    return trail.likeness(sighting.face) - needed


def _needed(model: Model, sighting: Sighting, far: float) -> float:
    needed = model.thresholds.at(far, sighting.face.modality, sighting.face.modality)
    return _UNCALIBRATED_LIKENESS if needed is None else needed


def follow(
    video: Video, model: Model, modality: Modality | None, seconds: float | None
) -> Iterator[tuple[Trail, bool]]:
    """Each trail as it ends, with True; from a live source also once before that, with False."""
    trails: list[Trail] = []
    begun, live = 0, is_live(video)
    broken: list[InputError] = []

    def frames() -> Iterator[Frame]:
        try:
            yield from read_frames(video, seconds)
        except InputError as error:  # What came before the break still counts.
            broken.append(error)

    def look(frame: Frame) -> tuple[float, list[Sighting]]:
        return frame.seconds, sightings_in(frame, model, modality)

    # Reading ahead would delay a live camera's answers.
    looks = map(look, lit_frames(frames())) if live else threaded(look, lit_frames(frames()))
    for now, sightings in looks:
        pairs = [(_affinity(model, t, s), t, i) for t in trails for i, s in enumerate(sightings)]
        unclaimed = dict(enumerate(sightings))
        for affinity, trail, index in sorted(pairs, key=lambda pair: -pair[0]):
            if affinity > 0 and index in unclaimed and trail.last.seconds < now:
                trail.add(unclaimed.pop(index))
        for sighting in unclaimed.values():
            begun += 1
            trails.append(Trail(begun, now, sighting, np.zeros_like(sighting.face.vector)))
            trails[-1].add(sighting)
        present = {trail.number for trail in trails if trail.last.seconds == now}
        for trail in list(trails):
            if trail.number in present:
                trail.seen_with |= present
            if now - trail.last.seconds > _LOST_AFTER_SECONDS:
                trails.remove(trail)
                yield trail, True
            elif (
                live
                and not trail.reported
                and trail.last.seconds - trail.start >= _LIVE_REPORT_SECONDS
            ):
                trail.reported = True
                yield trail, False
    yield from ((trail, True) for trail in trails)
    if broken:
        raise broken[0]
    if begun == 0:
        raise InputError(video_name(video), "no_face", "no face found")


def enrolment_views(
    video: Video, model: Model, modality: Modality | None, seconds: float | None
) -> list[Sighting]:
    """A few good, different frames of the one person in a video."""
    trails = [trail for trail, final in follow(video, model, modality, seconds) if final]
    main = max(trails, key=lambda trail: trail.weight)
    several = InputError(video_name(video), "several_faces", "it shows more than one person")
    doubtful, sure = (_needed(model, main.last, far) for far in (_OTHER_FAR, _JUMP_FAR))
    views = []
    for trail in trails:
        is_alike = max(main.likeness(view.face) for view in trail.views) > doubtful
        if trail is main or (is_alike and main.number not in trail.seen_with):
            views += trail.views
        elif trail.weight > main.weight / 10 or trail.frames >= _LOOKS_OF_A_PERSON:
            raise several
    # A track can slip to someone who takes the same place, so each view must match the best.
    best, *others = best_views(views)
    scores = [view.face.vector @ best.face.vector for view in others]
    if min(scores, default=1) < doubtful:
        raise several
    return [best, *(view for view, score in zip(others, scores, strict=True) if score >= sure)]
