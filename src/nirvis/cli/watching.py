"""serve."""

from typing import Annotated

from typer import Option

import nirvis
from nirvis.cli import options
from nirvis.cli.output import say


def serve(
    gallery: options.GalleryFile,
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535)] = 8000,
    model: options.GalleryModel = None,
    no_faces: options.NoFaces = False,
) -> None:
    """Serve a gallery over HTTP, with a page for the browser."""
    from nirvis.server.run import serve

    with nirvis.Gallery(gallery, model, faces=not no_faces) as opened:
        serve(opened, host, port, say)
