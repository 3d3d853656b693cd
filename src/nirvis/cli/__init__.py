"""The command line: thin callers of the Python API, each importing only what it needs."""

import sys

import click

from nirvis.cli import experiments, faces, gallery, identify, models, training, visits, watching
from nirvis.cli.output import complain
from nirvis.cli.process import end, prepare
from nirvis.cli.signature import Commands
from nirvis.errors import NirvisError

_INTERRUPTED = 130

app = Commands(
    help="Match faces from a near-infrared (NIR) camera against ordinary (VIS) photos.",
    epilog="Exit status: 0 all done, 1 some inputs failed, 2 nothing could be done.",
    context_settings={"max_content_width": 100},
)
click.version_option(package_name="nirvis", message="nirvis %(version)s")(app)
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
    app.register()(command)
app.add_command(gallery.app, "gallery")
app.add_command(visits.app, "review")
app.add_command(models.app, "models")


def main() -> None:
    prepare()
    try:
        end(app(prog_name="nirvis", standalone_mode=False) or 0)
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except click.Abort:
        sys.exit(_INTERRUPTED)
    except (NirvisError, OSError) as error:
        complain(f"error: {error}")
        sys.exit(2)
