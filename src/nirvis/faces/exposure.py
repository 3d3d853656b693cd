"""How a face is lit and coloured, judged on the face, so that depth and windows don't matter."""

from dataclasses import dataclass

import cv2
import numpy as np

from nirvis.arrays import Array, Floats, Pixels
from nirvis.faces.geometry import TEMPLATE, similarity, warp

HIGHLIGHT = 200
_SWATCH = 28
_FACE = np.s_[7:25, 7:21]
_MIN_COLOUR_VARIETY = 0.018
FEWEST_LEVELS = 8
"""Whole-number pixels that span fewer levels than this hold noise, not a face."""


def levels(pixels: Array, *fractions: float) -> list[float]:
    """Quantiles, from a sample of a few thousand pixels."""
    step = max(1, int((pixels.shape[0] * pixels.shape[1] / 3000) ** 0.5))
    ordered = np.sort(pixels[::step, ::step].astype(np.float32), axis=None)
    return [float(ordered[int(fraction * (len(ordered) - 1))]) for fraction in fractions]


def to_bytes(values: Array, black: float, gain: float) -> Pixels:
    scaled = cv2.addWeighted(values, gain, values, 0, -black * gain, dtype=cv2.CV_8U)
    return np.asarray(scaled, np.uint8)


@dataclass(frozen=True, slots=True)
class Exposure:
    black: float
    span: float
    """From black to the face's highlights, in the picture's own units."""
    natural: bool
    """The colours are those of a VIS photo, not grey and not one hue throughout."""

    @staticmethod
    def measure(pixels: Array, five: Floats) -> "Exposure":
        matrix = similarity(five, TEMPLATE * _SWATCH / 112)
        swatch = warp(pixels, matrix, _SWATCH, _SWATCH)
        black = min(*levels(pixels, 0.005), *levels(swatch, 0.005))
        natural = pixels.ndim == 3 and _is_natural(swatch - black)
        face = swatch[_FACE] if natural or pixels.ndim == 2 else swatch[_FACE].mean(axis=2)
        return Exposure(black, levels(face, 0.98)[0] - black, natural)

    def apply(self, crop: Floats) -> Pixels:
        """Eight bits with the face at a standard brightness; RGB if natural, else grey."""
        if crop.ndim == 3 and not self.natural:
            crop = np.asarray(cv2.transform(crop, np.full((1, 3), 1 / 3)))
        return to_bytes(crop, self.black, HIGHLIGHT / max(self.span, 1e-12))


def colour_variety(swatch: Floats) -> float:
    """How much colour is left once brightness has explained what it can, relative to the face.

    A tinted NIR picture has one colour for each brightness, even where a channel saturates.
    """
    colours = swatch.reshape(-1, 3)
    brightness = colours[:, 0] + colours[:, 1] + colours[:, 2]
    neighbours = np.diff((colours - brightness[:, None] / 3)[brightness.argsort()], axis=0)
    return float(np.abs(neighbours).mean() / max(swatch[_FACE].mean(), 1e-12))


def _is_natural(swatch: Floats) -> bool:
    red, green, blue = swatch[_FACE].mean(axis=(0, 1))
    skin_like = red > green and blue < 0.5 * (red + green) * 1.05
    return bool(skin_like) and colour_variety(swatch) > _MIN_COLOUR_VARIETY
