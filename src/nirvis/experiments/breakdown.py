"""Results for each value of a column, pooled over the folds."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from nirvis.arrays import Floats
from nirvis.datasets import Dataset, Fold, Sample, people_of
from nirvis.errors import NirvisError, brief
from nirvis.experiments.tables import Table, share
from nirvis.metrics import Comparison
from nirvis.storage.table import column_name

_FARS = (0.001, 0.01, 0.1)
_ALWAYS = ("subject", "modality", "fold")
_RATES = {
    "rank1": "Rank-1",
    "vr": "VR",
    "far": "False accepts",
    "far_within": "False accepts within the group",
    "right_names": "Right names by default",
    "strangers_named": "Strangers named by default",
}


def column_named(dataset: Dataset, name: str) -> str:
    known = dict.fromkeys([*_ALWAYS, *(c for s in dataset.samples for c in s.columns if c)])
    for column in known:
        if column_name(column) == column_name(name):
            return column
    raise NirvisError(f"{dataset.name}: has no column {brief(name)!r}, only {', '.join(known)}")


def _value(sample: Sample, column: str, fold: Fold) -> str:
    always = dict(zip(_ALWAYS, (sample.subject, sample.modality, fold.name), strict=True))
    return " ".join(str(always.get(column, sample.columns.get(column, ""))).split()) or "(empty)"


def _naturally(value: str) -> tuple[float, str]:
    """So that -10, 5 and 10 come in that order, and 3-9 before 20-29."""
    number = re.match(r"-?\d+(\.\d+)?", value)
    return float(number[0]) if number else math.inf, value.casefold()


class _Counts:
    def __init__(self) -> None:
        self.hits: Counter[str] = Counter()
        self.tries: Counter[str] = Counter()
        self.people: set[str] = set()
        self.probes = 0

    def add(self, rate: str, outcomes: Floats) -> None:
        """NaN is a case that doesn't count."""
        self.hits[rate] += int(np.nansum(outcomes))
        self.tries[rate] += int(np.isfinite(outcomes).sum())

    def rate(self, name: str) -> float | None:
        return self.hits[name] / self.tries[name] if self.tries[name] else None


class Tally:
    """A probe counts for its own value. Every group is held to its fold's one threshold."""

    def __init__(self, columns: Sequence[str]) -> None:
        self._all = _Counts()
        self._groups: dict[str, dict[str, _Counts]] = {c: defaultdict(_Counts) for c in columns}
        self._spellings: dict[tuple[str, str], str] = {}
        self._far: float | None = None

    def add(self, fold: Fold, comparison: Comparison, named: Floats) -> None:
        """`named` is as `naming.named` gives it."""
        of_probes = dict(zip(("right_names", "strangers_named"), named.T, strict=True))
        for rate, outcomes in of_probes.items():
            self._all.add(rate, outcomes)
        if not self._groups:
            return
        roc, rows = comparison.roc(), comparison.mated_rows()
        self._far = self._far or next((f for f in _FARS if roc.threshold(f) is not None), None)
        threshold = roc.threshold(self._far) if self._far else None
        passed = np.full(comparison.scores.shape, np.nan, np.float32)
        if threshold is not None:
            np.copyto(passed, comparison.scores >= threshold, where=~np.isnan(comparison.scores))
        for rate in ("rank1", "vr"):
            of_probes[rate] = np.full(len(fold.probes), np.nan)
        of_probes["rank1"][rows] = comparison.ranks() == 1
        of_probes["vr"][rows] = passed[rows, comparison.mates[rows]]
        passed[rows, comparison.mates[rows]] = np.nan

        firsts = {sample.subject: sample for sample in reversed(fold.gallery)}
        for column, groups in self._groups.items():
            own = self._values(fold.probes, column, fold)
            theirs = self._values([firsts[p] for p in people_of(fold.gallery)], column, fold)
            for value in np.unique(own).tolist():
                counts, members = groups[value], np.flatnonzero(own == value)
                counts.probes += len(members)
                counts.people.update(fold.probes[row].subject for row in members.tolist())
                for rate, outcomes in of_probes.items():
                    counts.add(rate, outcomes[members])
                counts.add("far", passed[members])
                counts.add("far_within", passed[members][:, theirs == value])

    def _values(self, samples: Sequence[Sample], column: str, fold: Fold) -> np.ndarray:
        """Female and female are one group, under the first spelling. Names stay apart."""
        values = (_value(sample, column, fold) for sample in samples)
        fold_case = str if column == "subject" else str.casefold
        return np.array([self._spellings.setdefault((column, fold_case(v)), v) for v in values])

    def metrics(self) -> dict[str, Any]:
        by = {
            column: {
                value: {"people": len(counts.people), "probes": counts.probes}
                | {rate: counts.rate(rate) for rate in _RATES}
                for value, counts in sorted(groups.items(), key=lambda group: _naturally(group[0]))
            }
            for column, groups in self._groups.items()
        }
        by_default = {rate: self._all.rate(rate) for rate in ("right_names", "strangers_named")}
        return {"by_default": by_default} | ({"by": by, "by_at_far": self._far} if by else {})


def breakdown_table(column: str, metrics: Mapping[str, dict[str, Any]]) -> Table:
    far = next(iter(metrics.values()))["by_at_far"]
    rows = [
        [
            value,
            label,
            *(f"{group[count]:,}" for count in ("people", "probes")),
            *(share(group[rate], 1 + rate.startswith("far")) for rate in _RATES),
        ]
        for label, figures in metrics.items()
        for value, group in figures["by"][column].items()
    ]
    headings = _RATES | ({"vr": f"VR at an overall FAR of {100 * far:g}%"} if far else {})
    return Table(f"By {column}", [column, "Method", "People", "Probes", *headings.values()], rows)
