"""What a request must pass before its body is read: the token, the size limit and the load."""

import asyncio
import hmac
import time

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nirvis.server.problems import problem

MAX_UPLOAD_BYTES = 32 * 2**20
_TOO_LARGE = f"an upload may be at most {MAX_UPLOAD_BYTES >> 20} MiB"
_STALL_SECONDS, _UPLOAD_SECONDS = 30, 300


class Guard:
    def __init__(self, app: ASGIApp, token: str, open_paths: frozenset[str], capacity: int) -> None:
        self._app, self._token, self._open_paths = app, token.encode(), open_paths
        self._room = capacity

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] in self._open_paths:
            return await self._app(scope, receive, send)
        if refusal := self._refusal(Headers(scope=scope)):
            return await refusal(scope, receive, send)
        received, is_whole, deadline = 0, False, time.monotonic() + _UPLOAD_SECONDS

        async def within_limits() -> Message:
            """A chunked body declares no length, and a stalled one would keep its place."""
            nonlocal received, is_whole
            try:
                async with asyncio.timeout(
                    None if is_whole else min(_STALL_SECONDS, deadline - time.monotonic())
                ):
                    message = await receive()
            except TimeoutError as error:
                raise HTTPException(408, "the upload stalled") from error
            received += len(message.get("body", b""))
            is_whole = not message.get("more_body")
            if received > MAX_UPLOAD_BYTES:
                raise HTTPException(413, _TOO_LARGE)
            return message

        async def uncached(message: Message) -> None:
            """Faces and names must not stay in a browser's or a proxy's cache."""
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Cache-Control"] = "no-store"
            await send(message)

        self._room -= 1
        try:
            await self._app(scope, within_limits, uncached)
        finally:
            self._room += 1

    def _refusal(self, headers: Headers) -> JSONResponse | None:
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not hmac.compare_digest(
            token.encode("latin-1"), self._token
        ):
            message = "send the header Authorization: Bearer TOKEN"
            return problem(401, "unauthorized", message, {"WWW-Authenticate": "Bearer"})
        if int(headers.get("content-length", 0)) > MAX_UPLOAD_BYTES:
            return problem(413, "too_large", _TOO_LARGE)
        if self._room == 0:
            return problem(
                503, "busy", "too many requests at once; try again", {"Retry-After": "1"}
            )
        return None
