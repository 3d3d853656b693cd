"""Test the IDR paper's claim that the modality shows in PX, and less so in WX."""

from collections.abc import Sequence

import numpy as np

from nirvis.arrays import Floats, unit
from nirvis.datasets import Sample
from nirvis.recipes.recipe import Legibility

_RIDGE = 1.0


def legibility(samples: Sequence[Sample], vectors: Floats) -> Legibility:
    """Each half of the people is read by a ridge classifier that learnt from the other half."""
    x = unit(vectors).astype(float)
    kinds = np.unique([sample.modality for sample in samples], return_inverse=True)[1]
    halves = np.unique([sample.subject for sample in samples], return_inverse=True)[1] % 2
    weights = 1 / np.bincount(kinds)[kinds]
    weights /= weights.sum()
    x -= weights @ x
    targets = np.eye(kinds.max() + 1)[kinds]
    read = np.empty_like(kinds)
    for half in (halves == 0, halves == 1):
        weighted = x[half].T * weights[half] * len(x)
        normal = weighted @ x[half] + _RIDGE * np.eye(x.shape[1])
        read[~half] = (x[~half] @ np.linalg.solve(normal, weighted @ targets[half])).argmax(axis=1)
    means = targets.T @ x / targets.sum(axis=0)[:, None]
    explained, total = (weights @ np.square(part).sum(axis=1) for part in (means[kinds], x))
    return Legibility(float(weights @ (read == kinds)), float(explained / max(total, 1e-12)))
