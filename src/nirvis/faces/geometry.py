"""Similarity transforms, and resampling by them. A transform is a 2×3 matrix."""

import cv2
import numpy as np

from nirvis.arrays import Array, Floats

_XY = np.array([1, 1j])

TEMPLATE = np.array(
    [
        (38.2946, 51.6963),
        (73.5318, 51.5014),
        (56.0252, 71.7366),
        (41.5493, 92.3655),
        (70.7299, 92.2041),
    ]
)
"""The eyes, nose tip and mouth corners in a 112×112 crop, as EdgeFace and ArcFace expect them."""


def as_complex(points: Floats) -> Array:
    return points @ _XY


def transform(factor: complex, origin: complex, target: complex) -> Floats:
    """Turn and scale by a complex `factor`, taking `origin` to `target`."""
    shift = target - factor * origin
    return np.array(
        [[factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag]]
    )


def similarity(points: Floats, targets: Floats) -> Floats:
    """The similarity that takes `points` closest to `targets`, by least squares."""
    a, b = as_complex(points), as_complex(targets)
    centred = a - a.mean()
    return transform(np.vdot(centred, b) / np.vdot(centred, centred), a.mean(), b.mean())


def apply(matrix: Floats, points: Floats) -> Floats:
    return points @ matrix[:, :2].T + matrix[:, 2]


def inverse(matrix: Floats) -> Floats:
    return np.asarray(cv2.invertAffineTransform(matrix))


def around(pixels: Array, centre: Floats, reach: Floats | float) -> tuple[Array, Floats]:
    """The part of a picture within `reach` of a point, and its top left corner."""
    size = np.array(pixels.shape[1::-1])
    left, top = corner = np.clip(centre - reach, 0, size - 1).astype(int)
    right, bottom = np.clip(centre + reach, corner + 1, size).astype(int)
    return pixels[top:bottom, left:right], corner


def box_in(pixels: Array, centre: Floats, size: Floats) -> Floats:
    """Left, top, width and height, cut to the picture."""
    low, high = np.clip([centre - size / 2, centre + size / 2], 0, pixels.shape[1::-1])
    return np.concatenate([low, high - low])


def warp(pixels: Array, matrix: Floats, width: int, height: int, *, sharp: bool = False) -> Floats:
    """Resample to float32, extending the edges. Large faces are averaged down, not aliased."""
    corners = apply(inverse(matrix), np.array([[0, 0], [width, 0], [0, height], [width, height]]))
    limit = np.array(pixels.shape[1::-1])
    step = int(np.clip(round(1 / np.hypot(*matrix[0, :2])), 1, limit.min()))
    low = np.clip(corners.min(axis=0) - 3 * step, 0, limit - step).astype(int) // step * step
    high = np.clip(corners.max(axis=0) + 4 * step, low + step, limit).astype(int)
    region = pixels[low[1] : high[1], low[0] : high[0]]
    matrix = np.column_stack([matrix[:, :2], apply(matrix, low)])
    if step > 1:
        rows, columns = (side // step for side in region.shape[:2])
        whole_blocks = region[: rows * step, : columns * step]
        region = cv2.resize(whole_blocks, (columns, rows), interpolation=cv2.INTER_AREA)
        matrix = np.column_stack([matrix[:, :2] * step, apply(matrix, np.full(2, (step - 1) / 2))])
    warped = cv2.warpAffine(
        region.astype(np.float32),
        matrix,
        (width, height),
        flags=cv2.INTER_CUBIC if sharp else cv2.INTER_LINEAR,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return np.asarray(warped, np.float32)
