"""Enrol people, and say who a face is."""

from nirvis.matching.decision import Candidate, Identification
from nirvis.matching.gallery import Enrolment, Gallery, Person
from nirvis.matching.tracks import Track

__all__ = ["Candidate", "Enrolment", "Gallery", "Identification", "Person", "Track"]
