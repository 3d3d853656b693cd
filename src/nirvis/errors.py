"""The errors that a user can cause. Anything else that escapes is a bug in nirvis."""

from collections.abc import Iterable
from typing import Literal

FailureKind = Literal["no_face", "several_faces", "unreadable", "too_large"]


class NirvisError(Exception):
    """A problem with the user's input or set-up, in words meant for the user."""


class InputError(NirvisError):
    """One picture or video could not be used. The rest of a batch still can."""

    def __init__(self, path: str, kind: FailureKind, reason: str) -> None:
        super().__init__(path, kind, reason)
        self.path = path
        self.kind: FailureKind = kind
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.path}: {self.reason}"

    def detached(self) -> "InputError":
        """A copy to keep as a value: the original's traceback holds the picture's pixels."""
        return InputError(self.path, self.kind, self.reason)

    def as_json(self) -> dict[str, str]:
        return {"path": self.path, "error": self.kind, "message": str(self)}


class UnknownPersonError(NirvisError):
    """The gallery has nobody of that name."""


class StorageError(NirvisError):
    """The gallery's file is damaged, or can't be read or written."""


def count_unreadable(failures: Iterable[InputError]) -> int:
    return sum(failure.kind != "no_face" for failure in failures)


def missing_extra(extra: str, purpose: str) -> NirvisError:
    return NirvisError(
        f"{purpose} needs the '{extra}' extra. In a nirvis clone: pip install \".[{extra}]\""
    )
