"""Put a fold's probes to the product's own default decision."""

from contextlib import suppress

import numpy as np

from nirvis.arrays import Floats
from nirvis.datasets import Fold, Sample, people_of
from nirvis.decision import Thresholds
from nirvis.decision.calibration import Faces, calibrated
from nirvis.decision.trial import Trial
from nirvis.errors import NirvisError

MOST_PROBES = 1500
_CALIBRATION_PICTURES = 400


def named(fold: Fold, faces: Faces, thresholds: Thresholds) -> Floats:
    """For each probe, whether it is named rightly, and whether it is named as a stranger.

    NaN where it isn't tried. Without thresholds, it borrows some from people other than its own.
    """
    enrolled, trial = set(people_of(fold.gallery)), Trial(faces, fold.gallery)
    halves = {person: place % 2 for place, person in enumerate(people_of(fold.test))}
    rules: list[Thresholds | None] = [thresholds] * 2
    if not (thresholds.tails or thresholds.crowd):
        rules = [
            _calibrated_on([s for s in faces if halves[s.subject] != h], faces) for h in (0, 1)
        ]
    outcomes = np.full((len(fold.probes), 2), np.nan)
    for row in np.random.default_rng(0).permutation(len(fold.probes))[:MOST_PROBES]:
        probe = fold.probes[row]
        if rule := rules[halves[probe.subject]]:
            if probe.subject in enrolled:
                outcomes[row, 0] = trial.match(probe, rule) == probe.subject
            outcomes[row, 1] = trial.match(probe, rule, as_stranger=True) is not None
    return outcomes


def _calibrated_on(samples: list[Sample], faces: Faces) -> Thresholds | None:
    kinds = ([s for s in samples if s.modality == m] for m in sorted({s.modality for s in samples}))
    some = [s for own in kinds for s in own[:: 1 + len(own) // _CALIBRATION_PICTURES]]
    with suppress(NirvisError):  # Too few people.
        return calibrated({sample: faces[sample] for sample in some}, Thresholds())
    return None
