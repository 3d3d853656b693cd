"""Watch cameras, tell other software who comes, and log it."""

from nirvis.watch.events import Event
from nirvis.watch.watcher import Watcher

__all__ = ["Event", "Watcher"]
