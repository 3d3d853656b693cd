"""Find the faces in a video's frames, looking only where something happens."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import cycle

import cv2
import numpy as np

from nirvis.arrays import Array, Floats, Pixels
from nirvis.faces import Face
from nirvis.faces.detect import FINE, candidates, covered, detect, dim_look
from nirvis.faces.examine import distinct, examined, moved, realigned
from nirvis.faces.face import Box
from nirvis.faces.find import faces_among
from nirvis.faces.geometry import around
from nirvis.faces.quality import POOR
from nirvis.faces.remedies import AS_IT_IS, REMEDIES, Look, Remedy
from nirvis.tracking.change import Changes

_SWEEP_SECONDS = 2.0  # What crept in too slowly to count as a change is found this late.
_MOST_REGIONS = 4
_LEAST_QUALITY = 0.15
_DOUBT = 0.005  # How likely a face of fair quality may be a ghost. Most ghosts are far poorer.

_Way = tuple[Remedy, Look]
_USUAL: _Way = AS_IT_IS, partial(candidates, detail=0.5)
_SWEEPING: _Way = AS_IT_IS, partial(candidates, detail=FINE)
_WAYS: tuple[_Way, ...] = (
    _USUAL,
    *((remedy, candidates) for remedy in REMEDIES),
    (AS_IT_IS, dim_look),
)


class Scanner:
    """Where the way of looking that last worked finds nobody, one other way gets its turn."""

    def __init__(self) -> None:
        self._changes = Changes()
        self._swept = -math.inf
        self._way, self._ways = _USUAL, cycle(_WAYS)

    def __call__(
        self, pixels: Array, seconds: float, due: Sequence[Box], resting: Sequence[Box]
    ) -> list[Face]:
        """Faces are looked for at the `due` boxes, and passed over at the `resting` ones."""
        changed = self._changes(pixels)
        if self._swept == -math.inf:  # The first frame gets all that a still does.
            self._swept = seconds
            faces = faces_among(pixels, detect(pixels, FINE))
        else:
            way = self._way
            if seconds - self._swept >= _SWEEP_SECONDS:
                self._swept, changed[:] = seconds, 1
                way = _SWEEPING if way is _USUAL else way
            regions = _regions(changed, pixels, due, resting)
            faces = [face for region in regions for face in self._in(way, pixels, region, resting)]
        tracked = [*due, *resting]
        return [realigned(face) for face in distinct(faces) if _is_credible(face, tracked)]

    def _in(
        self, way: _Way, pixels: Array, region: tuple[Floats, Floats], resting: Sequence[Box]
    ) -> list[Face]:
        part, corner = around(pixels, *region)
        known = [(left - corner[0], top - corner[1], *size) for left, top, *size in resting]
        faces = _faces(way, part, known)
        if not faces and faces is not None:
            other = next(way for way in self._ways if way is not self._way)
            faces = [face for face in _faces(other, part, known) or () if not face.quality.is_poor]
            self._way = other if faces else self._way
        return [moved(face, corner) for face in faces or ()]


def _faces(way: _Way, pixels: Array, resting: Sequence[Sequence[float]]) -> list[Face] | None:
    """None if all that it finds is resting."""
    remedy, look = way
    cleaned, found = remedy(pixels, look)
    awake = [new for new in found if not any(_is_same(new.box, box) for box in resting)]
    if found and not awake:
        return None
    return list(filter(None, (examined(cleaned, detection) for detection in awake)))


def _is_same(a: Sequence[float], b: Sequence[float]) -> bool:
    return covered(a, b) > 0.5 and 0.5 < a[2] / max(b[2], 1) < 2


def _is_credible(face: Face, tracked: Sequence[Box]) -> bool:
    """A camera gets a million looks a day, so a new face must be a surer one than a still's."""
    is_expected = any(_is_same(face.whole_box(), box) for box in tracked)
    quality = face.quality
    allowed = _DOUBT * min(1, quality.value / POOR) ** 2
    return is_expected or (1 - quality.presence <= allowed and quality.value >= _LEAST_QUALITY)


def _regions(
    changed: Pixels, pixels: Array, due: Sequence[Box], resting: Sequence[Box]
) -> list[tuple[Floats, Floats]]:
    """The centre and reach of each part of the frame that is worth a look."""
    cell = np.divide(pixels.shape[1::-1], changed.shape[::-1])
    for boxes, value, reach in ((resting, 0, 0.7), (due, 1, 0.6)):
        for box in boxes:
            size = np.array(box[2:])
            around(changed, (box[:2] + size / 2) / cell, reach * size / cell + 1)[0][:] = value
    if not changed.any():
        return []
    joined = cv2.dilate(changed, np.ones((7, 7), np.uint8))
    outlines = cv2.findContours(joined, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    parts = outlines if len(outlines) <= _MOST_REGIONS else [joined]
    bounds = np.array([cv2.boundingRect(part) for part in parts]).reshape(-1, 2, 2) * cell
    # What moved may be only a part of a face.
    return [(corner + size / 2, size / 2 + 0.15 * size.min()) for corner, size in bounds]
