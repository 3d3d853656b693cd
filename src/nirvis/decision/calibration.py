"""Set a model's thresholds from known people."""

from collections.abc import Mapping

import msgspec
import numpy as np

from nirvis.datasets import Sample
from nirvis.decision.bars import Company, Embedded, Templates, thresholds_for
from nirvis.decision.crowd import CrowdName
from nirvis.decision.thresholds import Thresholds, pair_name
from nirvis.defaults import VERIFY_FAR

Faces = Mapping[Sample, Embedded]

_MOST_FACES = 1500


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
