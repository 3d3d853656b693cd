"""The score that impostors reach at a given rate, for each pair of modalities."""

import math
from collections.abc import Sequence
from itertools import combinations_with_replacement, product
from typing import Annotated

import msgspec
import numpy as np

from nirvis.arrays import Floats
from nirvis.datasets import Sample, modalities_of
from nirvis.decision.crowd import CrowdName
from nirvis.errors import NirvisError
from nirvis.faces import NIR, VIS, Modality

_DECADES = 10
FEWEST_PEOPLE = 4
_FEWEST_OWN_PAIRS = 20
_MOST_PICTURES = 2000
_HALVES = 40
_STANDARD_ERRORS = 1.28  # A one-sided 90% bound.

_Cosine = Annotated[float, msgspec.Meta(ge=-1, le=1)]


class Tail(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """One pair of modalities' thresholds."""

    scores: Annotated[list[_Cosine], msgspec.Meta(min_length=_DECADES, max_length=_DECADES)]
    """At false-accept rates of 0.1, 0.01 and so on."""
    people: int
    measured_down_to: float
    """Lower rates than this are extrapolated."""
    floor_people: int = 0
    """The people behind earlier thresholds that these were held to."""
    excess: Annotated[float, msgspec.Meta(ge=0, le=2)] = 0
    """How much more alike these people were than the crowd foretold."""
    own: _Cosine | None = None
    """What nearly all pairs of one person's pictures reach."""

    @property
    def breadth(self) -> int:
        return max(self.people, self.floor_people)

    def at(self, far: float) -> float:
        return float(np.interp(-math.log10(far), range(1, _DECADES + 1), self.scores, right=1.0))

    def at_least(self, other: "Tail", below: float = 1) -> "Tail":
        """The stricter of the two, at the rates under `below`."""
        own = round(-math.log10(below))
        scores = self.scores[:own] + list(map(max, self.scores[own:], other.scores[own:]))
        return msgspec.structs.replace(self, scores=scores, floor_people=other.breadth)


def pair_name(a: Modality, b: Modality) -> str:
    return "-".join(sorted((a, b)))


class Thresholds(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    tails: dict[str, Tail] = {}
    """Under each pair that has been measured, such as "nir-vis", "nir-nir" and "vis-vis"."""
    crowd: CrowdName | None = None
    """The published recogniser whose crowd describes these embeddings, if any does."""

    def _applying(self, a: Modality | None, b: Modality | None) -> list[Tail | None]:
        """A modality that isn't known may be any that these thresholds know."""
        others = {label for pair in self.tails for label in pair.split("-")} - {VIS}
        pairs = product(*([known] if known else [VIS, *(others or [NIR])] for known in (a, b)))
        return [self._tail(*pair) for pair in pairs]

    def _tail(self, a: Modality, b: Modality) -> Tail | None:
        """Strangers look less alike across two modalities than within either, so for a pair that
        wasn't measured, the stricter of those will do."""
        if tail := self.tails.get(pair_name(a, b)):
            return tail
        within = filter(None, (self.tails.get(pair_name(one, one)) for one in (a, b)))
        strictest = max(within, key=lambda tail: tail.scores[2], default=None)
        return strictest and msgspec.structs.replace(strictest, excess=0, own=None)

    def own(self, a: Modality | None, b: Modality | None) -> float:
        """Below this, two faces are hardly one person's. -1 if that has not been measured."""
        return min(-1 if not t or t.own is None else t.own for t in self._applying(a, b))

    def excess(self, a: Modality | None, b: Modality | None) -> float:
        return max(tail.excess if tail else 0 for tail in self._applying(a, b))

    def at(self, far: float, a: Modality | None, b: Modality | None) -> float | None:
        """The strictest threshold that could apply, where None is a modality that isn't known.

        None if one that could apply has not been measured.
        """
        require_rate(far)
        tails = self._applying(a, b)
        return max(tail.at(far) for tail in tails if tail) if all(tails) else None

    def backed_by(self, earlier: "Thresholds") -> "Thresholds":
        """A few people may happen to look unlike each other. So wherever these thresholds are
        extrapolated, they are no laxer than earlier ones that rest on more people."""
        tails = dict(earlier.tails)
        for pair, tail in self.tails.items():
            is_wider = pair in tails and tails[pair].breadth > tail.people
            tails[pair] = tail.at_least(tails[pair], tail.measured_down_to) if is_wider else tail
        return Thresholds(tails, earlier.crowd)

    @staticmethod
    def measure(samples: Sequence[Sample], vectors: Floats) -> "Thresholds":
        """From the scores between different people. `vectors` has a unit row for each sample."""
        rng = np.random.default_rng(0)
        people = np.unique([sample.subject for sample in samples], return_inverse=True)[1]
        modalities = np.array([sample.modality for sample in samples])
        chosen = {
            modality: rng.permutation(np.flatnonzero(modalities == modality))[:_MOST_PICTURES]
            for modality in modalities_of(samples)
        }
        tails = {}
        for a, b in combinations_with_replacement(chosen, 2):
            rows, columns = people[chosen[a]], people[chosen[b]]
            count = min(len(set(rows)), len(set(columns)))
            if count < FEWEST_PEOPLE:
                continue
            # Fisher's transform opens the scale, so that no extrapolation passes a cosine of 1.
            scores = np.arctanh(np.clip(vectors[chosen[a]] @ vectors[chosen[b]].T, -0.9999, 0.9999))
            is_own = rows[:, None] == columns
            own = scores[is_own & (chosen[a][:, None] != chosen[b])]
            scores[is_own] = np.nan
            # Pictures of the same two people score alike, so it is pairs of people that count.
            supported = int(math.log10(count * (count - 1) / 2))
            decades = max(1, supported)
            # Halves of the people vary about the whole as the whole varies about the population.
            halves = [rng.permutation(people.max() + 1) % 2 == 0 for _ in range(_HALVES)]
            parts = (scores[np.ix_(half[rows], half[columns])] for half in halves)
            error = np.std([_levels(part, decades) for part in parts if np.isfinite(part).any()], 0)
            levels = np.maximum.accumulate(_levels(scores, decades) + _STANDARD_ERRORS * error)
            cosines = np.ceil(np.tanh(levels) * 1e4) / 1e4
            tails[pair_name(a, b)] = Tail(
                cosines.tolist(), count, 10.0**-supported, own=_lowest(own)
            )
        if not tails:
            raise NirvisError(f"thresholds need faces of at least {FEWEST_PEOPLE} people")
        return Thresholds(tails)


def _lowest(scores: Floats) -> float | None:
    """As a cosine, what about 99 of 100 of these would reach."""
    if len(scores) < _FEWEST_OWN_PAIRS:
        return None
    return round(float(np.tanh(scores.mean() - 2.5 * scores.std())), 4)


def _levels(scores: Floats, decades: int) -> Floats:
    """Quantiles for the first `decades`, then an exponential tail, which is wider than a normal."""
    scores = scores[~np.isnan(scores)]
    measured = np.quantile(scores, 1 - 10.0 ** -np.arange(1, decades + 1))
    start = measured[min(decades, 2) - 1]
    step = math.log(10) * (scores[scores >= start] - start).mean()
    return np.append(measured, measured[-1] + step * np.arange(1, _DECADES - decades + 1))


def require_rate(far: float) -> None:
    if not 0 < far < 1:
        raise NirvisError(f"a false-accept rate is a fraction between 0 and 1, not {far}")
