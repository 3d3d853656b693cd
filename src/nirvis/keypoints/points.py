"""The sets of keypoints in a 125×160 crop."""

from typing import Literal

import numpy as np

from nirvis.arrays import Floats, Integers

PointSet = Literal["ug", "ffp66", "ffp49", "ff1", "ff2", "ug8x8"]


def _grid(across: int, down: int) -> Floats:
    """Evenly over the face, 14 pixels in from the sides and 12 from the top and bottom."""
    x, y = np.meshgrid(np.linspace(14, 110, across), np.linspace(12, 147, down))
    return np.column_stack([x.ravel(), y.ravel()])


GRID = np.vstack([_grid(7, 10), _grid(8, 8)])
"""A keypoint's number is its row here, or past the end, its iBUG landmark's."""

_UG = np.arange(70)
_FFP66 = len(GRID) + np.delete(np.arange(68), [60, 64])  # Without the inner corners of the mouth.
_FFP49 = _FFP66[17:]  # Without the jaw.

POINT_SETS: dict[PointSet, Integers] = {
    "ug": _UG,
    "ffp66": _FFP66,
    "ffp49": _FFP49,
    "ff1": np.concatenate([_UG, _FFP66]),
    "ff2": np.concatenate([_UG, _FFP49]),
    "ug8x8": np.arange(70, len(GRID)),
}


def on_landmarks(keypoints: Integers) -> bool:
    return bool((keypoints >= len(GRID)).any())


def positions(keypoints: Integers, landmarks: Floats | None) -> Floats:
    return (GRID if landmarks is None else np.vstack([GRID, landmarks]))[keypoints]
