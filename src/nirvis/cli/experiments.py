"""demo, evaluate and reproduce."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import nirvis
from nirvis.cli import options
from nirvis.cli.output import exit_after, say, show_table


class Paper(StrEnum):
    idr = "idr"
    keypoints = "keypoints"


def demo(out: options.OutFolder = "nirvis-demo") -> None:
    """Train, evaluate, enrol and identify on drawn faces."""
    from nirvis.experiments.demo import DRAWN, run_demo

    result = run_demo(Path(out))
    show_table(result.evaluation.table.columns, result.evaluation.table.rows)
    known = [truth == said for truth, said in result.answers if truth]
    strangers = [said is not None for truth, said in result.answers if not truth]
    lines = f"""\
With half of the test people enrolled, identify gave
    the right name to {sum(known)} of their {len(known)} NIR pictures, and
    a name to {sum(strangers)} of {len(strangers)} NIR pictures of strangers.
{DRAWN}

The report:  {Path(out, "report.html")}
Try one:     nirvis identify {result.gallery} {result.probe}

For real faces (the first run downloads 4.5 MB of weights):
    nirvis enroll people.gallery photos/        # photos/<name>/*.jpg
    nirvis identify people.gallery frame.png"""
    for line in lines.splitlines():
        say(line)


def evaluate(
    dataset: options.DatasetPath,
    out: options.OutFolder,
    model: Annotated[
        list[str] | None,
        Option(metavar="M", help="A model. Repeat it, or the next two, to compare."),
    ] = None,
    recipe: Annotated[
        list[str] | None, Option(metavar="R", help="A recipe, trained in each fold.")
    ] = None,
    embeddings: Annotated[
        list[str] | None, Option(metavar="FILE", help="Ready vectors, as .npz.")
    ] = None,
    backbone: options.Backbone = None,
    crops: options.Crops = False,
    annotations: options.Annotations = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Measure accuracy, with score files and a report."""
    data = nirvis.load_dataset(dataset, crops=crops, annotations=annotations)
    with nirvis.cluster(scheduler):
        result = nirvis.evaluate(
            data,
            model or [],
            recipe=recipe or [],
            embeddings=embeddings or [],
            backbone=backbone,
            out=out,
        )
    show_table(result.table.columns, result.table.rows)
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
    select_in_fold: Annotated[
        bool, Option("--select-in-fold", help="Select keypoints in each fold, not on View 1.")
    ] = False,
    crops: options.Crops = False,
    annotations: options.Annotations = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Make a paper's table and figures. Run it again to resume."""
    data = nirvis.load_dataset(dataset, crops=crops, annotations=annotations)
    with nirvis.cluster(scheduler):
        result = nirvis.reproduce(
            paper.value, data, out, recipe=recipe, backbone=backbone, select_in_fold=select_in_fold
        )
    for table in result.tables:
        show_table(table.columns, table.rows)
    say(f"Wrote {Path(out, 'report.html')} and {Path(out, 'table.csv')}")
    exit_after(result.unreadable)
