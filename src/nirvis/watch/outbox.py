"""Deliver events to a receiver that may be slow or dead, without anyone waiting for it."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from nirvis.progress import log
from nirvis.watch.events import Event

FRESH_SECONDS = 2.0
"""A `recognised` may open a door, so it is sent within this time or never."""
_PATIENCE_SECONDS = 60.0
_MOST_WAITING = 1000
_FIRST_WAIT, _LONGEST_WAIT = 0.25, 8.0
_CLOSING_SECONDS = 3.0


class Refused(Exception):
    """The receiver will never take this event."""


@dataclass(eq=False)
class _Letter:
    event: Event
    expires: float


class Outbox:
    """`send` raises OSError if it is worth another try."""

    def __init__(self, name: str, send: Callable[[Event], None]) -> None:
        self.name, self._send = name, send
        self.delivered = self.dropped = 0
        self._waiting: list[_Letter] = []
        self._changed = threading.Condition()
        self._is_closing = False
        self.problem: str | None = None
        self._thread = threading.Thread(target=self._run, name=f"nirvis-{name}", daemon=True)
        self._thread.start()

    def post(self, event: Event) -> None:
        life = FRESH_SECONDS if event.event == "recognised" else _PATIENCE_SECONDS
        life -= max(0, time.time() - event.time.timestamp()) * (event.event == "recognised")
        with self._changed:
            self._waiting.append(_Letter(event, time.monotonic() + life))
            self._changed.notify()

    def _next(self) -> _Letter | None:
        """The oldest, but that a name goes first, behind only its own visit's `unknown`."""
        with self._changed:
            while True:
                now = time.monotonic()
                alive = [
                    letter for letter in self._waiting[-_MOST_WAITING:] if letter.expires > now
                ]
                self.dropped += len(self._waiting) - len(alive)
                self._waiting = alive
                if alive or self._is_closing:
                    break
                self._changed.wait()
            urgent = {letter.event.visit for letter in alive if letter.event.event == "recognised"}
            first = (letter for letter in alive if letter.event.visit in urgent)
            return next(first, alive[0] if alive else None)

    def _run(self) -> None:
        wait = _FIRST_WAIT
        while letter := self._next():
            try:
                self._send(letter.event)
                self.delivered += 1
                self.problem, wait = None, _FIRST_WAIT
            except Refused as error:
                self._complain(error)
                self.dropped += 1
            except OSError as error:
                self._complain(error)
                with self._changed:  # A new event is worth a try at once.
                    if self._is_closing:
                        return
                    is_urgent = letter.event.event == "recognised"
                    self._changed.wait(_FIRST_WAIT if is_urgent else wait)
                wait = min(2 * wait, _LONGEST_WAIT)
                continue
            with self._changed:
                self._waiting.remove(letter)

    def _complain(self, error: Exception) -> None:
        problem = f"The {self.name} takes no events ({getattr(error, 'strerror', None) or error})"
        if self.problem is None:
            log.warning("%s; visits are still logged.", problem)
        self.problem = problem

    def close(self) -> None:
        with self._changed:
            self._is_closing = True
            self._changed.notify()
        self._thread.join(_CLOSING_SECONDS)
