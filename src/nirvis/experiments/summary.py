"""A fold's scores boiled down to what tables and plots need, and folds combined."""

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from nirvis.datasets import Fold, people_of
from nirvis.metrics import Comparison, Roc
from nirvis.recipes.recipe import Findings

FARS = ("0.01", "0.001", "0.0001")
STRANGER_RATES = ("0.1", "0.01")
CURVE_RATES = np.logspace(-5, 0, 101)
HISTOGRAM_EDGES = np.linspace(-1, 1, 101)
_RESAMPLINGS = 400
_RANKS = 20

Rates = list[float | None]


class Summary(msgspec.Struct):
    figures: dict[str, Any]
    roc: Rates
    open_set: Rates
    """Both at CURVE_RATES."""
    cmc: list[float]
    genuine: list[int]
    impostor: list[int]
    """Histograms."""
    resampled: dict[str, list[float]]
    findings: Findings = Findings()
    unreadable: int = 0


def _curve(roc: Roc) -> Rates:
    return [roc.verification_rate(far) for far in CURVE_RATES]


def summarise(
    fold: Fold, comparison: Comparison, everyone: Sequence[str], missing: set[Any]
) -> Summary:
    """`everyone` lists the data set's people; `missing` holds the samples without a face."""
    roc, open_set = comparison.roc(), comparison.open_set()
    cmc = comparison.cmc()[:_RANKS].tolist() if len(roc.genuine) else []
    # People recur across folds, so every fold and every method gets the same draws of them.
    chances = np.full(len(everyone), 1 / len(everyone))
    counts = np.random.default_rng(0).multinomial(len(everyone), chances, _RESAMPLINGS)
    columns = np.searchsorted(everyone, people_of(fold.gallery))
    rank1, verified = comparison.resampled(counts[:, columns].astype(np.int32), 0.001)
    figures = {
        "fold": fold.name,
        "rank1": cmc[0] if cmc else None,
        "eer": roc.equal_error_rate(),
        "vr_at_far": {far: roc.verification_rate(float(far)) for far in FARS},
        "open_set": {rate: open_set.verification_rate(float(rate)) for rate in STRANGER_RATES},
        "people": len(columns),
        "probes": len(fold.probes),
        "genuine_pairs": len(roc.genuine),
        "impostor_pairs": len(roc.impostor),
        "no_face": {
            "gallery": len(missing.intersection(fold.gallery)),
            "probe": len(missing.intersection(fold.probes)),
        },
    }
    edges = HISTOGRAM_EDGES.astype(np.float32)[1:-1]
    genuine, impostor = (
        np.diff(scores.searchsorted(edges), prepend=0, append=len(scores)).tolist()
        for scores in (roc.genuine, roc.impostor)
    )
    resampled = {"rank1": rank1.tolist(), "0.001": verified.tolist()}
    return Summary(figures, _curve(roc), _curve(open_set), cmc, genuine, impostor, resampled)


def _spread(values: Rates, resampled: list[list[float]] | None = None) -> dict[str, Any] | None:
    known = [value for value in values if value is not None]
    if len(known) < len(values):
        return None
    deviation = float(np.std(known, ddof=1)) if len(known) > 1 else 0.0
    spread: dict[str, Any] = {"mean": float(np.mean(known)), "std": deviation}
    if resampled:
        spread["ci95"] = np.quantile(np.mean(resampled, axis=0), [0.025, 0.975]).tolist()
    return spread


def combine(summaries: Sequence[Summary]) -> dict[str, Any]:
    """The content of metrics.json. A rate that any fold has too few pairs for is None."""
    folds = [summary.figures for summary in summaries]

    def draws(key: str) -> list[list[float]]:
        return [summary.resampled[key] for summary in summaries if key in summary.resampled]

    return {
        "rank1": _spread([fold["rank1"] for fold in folds], draws("rank1")),
        "eer": _spread([fold["eer"] for fold in folds]),
        "vr_at_far": {
            far: _spread([f["vr_at_far"][far] for f in folds], draws(far)) for far in FARS
        },
        "open_set": {
            rate: _spread([f["open_set"][rate] for f in folds]) for rate in STRANGER_RATES
        },
        "no_face": {role: sum(f["no_face"][role] for f in folds) for role in ("gallery", "probe")},
        "folds": folds,
    }
