"""The report: one page with its tables and plots inside it."""

import base64
import io
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import jinja2
import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtri

from nirvis.arrays import Floats
from nirvis.errors import InputError
from nirvis.experiments.mistakes import Mistake
from nirvis.experiments.summary import CURVE_RATES, HISTOGRAM_EDGES, Rates, Summary
from nirvis.experiments.tables import Table
from nirvis.storage.files import write_text

Curves = Mapping[str, Sequence[Summary]]
"""Each method's folds, under its label."""
Plots = dict[str, Figure]

_MOST_HISTOGRAMS = 3


@dataclass(frozen=True)
class Report:
    title: str
    notes: Sequence[str]
    tables: Sequence[Table]
    sections: Mapping[str, Plots]
    mistakes: Mapping[str, Sequence[Mistake]] = field(default_factory=dict)
    """Under their headings."""
    faceless: Sequence[InputError] = ()


def _axes(x_label: str, y_label: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(5.2, 3.7), layout="constrained")
    axes = figure.subplots()
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.grid(color="#e6e8ec")
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _legend(axes: Axes, labels: Sequence[str]) -> None:
    for text in axes.legend(axes.get_lines(), labels, fontsize=8, frameon=False).get_texts():
        text.set_parse_math(False)  # Labels are the user's file names.


def _mean(curves: list[Rates] | list[list[float]]) -> Floats:
    length = min(map(len, curves))
    return np.asarray(np.array([curve[:length] for curve in curves], float).mean(axis=0))


def _log_rates(axes: Axes) -> None:
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter(lambda value, _: f"{value:g}")


def curve_plots(methods: Curves) -> Plots:
    roc, roc_axes = _axes("False accepts (%)", "Verification rate (%)")
    det, det_axes = _axes("False accepts (%)", "False rejects (%)")
    cmc, cmc_axes = _axes("Rank", "Right person within it (%)")
    named, named_axes = _axes("Strangers named (%)", "Right names (%)")
    for folds in methods.values():
        verified, within = _mean([fold.roc for fold in folds]), _mean([fold.cmc for fold in folds])
        roc_axes.plot(100 * CURVE_RATES, 100 * verified)
        det_axes.plot(ndtri(CURVE_RATES), ndtri(1 - verified))
        cmc_axes.plot(np.arange(len(within)) + 1, 100 * within, marker=".")
        named_axes.plot(100 * CURVE_RATES, 100 * _mean([fold.open_set for fold in folds]))
    ticks = np.array([0.01, 0.1, 1, 5, 20, 50, 80, 95])
    for axis in (det_axes.xaxis, det_axes.yaxis):
        axis.set_ticks(ndtri(ticks / 100), [f"{tick:g}" for tick in ticks])
    cmc_axes.locator_params("x", integer=True)
    for axes in (roc_axes, named_axes):
        _log_rates(axes)
    for axes in (roc_axes, det_axes, cmc_axes, named_axes):
        _legend(axes, list(methods))
    plots = {"ROC": roc, "DET": det, "CMC": cmc, "Open set": named}
    for label, folds in list(methods.items())[:_MOST_HISTOGRAMS]:
        plots[f"Scores of {label}"] = _histogram(folds)
    return plots


def _histogram(folds: Sequence[Summary]) -> Figure:
    figure, axes = _axes("Cosine", "Share of pairs (%)")
    pairs = {
        "Different people": [f.impostor for f in folds],
        "Same person": [f.genuine for f in folds],
    }
    for label, histograms in pairs.items():
        counts = np.sum(histograms, axis=0)
        shares = 100 * counts / max(counts.sum(), 1)
        axes.stairs(shares, HISTOGRAM_EDGES, fill=True, alpha=0.65, label=label)
    axes.legend(fontsize=8, frameon=False)
    return figure


def keypoint_plot(face: Floats, grid: Floats, landmarks: Floats) -> Figure:
    """As the keypoint paper's Figure 6: green crosses on the grid, red dots on landmarks."""
    figure = Figure(figsize=(2.2, 2.8), layout="constrained")
    axes = figure.subplots()
    axes.imshow(face, cmap="gray")
    axes.plot(*grid.T, "+", color="#19c94a")
    axes.plot(*landmarks.T, ".", color="#f0262b")
    axes.set_axis_off()
    return figure


def _data_address(figure: Figure) -> str:
    svg = io.BytesIO()
    with (
        matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "0"}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph")  # The browser draws the text, in its own fonts.
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"


def write_report(path: Path, report: Report) -> None:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("nirvis.experiments", "."), autoescape=True
    )
    pages.filters["address"] = _data_address
    write_text(path, pages.get_template("report.html").render(vars(report)))
