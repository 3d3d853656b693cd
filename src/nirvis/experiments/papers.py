"""Reproduce each paper's table and figures on any data set."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from nirvis.datasets import Dataset, DatasetLike, load_dataset
from nirvis.errors import NirvisError
from nirvis.experiments import published
from nirvis.experiments.evaluation import describe
from nirvis.experiments.folds import FoldRunner
from nirvis.experiments.report import Plots, curve_plots, keypoint_plot, write_report
from nirvis.experiments.rows import Outcome, run_rows
from nirvis.experiments.summary import Summary, combine
from nirvis.experiments.tables import NO_FIGURE, Table, percent
from nirvis.files import PathLike, require_writable, write_json
from nirvis.keypoints.points import GRID, POINT_SETS, PointSet, positions
from nirvis.models.keypoint_encoder import alignment_for
from nirvis.parallel import is_leader
from nirvis.recipes import RecipeLike, load_recipe
from nirvis.recipes.idr import Idr
from nirvis.recipes.keypoints import Keypoints
from nirvis.weights import sha256_of

Results = dict[str, list[Outcome]]
Column = Callable[[dict[str, Any]], dict[str, Any] | None]

_FUSIONS: tuple[PointSet, ...] = ("ff1", "ff2")
_FIGURE_5 = ("UG(70)", "FFP(66)", "FFP(49)", "FF1(136)", "FF2(119)", "FF2, θ = 0.2", "FF2, k = 95")
_FIGURE_6 = ("FF1, k = 35", "FF1, k = 60", "FF1, k = 80", "FF1, k = 95")
_MEAN_FACE_PEOPLE = 200


@dataclass(frozen=True)
class Reproduction:
    tables: list[Table]
    unreadable: int
    """The most pictures that any one fold could not read."""


def reproduce(
    paper: str,
    dataset: DatasetLike,
    out: PathLike,
    *,
    recipe: RecipeLike | None = None,
    backbone: PathLike | None = None,
    select_in_fold: bool = False,
) -> Reproduction:
    """Write table.csv, metrics.json and report.html for the paper "keypoints" or "idr".

    `recipe` gives the settings that the rows share. The same call again resumes.
    """
    defaults = {"keypoints": "keypoints-paper", "idr": "idr-128"}
    if paper not in defaults:
        raise NirvisError(f"the paper is keypoints or idr, not {paper!r}")
    base = load_recipe(
        recipe or defaults[paper],
        backbone=backbone and str(backbone),
        select_in_fold=select_in_fold or None,
    )
    data, folder = load_dataset(dataset), Path(out)
    require_writable(folder / "report.html")
    runner = FoldRunner(data, folder / "work")
    if paper == "keypoints" and isinstance(base, Keypoints):
        return _keypoints(runner, data, base, folder)
    if paper == "idr" and isinstance(base, Idr):
        return _idr(runner, data, base, folder)
    raise NirvisError(f"{recipe}: not a recipe of the {paper} paper")


def _keypoint_rows(base: Keypoints) -> dict[str, Keypoints]:
    base = replace(base, selection="none", count=None, threshold=0.0)
    plain: tuple[PointSet, ...] = ("ug", "ffp66", "ffp49", *_FUSIONS)
    recipes = [replace(base, points=points) for points in plain]
    recipes += [
        replace(base, points=points, selection="features", threshold=threshold)
        for points in _FUSIONS
        for threshold in (0.1, 0.2, 0.25)
    ]
    recipes += [
        replace(base, points=points, selection="keypoints", count=count)
        for points in _FUSIONS
        for count in (35, 50, 60, 80, 95)
    ]
    return dict(zip(published.KEYPOINTS, [*recipes, replace(base, points="ug8x8")], strict=False))


def _keypoints(runner: FoldRunner, dataset: Dataset, base: Keypoints, out: Path) -> Reproduction:
    results = run_rows(runner, dataset, _keypoint_rows(base))
    columns: dict[str, Column] = {
        "Rank-1": lambda metrics: metrics["rank1"],
        "GAR at FAR 0.1%": lambda metrics: metrics["vr_at_far"]["0.001"],
        "GAR at FAR 1%": lambda metrics: metrics["vr_at_far"]["0.01"],
    }
    complete = _complete(results)
    selections = [
        [label, *(f"{np.mean(values):,.{places}f}" for values, places in _selection_figures(folds))]
        for label, folds in complete.items()
        if "features" in folds[0].notes
    ]
    tables = [
        _table(results, columns, published.KEYPOINTS),
        Table(
            "Selection",
            ["Method", "Features kept", "Keypoints used", "Seconds to select"],
            selections,
        ),
    ]
    notes = [
        "Selection was learnt on View 1, as in the paper. View 1 holds some of View 2's test "
        "people; --select-in-fold keeps them out."
        if dataset.development and not base.select_in_fold
        else "Selection was learnt in each fold, on its training people.",
        "The paper's selections took 8.65 hours (FF2, θ = 0.2) and about 3 minutes (FF2, k = 60) "
        "on CASIA, on its authors' desktop.",
        *(
            f"{label}: {why}."
            for label, folds in results.items()
            if isinstance(why := _reason(folds), str)
        ),
    ]
    if is_leader():
        shown = {label: complete[label] for label in _FIGURE_5 if label in complete}
        sections = {"Curves (Figure 5)": curve_plots(shown)}
        sections["Selected keypoints of the first fold (Figure 6)"] = _figure_6(
            runner, base, complete
        )
        tables[1].write_csv(out / "selection.csv")
        _write(out, "The keypoint paper", dataset, results, notes, tables, sections)
    return Reproduction(tables, _unreadable(results))


def _selection_figures(folds: Sequence[Summary]) -> list[tuple[list[float], int]]:
    return [
        ([fold.notes["features"] for fold in folds], 0),
        ([len(fold.notes["keypoints"]) for fold in folds], 0),
        ([fold.notes["selection_seconds"] for fold in folds], 2),
    ]


def _figure_6(runner: FoldRunner, base: Keypoints, results: Mapping[str, list[Summary]]) -> Plots:
    # Each person's first picture, so that the mean is nobody's face.
    samples = list({sample.subject: sample for sample in reversed(runner.folds[0].train)}.values())
    found = runner.workspace.crops(
        samples[:_MEAN_FACE_PEOPLE], alignment_for(base.alignment, POINT_SETS["ff1"])
    )
    crops = [crop.without_margin() for crop in found.values()]
    face = np.mean([crop.pixels for crop in crops], axis=0)
    landmarks = np.median([crop.landmarks for crop in crops if crop.landmarks is not None], axis=0)
    plots = {}
    for label in filter(results.__contains__, _FIGURE_6):
        chosen = np.array(results[label][0].notes["keypoints"])
        points, on_grid = positions(chosen, landmarks), chosen < len(GRID)
        plots[label] = keypoint_plot(face, points[on_grid], points[~on_grid])
    return plots


def _idr(runner: FoldRunner, dataset: Dataset, base: Idr, out: Path) -> Reproduction:
    kinds = {"DR": (True, False), "IDRm": (False, True), "IDR": (True, True)}
    rows = {
        f"{kind}-{dimensions}": replace(base, dimensions=dimensions, maxout=maxout, unique=unique)
        for dimensions in (64, 128)
        for kind, (maxout, unique) in kinds.items()
    }
    file = Path(base.backbone)
    results = run_rows(runner, dataset, rows, sha256_of(file) if file.is_file() else None)
    columns: dict[str, Column] = {
        "100% - EER": lambda metrics: (eer := metrics["eer"]) and eer | {"mean": 1 - eer["mean"]},
        "Rank-1": lambda metrics: metrics["rank1"],
        "VR at FAR 1%": lambda metrics: metrics["vr_at_far"]["0.01"],
        "VR at FAR 0.1%": lambda metrics: metrics["vr_at_far"]["0.001"],
    }
    tables = [_table(results, columns, published.IDR)]
    if is_leader():
        sections = {"Curves (the ROC is Figure 2)": curve_plots(_complete(results))}
        notes = [f"The backbone is {file.name}."]
        _write(out, "The IDR paper", dataset, results, notes, tables, sections)
    return Reproduction(tables, _unreadable(results))


def _unreadable(results: Results) -> int:
    return max((f.unreadable for folds in _complete(results).values() for f in folds), default=0)


def _reason(folds: list[Outcome]) -> str | None:
    return next((outcome for outcome in folds if isinstance(outcome, str)), None)


def _complete(results: Results) -> dict[str, list[Summary]]:
    return {
        label: [fold for fold in folds if isinstance(fold, Summary)]
        for label, folds in results.items()
        if _reason(folds) is None
    }


def _table(
    results: Results, columns: dict[str, Column], theirs: Mapping[str, Sequence[str]]
) -> Table:
    complete, rows = _complete(results), []
    for label, figures in theirs.items():
        if label in complete:
            ours = [percent(column(combine(complete[label]))) for column in columns.values()]
        else:
            ours = ["none kept" if label in results else NO_FIGURE] * len(columns)
        rows.append([label, *ours, *(figure or NO_FIGURE for figure in figures)])
    headings = ["Method", *columns, *(f"{column}, published on CASIA" for column in columns)]
    return Table("Measured here, beside the published figures", headings, rows)


def _write(
    out: Path,
    title: str,
    dataset: Dataset,
    results: Results,
    notes: list[str],
    tables: list[Table],
    sections: dict[str, Plots],
) -> None:
    tables[0].write_csv(out / "table.csv")
    metrics = {label: combine(folds) for label, folds in _complete(results).items()}
    write_json(out / "metrics.json", metrics)
    caution = (
        "The published columns are the authors' results on CASIA NIR-VIS 2.0, not on this data."
    )
    name = Path(dataset.name).name
    write_report(
        out / "report.html",
        f"{title} on {name}",
        [describe(dataset), caution, *notes],
        tables,
        sections,
    )
