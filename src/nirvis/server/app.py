"""The routes. Each is a thin caller of the Python API."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from importlib import resources
from importlib.metadata import version
from typing import Annotated, Any, TypeVar

from fastapi import Depends, FastAPI, Form, Request, Response, UploadFile
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartParser

from nirvis.decision import Identification, Verification
from nirvis.defaults import IDENTIFY_FAR, VERIFY_FAR
from nirvis.errors import InputError, NirvisError, StorageError, UnknownPersonError
from nirvis.faces import Modality, Source
from nirvis.gallery import Gallery, Person
from nirvis.parallel import cores
from nirvis.progress import log
from nirvis.server.guard import MAX_UPLOAD_BYTES, Guard, problem

T = TypeVar("T")
Top = Annotated[int, Form(ge=1, le=100, description="How many candidates to list.")]
Far = Annotated[float, Form(gt=0, lt=1, description="The share of strangers who may match.")]
Spectrum = Annotated[Modality | None, Form(description="vis or nir, if it is known.")]

_REQUESTS_A_CORE = 8
_PAGE = {
    "/": ("index.html", "text/html"),
    "/docs": ("index.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
}
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src blob: data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
}

MultiPartParser.spool_max_size = MAX_UPLOAD_BYTES  # Else a large upload would touch the disk.


@dataclass
class Faces:
    faces: list[Identification]


@dataclass
class People:
    people: list[Person]


@dataclass
class Enrolled:
    name: str
    added: int


async def _source(upload: UploadFile) -> Source:
    """The file's name is only a label; nothing is ever opened by it."""
    return Source(upload.filename or "image", await upload.read())


async def _no_query(request: Request) -> None:
    """A `?far=` that was passed over would give answers at a rate that nobody asked for."""
    if misplaced := {"top", "far", "modality", "name"}.intersection(request.query_params):
        raise HTTPException(422, f"{min(misplaced)}: send it as a form field, not in the address")


async def _no_repeats(request: Request) -> None:
    """All but the last would be passed over. Only enrolment takes several images."""
    form, enrolling = await request.form(), request.url.path == "/v1/people"
    for field in form:
        if len(form.getlist(field)) > 1 and not (enrolling and field == "image"):
            raise HTTPException(422, f"{field}: send one in each request")


def create_app(gallery: Gallery, token: str) -> FastAPI:
    app = FastAPI(
        title="nirvis",
        version=version("nirvis"),
        dependencies=[Depends(_no_query), Depends(_no_repeats)],
        docs_url=None,  # FastAPI's own documentation pages load scripts from elsewhere.
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    open_paths = frozenset([*_PAGE, "/healthz"])
    app.add_middleware(
        Guard, token=token, open_paths=open_paths, capacity=_REQUESTS_A_CORE * cores()
    )
    for kind in (NirvisError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _explain)
    for route, (name, media_type) in _PAGE.items():
        content = resources.files(__package__).joinpath("page", name).read_bytes()
        app.add_route(route, Response(content, headers=_PAGE_HEADERS, media_type=media_type))  # type: ignore[arg-type]
    workers = ThreadPoolExecutor(cores())

    async def work(function: Callable[[], T]) -> T:
        return await asyncio.wrap_future(workers.submit(function))

    @app.get("/healthz")
    async def health() -> dict[str, str]:
        """Answers while the service is up. It needs no token."""
        return {"status": "ok"}

    @app.post("/v1/identify")
    async def identify(
        image: UploadFile, top: Top = 3, far: Far = IDENTIFY_FAR, modality: Spectrum = None
    ) -> Faces:
        """Say who each face is. A picture without one gives an empty list."""
        source = await _source(image)
        try:
            return Faces(
                await work(partial(gallery.identify, source, top=top, far=far, modality=modality))
            )
        except InputError as error:
            if error.kind != "no_face":
                raise
            return Faces([])

    @app.post("/v1/verify")
    async def verify(
        a: UploadFile, b: UploadFile, far: Far = VERIFY_FAR, modality: Spectrum = None
    ) -> Verification:
        """Say whether two pictures show one person."""
        first, second = await _source(a), await _source(b)
        return await work(lambda: gallery.model.verify(first, second, far=far, modality=modality))

    @app.get("/v1/people")
    async def people() -> People:
        """List who is enrolled."""
        return People(await work(gallery.people))

    @app.post("/v1/people")
    async def enroll(
        name: Annotated[str, Form()], image: list[UploadFile], modality: Spectrum = None
    ) -> Enrolled:
        """Enrol a person from one or more pictures. If any can't be used, none is enrolled."""
        sources = [await _source(upload) for upload in image]
        return Enrolled(
            name, await work(partial(gallery.enroll, name, *sources, modality=modality))
        )

    @app.delete("/v1/people/{name:path}", status_code=204)
    async def remove(name: str) -> None:
        """Erase a person from the gallery's file."""
        await work(partial(gallery.remove, name))

    return app


def _field_problem(error: dict[str, Any]) -> str:
    field = error["loc"][:2][-1]
    if "UploadFile" in error["msg"]:
        return f"{field}: expected a file, not text; with curl, -F {field}=@FILE"
    return f"{field}: {error['msg']}"


async def _explain(_: Request, error: Exception) -> JSONResponse:
    match error:
        case InputError():
            return JSONResponse(error.as_json(), 413 if error.kind == "too_large" else 422)
        case UnknownPersonError():
            return problem(404, "not_found", str(error))
        case StorageError():
            log.error("%s", error)
            return problem(500, "storage", "the gallery can't be used; the server's log says why")
        case RequestValidationError():
            return problem(422, "invalid", "; ".join(map(_field_problem, error.errors())))
        case HTTPException():
            kind = {404: "not_found", 413: "too_large"}.get(error.status_code, "invalid")
            return problem(error.status_code, kind, error.detail)
    return problem(422, "invalid", str(error))
