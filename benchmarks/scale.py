"""Whole experiments at the size of CASIA NIR-VIS 2.0, on drawn faces."""

import json
import os
import sys
import time
from pathlib import Path

import nirvis
from benchmarks.measure import NIRVIS, Cost, compare, note, process
from nirvis.cli.output import show_table
from nirvis.datasets.drawn import draw_dataset
from nirvis.experiments.folds import FoldRunner

_PEOPLE, _VIS, _NIR = 715, 5, 20


def _one_fold(root: str, out: str) -> None:
    runner, lines = FoldRunner(nirvis.load_dataset(root), None), []
    rows = {
        "FF2": {},
        "FF2 with feature selection, θ = 0.1": {"selection": "features", "threshold": 0.1},
        "FF2 with keypoint selection, k = 60": {"selection": "keypoints", "count": 60},
    }
    for label, settings in rows.items():
        recipe = nirvis.load_recipe("keypoints-paper", select_in_fold=True, **settings)
        began, kept = time.perf_counter(), runner((recipe, 0)).summary.findings.selection
        lines.append(f"{label}, one fold: {Cost(time.perf_counter() - began)}")
        if kept:
            lines[-1] += f", {kept.seconds:.1f} s to keep {kept.features:,}"
    Path(out).write_text("\n".join(lines))


def fold(data: Path, scratch: Path) -> None:
    """Beside another checkout, whose src folder BEFORE names."""
    draw_dataset(root := scratch / "drawn", _PEOPLE, _VIS, _NIR, folds=1)
    command, costs = (
        (*NIRVIS, "evaluate", root, "--recipe", "keypoints-paper", "--out", scratch),
        [],
    )
    for version in (("env",), ("env", f"PYTHONPATH={os.environ['BEFORE']}")):
        costs.append(process(*version, *command))
        metrics = json.loads((scratch / "metrics.json").read_text())
        note(
            f"rank-1 {metrics['rank1']['mean']:.2%}, VR {metrics['vr_at_far']['0.001']['mean']:.2%}"
        )
    compare("One fold of FF2, whole process", costs[0], "before", costs[1])


def protocol(data: Path, scratch: Path) -> None:
    """The IDR paper's two stages and its table, on one fold."""
    draw_dataset(scratch / "others", 3000, 8, 0, folds=0, seed=1)
    (scratch / "vis").mkdir()
    for person in scratch.glob("others/s*/VIS/*"):
        person.rename(scratch / "vis" / person.name)
    draw_dataset(root := scratch / "drawn", _PEOPLE, 7, 17, folds=1)
    recipe, backbone = (
        nirvis.load_recipe("lightcnn", width=0.25, steps=6000, batch=64),
        scratch / "b.nirvis",
    )
    nirvis.pretrain(scratch / "vis", recipe, out=backbone)
    model = nirvis.train(root, "idr-128", backbone=backbone, fold="1")
    note(f"pretraining and one model: {time.process_time() / 60:.0f} minutes of CPU time")
    short = nirvis.load_recipe("idr-128", rounds=2)
    table = nirvis.reproduce("idr", root, scratch, recipe=short, backbone=backbone, seeds=3)
    for shown in (nirvis.evaluate(root, model).table, *table.tables):
        show_table(shown.columns, shown.rows)


def casia(data: Path, scratch: Path) -> None:
    root = scratch / "drawn"
    draw_dataset(root, _PEOPLE, _VIS, _NIR, folds=10)
    dataset = nirvis.load_dataset(root)
    fold = dataset.folds[0]
    note(
        f"{len(dataset.samples):,} drawn pictures; a fold trains on {len(fold.train):,} and "
        f"scores {len(fold.gallery)} x {len(fold.probes):,}"
    )
    cost = process(sys.executable, "-m", __name__, root, scratch / "times")
    for line in [*(scratch / "times").read_text().splitlines(), f"those three together: {cost}"]:
        note(line)
    for landmarks in list(root.rglob("*.pts")):
        landmarks.unlink()  # CASIA comes without them, so the faces have to be found.
    note(f"evaluate, ten folds: {process(*NIRVIS, 'evaluate', root, '--out', scratch / 'out')}")


if __name__ == "__main__":
    _one_fold(*sys.argv[1:])
