"""The service: its routes, its guard, and the console's files."""

from importlib import resources
from importlib.metadata import version

from fastapi import FastAPI, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from nirvis.errors import NirvisError
from nirvis.gallery import Gallery
from nirvis.parallel import cores
from nirvis.server.guard import Guard
from nirvis.server.problems import explain
from nirvis.server.routes import faces, health, live, people, visits
from nirvis.server.service import Service
from nirvis.watch import Watcher

_REQUESTS_A_CORE = 8
_MEDIA_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
_CONSOLE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src blob: data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


def _console() -> dict[str, Response]:
    files = {
        f"/console/{file.name}": Response(file.read_bytes(), 200, _CONSOLE_HEADERS, media_type)
        for file in resources.files(__package__).joinpath("console").iterdir()
        if (media_type := _MEDIA_TYPES.get(file.name.rpartition(".")[2]))
    }
    return files | dict.fromkeys(["/", "/docs"], files["/console/index.html"])


def create_app(gallery: Gallery, token: str, watcher: Watcher | None = None) -> FastAPI:
    app = FastAPI(
        title="nirvis",
        version=version("nirvis"),
        docs_url=None,  # FastAPI's own documentation pages load scripts from elsewhere.
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.service, console = Service(gallery, watcher), _console()
    open_paths = frozenset([*console, "/healthz"])
    app.add_middleware(
        Guard, token=token, open_paths=open_paths, capacity=_REQUESTS_A_CORE * cores()
    )
    for kind in (NirvisError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, explain)
    for module in (faces, people, visits, live, health):
        app.include_router(module.router)
    for path, response in console.items():
        app.add_route(path, response)  # type: ignore[arg-type]
    return app
