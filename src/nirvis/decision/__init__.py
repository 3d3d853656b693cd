"""From scores to a name, or to none."""

from nirvis.decision.answers import Candidate, Identification, Verification, Who
from nirvis.decision.bars import Embedded, Templates
from nirvis.decision.naming import NEAREST, compare, decide, pair_threshold
from nirvis.decision.thresholds import Thresholds

__all__ = [
    "NEAREST",
    "Candidate",
    "Embedded",
    "Identification",
    "Templates",
    "Thresholds",
    "Verification",
    "Who",
    "compare",
    "decide",
    "pair_threshold",
]
