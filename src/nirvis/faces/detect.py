"""Find faces with YuNet: a cheap look first, and harder ones only if that finds nobody."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle, product

import cv2
import numpy as np

from nirvis.arrays import Array, Floats, Pixels
from nirvis.faces.exposure import FEWEST_LEVELS, levels, to_bytes
from nirvis.faces.geometry import around
from nirvis.networks.published import published_network
from nirvis.networks.runtime import shared

_SURE = 0.6
_LAST_RESORT = 0.45
FINE = 0.75
"""The `detail` that shows any face large enough to be named."""
_HINT = 0.15
_SMALL_FACE = 64
_MOST_HINTS = 12
_STRIDES = (8, 16, 32)
_CLOSE_SIDE, _COARSE_SIDE, _LARGEST_SIDE = 128, 224, 960


@dataclass(frozen=True, slots=True)
class Detection:
    confidence: float
    centre: Floats
    size: Floats
    five: Floats

    @property
    def box(self) -> list[float]:
        return [*(self.centre - self.size / 2).tolist(), *self.size.tolist()]

    def moved(self, shift: Floats) -> "Detection":
        return replace(self, centre=self.centre + shift, five=self.five + shift)


network = shared(lambda: published_network("yunet"))


def _run(view: Pixels, scale: Floats, border: int = 0) -> list[Detection]:
    """Every candidate in one view, in the coordinates of the picture that is `scale` times it."""
    height, width = view.shape[:2]
    padded = [-(-(side + 2 * border) // 32) * 32 for side in (height, width)]
    batch = np.zeros((1, 3, *padded), np.float32)
    for channel, plane in zip(batch[0], cycle(cv2.split(view)[::-1]), strict=False):
        channel[border : border + height, border : border + width] = plane
    outputs = network()(batch)
    found: list[Detection] = []
    for level, stride in enumerate(_STRIDES):
        is_face, is_object, boxes, points = (output[0] for output in outputs[level::3])
        squared = (is_face * is_object)[:, 0]
        if not len(cells := np.flatnonzero(squared > _HINT**2)):
            continue
        corners = np.column_stack(divmod(cells, padded[1] // stride)[::-1])[:, None]
        offsets = np.hstack([boxes[cells, :2], points[cells]]).reshape(-1, 6, 2)
        placed = ((corners + offsets) * stride - border + 0.5) * scale - 0.5
        sizes, confidences = np.exp(boxes[cells, 2:]) * stride * scale, squared[cells] ** 0.5
        found += map(Detection, confidences.tolist(), placed[:, 0], sizes, placed[:, 1:])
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
    steps = sorted(set(levels(grey, *np.linspace(0, 1, 256))))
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


def _usual_side(pixels: Array) -> int:
    """YuNet sees faces of about 15 to 300 pixels, so half size serves from 30 pixels up."""
    return min(max(max(pixels.shape[:2]) // 2, _COARSE_SIDE), _LARGEST_SIDE)


def _looks(pixels: Array) -> Iterator[list[Detection]]:
    side = max(pixels.shape[:2])
    usual = _usual_side(pixels)
    views = [_resized(pixels, usual)]
    if usual > 320:
        coarse, scale = _resized(views[0][0], _COARSE_SIDE)
        views.append((coarse, scale * views[0][1]))
    for tone in _tones(views[0][0]):
        yield [found for view, scale in views for found in _run(tone(view), scale)]
    tight, scale = _resized(views[-1][0], _CLOSE_SIDE)
    yield _run(_stretched(tight), scale * views[-1][1], border=32)
    fine, scale = _resized(pixels, int(np.clip(side, 320, 1920)))
    for tone in _tones(fine) if side > 320 else [_stretched]:
        yield _run(tone(fine), scale)


def _distinct(found: list[Detection]) -> list[Detection]:
    """The most confident of each group of boxes that mostly cover one another."""
    kept: list[Detection] = []
    for new in sorted(found, key=lambda detection: -detection.confidence):
        if not any(covered(new.box, old.box) > 0.5 for old in kept):
            kept.append(new)
    return kept


def _sure(found: list[Detection], least: float = _SURE) -> list[Detection]:
    return _distinct([detection for detection in found if detection.confidence >= least])


def covered(a: Iterable[float], b: Iterable[float]) -> float:
    """The share of the smaller of two boxes that lies within the other."""
    (a_left, a_top, a_width, a_height), (b_left, b_top, b_width, b_height) = a, b
    across = min(a_left + a_width, b_left + b_width) - max(a_left, b_left)
    down = min(a_top + a_height, b_top + b_height) - max(a_top, b_top)
    return max(across, 0) * max(down, 0) / max(min(a_width * a_height, b_width * b_height), 1e-9)


def detect(pixels: Array, detail: float = 0) -> list[Detection]:
    """The faces in a picture, the most confident first. With `detail`, also the smaller ones
    that show at that share of its size."""
    if pixels.dtype.kind == "u" and pixels.max() < FEWEST_LEVELS:
        return []
    seen: list[Detection] = []
    for found in _looks(pixels):
        seen += found
        if sure := _sure(found):
            return sure + (_small_faces(pixels, detail, seen, sure) if detail else [])
    return _sure(seen, _LAST_RESORT)[:1]


def candidates(pixels: Array, detail: float = 0) -> list[Detection]:
    """All that the cheap look takes for a face, however doubtful."""
    found = _sure(seen := next(_looks(pixels)), _LAST_RESORT)
    return found + (_small_faces(pixels, detail, seen, found) if detail else [])


def first_look(pixels: Array) -> list[Detection]:
    return _sure(next(_looks(pixels)))


def dim_look(pixels: Array) -> list[Detection]:
    """For a dim face beside something bright."""
    view, scale = _resized(pixels, _usual_side(pixels))
    return _sure(_run(_equalised(view), scale))


def close_look(pixels: Array) -> list[Detection]:
    """For a part of a picture that is about twice as wide as the face in it."""
    view, scale = _resized(pixels, _CLOSE_SIDE)
    return _sure(_run(_stretched(view), scale))


def _small_faces(
    pixels: Array, detail: float, seen: list[Detection], found: list[Detection]
) -> list[Detection]:
    """The smallest leave only hints, which cost less to follow up than a look at full size."""

    def is_new(new: Detection) -> bool:
        return all(covered(new.box, old.box) < 0.3 for old in found)

    seen = [*seen, *_in_tiles(pixels, detail)]
    small = _sure(list(filter(is_new, (new for new in seen if new.confidence >= _SURE))))
    found = found + small
    hints = [hint for hint in seen if hint.size.max() < _SMALL_FACE and is_new(hint)]
    for hint in _distinct(hints)[:_MOST_HINTS]:
        region, corner = around(pixels, hint.centre, _SMALL_FACE * 0.75)
        small += filter(is_new, (new.moved(corner) for new in close_look(region)))
    return _distinct(small)


def _in_tiles(pixels: Array, detail: float) -> Iterator[Detection]:
    """A look at this share of the picture's size, if the usual one is coarser."""
    if (side := int(detail * max(pixels.shape[:2]))) <= _usual_side(pixels):
        return
    view, scale = _resized(pixels, side)
    # The tiles overlap by more than any face that the usual look passes over.
    step = _LARGEST_SIDE - 32 * min(8, 1 + max(view.shape[:2]) // _LARGEST_SIDE)
    starts = (range(0, max(1, side - _LARGEST_SIDE + step), step) for side in view.shape[:2])
    for top, left in product(*starts):
        tile = view[top:, left:][:_LARGEST_SIDE, :_LARGEST_SIDE]
        yield from (new.moved((left, top) * scale) for new in _run(_stretched(tile), scale))
