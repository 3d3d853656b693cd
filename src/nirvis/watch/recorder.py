"""Write visits to the log on a thread of their own, and keep the log tidy."""

import queue
import threading
import time
from collections import deque
from contextlib import closing, suppress

from nirvis.errors import NirvisError
from nirvis.gallery import Gallery
from nirvis.progress import log
from nirvis.visits import Entry, VisitLog
from nirvis.watch.events import Event, Journal

Periods = tuple[float | None, float | None]

_LOCK_SECONDS = 0.1
_MOST_WAITING = 2000
_TIDY_SECONDS, _SWEEP_SECONDS = 600, 86_400
_CLOSING_SECONDS = 5


class Recorder:
    """An event enters the journal once its visit is on disk, or the disk has failed to take it."""

    def __init__(self, gallery: Gallery, journal: Journal, periods: Periods) -> None:
        self.problem: str | None = None
        self._gallery, self._journal, self._periods = gallery, journal, periods
        with closing(VisitLog(gallery.path)) as patient:  # Only the start may wait for a lock.
            patient.set_periods(*periods)
            patient.forget_old()
        self._log = VisitLog(gallery.path, _LOCK_SECONDS)
        self._inbox = queue.SimpleQueue[tuple[Event | None, Entry | None]]()
        self._waiting: deque[Entry] = deque(maxlen=_MOST_WAITING)
        self._closed = threading.Event()
        self._writer = threading.Thread(target=self._write, name="nirvis-log", daemon=True)
        self._writer.start()
        threading.Thread(target=self._tidy, name="nirvis-tidy", daemon=True).start()

    def _opened(self) -> VisitLog:
        opened = VisitLog(self._gallery.path, _LOCK_SECONDS)
        opened.set_periods(*self._periods)
        return opened

    def post(self, event: Event | None, entry: Entry | None) -> None:
        self._inbox.put((event, entry))

    def _write(self) -> None:
        while not (self._closed.is_set() and self._inbox.empty() and not self._waiting):
            items = []
            with suppress(queue.Empty):
                items.append(self._inbox.get(timeout=0.5))
                while True:
                    items.append(self._inbox.get_nowait())
            self._waiting.extend(entry for _, entry in items if entry)
            if self._waiting:
                self._flush()
            for event, _ in items:
                if event:
                    self._journal.add(event)

    def _flush(self) -> None:
        try:
            if self.problem or not self._log.database.path.exists():  # It may have been cleared.
                self._log.close()
                self._log = self._opened()
            self._log.record(self._waiting, self._gallery.keeps_faces)
            self._waiting.clear()
            self.problem = None
        except NirvisError as error:
            if self.problem is None:
                log.warning("%s. Visits wait in memory.", error)
            self.problem = str(error)

    def _tidy(self) -> None:
        swept = time.monotonic()
        while not self._closed.wait(_TIDY_SECONDS):
            with suppress(NirvisError):  # There is always next time.
                self._log.forget_old()
                if time.monotonic() - swept > _SWEEP_SECONDS:
                    swept = time.monotonic()
                    self._log.database.sweep()

    def close(self) -> None:
        self._closed.set()
        self.post(None, None)
        self._writer.join(_CLOSING_SECONDS)
        self._waiting = deque()
        self._log.close()
