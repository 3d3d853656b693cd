"""End a long command in good order."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def stop_on_signals() -> Iterator[threading.Event]:
    """Ctrl-C or SIGTERM sets the event. A second one has its usual effect."""
    stop = threading.Event()

    def handle(number: int, _: object) -> None:
        signal.signal(number, earlier[number])
        stop.set()

    earlier = {int(n): signal.signal(n, handle) for n in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
