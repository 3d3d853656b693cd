"""What the routes work with."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, Request, Response

from nirvis.errors import UnknownPersonError
from nirvis.gallery import Gallery
from nirvis.parallel import cores
from nirvis.review import Visits
from nirvis.server.forms import StrictRoute
from nirvis.server.problems import documented
from nirvis.watch import Watcher

T = TypeVar("T")


class Service:
    def __init__(self, gallery: Gallery, watcher: Watcher | None) -> None:
        self.gallery, self.visits, self.watcher = gallery, Visits(gallery), watcher
        self._workers = ThreadPoolExecutor(cores())

    async def on_a_core(self, function: Callable[[], T]) -> T:
        """For work on pictures, of which more at once would only be slower."""
        return await asyncio.wrap_future(self._workers.submit(function))


async def _service(request: Request) -> Service:
    return request.app.state.service


Served = Annotated[Service, Depends(_service)]


def guarded_router() -> APIRouter:
    return APIRouter(route_class=StrictRoute, responses=documented(401, 422, 503))


def answers_with(media_type: str, *statuses: int) -> dict[str, Any]:
    """For a route that gives a file."""
    answer: dict[int | str, dict[str, Any]] = {200: {"content": {media_type: {}}}}
    return {"response_class": Response, "responses": answer | documented(*statuses)}


def face_answer(jpeg: bytes | None) -> Response:
    if jpeg is None:
        raise UnknownPersonError("no face of it is kept")
    return Response(jpeg, media_type="image/jpeg")
