"""Evaluate models, recipes or ready embeddings on a data set's folds."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from nirvis.datasets import Dataset, DatasetLike, load_dataset, modalities_of
from nirvis.defaults import DEFAULT_MODEL
from nirvis.errors import InputError, NirvisError, count_unreadable
from nirvis.experiments.breakdown import Tally, breakdown_table, column_named
from nirvis.experiments.folds import FoldRunner, Method
from nirvis.experiments.mistakes import Mistake, Mistakes
from nirvis.experiments.naming import MOST_PROBES, named
from nirvis.experiments.summary import Summary, combine
from nirvis.experiments.tables import Table, interval, percent, share, write_scores
from nirvis.models import Model, ModelLike, load_model
from nirvis.parallel import is_leader
from nirvis.recipes import RecipeLike, load_recipe
from nirvis.storage.files import PathLike, require_writable, write_json

_BORROWED = (
    "{} comes without thresholds, so for the default decision each half of the test people "
    "is judged by thresholds calibrated on the other half."
)


@dataclass(frozen=True)
class Evaluation:
    methods: dict[str, dict[str, Any]]
    """What metrics.json holds, under each method's label."""
    table: Table
    breakdowns: list[Table]
    failures: list[InputError]
    """The pictures without a usable face, which counted as misses."""

    @property
    def unreadable(self) -> int:
        return count_unreadable(self.failures)

    @property
    def metrics(self) -> dict[str, Any]:
        """Those of the first method."""
        return next(iter(self.methods.values()))


def evaluate(
    dataset: DatasetLike,
    model: ModelLike | Sequence[ModelLike] = (),
    *,
    recipe: RecipeLike | Sequence[RecipeLike] = (),
    embeddings: PathLike | Sequence[PathLike] = (),
    backbone: PathLike | None = None,
    by: str | Sequence[str] = (),
    out: PathLike | None = None,
) -> Evaluation:
    """Compare any number of models, recipes (trained anew in each fold) and embedding files.

    With `out`, it writes report.html there, with the first method's metrics.json and scores/.
    Each further method's go in a folder of its own. `by` names columns to break results down by.
    """
    if backbone and not _each(recipe):
        raise NirvisError(
            "a backbone goes with a recipe; to evaluate it as it is, give it as the model"
        )
    methods = labelled(model, recipe, embeddings, backbone) or {DEFAULT_MODEL: load_model()}
    folder = None if out is None else Path(out)
    return evaluate_methods(load_dataset(dataset), methods, folder, by=_each(by))


def labelled(
    model: object, recipe: object = (), embeddings: object = (), backbone: PathLike | None = None
) -> dict[str, Method]:
    """The methods that `evaluate` is given, each under a label of its own."""
    given: list[tuple[object, Method]] = [
        *((item, load_model(item)) for item in _each(model)),
        *((item, load_recipe(item, backbone=backbone and str(backbone))) for item in _each(recipe)),
        *((item, Path(item)) for item in _each(embeddings)),
    ]
    methods: dict[str, Method] = {}
    for item, method in given:
        label = _label(item)
        methods[f"{label} ({len(methods) + 1})" if label in methods else label] = method
    return methods


def _each(items: object) -> Sequence[Any]:
    return items if isinstance(items, list | tuple) else [items]


def _label(item: object) -> str:
    if isinstance(item, Model):
        return Path(item.name).name or "model"
    return Path(item).name if isinstance(item, str | os.PathLike) else type(item).__name__.lower()


@dataclass
class _Result:
    """One method's, gathered fold by fold, so that only one fold's scores are held."""

    tally: Tally
    summaries: list[Summary] = field(default_factory=list)
    mistakes: Mistakes = field(default_factory=Mistakes)

    def metrics(self) -> dict[str, Any]:
        return combine(self.summaries) | self.tally.metrics()


