"""A first W for IDR, made from what the backbone knows."""

import numpy as np
from scipy import linalg

from nirvis.arrays import Floats, Integers, unit
from nirvis.errors import NirvisError

_RIDGE = 0.01
_ROUNDS = 4
_DAMPING = 24  # An axis with a 24th of the scatter within people gets half of the say.


def warm_w(x: Floats, embeddings: Floats, slope: Floats, labels: Integers, width: int) -> Floats:
    """The m × `width` matrix under which X is the backbone's embedding, on its most telling axes.

    `x` and `embeddings` have a row for each view. `slope` is the backbone's head as a matrix.
    """
    if embeddings.shape[1] < width:
        raise NirvisError(f"the backbone's embedding has fewer than {width} dimensions")
    wanted = unit(embeddings).astype(float)
    w = _imitation(x, wanted, slope)
    wanted -= wanted.mean(axis=0)

    # One person's pictures differ by modality, light and pose, so those axes are turned down.
    means = np.zeros((labels.max() + 1, wanted.shape[1]))
    np.add.at(means, labels, wanted / np.bincount(labels)[labels, None])
    values, axes = np.linalg.eigh(_scatter(wanted - means[labels]))
    damping = axes / np.sqrt(1 + _DAMPING * values.clip(0)) @ axes.T
    # A few people don't show all the ways that faces differ. The head's own axes cover the rest.
    spread = damping @ (_scatter(wanted) + _scatter(w)) @ damping
    return np.asarray(w @ damping @ np.linalg.eigh(spread)[1][:, -width:], np.float32)


def _scatter(rows: Floats) -> Floats:
    return rows.T @ rows / max(np.square(rows).sum(), 1e-30)


def _imitation(x: Floats, wanted: Floats, slope: Floats) -> Floats:
    """The matrix nearest to `slope` that takes each view to its embedding, less their mean."""
    gram = (x @ x.T).astype(float)
    gram[np.diag_indices(len(x))] += _RIDGE * gram.diagonal().mean()
    factor, guess = linalg.cho_factor(gram, overwrite_a=True), x @ slope
    guess_scale = (guess * wanted).sum() / max(np.square(guess).sum(), 1e-30)

    def fitted(targets: Floats) -> Floats:
        rest = linalg.cho_solve(factor, targets - guess_scale * guess).astype(x.dtype)
        return guess_scale * slope + x.T @ rest

    # Only directions are wanted, so each round lets every view have the length that suits W.
    lengths = np.ones((len(x), 1))
    for _ in range(_ROUNDS):
        lengths = np.linalg.norm(x @ fitted(wanted * lengths), axis=1, keepdims=True)
        lengths /= lengths.mean()
    return fitted((wanted - wanted.mean(axis=0)) * lengths).astype(float)
