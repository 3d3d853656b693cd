"""The one decision, behind `identify`, `verify`, tracks, enrolment and the service."""

from collections.abc import Mapping, Sequence

import numpy as np

from nirvis.arrays import Flags, Floats
from nirvis.decision.answers import Candidate, Identification, Reason, Verification, Who
from nirvis.decision.bars import Company, Embedded, Templates, thresholds_for
from nirvis.decision.thresholds import Thresholds, require_rate
from nirvis.faces.quality import POOR

NEAREST = 11
"""A decision needs this many of the most similar people in colour, and as many of the rest."""
_RUNNERS, _FEWEST_RUNNERS = 7, 5
_LEVEL = 0.04


def pair_threshold(thresholds: Thresholds, a: Embedded, b: Embedded, far: float) -> float | None:
    require_rate(far)
    return _number(thresholds_for(thresholds, a, Templates.of([b]), Company(), far)[0])


def compare(thresholds: Thresholds, a: Embedded, b: Embedded, far: float) -> Verification:
    score, threshold = float(a.vector @ b.vector), pair_threshold(thresholds, a, b, far)
    both_poor = a.is_poor and b.is_poor
    match = threshold is not None and score >= threshold and not both_poor
    quality = min((face.quality for face in (a, b) if face.quality is not None), default=None)
    reason: Reason = "poor_face" if a.is_poor or b.is_poor else "no_match"
    needed = 1.0 if both_poor and threshold else threshold
    return Verification(score, needed, match, quality, None if match else reason)


def decide(
    thresholds: Thresholds,
    face: Embedded,
    templates: Templates,
    owners: Sequence[Who],
    counts: Mapping[Who, int],
    total: int,
    top: int,
    far: float,
) -> Identification:
    """Name a face from a shortlist: `templates`, with their `owners`.

    `counts` says how many templates each owner has in the gallery, and `total` how many all have.
    """
    require_rate(far)
    reason: Reason = "poor_face" if face.is_poor else "no_match"
    if not owners:
        return Identification("", face.box, None, [], None, face.quality, reason)
    scores = np.clip(templates.vectors @ face.vector, -1, 1)
    numbers: dict[Who, int] = {}
    people = np.array([numbers.setdefault(owner, len(numbers)) for owner in owners])
    in_colour = templates.in_colour
    own = np.array([counts[owner] for owner in owners], float)
    company = Company(len(numbers), total, own, *_neighbours(scores, people, in_colour))
    needed = thresholds_for(thresholds, face, templates, company, far)
    both_poor = face.is_poor & (templates.qualities < POOR)
    needed[both_poor & np.isfinite(needed)] = 1
    margins = np.where(both_poor | np.isnan(needed), -np.inf, scores - needed)

    # Faces of one kind resemble each other more, so the match need not have the highest score.
    best, shown = int(margins.argmax()), {}
    match = owners[best] if margins[best] >= 0 else None
    if match:
        is_level = (in_colour == in_colour[best]) & (scores > scores[best] - _LEVEL)
        is_level |= margins > max(margins[best] - _LEVEL, -_LEVEL / 2)
        shown[match] = best
        if (is_level & ~both_poor & (people != people[best])).any():
            match, reason = None, "ambiguous"
    for row in np.argsort(-scores, kind="stable").tolist():
        if len(shown) < top:
            shown.setdefault(owners[row], row)
    candidates = [
        Candidate(who.name, float(scores[row]), _number(needed[row]), who.id)
        for who, row in sorted(shown.items(), key=lambda item: -scores[item[1]])
    ]
    name, identifier = match or (None, None)
    why = None if match else reason
    return Identification("", face.box, name, candidates, identifier, face.quality, why)


def _neighbours(scores: Floats, people: np.ndarray, in_colour: Flags) -> tuple[Floats, Floats]:
    """`Company.alone` and `Company.runners`, from the other people of each template's kind."""
    alone, runners = np.ones(len(scores)), np.full(len(scores), np.nan)
    for kind in (in_colour, ~in_colour):
        best = np.full(people.max() + 1, -np.inf)
        np.maximum.at(best, people[kind], scores[kind])
        ranked = -np.sort(-best[np.isfinite(best)])
        alone[kind] = max(0, 1 - (len(ranked) - 1) / (NEAREST - 1))
        if len(leaders := ranked[: _RUNNERS + 1]) > _FEWEST_RUNNERS:
            without_own = leaders.sum() - np.maximum(best[people[kind]], leaders[-1])
            runners[kind] = without_own / (len(leaders) - 1)
        elif len(leaders) > 2:  # Among so few, one look-alike would weigh too much.
            runners[kind] = leaders[2:].mean()
    return alone, runners


def _number(value: float) -> float | None:
    return None if np.isnan(value) else float(value)
