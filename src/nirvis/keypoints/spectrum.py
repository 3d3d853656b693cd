"""Functions of a symmetric matrix's eigenvalues, applied to a few columns.

PCA and LDA need no more than that. For a large matrix a polynomial does it in a fraction of the
time that the eigenvectors take.
"""

from collections.abc import Iterator
from typing import Protocol

import numpy as np
from scipy import fft, linalg

from nirvis.arrays import Floats

LARGEST_EXACT = 4000
_NODES, _DEGREE, _PROBES = 64, 12, 16
_SHIFT = 0.15  # Of the mean eigenvalue. The polynomial is sharpest there, near PCA's usual cut.


class Spectrum(Protocol):
    values: Floats
    """Ascending."""
    counts: Floats
    """How many eigenvalues each stands for."""

    def energy(self, columns: Floats) -> Floats:
        """How the columns' sum of squares is shared among `values`."""

    def scaled(self, gains: Floats, columns: Floats) -> Floats:
        """The columns, with their part at each of `values` multiplied by its gain."""


def spectrum_of(gram: Floats) -> Spectrum:
    """It overwrites `gram`."""
    return Exact(gram) if len(gram) <= LARGEST_EXACT else Polynomial(gram)


class Exact:
    def __init__(self, gram: Floats) -> None:
        values, self._axes = linalg.eigh(gram.T, overwrite_a=True, check_finite=False, driver="evd")
        self.values: Floats = np.maximum(values, 0).astype(float)
        self.counts: Floats = np.ones(len(values))

    def energy(self, columns: Floats) -> Floats:
        return np.square(self._axes.T @ columns).sum(axis=1, dtype=float)

    def scaled(self, gains: Floats, columns: Floats) -> Floats:
        return self._axes @ (gains[:, None] * (self._axes.T @ columns)).astype(columns.dtype)


class Polynomial:
    """Chebyshev's, in R = μ (G + μ)⁻¹, which spreads G's small eigenvalues over 0 to 1.

    A step in the gains comes out with a soft edge.
    """

    def __init__(self, gram: Floats) -> None:
        size = len(gram)
        self._shift = _SHIFT * float(np.trace(gram)) / size
        gram[np.diag_indices(size)] += self._shift
        factorise, invert = linalg.get_lapack_funcs(("potrf", "potri"), (gram,))
        factor, _ = factorise(gram.T, overwrite_a=True, clean=False)
        self._inverse, _ = invert(factor, overwrite_c=True)  # Only its upper half is filled in.
        self._times = linalg.get_blas_funcs("symm", (gram,))
        self._nodes = (1 + np.cos(np.pi * (np.arange(_NODES) + 0.5) / _NODES)) / 2
        self.values: Floats = self._shift * (1 / self._nodes - 1)
        self.counts: Floats = self._density(self._signs(size))

    def _signs(self, rows: int) -> Floats:
        signs = np.random.default_rng(0).choice([-1, 1], (rows, _PROBES)) / _PROBES**0.5
        return signs.astype(self._inverse.dtype)

    def _terms(self, columns: Floats, count: int) -> Iterator[Floats]:
        """Tₖ(2R - 1) times the columns, for k from 0."""
        before, now = None, np.asfortranarray(columns)
        yield now
        for _ in range(count - 1):
            stepped = self._times(2 * self._shift, self._inverse, now) - now
            before, now = now, stepped if before is None else 2 * stepped - before
            yield now

    def _density(self, probes: Floats) -> Floats:
        # A product of two terms gives the moment of their summed degree, which halves the work.
        terms, moments = list(self._terms(probes, _NODES // 2 + 1)), np.zeros(_NODES)
        for k in range(_NODES):
            product = float((terms[k // 2] * terms[(k + 1) // 2]).sum(dtype=float))
            moments[k] = product if k < 2 else 2 * product - moments[k % 2]
        return fft.dct(moments * _softening(_NODES), type=3) / _NODES

    def energy(self, columns: Floats) -> Floats:
        return self._density(columns @ self._signs(columns.shape[1]))

    def scaled(self, gains: Floats, columns: Floats) -> Floats:
        # One factor of R is kept outside, so that tiny gains for large eigenvalues stay precise.
        weights = (fft.dct(gains / self._nodes) / _NODES)[:_DEGREE] * _softening(_DEGREE)
        weights[0] /= 2
        total = np.zeros_like(columns, order="F")
        for weight, term in zip(weights.tolist(), self._terms(columns, _DEGREE), strict=True):
            total += weight * term
        return self._times(self._shift, self._inverse, total)


def _softening(count: int) -> Floats:
    """Lanczos's factors, without which a cut-off series rings around a step."""
    return np.sinc(np.arange(count) / count)
