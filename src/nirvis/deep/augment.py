"""Random views of a crop that was cut with a margin."""

import cv2
import numpy as np

from nirvis.arrays import Pixels
from nirvis.faces.align import MARGIN
from nirvis.faces.exposure import to_bytes
from nirvis.faces.geometry import transform


def shifted(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """The IDR paper's only augmentation: any 128×128 of the 144×144."""
    top, left = rng.integers(0, 2 * MARGIN + 1, 2)
    return pixels[top : top + len(pixels) - 2 * MARGIN, left : left + pixels.shape[1] - 2 * MARGIN]


def varied(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """Mirror, misalign, soften and relight, by about as much as real pictures differ."""
    height, width = (side - 2 * MARGIN for side in pixels.shape[:2])
    middle = complex(width - 1, height - 1) / 2
    factor = np.exp(complex(*rng.normal(0, 0.04, 2)))
    matrix = transform(factor, middle + MARGIN * (1 + 1j), middle + complex(*rng.normal(0, 1.5, 2)))
    mirrored = pixels[:, ::-1] if rng.random() < 0.5 else pixels
    view = cv2.warpAffine(mirrored, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)
    if rng.random() < 0.3:
        view = cv2.GaussianBlur(view, (0, 0), rng.uniform(0.6, 2.0))
    curve = 200 * (np.arange(256) / 200) ** np.exp(rng.normal(0, 0.2))
    table = to_bytes(curve, 0, rng.uniform(0.9, 1.1))
    return np.asarray(cv2.LUT(view, table), np.uint8)


def mostly_plain(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """For a network that is already good, which loses more than it gains from stronger changes."""
    if rng.random() < 0.3:
        return varied(pixels, rng)
    return pixels[MARGIN:-MARGIN, MARGIN:-MARGIN][:, :: rng.choice([1, -1])]


def like_nir(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """A VIS crop in one channel, leaning to the red, which is nearest to the infrared."""
    if pixels.ndim == 2:
        return pixels
    return np.asarray(cv2.transform(pixels, rng.dirichlet([4, 1, 0.5])[None]), np.uint8)
