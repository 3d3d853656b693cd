"""A video's frame."""

import time
from collections.abc import Callable

from nirvis.arrays import Array


class Frame:
    """Its pixels are converted only if they are asked for, as most frames' never are."""

    def __init__(
        self, number: int, seconds: float, convert: Callable[[], Array], is_live: bool = False
    ) -> None:
        self.number, self.is_live = number, is_live
        self.seconds = seconds
        """From the first frame: on the file's clock, or for a live source on the real one."""
        self.arrived = time.time()
        self._convert = convert
        self._pixels: Array | None = None

    @property
    def pixels(self) -> Array:
        """Upright and square, grey or RGB, at the video's own depth."""
        if self._pixels is None:
            self._pixels = self._convert()
        return self._pixels
