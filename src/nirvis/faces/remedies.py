"""Other ways to see a picture in which no good face was found: turned, or rid of dots."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from nirvis.arrays import Array, Floats
from nirvis.faces.detect import Detection

Look = Callable[[Array], list[Detection]]

_FEWEST_DOTS = 50
_DOT_SHARE = 0.12  # Of the level around it, by which a dot must stand out.


@dataclass(frozen=True, slots=True)
class Remedy:
    flaw: str
    turns: int = 0
    """Quarter turns to the left."""
    dot: int = 0
    """The width of the largest dots to remove."""

    def __call__(self, pixels: Array, look: Look) -> tuple[Array, list[Detection]]:
        """The pixels to cut faces from, and the faces in them. Turning moves only the points."""
        if self.dot:
            if not _has_dots(pixels):
                return pixels, []
            pixels = without_dots(pixels, self.dot)
        if not self.turns:
            return pixels, look(pixels)
        view = np.ascontiguousarray(np.rot90(pixels, self.turns))
        middle, view_middle = ((np.array(p.shape[1::-1]) - 1) / 2 for p in (pixels, view))
        turn = np.linalg.matrix_power(np.array([[0, 1], [-1, 0]]), self.turns)

        def back(points: Floats) -> Floats:
            return (points - view_middle) @ turn + middle

        return pixels, [
            Detection(
                found.confidence, back(found.centre), abs(found.size @ turn), back(found.five)
            )
            for found in look(view)
        ]


AS_IT_IS = Remedy("")
REMEDIES = (
    *(Remedy("rotated", turns=turns) for turns in (1, 3, 2)),
    *(Remedy("dotted", dot=width) for width in (4, 7, 11)),
)


def _has_dots(pixels: Array) -> bool:
    """Noise and texture have as many dark specks as bright ones."""
    plane = pixels if pixels.ndim == 2 else cv2.extractChannel(pixels, 0)
    specks = cv2.subtract(plane, cv2.blur(plane, (7, 7)), dtype=cv2.CV_32F)
    darkest, brightest, *_ = cv2.minMaxLoc(specks)
    bar = 0.3 * max(brightest, -darkest)
    bright, dark = np.count_nonzero(specks > bar), np.count_nonzero(specks < -bar)
    return bool(bright > 3 * dark + _FEWEST_DOTS)


def without_dots(pixels: Array, width: int) -> Array:
    """Fill in a depth camera's projected dots from the skin between them."""
    values = pixels.astype(np.float32)
    grey = values if values.ndim == 2 else cv2.transform(values, np.full((1, 3), 1 / 3))
    floor = cv2.morphologyEx(grey, cv2.MORPH_OPEN, np.ones((width, width), np.uint8))
    is_skin = grey - floor <= _DOT_SHARE * (floor - floor.min())
    weights = (is_skin if values.ndim == 2 else is_skin[..., None]) + np.zeros_like(values)
    sigma = width / 4
    filled = cv2.GaussianBlur(values * weights, (0, 0), sigma)
    filled /= np.maximum(cv2.GaussianBlur(weights, (0, 0), sigma), 1e-12)
    return np.asarray(filled, pixels.dtype)
