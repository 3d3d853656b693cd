"""Look after a gallery, and serve it."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import nirvis
from nirvis.cli import options
from nirvis.cli.output import Outcomes, complain, say

app = Typer(help="List, remove or rename people, or change the model.", no_args_is_help=True)


@app.command("list")
def list_people(gallery: options.GalleryFile, json: options.Json = False) -> None:
    """List who is enrolled, and from how many pictures."""
    outcomes = Outcomes(json)
    with nirvis.Gallery(gallery, create=False) as opened:
        for person in opened.people():
            outcomes.result(asdict(person), f"{person.templates:5}  {person.name}")


@app.command()
def remove(
    gallery: options.GalleryFile, names: Annotated[list[str], Argument(metavar="NAME...")]
) -> None:
    """Erase people from the file."""
    with nirvis.Gallery(gallery, create=False) as opened:
        opened.remove(*names)
    say(f"Removed {', '.join(names)}")


@app.command()
def rename(gallery: options.GalleryFile, old: str, new: str) -> None:
    """Give a person another name."""
    with nirvis.Gallery(gallery, create=False) as opened:
        opened.rename(old, new)
    say(f"Renamed {old} to {new}")


@app.command()
def rebuild(
    gallery: options.GalleryFile,
    model: options.ModelName,
    drop_missing: Annotated[
        bool, Option("--drop-missing", help="Go on without the pictures that can't be used again.")
    ] = False,
) -> None:
    """Move everyone to another model, from the files that they were enrolled from."""
    outcomes = Outcomes(False)
    with nirvis.Gallery(gallery, create=False) as opened:
        for failure in opened.rebuild(model, drop_missing=drop_missing):
            outcomes.failure(failure)
        outcomes.result({}, f"{gallery} now uses {model}; enrolled: {len(opened.people())}")
    outcomes.exit()


def serve(
    gallery: options.GalleryFile,
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535)] = 8000,
    model: options.GalleryModel = None,
) -> None:
    """Serve a gallery over HTTP, with a page for the browser."""
    from nirvis.server.run import serve

    if not Path(gallery).exists():
        complain(f"Making a new, empty gallery: {gallery}")
    with nirvis.Gallery(gallery, model) as opened:
        serve(opened, host, port, say)
