import numpy as np
import pytest
from scipy.linalg import eigh
from sklearn.decomposition import PCA

from nirvis.arrays import unit
from nirvis.keypoints.subspace import fit_projection


@pytest.mark.parametrize("shrinkage", [1e-4, 0.3])
@pytest.mark.parametrize("shape", [(200, 30), (60, 300)])
def test_cosines_equal_those_of_pca_then_lda(shape, shrinkage):
    rng = np.random.default_rng(0)
    labels = np.arange(shape[0]) % 7
    x = (rng.normal(size=(7, shape[1]))[labels] + rng.normal(size=shape)) * 0.93 ** np.arange(
        shape[1]
    )
    probes = rng.normal(size=(10, shape[1]))

    pca = PCA(0.98, svd_solver="full").fit(x)
    scores = pca.transform(x)
    centres = np.array([scores[labels == label].mean(axis=0) for label in range(7)])[labels]
    within = (scores - centres).T @ (scores - centres)
    within = (1 - shrinkage) * within + shrinkage * np.trace(within) / len(within) * np.eye(
        len(within)
    )
    expected = unit(pca.transform(probes) @ eigh(centres.T @ centres, within)[1][:, -6:])

    mean, projection = fit_projection(x.copy(), labels, 0.98, shrinkage)
    found = unit((probes - mean) @ projection)
    np.testing.assert_allclose(found @ found.T, expected @ expected.T, atol=1e-4)
