"""Narrow a search to a few templates, with none left out that an exact search would choose.

One byte a dimension is a quarter of the memory to hold and to scan. The error of every such score
is bounded, so whatever might matter is scored again from the full vectors.
"""

import numkong
import numpy as np

from nirvis.arrays import Array, Floats, Integers
from nirvis.matching import codes
from nirvis.matching.store import Store
from nirvis.parallel import threaded

_SEGMENT = 128 * codes.BLOCK
_EMPTY = len(codes.KINDS)


class _Segment:
    """The templates with a run of ids. Memory is taken only as rows are filled."""

    def __init__(self, dimensions: int) -> None:
        self.codes = np.zeros((_SEGMENT, dimensions), np.int8)
        self.scales = np.zeros(_SEGMENT, np.float32)
        self.kinds = np.full(_SEGMENT, _EMPTY, np.uint8)
        self.people = np.zeros(_SEGMENT, np.int32)
        self.used = 0

    def scores(self, probe: Array) -> Floats:
        products = np.asarray(numkong.dot(self.codes[: self.used], probe), np.float32)
        scores: Floats = products.ravel() * self.scales[: self.used]
        scores[self.kinds[: self.used] == _EMPTY] = -np.inf
        return scores


class Index:
    def __init__(self) -> None:
        self.counts = np.zeros(len(codes.KINDS), np.int64)
        """How many templates there are of each of `codes.KINDS`."""
        self._segments: dict[int, _Segment] = {}
        self._revision = 0
        self._error = 0.0

    def refresh(self, store: Store) -> None:
        """Read the blocks that anyone has written since the last call."""
        for revision, number, block in store.blocks_after(self._revision):
            self._replace(number, codes.unpack(block))
            self._revision = revision

    def _replace(self, number: int, records: Array) -> None:
        key, start = divmod(number * codes.BLOCK, _SEGMENT)
        if segment := self._segments.get(key):
            block = slice(start, start + codes.BLOCK)
            self.counts -= np.bincount(segment.kinds[block], minlength=_EMPTY + 1)[:_EMPTY]
            segment.kinds[block], segment.codes[block] = _EMPTY, 0
        if len(records) == 0:
            return
        dimensions = records["codes"].shape[1]
        if any(other.codes.shape[1] != dimensions for other in self._segments.values()):
            self._segments, self.counts, segment = {}, 0 * self.counts, None  # It was rebuilt.
        if segment is None:
            segment = self._segments[key] = _Segment(dimensions)
        rows = start + records["place"].astype(int)
        segment.codes[rows], segment.scales[rows] = records["codes"], records["scale"]
        segment.kinds[rows], segment.people[rows] = records["kind"], records["person"]
        segment.used = max(segment.used, int(rows.max()) + 1)
        self.counts += np.bincount(records["kind"], minlength=_EMPTY)
        self._error = max(self._error, float(records["error"].max()))

    def shortlist(self, probe: Floats, top: int, thresholds: Floats) -> Integers:
        """The ids of all templates that could be the best of one of the `top` people, or lie
        furthest above the threshold for their kind."""
        (coded,), (scale,), (error,) = codes.quantise(probe[None])
        doubt = 2 * (self._error * (1 + error) + error) + 1e-6
        bars = np.append(thresholds, 0)

        def search(key: int) -> tuple[Integers, Floats, Integers, Floats]:
            segment = self._segments[key]
            scores = segment.scores(coded[None]) * scale
            rows = np.flatnonzero(scores >= _cut(scores, segment.people, top) - doubt)
            passing = np.flatnonzero(scores >= thresholds.min() - doubt)
            rows = np.union1d(rows, passing)
            margins = scores[rows] - bars[segment.kinds[rows]]
            return key * _SEGMENT + rows, scores[rows], segment.people[rows], margins

        ids, scores, people, margins = map(
            np.concatenate, zip(*threaded(search, self._segments), strict=True)
        )
        wanted = scores >= _cut(scores, people, top) - doubt
        wanted |= margins >= max(margins.max(initial=0), 0) - doubt
        return np.asarray(ids[wanted])


def _cut(scores: Floats, people: Integers, top: int) -> float:
    """The best score of the `top`-th person, or less than any cosine if there are fewer people."""
    count = 4 * top
    while True:
        count = min(count, len(scores))
        best = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
        ranked = best[np.argsort(-scores[best])]
        firsts = np.sort(np.unique(people[ranked], return_index=True)[1])
        if len(firsts) >= top:
            return max(float(scores[ranked[firsts[top - 1]]]), -2)
        if count == len(scores):
            return -2
        count *= 4
