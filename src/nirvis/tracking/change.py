"""Which parts of a frame differ from the frames before it."""

import math
from collections import deque

import cv2
import numpy as np

from nirvis.arrays import Array, Floats, Pixels

_CELLS_ACROSS = 160
_REMEMBERED = 4  # Enough to have seen each phase of a strobing emitter.
_NOISE_LEVELS = 8
_CONTRAST = 0.08


class Changes:
    def __init__(self) -> None:
        self._earlier: deque[Floats] = deque(maxlen=_REMEMBERED)
        self._noise = math.inf

    def __call__(self, pixels: Array) -> Pixels:
        """A coarse map of the frame, with 1 where it resembles none of the last few."""
        cells = _cells(pixels)
        alike = [cv2.absdiff(cells, old) for old in self._earlier if old.shape == cells.shape]
        self._earlier.append(cells)
        if not alike:
            return np.ones(cells.shape, np.uint8)
        difference = np.minimum.reduce(alike)
        # It rises only slowly, or a change of the whole frame would pass for noise.
        usual = float(np.median(difference[::4, ::4]))
        self._noise = min(usual, 1.2 * self._noise + 0.02)
        least = max(_NOISE_LEVELS * self._noise, 1.5)
        changed = (difference > least + _CONTRAST * (cells - cells.min())).view(np.uint8)
        crowded = cv2.boxFilter(changed, -1, (3, 3), normalize=False) >= 3
        return np.asarray(crowded).view(np.uint8)


def _cells(pixels: Array) -> Floats:
    """Each is the mean of 16 pixels, which quietens the noise at a fraction of the cost of all."""
    height, width = pixels.shape[:2]
    cell = max(4, max(height, width) / _CELLS_ACROSS)
    size = max(1, round(width / cell)), max(1, round(height / cell))
    fine = cv2.resize(pixels, (2 * size[0], 2 * size[1]), interpolation=cv2.INTER_LINEAR)
    fine = fine if fine.ndim == 2 else cv2.cvtColor(fine, cv2.COLOR_RGB2GRAY)
    return np.asarray(cv2.resize(fine.astype(np.float32), size, interpolation=cv2.INTER_AREA))
