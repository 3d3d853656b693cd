"""The fast correlation-based filter of Yu and Liu, on features or on whole keypoints."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from nirvis.arrays import Array, Flags, Floats, Integers
from nirvis.errors import NirvisError
from nirvis.keypoints.uncertainty import Variables, discretise


class NoneKeptError(NirvisError, ValueError):
    """The threshold is above every variable's SU with the class."""


def select(
    variables: Array, labels: Integers, threshold: float, bins: int, count: int | None = None
) -> tuple[Integers, Floats]:
    """Which variables (first axis) FCBF keeps, best first, and each one's SU with the class.

    With `count`, FCBF runs again on what it removed until that many are kept.
    """
    table = Variables(discretise(variables, bins))
    relevance = table.uncertainty(np.arange(len(variables)), labels)
    ranked = np.argsort(-relevance, kind="stable")
    ranked = ranked[relevance[ranked] > threshold]
    if len(ranked) == 0:
        raise NoneKeptError(
            f"the threshold {threshold} keeps nothing: symmetrical uncertainty with the class "
            f"runs from {relevance.min():.3g} to {relevance.max():.3g}"
        )
    kept: list[int] = []
    while len(ranked) and len(kept) < (count or 1):
        left = ranked
        while len(left):
            best, left = left[0], left[1:]
            kept.append(best)
            left = left[table.uncertainty(left, table.codes[best]) < relevance[left]]
        ranked = ranked[~np.isin(ranked, kept)]
    return np.array(kept[:count]), relevance


def select_keypoints(
    descriptors: Floats, labels: Integers, threshold: float, bins: int, count: int | None = None
) -> Integers:
    """FCBF on the paper's nd × h matrix, given descriptors as n pictures × h keypoints × d."""
    stacked_labels = np.repeat(labels, descriptors.shape[2])
    return select(descriptors.transpose(1, 0, 2), stacked_labels, threshold, bins, count)[0]


class FCBF(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Keep the features that say most about the class and least about each other.

    Features whose symmetrical uncertainty (SU) with the class exceeds `threshold` are sorted by
    it. Each survivor p then removes every later q with SU(p, q) ≥ SU(q, class).

    Parameters
    ----------
    threshold : float, default=0.0
    bins : int, default=16
        Features are cut into this many bins of equal frequency, from 2 to 256. One with no more
        distinct values than this is taken as it is.

    Attributes
    ----------
    selected_ : ndarray of shape (n_selected,)
        The kept features, the most relevant first.
    scores_ : ndarray of shape (n_features,)
        Each feature's SU with the class.

    Examples
    --------
    >>> X = [[0, 0, 1], [0, 0, 0], [1, 1, 1], [1, 1, 0]]
    >>> FCBF().fit(X, [0, 0, 1, 1]).get_support().tolist()
    [True, False, False]
    """

    def __init__(self, threshold: float = 0.0, bins: int = 16) -> None:
        self.threshold = threshold
        self.bins = bins

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        if not (isinstance(self.bins, int | np.integer) and 2 <= self.bins <= 256):
            raise ValueError(f"bins must be a whole number from 2 to 256, not {self.bins!r}")
        features, classes = validate_data(
            self, X, y, dtype=[np.float64, np.float32, np.int64], ensure_min_samples=2
        )
        check_classification_targets(classes)
        labels = np.unique(classes, return_inverse=True)[1]
        self.selected_, self.scores_ = select(features.T, labels, self.threshold, int(self.bins))
        return self

    def _get_support_mask(self) -> Flags:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.selected_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
