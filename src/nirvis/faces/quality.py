"""How well a face can tell its owner from other people, and if it can't, what is wrong.

A small network judges a grey swatch of the aligned face. It was taught to guess how much of a
recogniser's embedding would be left of a clean picture's, so it serves any recogniser.
`scripts/fit_quality.py` fits it.
"""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from nirvis.arrays import Array, Floats, Pixels
from nirvis.faces.exposure import Exposure
from nirvis.faces.geometry import TEMPLATE, similarity, warp
from nirvis.networks.runtime import Network, shared

SWATCH = 56
POOR = 0.6
"""Faces of less quality resemble each other more than they resemble their owners."""
_SURELY_BENT = 0.85

FLAWS = {
    "blurred": "it is blurred or too small; hold still, come closer, or focus the camera",
    "covered": "part of it is hidden; take off masks and dark glasses, and avoid glare",
    "lit_badly": "it is burnt out or in deep shadow; lower the exposure, or light it evenly",
    "noisy": "it is too dark, noisy or compressed; add light, or save it at a higher quality",
    "dotted": "a projector's dots cover it; use frames with the projector off",
    "distorted": "it is distorted; step back from a wide lens, or use an undamaged picture",
    "rotated": "it is not upright; turn the picture",
    "turned": "it is turned too far; look at the camera",
}


@dataclass(frozen=True, slots=True)
class Quality:
    value: float = 1.0
    """From 0 to 1."""
    flaw: str = "blurred"
    """The likeliest of `FLAWS`. It means little unless the value is low."""
    presence: float = 1.0
    """How likely this is a face at all."""

    @property
    def is_poor(self) -> bool:
        return self.value < POOR

    def complaint(self) -> str:
        return f"the face is too poor to tell people apart: {FLAWS[self.flaw]}"


network = shared(lambda: Network(Path(__file__).with_name("quality.graph").read_bytes()))


def swatch_of(pixels: Array, five: Floats, exposure: Exposure) -> Pixels:
    matrix = similarity(five, TEMPLATE * SWATCH / 112)
    swatch = exposure.apply(warp(pixels, matrix, SWATCH, SWATCH))
    return swatch if swatch.ndim == 2 else np.asarray(cv2.cvtColor(swatch, cv2.COLOR_RGB2GRAY))


def judge(pixels: Array, five: Floats, exposure: Exposure) -> Quality:
    batch = swatch_of(pixels, five, exposure)[None, None].astype(np.float32)
    value, presence, *flaws = network()(batch)[0][0].tolist()
    # A lens bends every face towards the same look, which is worse than losing as much at random.
    bent = (flaws[list(FLAWS).index("distorted")] - _SURELY_BENT) / (1 - _SURELY_BENT)
    return Quality(value * (1 - max(bent, 0) / 2), list(FLAWS)[int(np.argmax(flaws))], presence)
