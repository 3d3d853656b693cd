"""Frames from a video file, a camera or a camera's stream."""

import math
import os
import re
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import cv2

from nirvis.arrays import Array
from nirvis.faces.decode import require_within_limit
from nirvis.faces.source import VIDEO_SUFFIXES, Source
from nirvis.files import PathLike
from nirvis.progress import log

Video = PathLike | int
"""A file, a camera's index, or a stream's address."""

_STREAM = re.compile(r"(rtsps?|rtmps?|https?|udp|tcp|srt)://", re.IGNORECASE)
_LOOKS_A_SECOND = 10
_UNLIT = 0.7
_TIMEOUT_MS = 10_000


@dataclass(frozen=True, slots=True)
class Frame:
    number: int
    seconds: float
    pixels: Array
    """BGR, as OpenCV gives them."""

    def source(self, name: str) -> Source:
        return Source(name, cv2.cvtColor(self.pixels, cv2.COLOR_BGR2RGB))


def is_live(video: Video) -> bool:
    text = str(video)
    is_index = isinstance(video, int) or (text.isdecimal() and not Path(text).exists())
    return is_index or bool(_STREAM.match(text)) or text.startswith(("/dev/video", "/dev/v4l/"))


def is_video(item: object) -> bool:
    if not isinstance(item, str | os.PathLike | int):
        return False
    return is_live(item) or Path(str(item)).suffix.lower() in VIDEO_SUFFIXES


def video_name(video: Video) -> str:
    """As it was given, but without the parts of a stream's address that may hold a password."""
    name = str(video)
    if not _STREAM.match(name):
        return name
    name = re.sub(r"://.*@", "://", name).partition("?")[0]
    return re.sub(r"(?i)(password|pwd)=[^&/]*", r"\1=", name)


def _open(video: Video, source: Source) -> cv2.VideoCapture:
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # Its messages would repeat passwords.
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    text = str(video)
    if not is_live(video):
        if not Path(text).is_file():
            raise source.failure("unreadable", "no such file")
        # Absolute, so that FFmpeg takes no name for an address and keeps to local files.
        return cv2.VideoCapture(str(Path(text).absolute()), cv2.CAP_FFMPEG)
    if _STREAM.match(text):
        limits = [
            cv2.CAP_PROP_OPEN_TIMEOUT_MSEC,
            _TIMEOUT_MS,
            cv2.CAP_PROP_READ_TIMEOUT_MSEC,
            _TIMEOUT_MS,
        ]
        return cv2.VideoCapture(text, cv2.CAP_FFMPEG, limits)
    return cv2.VideoCapture(min(int(text), 99) if text.isdecimal() else text)


def read_frames(video: Video, seconds: float | None = None) -> Iterator[Frame]:
    """Every frame. A file that breaks off raises InputError after the frames that it has."""
    source = Source(video_name(video), b"")
    capture, began = _open(video, source), time.monotonic()
    try:
        size = capture.get(cv2.CAP_PROP_FRAME_WIDTH), capture.get(cv2.CAP_PROP_FRAME_HEIGHT)
        require_within_limit(source, *size)
        rate, promised = capture.get(cv2.CAP_PROP_FPS), capture.get(cv2.CAP_PROP_FRAME_COUNT)
        rate, at = rate if 0 < rate < 1000 else 25, -math.inf
        for number in count():
            found, pixels = capture.read()
            if not found:
                break
            stamp = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            if is_live(video) and not _STREAM.match(str(video)):
                stamp = time.monotonic() - began  # A camera's own clock starts anywhere.
            at = stamp if stamp > at else at + 1 / rate
            if seconds is not None and at >= seconds:
                return
            yield Frame(number, at, pixels)
        if number == 0:
            raise source.failure("unreadable", "no video could be read from it")
        if is_live(video):
            log.warning("%s: stopped sending after %.1f s", source.name, at)
        elif max(number, at * rate) < 0.9 * promised - rate:
            raise source.failure("unreadable", f"the video breaks off after {at:.1f} s")
    finally:
        capture.release()


def lit_frames(frames: Iterator[Frame]) -> Iterator[Frame]:
    """About ten frames a second, none of them the unlit frames of a strobing emitter."""
    recent: deque[float] = deque(maxlen=5)
    held: deque[tuple[Frame, float]] = deque()
    due = -math.inf

    def release(keep: int) -> Iterator[Frame]:
        nonlocal due
        while len(held) > keep:
            frame, brightness = held.popleft()
            if brightness >= _UNLIT * max(recent) and frame.seconds >= due:
                due = frame.seconds + 0.99 / _LOOKS_A_SECOND
                yield frame

    for frame in frames:
        # Judged against two frames on either side, so that the very first can be unlit too.
        recent.append(float(frame.pixels[::8, ::8].mean()))
        held.append((frame, recent[-1]))
        yield from release(2)
    yield from release(0)
