"""Errors as answers."""

from dataclasses import dataclass
from typing import Any

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

from nirvis.errors import (
    AmbiguousPersonError,
    ConflictError,
    InputError,
    ModelMismatchError,
    StorageError,
    UnknownPersonError,
)
from nirvis.progress import log
from nirvis.reports.display import data_address


@dataclass
class Problem:
    error: str
    message: str


_MEANINGS = {
    400: "The upload was cut off, or is not a form.",
    401: "The token is missing or wrong.",
    404: "There is no such person, template, visit or camera.",
    409: "The name stands for several people; the message says how to choose.",
    413: "The upload or the picture is too large.",
    422: "A field or a picture can't be used. The error is invalid, unreadable, no_face, "
    "several_faces, poor_face or conflict, and failures lists each bad picture.",
    503: "It is busy, or the gallery or its model can't be used.",
}


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """For a route's `responses`."""
    return {status: {"model": Problem, "description": _MEANINGS[status]} for status in statuses}


def problem(
    status: int, error: str, message: str, headers: dict[str, str] | None = None
) -> JSONResponse:
    return JSONResponse({"error": error, "message": message}, status, headers)


def _field_problem(error: dict[str, Any]) -> str:
    field = error["loc"][:2][-1]
    if "UploadFile" in error["msg"]:
        return f"{field}: expected a file, not text; with curl, -F {field}=@FILE"
    return f"{field}: {error['msg']}"


def _failure(error: InputError) -> dict[str, object]:
    faces = {"face": error.face, "beside": error.beside} if isinstance(error, ConflictError) else {}
    return error.as_json() | {key: data_address(face) for key, face in faces.items() if face}


async def explain(_: Request, error: Exception) -> JSONResponse:
    match error:
        case InputError():
            failures = {"failures": [_failure(one) for one in (error, *error.also)]}
            return JSONResponse(
                error.as_json() | failures, 413 if error.kind == "too_large" else 422
            )
        case UnknownPersonError():
            return problem(404, "not_found", str(error))
        case AmbiguousPersonError():
            return problem(409, "ambiguous", str(error))
        case StorageError() | ModelMismatchError():
            log.error("%s", error)
            what = "can't be used" if isinstance(error, StorageError) else "doesn't fit its model"
            return problem(503, "storage", f"the gallery {what}; the server's log says what to do")
        case RequestValidationError():
            return problem(422, "invalid", "; ".join(map(_field_problem, error.errors())))
        case HTTPException():
            kind = {404: "not_found", 413: "too_large"}.get(error.status_code, "invalid")
            return problem(error.status_code, kind, error.detail)
    return problem(422, "invalid", str(error))
