"""A face as a few kilobytes, from which any model can embed it again.

A patch is a byte (1 if the colours are natural), the quality and 73 points as little-endian
float32 (five, then 68 landmarks or NaN), and a JPEG of the upright, exposed face.
"""

from dataclasses import replace

import cv2
import numpy as np

from nirvis.faces.decode import read_pixels
from nirvis.faces.exposure import HIGHLIGHT, Exposure
from nirvis.faces.face import Face
from nirvis.faces.geometry import TEMPLATE, apply, similarity, warp
from nirvis.faces.quality import Quality
from nirvis.faces.source import Source

MAX_PATCH_BYTES = 15_000
# The 112×112 crop on its own grid of pixels, with room for every alignment and its margin.
_WIDTH, _HEIGHT = 144, 152
_FIVE = TEMPLATE + np.array([16, 12])
_HEAD = np.dtype([("natural", "?"), ("quality", "<f4"), ("points", "<f4", (73, 2))])


def to_patch(face: Face) -> bytes:
    matrix = similarity(face.five, _FIVE)
    pixels = face.exposure.apply(warp(face.pixels, matrix, _WIDTH, _HEIGHT, sharp=True))
    landmarks = np.full((68, 2), np.nan) if face.landmarks is None else face.landmarks
    points = apply(matrix, np.vstack([face.five, landmarks]))
    head = np.array((face.exposure.natural, face.quality.value, points), _HEAD).tobytes()
    stored = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    for level in (92, 80, 60, 30, 10):
        jpeg = cv2.imencode(".jpg", stored, [cv2.IMWRITE_JPEG_QUALITY, level])[1]
        if len(head) + len(jpeg) <= MAX_PATCH_BYTES:
            break
    return head + jpeg.tobytes()


def picture_of(patch: bytes) -> bytes:
    """The JPEG, for people to look at."""
    return patch[_HEAD.itemsize :]


def from_patch(source: Source) -> Face:
    patch = source.data()
    pixels, _ = read_pixels(replace(source, content=picture_of(patch)))
    natural, quality, points = np.frombuffer(patch, _HEAD, 1)[0]
    five, landmarks = np.split(points.astype(float), [5])
    return Face(
        pixels,
        five,
        None if np.isnan(landmarks).any() else landmarks,
        Exposure(0, HIGHLIGHT, bool(natural)),
        Quality(float(quality)),
        np.array([0, 0, _WIDTH, _HEIGHT], float),
    )
