"""The command line: thin callers of the Python API, each importing only what it needs."""

import io
import logging
import os
import sys

import typer

from nirvis.cli import experiments, faces, gallery, identify, models, training, visits, watching
from nirvis.cli.output import PlainFormatter, complain
from nirvis.errors import NirvisError

app = typer.Typer(
    help="Match faces from a near-infrared (NIR) camera against ordinary (VIS) photos.",
    epilog="Exit status: 0 all done, 1 some inputs failed, 2 nothing could be done.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (
    experiments.demo,
    faces.enroll,
    identify.identify,
    faces.verify,
    faces.embed,
    watching.watch,
    visits.visits,
    watching.serve,
    training.train,
    training.calibrate,
    training.export,
    training.pretrain,
    experiments.evaluate,
    experiments.reproduce,
):
    app.command()(command)
app.add_typer(gallery.app, name="gallery")
app.add_typer(visits.app, name="review")
app.add_typer(models.app, name="models")


def main() -> None:
    # Each picture has a thread of its own. OpenCV's helper threads would only spin beside them.
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    handler = logging.StreamHandler()
    handler.setFormatter(PlainFormatter())
    log = logging.getLogger("nirvis")
    log.handlers, log.propagate = [handler], False
    log.setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):  # Not every terminal can show every name.
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    try:
        app(prog_name="nirvis")
    except (NirvisError, OSError) as error:
        complain(f"error: {error}")
        sys.exit(2)
