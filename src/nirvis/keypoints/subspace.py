"""PCA then LDA, folded into one projection."""

import numpy as np
from scipy import linalg, sparse

from nirvis.arrays import Floats, Integers
from nirvis.errors import NirvisError
from nirvis.keypoints.spectrum import spectrum_of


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
    members = sparse.csr_array((sizes[labels] ** -0.5, (labels, np.arange(len(x)))), dtype=x.dtype)
    between = members @ x
    shrinkage = max(shrinkage, 1e-4)  # It also keeps the scatter invertible.

    # In PCA's basis the total scatter is diagonal, so the scatter within classes is a diagonal
    # less BᵀB, of low rank. LDA then needs only a classes × classes eigenproblem.
    whitened = _whitened(x, members, between, energy, shrinkage)
    separation, mixes = linalg.eigh(between.astype(float) @ whitened)
    count = min(len(sizes) - 1, int((separation > 1e-7 * separation[-1]).sum()))
    separation, mixes = separation[::-1][:count], mixes[:, ::-1][:, :count]
    within = separation * np.maximum(1 - (1 - shrinkage) * separation, shrinkage / 1000)
    return mean, whitened @ (mixes / np.sqrt(within)).astype(x.dtype)


def _whitened(
    x: Floats, members: sparse.csr_array, between: Floats, energy: float, shrinkage: float
) -> Floats:
    """Bᵀ on the axes that PCA keeps, divided by that diagonal. It works on the smaller of XXᵀ and
    XᵀX, which have the same eigenvalues, and PCA's axes are never formed."""
    wide = len(x) < x.shape[1]
    gram, columns = (x @ x.T, members.T.toarray()) if wide else (x.T @ x, between.T)
    if (total := float(np.trace(gram, dtype=float))) == 0:
        raise NirvisError("the training pictures are all alike")
    spectrum = spectrum_of(gram)
    values, counts = spectrum.values, spectrum.counts
    is_kept = np.maximum.accumulate((values * counts).cumsum()) > (1 - energy) * total
    is_kept &= values > 1e-6 * values[-1]

    between_classes = spectrum.energy(columns) * (values if wide else 1)
    dropped = (values * counts - between_classes)[~is_kept].sum()
    within_classes = total - np.square(between).sum(dtype=float) - dropped
    sphere = max(within_classes, 1e-6 * total) / counts[is_kept].sum()
    scaled = spectrum.scaled(is_kept / ((1 - shrinkage) * values + shrinkage * sphere), columns)
    return x.T @ scaled if wide else scaled
