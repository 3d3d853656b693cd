"""Frames from a camera on this machine.

This is OpenCV's work: it finds a camera by index on every system, and knows V4L2's Y10 and Y12.
"""

import time
from collections.abc import Iterator
from functools import partial
from itertools import count

import cv2
import numpy as np

from nirvis.arrays import Array
from nirvis.errors import InputError
from nirvis.media.address import Video
from nirvis.media.frame import Frame

_DEEP_FORMATS = (b"Y10 ", b"Y12 ", b"Y16 ")
_MOST_BAD_READS = 3


def camera_frames(camera: Video) -> Iterator[Frame]:
    name = str(camera)
    capture = cv2.VideoCapture(min(int(name), 99) if name.isdecimal() else name)
    try:
        layout = (int(capture.get(cv2.CAP_PROP_FOURCC)) % 2**32).to_bytes(4, "little")
        # Left to convert them, OpenCV would keep only the top 8 bits.
        is_raw = layout in _DEEP_FORMATS and capture.set(cv2.CAP_PROP_CONVERT_RGB, 0)
        size = (
            int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT)),
            int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)),
        )
        began = None
        for number in count():
            reads = (capture.read() for _ in range(_MOST_BAD_READS))
            if (pixels := next((pixels for found, pixels in reads if found), None)) is None:
                break
            began = began or time.monotonic()
            convert = partial(_deep, pixels, *size) if is_raw else partial(_plain, pixels)
            yield Frame(number, time.monotonic() - began, convert, is_live=True)
        if began is None:
            raise InputError(name, "unreadable", "no video could be read from it")
        raise InputError(
            name, "unreadable", f"it stopped sending after {time.monotonic() - began:.1f} s"
        )
    finally:
        capture.release()


def _deep(raw: Array, height: int, width: int) -> Array:
    """Some backends give the buffer's bytes, and others 16-bit rows, which may be padded."""
    return np.frombuffer(raw.tobytes(), "<u2").reshape(height, -1)[:, :width]


def _plain(pixels: Array) -> Array:
    return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)
