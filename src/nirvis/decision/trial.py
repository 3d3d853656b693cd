"""What the default decision would answer for known people, without a gallery's file."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nirvis.datasets import Sample
from nirvis.decision.answers import Who
from nirvis.decision.bars import Templates
from nirvis.decision.calibration import Faces
from nirvis.decision.naming import NEAREST, decide
from nirvis.decision.thresholds import Thresholds
from nirvis.defaults import IDENTIFY_FAR

_GALLERIES = 5
_Z = 1.96


class Trial:
    """A gallery of those `enrolled` pictures that enrolment would take."""

    def __init__(self, faces: Faces, enrolled: Sequence[Sample]) -> None:
        self._faces = faces
        self._enrolled = [s for s in enrolled if s in faces and not faces[s].is_poor]
        self._templates = Templates.of([faces[sample] for sample in self._enrolled])
        self._in_colour = self._templates.in_colour.tolist()
        self._counts = Counter(Who(sample.subject) for sample in self._enrolled)

    def match(self, probe: Sample, thresholds: Thresholds, as_stranger: bool = False) -> str | None:
        """Whom `identify` would name. A stranger's own person is not enrolled."""
        if probe not in self._faces or not self._enrolled:
            return None
        face, rows = self._faces[probe], []
        nearest: tuple[set[str], set[str]] = set(), set()
        wanted = [NEAREST * (kind in self._in_colour) for kind in (False, True)]
        for row in np.argsort(-(self._templates.vectors @ face.vector)).tolist():
            sample, kind = self._enrolled[row], self._in_colour[row]
            is_barred = sample.instant == probe.instant or (
                as_stranger and sample.subject == probe.subject
            )
            if not is_barred and len(nearest[kind]) < NEAREST:
                rows.append(row)
                nearest[kind].add(sample.subject)
                if list(map(len, nearest)) == wanted:
                    break
        shortlist = Templates.of([self._faces[self._enrolled[row]] for row in rows])
        owners = [Who(self._enrolled[row].subject) for row in rows]
        total = len(self._enrolled)
        return decide(
            thresholds, face, shortlist, owners, self._counts, total, 1, IDENTIFY_FAR
        ).match


@dataclass(frozen=True)
class RightNames:
    share: float
    low: float
    high: float
    """Wilson's 95% interval. It counts people, as one person's pictures fare alike."""


def right_names(
    faces: Faces, thresholds: Thresholds, enrolled: Sequence[Sample], probes: Sequence[Sample]
) -> RightNames | None:
    """How many probes would be named rightly, with each person enrolled from one picture."""
    photos: dict[str, list[Sample]] = {}
    for sample in enrolled:
        if not faces[sample].is_poor:
            photos.setdefault(sample.subject, []).append(sample)
    right = []
    for turn in range(min(_GALLERIES, max(map(len, photos.values()), default=0))):
        chosen = {person: own[turn % len(own)] for person, own in photos.items()}
        trial = Trial(faces, list(chosen.values()))
        for probe in probes:
            if (photo := chosen.get(probe.subject)) and probe.instant != photo.instant:
                right.append(trial.match(probe, thresholds) == probe.subject)
    if not right:
        return None
    share, weight = float(np.mean(right)), _Z**2 / len(photos)
    spread = (weight * share * (1 - share) + weight**2 / 4) ** 0.5
    low, high = ((share + weight / 2 + side * spread) / (1 + weight) for side in (-1, 1))
    return RightNames(share, max(low, 0), min(high, 1))
