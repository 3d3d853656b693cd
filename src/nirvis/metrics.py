"""From scores to error rates. Higher scores are more alike, and a score at the threshold passes."""

from dataclasses import dataclass

import numpy as np

from nirvis.arrays import Floats, Integers

NO_FACE = -1.0
"""The score of a comparison that lacks a face: the lowest cosine, so a miss and a rejection."""


def allowed_errors(far: float, pairs: int) -> int:
    return int(far * pairs + 1e-9)  # 0.001 × 1,000 must not round down to 0.


class Roc:
    """Verification rates of genuine against impostor scores.

    >>> roc = Roc([0.9, 0.8, 0.7, 0.4], [0.1, 0.2, 0.4, 0.5])
    >>> roc.verification_rate(0.25), roc.verification_rate(0.5), roc.verification_rate(0.1)
    (0.75, 1.0, None)
    """

    def __init__(self, genuine: Floats | list[float], impostor: Floats | list[float]) -> None:
        self.genuine = np.sort(genuine)
        self.impostor = np.sort(impostor)

    def threshold(self, far: float) -> float | None:
        """The lowest threshold whose false-accept rate does not exceed `far`.

        Tied scores pass or fail together. None with fewer than 1 / `far` impostor scores.
        """
        allowed = allowed_errors(far, len(self.impostor))
        if allowed == 0:
            return None
        if allowed >= len(self.impostor):
            return float(np.finfo(self.impostor.dtype).min)  # A score of -inf still fails.
        return float(np.nextafter(self.impostor[-allowed - 1], np.inf))

    def verification_rate(self, far: float) -> float | None:
        """The share of genuine scores that pass `threshold(far)`."""
        threshold = self.threshold(far)
        if threshold is None or len(self.genuine) == 0:
            return None
        return float(_passing(self.genuine, np.array([threshold], self.impostor.dtype))[0])

    def equal_error_rate(self) -> float | None:
        """The mean of the two error rates where they are closest (at the lowest such threshold)."""
        if len(self.genuine) == 0 or len(self.impostor) == 0:
            return None

        def errors(thresholds: Floats) -> tuple[Floats, Floats]:
            return _passing(self.impostor, thresholds), 1 - _passing(self.genuine, thresholds)

        # The rates cross between two neighbouring genuine scores; only that stretch is searched.
        edges = np.unique(np.append(self.genuine, np.array([-np.inf, np.inf], self.genuine.dtype)))
        crossed = np.argmax(np.less_equal(*errors(edges)))
        low, high = edges[crossed - 1], edges[crossed]
        between = self.impostor[slice(*self.impostor.searchsorted([low, high]))]
        accepts, rejects = errors(np.concatenate([[low], between, [high]]))
        best = np.abs(accepts - rejects).round(12).argmin()
        return float(accepts[best] + rejects[best]) / 2


def _passing(ordered: Floats, thresholds: Floats) -> Floats:
    return 1 - ordered.searchsorted(thresholds) / len(ordered)


@dataclass(frozen=True)
class Comparison:
    """Probes against enrolled people."""

    scores: Floats
    """Probes × people. NaN marks a pair that may not be compared."""
    mates: Integers
    """The column of each probe's own person, or -1 if that person is not enrolled."""

    def mated_rows(self) -> Integers:
        rows = np.flatnonzero(self.mates >= 0)
        return rows[~np.isnan(self.scores[rows, self.mates[rows]])]

    def impostor_scores(self) -> Floats:
        scores = self.scores.copy()
        rows = np.flatnonzero(self.mates >= 0)
        scores[rows, self.mates[rows]] = np.nan
        return scores

    @property
    def genuine(self) -> Floats:
        rows = self.mated_rows()
        return self.scores[rows, self.mates[rows]]

    def roc(self) -> Roc:
        roc = Roc(self.genuine, [])
        ordered = self.impostor_scores().ravel()
        ordered.sort()  # NaN sorts last.
        roc.impostor = ordered[: ordered.searchsorted(ordered.dtype.type(np.nan))]
        return roc

    def ranks(self) -> Integers:
        """The rank of each mated probe's own person. A tie counts against the probe."""
        own = np.full(len(self.mates), np.nan, self.scores.dtype)
        own[self.mated_rows()] = self.genuine
        ranks: Integers = (self.scores >= own[:, None]).sum(axis=1, dtype=np.int32)
        ranks[own == NO_FACE] = self.scores.shape[1] + 1
        return ranks[self.mated_rows()]

    def cmc(self) -> Floats:
        """The share of mated probes whose person is within rank 1, 2, and so on."""
        ranks, people = self.ranks(), self.scores.shape[1]
        return np.bincount(ranks, minlength=people + 2)[1 : people + 1].cumsum() / len(ranks)

    def open_set(self) -> Roc:
        """Right names (as its verification rate) against strangers named (as its FAR).

        Every probe also plays a stranger, by its best score against the other people.
        """
        strangers = np.fmax.reduce(self.impostor_scores(), axis=1)
        named_rightly = np.where(self.ranks() == 1, self.genuine, -np.inf)
        return Roc(named_rightly, strangers[~np.isnan(strangers)])

    def resampled(self, counts: Integers, far: float) -> tuple[Floats, Floats]:
        """Rank-1 and the verification rate at `far`, for each row of `counts`.

        A row says how many times each enrolled person is drawn. A pair of people counts by the
        product, and the threshold is set anew, so that it varies as it would with other people.
        """
        probe_counts = np.where(self.mates >= 0, counts[:, self.mates], 1)
        own_counts = probe_counts[:, self.mated_rows()]
        impostor = np.nan_to_num(self.impostor_scores(), nan=-np.inf)
        compared = np.isfinite(impostor).astype(np.float32)
        allowed = far * ((probe_counts.astype(np.float32) @ compared) * counts).sum(axis=1)

        flat = impostor.ravel()
        depth = min(flat.size, 8 * allowed_errors(far, flat.size) + 200)
        tail = np.argpartition(flat, -depth)[-depth:]
        tail = tail[np.argsort(-flat[tail])]
        rows, columns = np.divmod(tail, impostor.shape[1])
        errors = (probe_counts[:, rows] * counts[:, columns]).cumsum(axis=1)
        first_refused = np.minimum((errors <= allowed[:, None] + 1e-6).sum(axis=1), depth - 1)
        passed = self.genuine > flat[tail[first_refused], None]

        total = np.maximum(own_counts.sum(axis=1), 1)
        return own_counts @ (self.ranks() == 1) / total, (own_counts * passed).sum(axis=1) / total
