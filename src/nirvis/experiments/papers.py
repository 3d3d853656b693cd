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
from nirvis.experiments.evaluation import describe, labelled
from nirvis.experiments.folds import FoldRunner
from nirvis.experiments.idr_claims import differences, subspaces
from nirvis.experiments.report import Plots, Report, curve_plots, keypoint_plot, write_report
from nirvis.experiments.rows import Outcome, run_rows
from nirvis.experiments.summary import Summary, combine
from nirvis.experiments.tables import NO_FIGURE, Table, interval, percent
from nirvis.keypoints.points import GRID, POINT_SETS, PointSet, positions
from nirvis.models import ModelLike, load_model
from nirvis.models.keypoint_encoder import alignment_for
from nirvis.networks.weights import sha256_of
from nirvis.parallel import is_leader
from nirvis.recipes import RecipeLike, load_recipe
from nirvis.recipes.idr import Idr
from nirvis.recipes.keypoints import Keypoints
from nirvis.recipes.recipe import Selection
from nirvis.storage.files import PathLike, require_writable, write_json

Results = dict[str, list[Outcome]]
Column = Callable[[dict[str, Any]], dict[str, Any] | None]

_FUSIONS: tuple[PointSet, ...] = ("ff1", "ff2")
_FIGURE_5 = ("UG(70)", "FFP(66)", "FFP(49)", "FF1(136)", "FF2(119)", "FF2, θ = 0.2", "FF2, k = 95")
_FIGURE_6 = ("FF1, k = 35", "FF1, k = 60", "FF1, k = 80", "FF1, k = 95")
_MEAN_FACE_PEOPLE = 200
_ALONE = "The backbone alone"
_CAUTION = "The published columns are the authors' results on CASIA NIR-VIS 2.0, not on this data."
_FILES = {"keypoints": ("table", "selection"), "idr": ("table", "differences", "subspaces")}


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
    model: ModelLike | Sequence[ModelLike] = (),
    embeddings: PathLike | Sequence[PathLike] = (),
    seeds: int = 1,
    select_in_fold: bool = False,
) -> Reproduction:
    """Write the table, metrics.json and report.html for the paper "keypoints" or "idr".

    `recipe` gives the settings that the rows share, and `model` and `embeddings` further rows.
    IDR's rows of 128 dimensions are trained with each of `seeds`. The same call again resumes.
    """
    defaults = {"keypoints": "keypoints-paper", "idr": "idr-128"}
    if paper not in defaults:
        raise NirvisError(f"the paper is keypoints or idr, not {paper!r}")
    if seeds < 1 or (seeds > 1 and paper != "idr"):
        raise NirvisError("seeds are 1 or more, and only IDR has a use for more")
    base = load_recipe(
        recipe or defaults[paper],
        backbone=backbone and str(backbone),
        select_in_fold=select_in_fold or None,
    )
    if not isinstance(base, Keypoints if paper == "keypoints" else Idr):
        raise NirvisError(f"{recipe}: not a recipe of the {paper} paper")
    data, folder = load_dataset(dataset), Path(out)
    require_writable(folder / "report.html")
    runner = FoldRunner(data, folder / "work")
    own = labelled(model, embeddings=embeddings)
    if isinstance(base, Idr) and not base.is_from_scratch:
        own = {_ALONE: load_model(base.backbone)} | own
    notes = [describe(data), _CAUTION]
    further: Results = {
        label: [scored.summary for scored in runner.scored(method, label, notes)]
        for label, method in own.items()
    }
    if isinstance(base, Keypoints):
        results, report = _keypoints(runner, data, base, further)
    elif isinstance(base, Idr):
        results, report = _idr(runner, data, base, further, seeds)
    if is_leader():
        for table, name in zip(report.tables, _FILES[paper], strict=False):
            table.write(folder / name)
        metrics = {label: combine(folds) for label, folds in _complete(results).items()}
        write_json(folder / "metrics.json", metrics)
        title = f"{report.title} on {Path(data.name).name}"
        faceless = list(runner.workspace.failures.values())
        whole = Report(title, [*notes, *report.notes], report.tables, report.sections, {}, faceless)
        write_report(folder / "report.html", whole)
    return Reproduction(list(report.tables), _unreadable(results))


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


