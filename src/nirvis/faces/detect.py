"""Find faces with YuNet: a cheap look first, and harder ones only if that finds nobody."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from nirvis import graphs, weights
from nirvis.arrays import Array, Floats, Pixels
from nirvis.faces.exposure import FEWEST_LEVELS, levels, to_bytes
from nirvis.runtime import shared_network

_SURE = 0.6
_LAST_RESORT = 0.45
_STRIDES = (8, 16, 32)
_COARSE_SIDE = 224


@dataclass(frozen=True, slots=True)
class Detection:
    confidence: float
    centre: Floats
    size: Floats
    five: Floats


network = shared_network(lambda: graphs.with_free_size(weights.fetch("yunet").read_bytes()))


def _run(view: Pixels, scale: Floats, border: int = 0) -> list[Detection]:
    """Every candidate in one view, in the coordinates of the picture that is `scale` times it."""
    height, width = view.shape[:2]
    padded = [-(-(side + 2 * border) // 32) * 32 for side in (height, width)]
    batch = np.zeros((1, 3, *padded), np.float32)
    planes = view if view.ndim == 2 else view.transpose(2, 0, 1)[::-1]
    batch[0, :, border : border + height, border : border + width] = planes
    outputs = network()(batch)
    found = []
    for level, stride in enumerate(_STRIDES):
        is_face, is_object, boxes, points = (output[0] for output in outputs[level::3])
        squared = (is_face * is_object)[:, 0]
        for cell in np.flatnonzero(squared > _LAST_RESORT**2):
            corner = np.array(divmod(cell, padded[1] // stride)[::-1])
            offsets = np.append(boxes[cell, :2], points[cell]).reshape(6, 2)
            placed = ((corner + offsets) * stride - border + 0.5) * scale - 0.5
            size = np.exp(boxes[cell, 2:]) * stride * scale
            found.append(Detection(float(squared[cell]) ** 0.5, placed[0], size, placed[1:]))
    return found


def _resized(pixels: Array, side: int) -> tuple[Array, Floats]:
    size = np.array(pixels.shape[1::-1])
    width, height = np.maximum(1, np.round(size * side / size.max())).astype(int)
    method = cv2.INTER_AREA if side < size.max() else cv2.INTER_LINEAR
    return cv2.resize(pixels, (width, height), interpolation=method), size / (width, height)


def _stretched(pixels: Array) -> Pixels:
    black, white = levels(pixels, 0.005, 0.995)
    if white <= black:  # A small face in an even frame.
        white = float(pixels.max())
    return to_bytes(pixels, black, 255 / max(white - black, 1e-12))


def _equalised(pixels: Array) -> Pixels:
    """Grey with its levels spread evenly, which lifts a dim face beside a window."""
    grey = pixels if pixels.ndim == 2 else cv2.transform(pixels, np.full((1, 3), 1 / 3))
    steps = np.unique(levels(grey, *np.linspace(0, 1, 256)))
    return np.interp(grey, steps, np.linspace(0, 255, len(steps))).astype(np.uint8)


def _tones(pixels: Array) -> Iterator[Callable[[Array], Pixels]]:
    """The ways to bring a picture to 8 bits, the likeliest first."""
    yield _stretched
    # A face may be all that is lit, and too small to move a quantile. Glints are smaller yet.
    black, white = levels(pixels, 0.005, 0.995)
    peak = float(cv2.medianBlur(np.ascontiguousarray(pixels[::4, ::4]), 3).max())
    if peak - black > 1.5 * (white - black) > 0:
        yield partial(to_bytes, black=black, gain=255 / (peak - black))
    yield _equalised


def _looks(pixels: Array) -> Iterator[list[Detection]]:
    """YuNet sees faces of about 15 to 300 pixels, so half size serves from 30 pixels up."""
    side = max(pixels.shape[:2])
    usual = int(np.clip(side / 2, _COARSE_SIDE, 960))
    views = [_resized(pixels, usual)]
    if usual > 320:
        coarse, scale = _resized(views[0][0], _COARSE_SIDE)
        views.append((coarse, scale * views[0][1]))
    for tone in _tones(views[0][0]):
        yield [found for view, scale in views for found in _run(tone(view), scale)]
    tight, scale = _resized(views[-1][0], 128)
    yield _run(_stretched(tight), scale * views[-1][1], border=32)
    fine, scale = _resized(pixels, int(np.clip(side, 320, 1920)))
    for tone in _tones(fine) if side > 320 else [_stretched]:
        yield _run(tone(fine), scale)


def _distinct(found: list[Detection]) -> list[Detection]:
    """The most confident of each group of boxes that mostly cover one another."""
    kept: list[Detection] = []
    for new in sorted(found, key=lambda detection: -detection.confidence):
        if not any(_covered(new, old) > 0.5 for old in kept):
            kept.append(new)
    return kept


def _covered(a: Detection, b: Detection) -> float:
    sides = np.minimum((a.size + b.size) / 2 - abs(a.centre - b.centre), np.minimum(a.size, b.size))
    return float(np.maximum(sides, 0).prod() / min(a.size.prod(), b.size.prod()))


def detect(pixels: Array) -> list[Detection]:
    """The faces in a picture, the most confident first."""
    if pixels.dtype.kind == "u" and pixels.max() < FEWEST_LEVELS:
        return []
    doubtful: list[Detection] = []
    for found in _looks(pixels):
        if sure := [detection for detection in found if detection.confidence >= _SURE]:
            return _distinct(sure)
        doubtful += found
    return _distinct(doubtful)[:1]
