"""demo, evaluate and reproduce."""

import sys
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import click

import nirvis
from nirvis.cli import options
from nirvis.cli.output import exit_after, say, show_table
from nirvis.cli.process import keep_freed_memory
from nirvis.cli.signature import Argument, Option
from nirvis.cli.watching import serve

_Models = Annotated[
    list[str] | None, Option("--model", metavar="M", help="A model. Repeat it to compare.")
]
_Embeddings = Annotated[
    list[str] | None, Option("--embeddings", metavar="FILE", help="Ready vectors, as .npz.")
]


class Paper(StrEnum):
    idr = "idr"
    keypoints = "keypoints"


def demo(
    out: options.OutFolder = "nirvis-demo",
    console: Annotated[
        bool, Option("--console", help="Then serve the console on the drawn gallery.")
    ] = False,
) -> None:
    """Train, evaluate, enrol and identify on drawn faces."""
    from nirvis.experiments.demo import DRAWN, console_gallery, run_demo

    keep_freed_memory()
    result = run_demo(Path(out))
    table = result.evaluation.table
    show_table(table.columns[:5], (row[:5] for row in table.rows))
    known = [truth == said for truth, said in result.answers if truth]
    strangers = [said is not None for truth, said in result.answers if not truth]
    lines = f"""\
With half of the test people enrolled, identify gave
    the right name to {sum(known)} of their {len(known)} NIR pictures, and
    a name to {sum(strangers)} of {len(strangers)} NIR pictures of strangers.
{DRAWN}

The report:  {Path(out, "report.html")}
Try one:     nirvis identify {result.gallery} {result.probe}
The console: nirvis demo --console

For real faces (the first run downloads 4.5 MB of weights):
    nirvis enroll people.gallery photos/        # photos/<name>/*.jpg
    nirvis identify people.gallery frame.png"""
    for line in lines.splitlines():
        say(line)
    can_ask = sys.stdin and sys.stdin.isatty() and sys.stdout.isatty() and find_spec("fastapi")
    question = "Serve the console on the drawn gallery? It downloads 1.5 MB of weights."
    if console or (can_ask and click.confirm(question)):
        say(f"Give its Live screen a picture from {result.probe.parent}")
        serve(str(console_gallery(Path(out))))


def evaluate(
    dataset: options.DatasetPath,
    out: options.OutFolder,
    model: _Models = None,
    recipe: Annotated[
        list[str] | None, Option(metavar="R", help="A recipe, trained in each fold.")
    ] = None,
    embeddings: _Embeddings = None,
    by: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Break the results down by this column of the manifest."),
    ] = None,
    backbone: options.Backbone = None,
    crops: options.Crops = False,
    annotations: options.Annotations = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Measure accuracy, with score files and a report."""
    if recipe:
        keep_freed_memory()
    data = nirvis.load_dataset(dataset, crops=crops, annotations=annotations)
    with nirvis.cluster(scheduler):
        result = nirvis.evaluate(
            data,
            model or [],
            recipe=recipe or [],
            embeddings=embeddings or [],
            backbone=backbone,
            by=by or [],
            out=out,
        )
    for table in (result.table, *result.breakdowns):
        show_table(table.columns, table.rows)
    say(f"Wrote {Path(out, 'report.html')}")
    exit_after(result.unreadable)


def reproduce(
    paper: Annotated[Paper, Argument()],
    dataset: options.DatasetPath,
    out: options.OutFolder,
    recipe: Annotated[
        str | None, Option(metavar="R", help="The settings that the rows share.")
    ] = None,
    backbone: options.Backbone = None,
    model: _Models = None,
    embeddings: _Embeddings = None,
    seeds: Annotated[
        int, Option(min=1, metavar="N", help="Train IDR's 128-d rows with this many seeds.")
    ] = 1,
    select_in_fold: Annotated[
        bool, Option("--select-in-fold", help="Select keypoints in each fold, not on View 1.")
    ] = False,
    crops: options.Crops = False,
    annotations: options.Annotations = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Make a paper's table and figures. Run it again to resume."""
    keep_freed_memory()
    data = nirvis.load_dataset(dataset, crops=crops, annotations=annotations)
    with nirvis.cluster(scheduler):
        result = nirvis.reproduce(
            paper.value,
            data,
            out,
            recipe=recipe,
            backbone=backbone,
            model=model or [],
            embeddings=embeddings or [],
            seeds=seeds,
            select_in_fold=select_in_fold,
        )
    for table in result.tables:
        show_table(table.columns, table.rows)
    say(f"Wrote {Path(out, 'report.html')} and {Path(out, 'table.csv')}")
    exit_after(result.unreadable)