def _keypoints(
    runner: FoldRunner, dataset: Dataset, base: Keypoints, further: Results
) -> tuple[Results, Report]:
    results = run_rows(runner, dataset, _keypoint_rows(base)) | further
    columns: dict[str, Column] = {
        "Rank-1": lambda metrics: metrics["rank1"],
        "GAR at FAR 0.1%": lambda metrics: metrics["vr_at_far"]["0.001"],
        "GAR at FAR 1%": lambda metrics: metrics["vr_at_far"]["0.01"],
    }
    complete = _complete(results)
    selections = [
        [label, *_selection_cells(kept)]
        for label, folds in complete.items()
        if (kept := [fold.findings.selection for fold in folds if fold.findings.selection])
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
    shown = {label: complete[label] for label in (*_FIGURE_5, *further) if label in complete}
    sections = {
        "Curves (Figure 5)": curve_plots(shown),
        "Selected keypoints of the first fold (Figure 6)": _figure_6(runner, base, complete),
    }
    return results, Report("The keypoint paper", notes, tables, sections)


def _selection_cells(kept: Sequence[Selection]) -> list[str]:
    means = np.mean([(one.features, len(one.keypoints), one.seconds) for one in kept], axis=0)
    return [f"{mean:,.{places}f}" for mean, places in zip(means, (0, 0, 2), strict=True)]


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
        selection = results[label][0].findings.selection
        chosen = np.array(selection.keypoints if selection else [], int)
        points, on_grid = positions(chosen, landmarks), chosen < len(GRID)
        plots[label] = keypoint_plot(face, points[on_grid], points[~on_grid])
    return plots


def _idr(
    runner: FoldRunner, dataset: Dataset, base: Idr, further: Results, seeds: int
) -> tuple[Results, Report]:
    kinds = {"DR": (True, False), "IDRm": (False, True), "IDR": (True, True)}
    rows = {
        f"{kind}-{dimensions}" + f", seed {base.seed + more}" * (more > 0): replace(
            base, dimensions=dimensions, maxout=maxout, unique=unique, seed=base.seed + more
        )
        for dimensions, more in [(64, 0), *((128, more) for more in range(seeds))]
        for kind, (maxout, unique) in kinds.items()
    }
    file = Path(base.backbone)
    results = run_rows(runner, dataset, rows, sha256_of(file) if file.is_file() else None) | further
    columns: dict[str, Column] = {
        "100% - EER": lambda metrics: (eer := metrics["eer"]) and eer | {"mean": 1 - eer["mean"]},
        "Rank-1": lambda metrics: metrics["rank1"],
        "VR at FAR 1%": lambda metrics: metrics["vr_at_far"]["0.01"],
        "VR at FAR 0.1%": lambda metrics: metrics["vr_at_far"]["0.001"],
    }
    complete = _complete(results)
    tables = [_table(results, columns, published.IDR), differences(complete), subspaces(complete)]
    shown = {label: folds for label, folds in complete.items() if ", seed" not in label}
    sections = {"Curves (the ROC is Figure 2)": curve_plots(shown)}
    notes = [f"The backbone is {file.name}" + ", with random weights" * base.is_from_scratch + "."]
    return results, Report("The IDR paper", notes, [t for t in tables if t.rows], sections)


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
    for label in dict.fromkeys([*results, *theirs]):
        if label in complete:
            metrics = combine(complete[label])
            deviation = len(metrics["folds"]) > 1
            ours = [percent(column(metrics), deviation=deviation) for column in columns.values()]
            ours.append(interval(metrics["rank1"]))
        else:
            ours = ["none kept" if label in results else NO_FIGURE] * (len(columns) + 1)
        figures = theirs.get(label, [""] * len(columns))
        rows.append([label, *ours, *(figure or NO_FIGURE for figure in figures)])
    headings = ["Method", *columns, "Rank-1's 95% interval"]
    headings += [f"{column}, published on CASIA" for column in columns]
    return Table("Measured here, beside the published figures", headings, rows)
