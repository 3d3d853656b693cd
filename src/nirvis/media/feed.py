"""The frames to look at, decoded on a thread of their own."""

import math
import queue
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import closing, suppress

from nirvis.media.address import Video, is_camera, is_live
from nirvis.media.frame import Frame

_LOOK_SECONDS = 0.1
_GOLDEN = (5**0.5 - 1) / 2
_POLL_SECONDS = 0.1
_FRAMES_AHEAD = 4


def every_frame(video: Video) -> Generator[Frame, None, None]:
    if is_camera(video):
        from nirvis.media.camera import camera_frames

        yield from camera_frames(video)
    else:
        from nirvis.media.container import container_frames

        yield from container_frames(video)


def paced(frames: Iterator[Frame]) -> Iterator[Frame]:
    """About ten frames a second, unevenly, so as never to fall in step with a strobing emitter."""
    look, due = 0, 0.0
    for frame in frames:
        if frame.seconds >= due:
            yield frame
            look = max(look + 1, math.floor(frame.seconds / _LOOK_SECONDS))
            due = (look + look * _GOLDEN % 1) * _LOOK_SECONDS


def looks_at(
    video: Video, seconds: float | None = None, stop: threading.Event | None = None
) -> Generator[Frame, None, None]:
    """`paced` frames, for `seconds` or until `stop`. A live source's late ones are dropped."""
    feed, stop, deadline = _Feed(video), stop or threading.Event(), math.inf
    try:
        while not stop.is_set() and time.monotonic() < deadline:
            try:
                item = feed.frames.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                continue
            if isinstance(item, BaseException):
                raise item
            if item is None or (seconds is not None and item.seconds >= seconds):
                return
            if item.is_live and seconds is not None:  # Time passes when a camera stalls, too.
                deadline = min(deadline, time.monotonic() + seconds - item.seconds)
            yield item
    finally:
        feed.close()


class _Feed:
    def __init__(self, video: Video) -> None:
        self.frames = queue.Queue[Frame | BaseException | None](_FRAMES_AHEAD)
        self._closed = threading.Event()
        name = "nirvis-camera" if is_live(video) else "nirvis-file"
        self._thread = threading.Thread(target=self._run, args=[video], name=name, daemon=True)
        self._thread.start()

    def _run(self, video: Video) -> None:
        try:
            with closing(every_frame(video)) as frames:
                for frame in paced(frames):
                    with suppress(queue.Empty):
                        while frame.is_live:
                            self.frames.get_nowait()
                    if not self._put(frame):
                        return
            self._put(None)
        except BaseException as error:
            self._put(error)

    def _put(self, item: Frame | BaseException | None) -> bool:
        while not self._closed.is_set():
            with suppress(queue.Full):
                self.frames.put(item, timeout=_POLL_SECONDS)
                return True
        return False

    def close(self) -> None:
        """A thread that waits on a silent camera is left to its own time limit."""
        self._closed.set()
        with suppress(queue.Empty):
            self.frames.get_nowait()
        self._thread.join(1)
