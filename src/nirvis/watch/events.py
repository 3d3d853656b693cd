"""What a watcher tells."""

import json
import threading
from collections import deque
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from nirvis.visits.visit import as_json

Kind = Literal["recognised", "unknown", "left", "camera_down", "camera_up"]

_REMEMBERED = 10_000


@dataclass(frozen=True)
class Event:
    event: Kind
    camera: str
    time: datetime
    """When the frame that showed it arrived."""
    visit: str | None = None
    match: str | None = None
    id: str | None = None
    score: float | None = None

    def as_json(self) -> dict[str, Any]:
        return as_json(self)

    def encoded(self) -> bytes:
        return json.dumps(self.as_json()).encode()


class Journal:
    """The latest events, for any number of readers, none of whom can hold up the writer."""

    def __init__(self) -> None:
        self.count = 0
        self._events: deque[Event] = deque(maxlen=_REMEMBERED)
        self._changed = threading.Condition()

    def add(self, event: Event) -> None:
        with self._changed:
            self._events.append(event)
            self.count += 1
            self._changed.notify_all()

    def after(self, count: int, wait: float = 0) -> tuple[list[Event], int]:
        """The events that followed the first `count`, and the count to ask with next."""
        with self._changed:
            self._changed.wait_for(lambda: self.count > count, wait)
            new = min(self.count - count, len(self._events))
            return [self._events[-back] for back in range(new, 0, -1)], self.count
