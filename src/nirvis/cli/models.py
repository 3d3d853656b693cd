"""The published weights."""

from typing import Annotated

from nirvis.cli import options
from nirvis.cli.output import Outcomes, say
from nirvis.cli.signature import Argument, Commands
from nirvis.defaults import DEFAULT_MODEL

app = Commands(help="List or download the published weights.", no_args_is_help=True)


@app.register("list")
def list_models(json: options.Json = False) -> None:
    """List them, with their terms and where each is."""
    from nirvis.networks.weights import PUBLISHED, local_copy

    outcomes = Outcomes(json)
    for name, entry in PUBLISHED.items():
        path = local_copy(name)
        record = {"name": name, "url": entry.url, "sha256": entry.sha256, "licence": entry.licence}
        role = "recogniser" if entry.preprocessing else "finds faces"
        outcomes.result(record | {"path": path and str(path)}, f"{name} ({role}): {entry.licence}")
        if not json:
            say(f"    {path}" if path else f"    not here yet: {entry.url}")


@app.register()
def fetch(names: Annotated[list[str] | None, Argument(metavar="[NAME]...")] = None) -> None:
    """Download and check these, or the default recogniser, and what finds the faces."""
    from nirvis.networks import weights

    for name in dict.fromkeys([*(names or [DEFAULT_MODEL]), "yunet", "face-mesh"]):
        say(f"{name}: {weights.fetch(name)}")
