"""Answers in plain words."""

from nirvis.decision import Identification

_UNKNOWN = {
    "no_match": "unknown",
    "ambiguous": "ambiguous",
    "poor_face": "unknown, a poor face",
}


def verdict(found: Identification) -> str:
    return str(found.who) if found.reason is None else _UNKNOWN[found.reason]


def against(score: float, threshold: float | None) -> str:
    """With as many digits as show which of the two is the greater."""
    if threshold is None:
        return f"{score:.2f}"
    digits = next((n for n in range(2, 6) if round(score, n) != round(threshold, n)), 2)
    return f"{score:.{digits}f} of {threshold:.{digits}f} needed"
