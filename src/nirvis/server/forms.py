"""Requests' fields: read whole, kept in memory, and never passed over."""

from collections.abc import AsyncGenerator, Callable, Coroutine
from typing import Annotated, Any

from fastapi import Form, Request, Response, UploadFile
from fastapi.routing import APIRoute
from python_multipart.multipart import parse_options_header
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException, MultiPartParser

from nirvis.faces import Modality, Source
from nirvis.server.guard import MAX_UPLOAD_BYTES

A_PERSON = "A name or an id. To leave no doubt, id:ID, or name:NAME for someone without an id."
Person = Annotated[str, Form(description=A_PERSON)]
Name = Annotated[str, Form(description="The person's name.")]
Id = Annotated[str | None, Form(description="Your own id for them, which tells namesakes apart.")]
Force = Annotated[bool, Form(description="Admit conflicts, as for twins.")]
Spectrum = Annotated[
    Modality | None, Form(description="vis, nir or another label, if it is known.")
]


async def source_of(upload: UploadFile) -> Source:
    """The file's name is only a label; nothing is ever opened by it."""
    return Source(upload.filename or "image", await upload.read())


class _Parser(MultiPartParser):
    spool_max_size = MAX_UPLOAD_BYTES  # Else a large upload would touch the disk.


class _Request(Request):
    _fields: FormData | None = None

    async def form(self, **limits: Any) -> FormData:  # type: ignore[override]
        kind, options = parse_options_header(self.headers.get("content-type"))
        if kind != b"multipart/form-data":
            return await super().form(**limits)
        if self._fields is None:
            try:
                whole = self._up_to(b"--" + options.get(b"boundary", b"") + b"--")
                self._fields = await _Parser(self.headers, whole).parse()
            except MultiPartException as error:
                raise HTTPException(400, error.message) from error
        return self._fields

    async def _up_to(self, end: bytes) -> AsyncGenerator[bytes, None]:
        """The parser would take the parts before a break for all of them."""
        tail, is_whole = b"", False
        async for chunk in self.stream():
            tail = tail[-len(end) :] + chunk
            is_whole = is_whole or end in tail
            yield chunk
        if not is_whole:
            raise HTTPException(400, "the upload was cut off, so nothing was done; send it again")


class StrictRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def strictly(plain: Request) -> Response:
            request = _Request(plain.scope, plain.receive)
            if request.method == "POST":
                await _require_all_in_use(request)
            return await handle(request)

        return strictly


async def _require_all_in_use(request: Request) -> None:
    """A `?far=` that was passed over would give answers at a rate that nobody asked for."""
    if misplaced := list(request.query_params):
        raise HTTPException(422, f"{misplaced[0]}: send it as a form field, not in the address")
    form, enrolling = await request.form(), request.url.path == "/v1/people"
    for field in form:
        if len(form.getlist(field)) > 1 and not (enrolling and field == "image"):
            raise HTTPException(422, f"{field}: send one in each request")
