"""The published weights."""

from typing import Annotated

from typer import Argument, Typer

from nirvis.cli import options
from nirvis.cli.output import Outcomes, say
from nirvis.defaults import DEFAULT_MODEL

app = Typer(help="List or download the published weights.", no_args_is_help=True)


@app.command("list")
def list_models(json: options.Json = False) -> None:
    """List them, with their terms and where each is."""
    from nirvis.weights import PUBLISHED, local_copy

    outcomes = Outcomes(json)
    for name, entry in PUBLISHED.items():
        path = local_copy(name)
        record = {"name": name, "url": entry.url, "sha256": entry.sha256, "licence": entry.licence}
        role = "recogniser" if entry.preprocessing else "finds faces"
        outcomes.result(record | {"path": path and str(path)}, f"{name} ({role}): {entry.licence}")
        if not json:
            say(f"    {path}" if path else f"    not here yet: {entry.url}")


@app.command()
def fetch(names: Annotated[list[str] | None, Argument(metavar="[NAME]...")] = None) -> None:
    """Download and check these, or the default recogniser, and what finds the faces."""
    from nirvis import weights

    for name in dict.fromkeys([*(names or [DEFAULT_MODEL]), "yunet", "face-mesh"]):
        say(f"{name}: {weights.fetch(name)}")
