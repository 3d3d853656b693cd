"""What is kept of one face's sightings, which doesn't grow with their number."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from nirvis.arrays import Floats
from nirvis.decision import Embedded, Identification, Who
from nirvis.faces import Face
from nirvis.faces.face import Box
from nirvis.faces.patch import to_patch

_VIEWS = 5
_SAME_VIEW = 0.9
_QUALITY_FOLD = 0.06  # A view that is this much worse counts e times less.
_BEYOND_DOUBT = 0.03


@dataclass(frozen=True)
class View:
    face: Embedded
    quality: float
    complaint: str
    frame: int
    seconds: float
    patch: bytes


@dataclass(frozen=True)
class Sighting:
    found: Face
    face: Embedded
    frame: int
    seconds: float

    @cached_property
    def view(self) -> View:
        """It holds on to none of the frame's pixels."""
        quality, patch = self.found.quality, to_patch(self.found)
        return View(self.face, quality.value, quality.complaint(), self.frame, self.seconds, patch)


@dataclass(eq=False)
class Trail:
    start: float
    end: float = 0
    box: Box = (0, 0, 0, 0)
    """Where it was last."""
    occupied: float = 0
    """When a face, whoever's, was last in its place."""
    unbroken_from: float = 0
    """When place alone last continued it. What came before may have been someone else."""
    number: int = 0
    """Given once it is known to be no glitch."""
    looks: int = 0
    shadowed: int = 0
    """The looks at which it lay in a good trail's place."""
    views: list[View] = field(default_factory=list)
    """A few sightings that differ from each other, the best first. All are poor, or none is."""
    total: Floats = field(default_factory=lambda: np.zeros(1))
    """The sum of the good sightings' vectors."""
    beside: set[int] = field(default_factory=set)
    """The numbers of trails that shared a frame with it, and so are other people's."""
    verdict: Identification | None = None

    @property
    def is_poor(self) -> bool:
        return self.views[0].face.is_poor

    @property
    def who(self) -> Who | None:
        return self.verdict.who if self.verdict else None

    @property
    def is_settled(self) -> bool:
        leader = self.verdict.leader if self.verdict and self.who else None
        return leader is not None and leader.score >= (leader.threshold or 0) + _BEYOND_DOUBT

    def add(self, sighting: Sighting) -> bool:
        """Whether the evidence has changed."""
        self.end = self.occupied = sighting.seconds
        self.box, self.looks = sighting.face.box, self.looks + 1
        face, quality = sighting.face, sighting.found.quality.value
        if not face.is_poor:
            self.total = self.total + face.vector
        if self.views and face.is_poor != self.is_poor:
            if face.is_poor:
                return False
            self.views = []
        rivals = [view for view in self.views if view.face.vector @ face.vector >= _SAME_VIEW]
        if not rivals and len(self.views) == _VIEWS:
            rivals = self.views[-1:]
        if any(view.quality >= quality for view in rivals):
            return False
        kept = [view for view in self.views if all(view is not rival for rival in rivals)]
        self.views = sorted([*kept, sighting.view], key=lambda view: -view.quality)
        return True

    def evidence(self) -> Embedded:
        """The views' mean, not scaled to unit length, so that its score is the mean of theirs.

        Views are chosen by quality and never by score, so lingering gains a stranger nothing,
        and one clear look counts at once, however long the blur before it.
        """
        qualities = np.array([view.quality for view in self.views])
        weights = np.exp((qualities - qualities[0]) / _QUALITY_FOLD)
        weights /= weights.sum()
        vector = (weights @ [view.face.vector for view in self.views]).astype(np.float32)
        modalities = {view.face.modality for view in self.views}
        modality = modalities.pop() if len(modalities) == 1 else None
        return Embedded(vector, modality, self.views[0].face.box, float(weights @ qualities))
