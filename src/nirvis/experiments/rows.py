"""Run a table's rows on every fold, keeping each result so that an interrupted run resumes."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path

import msgspec

from nirvis.datasets import Dataset
from nirvis.datasets.dataset import signature
from nirvis.experiments.folds import FoldRunner
from nirvis.experiments.summary import Summary
from nirvis.keypoints.fcbf import NoneKeptError
from nirvis.parallel import is_leader, spread
from nirvis.progress import log
from nirvis.recipes import Recipe
from nirvis.storage.files import write_text

Outcome = Summary | str
"""A fold's summary, or why its selection kept nothing."""


def _run(runner: FoldRunner, job: tuple[Recipe, int]) -> Outcome:
    try:
        return runner(job).summary
    except NoneKeptError as error:
        return str(error)


def run_rows(
    runner: FoldRunner, dataset: Dataset, rows: Mapping[str, Recipe], inputs: object = None
) -> dict[str, list[Outcome]]:
    """`inputs` is whatever else the results depend on, such as a backbone's weights."""
    parts = [[*map(signature, (f.train, f.gallery, f.probes)), f.name] for f in runner.folds]
    shared = version("nirvis"), inputs, signature(dataset.development)
    done: dict[tuple[str, int], Outcome] = {}
    paths: dict[tuple[str, int], Path] = {}
    for label, recipe in rows.items():
        for index, part in enumerate(parts):
            stem = runner.workspace.record("row", (recipe, part, shared), [])
            assert stem is not None
            paths[label, index] = stem.with_suffix(".json")
            with suppress(OSError, msgspec.DecodeError):
                done[label, index] = msgspec.json.decode(
                    paths[label, index].read_bytes(), type=Outcome
                )
    if done:
        log.info("Resuming: %d of %d results are there already", len(done), len(paths))

    todo = [key for key in paths if key not in done]
    results = spread(partial(_run, runner), [(rows[label], k) for label, k in todo], heavy=True)
    for key, outcome in zip(todo, results, strict=True):
        done[key] = outcome
        if is_leader():
            write_text(paths[key], msgspec.json.encode(outcome).decode())
        log.info(
            "%s, fold %s: done (%d of %d)", key[0], runner.folds[key[1]].name, len(done), len(paths)
        )
    return {label: [done[label, k] for k in range(len(parts))] for label in rows}
