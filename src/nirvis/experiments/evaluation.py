"""Evaluate models, recipes or ready embeddings on a data set's folds."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from nirvis.datasets import Dataset, DatasetLike, load_dataset
from nirvis.defaults import DEFAULT_MODEL
from nirvis.errors import InputError, NirvisError, count_unreadable
from nirvis.experiments.embeddings import read_embeddings
from nirvis.experiments.folds import FoldRunner, Scored
from nirvis.experiments.summary import Summary, combine
from nirvis.experiments.tables import NO_FIGURE, Table, percent, write_scores
from nirvis.files import PathLike, require_writable, write_json
from nirvis.models import Model, ModelLike, load_model
from nirvis.parallel import is_leader, spread
from nirvis.progress import log
from nirvis.recipes import Recipe, RecipeLike, load_recipe
from nirvis.recipes.training import seen_people

Method = Model | Recipe | Path


@dataclass(frozen=True)
class Evaluation:
    methods: dict[str, dict[str, Any]]
    """What metrics.json holds, under each method's label."""
    table: Table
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
    out: PathLike | None = None,
) -> Evaluation:
    """Compare any number of models, recipes (trained anew in each fold) and embedding files.

    With `out`, it writes report.html there, with the first method's metrics.json and scores/.
    Each further method's go in a folder of its own.
    """
    if backbone and not _each(recipe):
        raise NirvisError(
            "a backbone goes with a recipe; to evaluate it as it is, give it as the model"
        )
    given: list[tuple[object, Method]] = [
        *((item, load_model(item)) for item in _each(model)),
        *((item, load_recipe(item, backbone=backbone and str(backbone))) for item in _each(recipe)),
        *((item, Path(item)) for item in _each(embeddings)),
    ]
    methods: dict[str, Method] = {}
    for item, method in given or [(DEFAULT_MODEL, load_model())]:
        label = _label(item)
        methods[f"{label} ({len(methods) + 1})" if label in methods else label] = method
    return evaluate_methods(load_dataset(dataset), methods, None if out is None else Path(out))


def _each(items: object) -> Sequence[Any]:
    return items if isinstance(items, list | tuple) else [items]


def _label(item: object) -> str:
    if isinstance(item, Model):
        return Path(item.name).name or "model"
    return Path(item).name if isinstance(item, str | os.PathLike) else type(item).__name__.lower()


def evaluate_methods(
    dataset: Dataset, methods: dict[str, Method], out: Path | None, notes: Sequence[str] = ()
) -> Evaluation:
    if out:
        require_writable(out / "report.html")
    runner = FoldRunner(dataset, out and out / "training")
    out = out if is_leader() else None
    summaries: dict[str, list[Summary]] = {}
    failures: dict[str, InputError] = {}
    remarks = [*notes, describe(dataset)]
    for number, (label, method) in enumerate(methods.items(), 1):
        folder = out and (out / re.sub(r"[^\w.]+", "-", f"{number}-{label}") if number > 1 else out)
        summaries[label] = []
        for fold, scored in zip(runner.folds, _scored(runner, method, label, remarks), strict=True):
            summaries[label].append(scored.summary)
            failures |= {failure.path: failure for failure in scored.failures}
            if folder:
                write_scores(folder / "scores" / f"fold-{fold.name}.csv", fold, scored.comparison)
        if folder:
            write_json(folder / "metrics.json", {"method": label, **combine(summaries[label])})
            current = {f"fold-{fold.name}.csv" for fold in runner.folds}
            for stale in (folder / "scores").glob("fold-*.csv"):
                if stale.name not in current:
                    stale.unlink()

    metrics = {label: combine(folds) for label, folds in summaries.items()}
    table = _table(metrics)
    if out:
        from nirvis.experiments.report import curve_plots, write_report

        remarks.append(
            "Intervals come from resampling people. A picture without a face counts as a miss. "
            "A dash marks a rate that there are too few pairs for."
        )
        title = f"NIR against VIS on {Path(dataset.name).name}"
        write_report(
            out / "report.html", title, remarks, [table], {"Curves": curve_plots(summaries)}
        )
    return Evaluation(metrics, table, list(failures.values()))


def _scored(runner: FoldRunner, method: Method, label: str, remarks: list[str]) -> Iterator[Scored]:
    if isinstance(method, Recipe):
        return spread(runner, [(method, k) for k in range(len(runner.folds))], heavy=True)
    tested = list(dict.fromkeys(sample for fold in runner.folds for sample in fold.test))
    if isinstance(method, Path):
        vectors = read_embeddings(method, tested, Path(runner.name))
    else:
        if seen := seen_people(method, tested):
            remarks.append(
                f"{label} was trained on {len(seen)} of these people, so its figures flatter it."
            )
            log.warning("%s", remarks[-1])
        vectors = dict(runner.workspace.prepare(method.embed, tested))
    return (runner.score(fold, vectors) for fold in runner.folds)


def describe(dataset: Dataset) -> str:
    folds = dataset.folds
    people = {sample.subject for fold in folds for sample in fold.gallery}
    return (
        f"{len(folds)} fold{'s' * (len(folds) > 1)}, {len(people):,} enrolled people and "
        f"{sum(len(fold.probes) for fold in folds):,} probes in all. Figures are percentages"
        + (", as the mean ± the standard deviation over folds." if len(folds) > 1 else ".")
    )


def _table(metrics: dict[str, dict[str, Any]]) -> Table:
    def interval(spread: dict[str, Any] | None) -> str:
        return (
            "{:.1f}–{:.1f}".format(*(100 * end for end in spread["ci95"])) if spread else NO_FIGURE
        )

    columns = ["Method", "Rank-1", "95% interval", "VR at FAR 0.1%", "95% interval", "VR at FAR 1%"]
    columns += ["EER", "Right names at 1% of strangers named", "No face"]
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
        ]
        rows.append([label, *cells, str(sum(figures["no_face"].values()))])
    return Table("Results", columns, rows)
