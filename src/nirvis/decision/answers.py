"""What a decision gives."""

from dataclasses import asdict, dataclass
from typing import Any, Literal, NamedTuple

from nirvis.faces.face import Box

Reason = Literal["no_match", "ambiguous", "poor_face"]


class Who(NamedTuple):
    """An enrolled person. Namesakes differ in their ids."""

    name: str
    id: str | None = None

    def __str__(self) -> str:
        return self.name if self.id is None else f"{self.name} (id {self.id})"


@dataclass(frozen=True)
class Candidate:
    name: str
    score: float
    threshold: float | None
    """What this score had to reach in this comparison. None if the model has no thresholds."""
    id: str | None = None

    @property
    def who(self) -> Who:
        return Who(self.name, self.id)


@dataclass(frozen=True)
class Identification:
    path: str
    box: Box
    """Left, top, width and height, in the picture as it is shown."""
    match: str | None
    """None for a face that is not surely any enrolled person's."""
    candidates: list[Candidate]
    """The most similar people, the best first."""
    id: str | None
    """The match's."""
    quality: float | None
    """From 0 to 1. None for a ready vector."""
    reason: Reason | None
    """Why there is no match."""

    @property
    def who(self) -> Who | None:
        return None if self.match is None else Who(self.match, self.id)

    @property
    def leader(self) -> Candidate | None:
        """The match, or else the most similar person."""
        matching = (candidate for candidate in self.candidates if candidate.who == self.who)
        return next(matching, self.candidates[0] if self.candidates else None)

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True)
class Verification:
    score: float
    threshold: float | None
    """None if the model has no thresholds, and then nothing matches."""
    match: bool
    quality: float | None
    """The lower of the two faces'."""
    reason: Reason | None
