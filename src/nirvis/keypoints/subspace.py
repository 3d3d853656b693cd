"""PCA then LDA, folded into one projection."""

import numpy as np
from scipy import linalg, sparse

from nirvis.arrays import Floats, Integers
from nirvis.errors import NirvisError


def _principal_scores(x: Floats, energy: float) -> tuple[Floats, Floats, Floats]:
    """The leading eigenvectors and values of the smaller of XXᵀ and XᵀX, and X in that basis."""
    wide = len(x) < x.shape[1]
    gram = x @ x.T if wide else x.T @ x
    values, vectors = linalg.eigh(gram.T, overwrite_a=True, check_finite=False, driver="evd")
    del gram
    falling = np.maximum(values[::-1], 0).astype(np.float64)
    if falling[0] == 0:
        raise NirvisError("the training pictures are all alike")
    count = min(
        np.searchsorted(falling.cumsum(), energy * falling.sum()) + 1,
        (falling > 1e-6 * falling[0]).sum(),
    )
    values, vectors = values[-count:], np.array(vectors[:, -count:])
    return vectors, values, vectors * np.sqrt(values) if wide else x @ vectors


def fit_projection(
    x: Floats, labels: Integers, energy: float = 0.98, shrinkage: float = 0.0
) -> tuple[Floats, Floats]:
    """The mean and the matrix that take a sample to LDA's space. `x` is centred in place.

    PCA keeps `energy` of the variance. The scatter within classes then moves towards a sphere
    by `shrinkage`, without which LDA trusts directions that few samples happen to agree in.
    """
    sizes = np.bincount(labels)
    if len(sizes) < 2:
        raise NirvisError("LDA needs at least two people")
    mean = x.mean(axis=0, dtype=np.float64).astype(x.dtype)
    x -= mean
    vectors, values, scores = _principal_scores(x, energy)

    members = sparse.csr_array((np.ones(len(x)), (labels, np.arange(len(x)))), dtype=x.dtype)
    between = (members @ scores / np.sqrt(sizes)[:, None]).astype(np.float64)
    del scores
    # In PCA's basis the total scatter is diagonal, so the scatter within classes is a diagonal
    # less BᵀB, of low rank. LDA then needs only a classes × classes eigenproblem.
    shrinkage = max(shrinkage, 1e-4)  # It also keeps that scatter invertible.
    sphere = max(values.sum() - np.square(between).sum(), 1e-6 * values.sum()) / len(values)
    diagonal = (1 - shrinkage) * values.astype(np.float64) + shrinkage * sphere
    separation, mixes = linalg.eigh((between / diagonal) @ between.T)
    count = min(len(sizes) - 1, int((separation > 1e-9 * separation[-1]).sum()))
    separation, mixes = separation[::-1][:count], mixes[:, ::-1][:, :count]
    within = separation * np.maximum(1 - (1 - shrinkage) * separation, 1e-9)
    directions = ((between / diagonal).T @ mixes / np.sqrt(within)).astype(x.dtype)

    if len(x) < x.shape[1]:  # PCA's axes are XᵀU / σ; they are never formed.
        return mean, x.T @ (vectors @ (directions / np.sqrt(values)[:, None]))
    return mean, vectors @ directions
