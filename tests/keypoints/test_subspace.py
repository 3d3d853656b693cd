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


@pytest.mark.parametrize("shape", [(900, 500), (500, 900)])
def test_the_polynomial_for_large_sets_gives_nearly_the_exact_cosines(shape, monkeypatch):
    rng = np.random.default_rng(0)
    labels, spread = np.arange(shape[0]) % 20, (1 + np.arange(shape[1])) ** -0.6
    x = np.float32(
        (0.7 * rng.normal(size=(20, shape[1]))[labels] + rng.normal(size=shape)) * spread
    )
    probes = rng.normal(size=(50, shape[1])) * spread

    def cosines(energy):
        mean, projection = fit_projection(x.copy(), labels, energy, 0.1)
        vectors = unit((probes - mean) @ projection)
        return vectors @ vectors.T

    exact, uncut = cosines(0.98), cosines(1.0)
    monkeypatch.setattr("nirvis.keypoints.spectrum.LARGEST_EXACT", 0)
    assert abs(cosines(1.0) - uncut).mean() < 0.01
    assert abs(cosines(0.98) - exact).mean() < min(0.04, 0.7 * abs(uncut - exact).mean())
