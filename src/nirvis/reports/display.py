"""Pixels of any depth as a screen can show them."""

import base64

import cv2
import numpy as np

from nirvis.arrays import Array, Pixels
from nirvis.faces.exposure import levels, to_bytes

_DIM = 100


def shown(pixels: Array, longest: int | None = None) -> Pixels:
    """Eight bits, grey or RGB. Deep and dim pictures are stretched."""
    if longest and (factor := longest / max(pixels.shape[:2])) < 1:
        size = [max(1, round(side * factor)) for side in pixels.shape[1::-1]]
        pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    black, white = levels(pixels, 0.005, 0.998)
    if pixels.dtype == np.uint8 and white >= _DIM:
        return pixels
    return to_bytes(pixels, black, 235 / max(white - black, 8 * (pixels.dtype.kind == "u"), 1e-12))


def data_address(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"


def jpeg(pixels: Pixels) -> bytes:
    stored = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", stored, [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes()
