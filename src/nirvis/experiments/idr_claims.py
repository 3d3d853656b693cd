"""Test what the IDR paper claims: the order of its rows, and what its subspaces hold."""

from collections.abc import Mapping, Sequence

import numpy as np

from nirvis.experiments.summary import Summary
from nirvis.experiments.tables import Table, share

Rows = Mapping[str, Sequence[Summary]]

_CLAIMED = [("IDR", "IDRm"), ("IDR", "DR"), ("IDRm", "DR")]


def _with_seeds(rows: Rows, label: str) -> list[Summary]:
    return [fold for name in rows if name.partition(", seed")[0] == label for fold in rows[name]]


def _points(difference: float) -> str:
    return share(difference, 2).replace("-", "−")  # A spreadsheet takes a hyphen for a formula.


def differences(rows: Rows) -> Table:
    """Each row is resampled with the same draws of people, so their differences can be too."""
    cells = []
    for dimensions in (64, 128):
        for labels in ([f"{kind}-{dimensions}" for kind in pair] for pair in _CLAIMED):
            better, worse = (_with_seeds(rows, label) for label in labels)
            if any(fold.figures["rank1"] is None for fold in better):
                continue
            pairs = list(zip(better, worse, strict=True))
            gain = np.mean([a.figures["rank1"] - b.figures["rank1"] for a, b in pairs])
            draws = [np.subtract(a.resampled["rank1"], b.resampled["rank1"]) for a, b in pairs]
            low, high = np.quantile(np.mean(draws, axis=0), [0.025, 0.975])
            cells.append([" − ".join(labels), _points(gain), f"{_points(low)} to {_points(high)}"])
    columns = ["Difference", "Rank-1, over folds and seeds", "95% interval"]
    return Table("The paper has each of these above zero", columns, cells)


def subspaces(rows: Rows) -> Table:
    cells = []
    for label in (label for label in rows if ", seed" not in label):
        found = [fold.findings.spectrum for fold in _with_seeds(rows, label)]
        for name in found[0]:
            read = [(one[name].accuracy, one[name].variance) for one in found if name in one]
            cells.append([label, name, *map(share, np.mean(read, axis=0))])
    columns = ["Method", "Subspace", "Modality read rightly", "Variance that the modality explains"]
    return Table("How plainly the modality shows, on the people set aside", columns, cells)
