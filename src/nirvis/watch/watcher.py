"""Watch any number of cameras at once."""

import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from typing import Protocol, Self

from nirvis.decision.thresholds import require_rate
from nirvis.defaults import IDENTIFY_FAR
from nirvis.faces.find import load_networks
from nirvis.gallery import Gallery
from nirvis.visits import Entry
from nirvis.watch.camera import Camera
from nirvis.watch.events import Event, Journal
from nirvis.watch.outbox import Outbox
from nirvis.watch.recorder import Recorder
from nirvis.watch.sources import Cameras, named, revealed
from nirvis.watch.webhook import Webhook

_POLL_SECONDS = 0.1


class Receiver(Protocol):
    outbox: Outbox

    def post(self, event: Event) -> None: ...
    def close(self) -> None: ...


class Watcher:
    """Watches from the start of its `with` block to the end. Iterate over it for the events.

    `cameras` maps names to sources, or lists them as `[NAME=]SOURCE`. Any address may be given as
    `env:VARIABLE` or `@FILE`. `keep_days` and `keep_unknown_days` stay in force for the log.
    Setting the event `stop` does what the method does.
    """

    def __init__(
        self,
        gallery: Gallery,
        cameras: Cameras,
        *,
        webhook: str | None = None,
        mqtt: str | None = None,
        far: float = IDENTIFY_FAR,
        seconds: float | None = None,
        keep_days: float | None = None,
        keep_unknown_days: float | None = None,
        stop: threading.Event | None = None,
    ) -> None:
        require_rate(far)
        self.cameras = {
            name: Camera(name, source, gallery, far, self._tell)
            for name, source in named(cameras).items()
        }
        self.journal, self.receivers = Journal(), list[Receiver]()
        self.counts = Counter[tuple[str, str]]()
        """How many events there have been, by camera and kind."""
        self._gallery, self._seconds = gallery, seconds
        self._webhook, self._mqtt = webhook and revealed(webhook), mqtt and revealed(mqtt)
        self._periods = keep_days, keep_unknown_days
        self._stop, self._parts = stop or threading.Event(), ExitStack()
        self._threads: list[threading.Thread] = []

    def __enter__(self) -> Self:
        self._gallery.load()  # A missing model should stop the start, not the first visit.
        load_networks()
        with ExitStack() as parts:
            if self._webhook:
                self.receivers.append(Webhook(self._webhook))
                parts.callback(self.receivers[-1].close)
            if self._mqtt:
                from nirvis.watch.mqtt import Mqtt

                self.receivers.append(Mqtt(self._mqtt, self.cameras))
                parts.callback(self.receivers[-1].close)
            self.recorder = Recorder(self._gallery, self.journal, self._periods)
            parts.callback(self.recorder.close)
            self._parts = parts.pop_all()
        for camera in self.cameras.values():
            work = partial(camera.run, self._stop, self._seconds)
            self._threads.append(threading.Thread(target=work, name="nirvis-watch", daemon=True))
            self._threads[-1].start()
        self._began = time.monotonic()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        for thread in self._threads:
            thread.join()
        self._parts.close()

    def stop(self) -> None:
        """End the open visits, and then the iteration. Any thread may call it."""
        self._stop.set()

    def problems(self) -> list[str]:
        """What is wrong now with the log or a receiver."""
        found = self.recorder.problem, *(receiver.outbox.problem for receiver in self.receivers)
        return list(filter(None, found))

    def _tell(self, event: Event | None, entry: Entry | None) -> None:
        self.recorder.post(event, entry)
        if event:
            self.counts[event.camera, event.event] += 1
            for receiver in self.receivers:
                receiver.post(event)

    def __iter__(self) -> Iterator[Event]:
        """Until `stop`, or `seconds` have passed, or every source was a file and has ended."""
        count = 0
        while any(thread.is_alive() for thread in self._threads):
            if self._seconds is not None and time.monotonic() - self._began >= self._seconds:
                self.stop()
            events, count = self.journal.after(count, _POLL_SECONDS)
            yield from events
        self._parts.close()
        yield from self.journal.after(count)[0]
