"""Similarity transforms, and resampling by them. A transform is a 2×3 matrix."""

import math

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
    # In plain numbers, here and in `warp`: NumPy's overhead on so few would exceed the work.
    a, b = ([complex(*point) for point in side.tolist()] for side in (points, targets))
    origin, target = sum(a) / len(a), sum(b) / len(b)
    spread = sum(abs(point - origin) ** 2 for point in a)
    agreement = sum((p - origin).conjugate() * q for p, q in zip(a, b, strict=True))
    return transform(agreement / max(spread, 1e-12), origin, target)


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
    (a, b, x), (c, d, y) = matrix.tolist()
    step = min(max(round(1 / math.hypot(a, b)), 1), *pixels.shape[:2])
    spans = []
    for (across, down, start), limit in zip(
        inverse(matrix).tolist(), pixels.shape[1::-1], strict=True
    ):
        ends = [start + across * u + down * v for u in (0, width) for v in (0, height)]
        low = int(min(max(min(ends) - 3 * step, 0), limit - step)) // step * step
        spans.append(slice(low, int(min(max(max(ends) + 4 * step, low + step), limit))))
    region = pixels[spans[1], spans[0]]
    if step > 1:
        rows, columns = (side // step for side in region.shape[:2])
        whole_blocks = region[: rows * step, : columns * step]
        region = cv2.resize(whole_blocks, (columns, rows), interpolation=cv2.INTER_AREA)
    left, top = (span.start + (step - 1) / 2 for span in spans)
    matrix = np.array(
        [[a * step, b * step, x + a * left + b * top], [c * step, d * step, y + c * left + d * top]]
    )
    warped = cv2.warpAffine(
        region.astype(np.float32),
        matrix,
        (width, height),
        flags=cv2.INTER_CUBIC if sharp else cv2.INTER_LINEAR,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return np.asarray(warped, np.float32)
