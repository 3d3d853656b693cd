"""The log of who came, in a file beside the gallery."""

from nirvis.visits.log import Entry, VisitLog
from nirvis.visits.visit import Day, Visit

__all__ = ["Day", "Entry", "Visit", "VisitLog"]
