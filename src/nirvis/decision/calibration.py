"""Set a model's thresholds from known people, and see what they would mean for those people."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import msgspec
import numpy as np

from nirvis.datasets import Sample
from nirvis.decision.answers import Who
from nirvis.decision.bars import Company, Embedded, Templates, thresholds_for
from nirvis.decision.crowd import CrowdName
from nirvis.decision.naming import decide
from nirvis.decision.thresholds import Thresholds, pair_name
from nirvis.defaults import IDENTIFY_FAR, VERIFY_FAR

Faces = Mapping[Sample, Embedded]

_MOST_FACES = 1500
_GALLERIES = 5
_Z = 1.96


def calibrated(faces: Faces, earlier: Thresholds) -> Thresholds:
    """`earlier` are those of the same recogniser, or of the one that it was tuned from."""
    vectors = np.array([face.vector for face in faces.values()])
    measured = Thresholds.measure(list(faces), vectors).backed_by(earlier)
    if not measured.crowd:
        return measured
    tails = dict(measured.tails)
    for pair, tail in tails.items():
        rate = max(tail.measured_down_to, VERIFY_FAR)
        if rate <= 0.01 and len(excesses := _excesses(faces, measured.crowd, pair, rate)):
            excess = round(max(0, float(np.quantile(excesses, 1 - rate))), 4)
            tails[pair] = msgspec.structs.replace(tail, excess=excess)
    return Thresholds(tails, measured.crowd)


def _excesses(faces: Faces, crowd: CrowdName, pair: str, far: float) -> np.ndarray:
    """By how much each pair of different people passes what the crowd alone would ask."""
    usable = [sample for sample in faces if not faces[sample].is_poor]
    usable = usable[:: 1 + len(usable) // _MOST_FACES]
    if not usable:
        return np.empty(0)
    others = Templates.of([faces[sample] for sample in usable])
    found = []
    for sample in usable:
        face = faces[sample]
        counted = [
            other.subject != sample.subject and pair_name(other.modality, sample.modality) == pair
            for other in usable
        ]
        needed = thresholds_for(Thresholds(crowd=crowd), face, others, Company(), far)
        found.append((others.vectors @ face.vector - needed)[counted])
    return np.concatenate(found)


@dataclass(frozen=True)
class RightNames:
    share: float
    low: float
    high: float
    """Wilson's 95% interval. It counts people, as one person's pictures fare alike."""


def right_names(faces: Faces, thresholds: Thresholds, probes: str = "nir") -> RightNames | None:
    """How many probes `identify` would name rightly, with each person enrolled from one photo."""
    photos: dict[str, list[Sample]] = {}
    for sample, face in faces.items():
        if sample.modality == "vis" and not face.is_poor:
            photos.setdefault(sample.subject, []).append(sample)
    owners, right = [Who(person) for person in photos], []
    counts = Counter(owners)
    for turn in range(min(_GALLERIES, max(map(len, photos.values()), default=0))):
        enrolled = {person: own[turn % len(own)] for person, own in photos.items()}
        gallery = Templates.of([faces[photo] for photo in enrolled.values()])
        for probe, face in faces.items():
            photo = enrolled.get(probe.subject)
            if photo and probe.modality == probes and probe.instant != photo.instant:
                found = decide(
                    thresholds, face, gallery, owners, counts, len(owners), 1, IDENTIFY_FAR
                )
                right.append(found.match == probe.subject)
    if not right:
        return None
    share, weight = float(np.mean(right)), _Z**2 / len(photos)
    spread = (weight * share * (1 - share) + weight**2 / 4) ** 0.5
    low, high = ((share + weight / 2 + side * spread) / (1 + weight) for side in (-1, 1))
    return RightNames(share, max(low, 0), min(high, 1))
