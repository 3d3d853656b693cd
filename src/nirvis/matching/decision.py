"""From scores to a name, or to none."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True)
class Candidate:
    name: str
    score: float
    threshold: float | None
    """What this score must reach. It depends on the two modalities and on the gallery's size."""


@dataclass(frozen=True)
class Identification:
    path: str
    box: tuple[int, int, int, int]
    """Left, top, width and height, in the upright picture."""
    match: str | None
    """None for a face that is not surely any enrolled person's."""
    candidates: list[Candidate]
    """The most similar people, the best first."""

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


def decide(templates: Iterable[Candidate], top: int) -> tuple[str | None, list[Candidate]]:
    """The match, and the `top` people by their best template.

    NIR faces resemble each other more than they do photos, so in a gallery of both the match is
    whoever passes their own threshold by most.
    """
    ranked = sorted(templates, key=lambda template: -template.score)
    margins = {t: t.score - t.threshold for t in ranked if t.threshold is not None}
    best = max(margins, key=margins.__getitem__, default=None)
    match = best if best and margins[best] >= 0 else None
    people = {match.name: match} if match else {}
    for template in ranked:
        if len(people) < top:
            people.setdefault(template.name, template)
    return match.name if match else None, sorted(people.values(), key=lambda person: -person.score)
