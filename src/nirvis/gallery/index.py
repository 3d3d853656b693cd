"""Narrow a search to a few templates, with none left out that an exact search would choose.

One byte a dimension is a quarter of the memory to hold and to scan. The error of every such score
is bounded, so whatever might matter is scored again from the full vectors.
"""

import copy
from collections.abc import Sequence
from typing import Self

import numkong
import numpy as np

from nirvis.arrays import Array, Flags, Floats, Integers
from nirvis.decision import NEAREST, Embedded
from nirvis.gallery import codes
from nirvis.gallery.store import Store
from nirvis.parallel import threaded

_SEGMENT = 128 * codes.BLOCK
_COLOUR, _EMPTY = codes.IN_COLOUR, codes.UNKNOWN + 1


class _Segment:
    """The templates with a run of ids. Memory is taken only as rows are filled."""

    def __init__(self, first_id: int, dimensions: int) -> None:
        self.first_id = first_id
        self.codes = np.zeros((_SEGMENT, dimensions), np.int8)
        self.scales = np.zeros(_SEGMENT, np.float32)
        self.kinds = np.full(_SEGMENT, _EMPTY, np.uint8)
        self.people = np.zeros(_SEGMENT, np.int32)
        self.used = 0

    def scores(self, probe: Array) -> Floats:
        used = self.used
        products = np.asarray(numkong.dot(self.codes[:used], probe), np.float32)
        scores: Floats = products.ravel() * self.scales[:used]
        scores[self.kinds[:used] == _EMPTY] = -np.inf
        return scores


class Index:
    """One model's templates."""

    def __init__(self) -> None:
        self.total = 0
        self._segments: dict[int, _Segment] = {}
        self._checksums: dict[int, int] = {}
        self._version: object = None
        self._error = 0.0

    def refresh(self, store: Store) -> None:
        """Read the blocks that differ, whether someone wrote them or the file was replaced."""
        if (version := store.version()) == self._version:
            return
        checksums = store.checksums()
        for number in sorted(checksums.keys() | self._checksums.keys()):
            if checksums.get(number) != self._checksums.get(number):
                block = store.block(number) if number in checksums else b""
                self._replace(number, codes.unpack(block))
                self._checksums[number] = checksums.get(number, -1)
        self._version, self._checksums = version, checksums

    def _replace(self, number: int, records: Array) -> None:
        key, start = divmod(number * codes.BLOCK, _SEGMENT)
        if segment := self._segments.get(key):
            block = slice(start, start + codes.BLOCK)
            self.total -= int((segment.kinds[block] != _EMPTY).sum())
            segment.kinds[block], segment.codes[block] = _EMPTY, 0
        if len(records):
            self._fill(key, key * _SEGMENT, start + records["place"].astype(int), records)

    def _fill(self, key: int, first_id: int, rows: Integers, records: Array) -> None:
        segment = self._segments.get(key) or _Segment(first_id, records["codes"].shape[1])
        segment.codes[rows], segment.scales[rows] = records["codes"], records["scale"]
        segment.kinds[rows], segment.people[rows] = records["kind"], records["person"]
        segment.used = max(segment.used, int(rows.max()) + 1)
        self._segments = self._segments | {key: segment}  # Searches may be going through the old.
        self.total += len(records)
        self._error = max(self._error, float(records["error"].max()))

    def draft(self) -> Self:
        """A copy for one transaction to `add` to, unseen by other searches."""
        return copy.copy(self)

    def add(self, template: int, person: int, face: Embedded) -> None:
        """Ids must rise."""
        block = codes.pack([template], [person], [face.modality], face.vector[None])
        key = min([-1, *self._segments])
        first_id = self._segments[key].first_id if key in self._segments else template
        if template - first_id >= _SEGMENT:
            key, first_id = key - 1, template
        self._fill(key, first_id, np.array([template - first_id]), codes.unpack(block))

    def _nearest(self, probe: Floats, top: int, without: int | None) -> tuple[Array, ...]:
        """The ids, rough scores, people and kinds of the `shortlist`."""
        (coded,), (scale,), (error,) = codes.quantise(probe[None])
        doubt = 2 * (self._error * (1 + error) + error) + 1e-6

        def search(segment: _Segment) -> Sequence[Array]:
            scores = segment.scores(coded[None]) * scale
            people, kinds = segment.people[: len(scores)], segment.kinds[: len(scores)]
            if without is not None:
                scores[people == without] = -np.inf
            rows = _contenders(scores, people, kinds == _COLOUR, top, doubt)
            return segment.first_id + rows, scores[rows], people[rows], kinds[rows] == _COLOUR

        # Threads pay only for large segments.
        spread = threaded if self.total > _SEGMENT else map
        parts = list(spread(search, self._segments.values())) or [[np.empty(0, bool)] * 4]
        ids, scores, people, in_colour = map(np.concatenate, zip(*parts, strict=True))
        rows = _contenders(scores, people, in_colour, top, doubt) if len(parts) > 1 else np.s_[:]
        return ids[rows], scores[rows], people[rows], in_colour[rows]

    def shortlist(
        self, probe: Floats, top: int, without: int | None = None, least_lead: float = 0
    ) -> list[int]:
        """The ids of all templates that could be as good as the `top`-th person's best, and of the
        runners-up that a decision needs: among those in colour, and among the rest. `without` is
        a person to leave out.

        None at all if no score leads the last runner-up's, or zero, by about `least_lead`.
        """
        ids, scores, people, in_colour = self._nearest(probe, top, without)
        if least_lead:
            kinds = (kind for kind in (in_colour, ~in_colour) if kind.any())
            leads = (scores[k].max() - max(_cut(scores[k], people[k], NEAREST), 0) for k in kinds)
            if max(leads, default=0) < least_lead:
                return []
        return ids.tolist()


def _contenders(
    scores: Floats, people: Integers, in_colour: Flags, top: int, doubt: float
) -> Integers:
    is_in = np.zeros(len(scores), bool)
    for kind in (in_colour, ~in_colour):
        if kind.any():
            own = scores if kind.all() else np.where(kind, scores, -np.inf)
            is_in |= own >= min(_cut(own, people, top) - doubt, _cut(own, people, NEAREST))
    return np.flatnonzero(is_in)


def _cut(scores: Floats, people: Integers, top: int) -> float:
    """The best score of the `top`-th person, or less than any cosine if there are fewer people."""
    count = 4 * top
    while True:
        count = min(count, len(scores))
        best = np.flatnonzero(scores >= max(np.partition(scores, -count)[-count], -2))
        ranked, seen = best[np.argsort(-scores[best])], set()
        for row, person in zip(ranked.tolist(), people[ranked].tolist(), strict=True):
            seen.add(person)
            if len(seen) == top:
                return max(float(scores[row]), -2)
        if len(best) < count or count == len(scores):
            return -2
        count *= 4
