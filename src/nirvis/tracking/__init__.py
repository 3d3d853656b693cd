"""Follow faces through a video, so that each gets one decision on all its evidence."""

from nirvis.tracking.follow import Track, Tracking, tracks_in
from nirvis.tracking.trail import Trail, View

__all__ = ["Track", "Tracking", "Trail", "View", "tracks_in"]