def evaluate_methods(
    dataset: Dataset,
    methods: Mapping[str, Method],
    out: Path | None,
    notes: Sequence[str] = (),
    by: Sequence[str] = (),
) -> Evaluation:
    if out:
        require_writable(out / "report.html")
    columns = list(dict.fromkeys(column_named(dataset, name) for name in by))
    runner = FoldRunner(dataset, out and out / "training")
    out = out if is_leader() else None
    results = {label: _Result(Tally(columns)) for label in methods}
    failures: dict[str, InputError] = {}
    remarks = [*notes, describe(dataset)]
    for number, (label, result) in enumerate(results.items(), 1):
        folder = out and (out / _file_name(f"{number}-{label}") if number > 1 else out)
        folds = runner.scored(methods[label], label, remarks, for_decisions=True)
        for fold, scored in zip(runner.folds, folds, strict=True):
            result.summaries.append(scored.summary)
            faces = scored.faces(fold)
            result.tally.add(fold, scored.comparison, named(fold, faces, scored.thresholds))
            failures |= {failure.path: failure for failure in scored.failures}
            if not (scored.thresholds.tails or scored.thresholds.crowd):
                remarks.append(_BORROWED.format(label))
            if folder:
                result.mistakes.add(fold, scored.comparison, faces)
                write_scores(folder / "scores" / f"fold-{fold.name}.csv", fold, scored.comparison)
        if folder:
            write_json(folder / "metrics.json", {"method": label, **result.metrics()})
            current = {f"fold-{fold.name}.csv" for fold in runner.folds}
            for stale in (folder / "scores").glob("fold-*.csv"):
                if stale.name not in current:
                    stale.unlink()

    metrics = {label: result.metrics() for label, result in results.items()}
    breakdowns = [breakdown_table(column, metrics) for column in columns]
    evaluation = Evaluation(metrics, _table(metrics), breakdowns, list(failures.values()))
    if out:
        for column, table in zip(columns, breakdowns, strict=True):
            table.write(out / _file_name(f"by-{column}"))
        _write_report(out, dataset, evaluation, results, list(dict.fromkeys(remarks)))
    return evaluation


def _file_name(text: str) -> str:
    return re.sub(r"[^\w.]+", "-", text)


def _write_report(
    out: Path,
    dataset: Dataset,
    evaluation: Evaluation,
    results: dict[str, _Result],
    remarks: list[str],
) -> None:
    from nirvis.experiments.report import Report, curve_plots, write_report

    if any(len(fold.probes) > MOST_PROBES for fold in dataset.folds):
        remarks.append(f"The default decision is tried on {MOST_PROBES:,} probes of a fold.")
    remarks.append(
        "Intervals come from resampling people. A picture without a face counts as a miss. "
        "A dash marks a rate that there are too few pairs for."
    )
    mistakes: dict[str, list[Mistake]] = {}
    for label, result in results.items():
        mistakes[f"The worst misses of {label}"] = result.mistakes.misses()
        mistakes[f"The most alike impostors of {label}"] = result.mistakes.impostors()
    probes, enrolled = (
        " and ".join(modalities_of(side)).upper()
        for side in (dataset.folds[0].probes, dataset.folds[0].gallery)
    )
    evaluation.table.write(out / "table")
    report = Report(
        f"{probes} against {enrolled} on {Path(dataset.name).name}",
        remarks,
        [evaluation.table, *evaluation.breakdowns],
        {"Curves": curve_plots({label: result.summaries for label, result in results.items()})},
        mistakes,
        evaluation.failures,
    )
    write_report(out / "report.html", report)


def describe(dataset: Dataset) -> str:
    folds = dataset.folds
    people = {sample.subject for fold in folds for sample in fold.gallery}
    return (
        f"{len(folds)} fold{'s' * (len(folds) > 1)}, {len(people):,} enrolled people and "
        f"{sum(len(fold.probes) for fold in folds):,} probes in all. Figures are percentages"
        + (", as the mean ± the standard deviation over folds." if len(folds) > 1 else ".")
    )


def _table(metrics: dict[str, dict[str, Any]]) -> Table:
    columns = ["Method", "Rank-1", "95% interval", "VR at FAR 0.1%", "95% interval", "VR at FAR 1%"]
    columns += ["EER", "Right names at 1% of strangers named"]
    columns += ["Right names by default", "Strangers named by default", "No face"]
    rows = []
    for label, figures in metrics.items():
        shown = partial(percent, deviation=len(figures["folds"]) > 1)
        rank1, strict = figures["rank1"], figures["vr_at_far"]["0.001"]
        others = figures["vr_at_far"]["0.01"], figures["eer"], figures["open_set"]["0.01"]
        cells = [
            shown(rank1),
            interval(rank1),
            shown(strict),
            interval(strict),
            *map(shown, others),
            *(share(figures["by_default"][rate]) for rate in ("right_names", "strangers_named")),
        ]
        rows.append([label, *cells, str(sum(figures["no_face"].values()))])
    return Table("Results", columns, rows)
