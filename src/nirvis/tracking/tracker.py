"""Link sightings into trails that can't pass from one person to the next.

A sighting joins a trail by its likeness to the trail's good views, or because it is given the
same name by itself. Place alone joins only poor sightings that have no name.
"""

import math
from collections.abc import Callable
from itertools import count

import numpy as np

from nirvis.decision import Embedded, Identification, Templates, Thresholds
from nirvis.decision.bars import Company, thresholds_for
from nirvis.faces.face import Box
from nirvis.tracking.trail import Sighting, Trail

Judge = Callable[[Embedded], Identification]

_LOST_AFTER_SECONDS = 1.5
_HIDDEN_SECONDS = 6.0  # A trail waits this long for a face in its place to turn back or sharpen.
_SHADOW_SECONDS = 0.6
_GLITCH_LOOKS = 3
# A face in the same place needs less likeness to continue a trail than one that has jumped.
_NEAR_FAR, _JUMP_FAR = 0.001, 0.00003
_TURN_FAR, _CLEARING_FAR = 0.02, 0.05
_CLOSE = 0.08
_TURNED_QUALITY = 0.5  # A sharp profile can be this poor.
_UNCALIBRATED_LIKENESS = 0.5
_SAME_BLUR = 0.85


def margin(thresholds: Thresholds, face: Embedded, others: list[Embedded], far: float) -> float:
    """By how much the face is surely the person of one of the others."""
    templates = Templates.of(others)
    needed = thresholds_for(thresholds, face, templates, Company(own=len(others)), far)
    needed = np.nan_to_num(needed, nan=_UNCALIBRATED_LIKENESS)
    return float((templates.vectors @ face.vector - np.minimum(needed, _SAME_BLUR)).max())


def _is_near(a: Box, b: Box) -> bool:
    shift = (a[axis] + a[axis + 2] / 2 - b[axis] - b[axis + 2] / 2 for axis in (0, 1))
    return math.hypot(*shift) < 0.8 * max(*a[2:], *b[2:])


class Tracker:
    def __init__(self, thresholds: Thresholds, judge: Judge | None) -> None:
        self.trails: list[Trail] = []
        self._thresholds, self._judge = thresholds, judge
        self._numbers = count(1)

    def update(self, now: float, sightings: list[Sighting]) -> list[Trail]:
        """Take in one frame's sightings, and give the trails that have ended."""
        for sighting in self._link_by_likeness(sightings):
            self._place(sighting)
        for sighting in sightings:
            for trail in self.trails:
                if _is_near(trail.box, sighting.face.box) and sighting.face.is_poor:
                    trail.occupied = now
        for trail in self.trails:
            is_lasting = trail.looks >= _GLITCH_LOOKS and 2 * trail.shadowed < trail.looks
            if not trail.number and (trail.who or not trail.is_poor or is_lasting):
                trail.number = next(self._numbers)
        present = [trail for trail in self.trails if trail.end == now]
        for trail in present:
            trail.beside.update(other.number for other in present)
        return self.end(
            lambda trail: (
                now - trail.occupied > _LOST_AFTER_SECONDS or now - trail.end > _HIDDEN_SECONDS
            )
        )

    def end(self, is_over: Callable[[Trail], bool] = lambda _: True) -> list[Trail]:
        """Take out these trails, and give those that were no glitch."""
        over = list(filter(is_over, self.trails))
        self.trails = [trail for trail in self.trails if trail not in over]
        return [trail for trail in over if trail.number]

    def judge_again(self) -> None:
        """For a gallery that may have changed. The same evidence is no further chance."""
        for trail in self.trails:
            trail.verdict = self._judge(trail.evidence()) if self._judge else None

    def _margin(self, trail: Trail, sighting: Sighting, far: float) -> float:
        return margin(self._thresholds, sighting.face, [view.face for view in trail.views], far)

    def _likeness(self, trail: Trail, sighting: Sighting) -> float:
        """Positive if the sighting continues the trail."""
        if trail.is_poor and sighting.face.is_poor:
            scores = (float(view.face.vector @ sighting.face.vector) for view in trail.views)
            return max(scores) - _SAME_BLUR
        is_near = _is_near(trail.box, sighting.face.box)
        return self._margin(trail, sighting, _NEAR_FAR if is_near else _JUMP_FAR)

    def _link_by_likeness(self, sightings: list[Sighting]) -> list[Sighting]:
        """Gives the sightings that are left."""
        pairs = [
            (trail.is_poor, -likeness, index, trail)
            for index, sighting in enumerate(sightings)
            for trail in self.trails
            if (likeness := self._likeness(trail, sighting)) > 0
        ]
        left = dict(enumerate(sightings))
        for *_, index, trail in sorted(pairs, key=lambda pair: pair[:3]):
            if index in left and trail.end < left[index].seconds:
                self._extend(trail, left.pop(index))
        return list(left.values())

    def _place(self, sighting: Sighting) -> None:
        """Continue a trail that has no sighting in this frame yet, or begin one."""
        face, free = sighting.face, [t for t in self.trails if t.end < sighting.seconds]
        verdict = self._judge(face) if self._judge else None
        who = verdict and verdict.who
        trail = next((trail for trail in free if who and trail.who == who), None)
        if trail is None and verdict and sighting.found.quality.value >= _TURNED_QUALITY:
            trail = next((t for t in free if self._has_turned(t, sighting, verdict)), None)
        blur = next(
            (t for t in free if t.is_poor and not t.who and _is_near(t.box, face.box)), None
        )
        if trail is None and blur:
            if face.is_poor and not who:
                trail, blur.unbroken_from = blur, sighting.seconds
            elif self._margin(blur, sighting, _CLEARING_FAR) > 0 or blur.end - blur.start < 1:
                # It is the same visit, but the blur may have been someone else's.
                trail, blur.start, blur.looks, blur.views = blur, sighting.seconds, 0, []
        if trail is None:
            self.trails.append(trail := Trail(sighting.seconds))
        self._extend(trail, sighting, verdict)

    def _has_turned(self, trail: Trail, sighting: Sighting, alone: Identification) -> bool:
        """A new pose in the same place needs less likeness, where no name can pass by it: either
        neither has one, or the other is close to getting the same."""
        if trail.is_poor or not (trail.verdict and _is_near(trail.box, sighting.face.box)):
            return False
        for named, other in ((trail.verdict, alone), (alone, trail.verdict)):
            leader = other.leader
            is_close = leader and leader.score > (leader.threshold or 0) - _CLOSE
            if named.who and not (leader and is_close and leader.who == named.who):
                return False
        views = (view.face for view in trail.views)
        return any(margin(self._thresholds, sighting.face, [v], _TURN_FAR) > 0 for v in views)

    def _extend(
        self, trail: Trail, sighting: Sighting, alone: Identification | None = None
    ) -> None:
        """`alone` is the verdict on the sighting by itself, if there is one yet."""
        was_nameless_blur = bool(trail.views) and trail.is_poor and not trail.who
        if trail.add(sighting) and self._judge:
            is_all = alone and len(trail.views) == 1
            trail.verdict = alone if is_all else self._judge(trail.evidence())
        if was_nameless_blur and (trail.who or not trail.is_poor):
            trail.start = max(trail.start, trail.unbroken_from)
        trail.shadowed += any(
            not other.is_poor
            and sighting.seconds - other.end < _SHADOW_SECONDS
            and _is_near(other.box, trail.box)
            for other in self.trails
            if other is not trail
        )
