"""The errors that a user can cause. Anything else that escapes is a bug in nirvis."""

import copy
from collections.abc import Callable, Iterable
from typing import Literal, TypeVar

FailureKind = Literal[
    "no_face", "several_faces", "unreadable", "too_large", "poor_face", "conflict"
]

_LINE = 200

Item = TypeVar("Item")
Result = TypeVar("Result")


class NirvisError(Exception):
    """A problem with the user's input or set-up, in words meant for the user."""


class InputError(NirvisError):
    """One picture or video could not be used. The rest of a batch still can."""

    def __init__(self, path: str, kind: FailureKind, reason: str) -> None:
        super().__init__(path, kind, reason)
        self.path = path
        self.kind: FailureKind = kind
        self.reason = reason
        self.also: list[InputError] = []
        """The other inputs that failed, where all or none are taken."""

    def __str__(self) -> str:
        return f"{self.path}: {self.reason}"

    def detached(self) -> "InputError":
        """A copy to keep as a value: the original's traceback holds the picture's pixels."""
        return copy.copy(self)

    def as_json(self) -> dict[str, object]:
        return {"path": self.path, "error": self.kind, "message": str(self)}

    @staticmethod
    def raise_any(results: Iterable[object]) -> None:
        """Raise the first failure among these results, if there is one, with the rest."""
        if failures := [result for result in results if isinstance(result, InputError)]:
            failures[0].also = failures[1:]
            raise failures[0]


class ConflictError(InputError):
    """The face is someone else's, or unlike this person's."""

    def __init__(
        self,
        path: str,
        reason: str,
        other: tuple[str, str | None],
        face: bytes,
        beside: bytes | None,
    ) -> None:
        super().__init__(path, "conflict", reason)
        self.args = path, reason, other, face, beside
        self.other = other
        """The name and id of the person with whose pictures it conflicts."""
        self.face = face
        """The refused face, as a JPEG."""
        self.beside = beside
        """The face that it is unlike, if that is not enrolled either."""

    def as_json(self) -> dict[str, object]:
        return super().as_json() | {"other": dict(zip(("name", "id"), self.other, strict=True))}


class UnknownPersonError(NirvisError):
    """The gallery has no such person, template or visit."""


class AmbiguousPersonError(NirvisError):
    """A name stands for several people."""


class ModelMismatchError(NirvisError):
    """A gallery's model can't be found, or is not the one that made it."""


class StorageError(NirvisError):
    """The gallery's file is damaged, or can't be read or written."""


def brief(value: object) -> str:
    """Someone's input, as much of it as a message should repeat."""
    text = str(value)
    return text if len(text) <= _LINE else f"{text[: _LINE // 2]}… ({len(text):,} characters)"


def attempt(function: Callable[[Item], Result], item: Item) -> Result | InputError:
    """The result, or the failure as a value, so that one bad picture doesn't stop a batch."""
    try:
        return function(item)
    except InputError as error:
        return error.detached()


def count_unreadable(failures: Iterable[InputError]) -> int:
    return sum(failure.kind != "no_face" for failure in failures)


def missing_extra(extra: str, purpose: str) -> NirvisError:
    return NirvisError(
        f"{purpose} needs the '{extra}' extra. In a nirvis clone: pip install \".[{extra}]\""
    )
