"""Look through the visits, say who they were, and learn from that."""

from nirvis.review.visits import Visits

__all__ = ["Visits"]
