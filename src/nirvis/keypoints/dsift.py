"""VLFeat's dense SIFT descriptor, at any points."""

import numba
import numpy as np
from numpy.typing import ArrayLike

from nirvis.arrays import Floats
from nirvis.keypoints.lanes import LANES, add_scaled, store_quarters, zeros

LENGTH = 128
_BINS = 8
_CELLS = 4
_F = np.float32  # One float64 constant would halve the width of a vectorised loop.

_kernel = numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


def dsift(image: ArrayLike, points: ArrayLike, bin_size: int = 8) -> Floats:
    """SIFT descriptors (N×128, float32) of a grey image at N centres, given as x, y.

    Each has 4×4 cells of `bin_size` pixels with 8 orientations, indexed orientation + 8x + 32y.
    Centres may lie between pixels or outside the image. A flat patch gives zeros. The kernel
    releases the interpreter's lock, so threads can take a picture each.

    >>> ramp = np.tile(np.arange(64.0), (64, 1))
    >>> np.flatnonzero(dsift(ramp, [(32, 32)])[0] > 0.01)[:4].tolist()
    [0, 8, 16, 24]
    """
    pixels = np.ascontiguousarray(image, np.float32)
    centres = np.ascontiguousarray(points, np.float64)
    if pixels.ndim != 2 or min(pixels.shape) < 2:
        raise ValueError(f"the image must be grey and at least 2×2, not of shape {pixels.shape}")
    if centres.size == 0:
        return np.empty((0, LENGTH), np.float32)
    if centres.ndim != 2 or centres.shape[1] != 2 or not (abs(centres) < 1e9).all():
        raise ValueError("the points must be N×2 finite positions, as x, y")
    if not (1 <= bin_size <= 1024 and bin_size == int(bin_size)):
        raise ValueError(f"the bin size must be a whole number from 1 to 1024, not {bin_size}")
    descriptors: Floats = _describe(pixels, centres, int(bin_size))
    return descriptors


@_kernel
def _octants(dy: _F, dx: _F) -> _F:
    """atan2 in units of 45°, from 0 to 8. A polynomial, which vectorises; it errs by 2e-5."""
    across, down = abs(dx), abs(dy)
    ratio = np.minimum(across, down) / np.maximum(np.maximum(across, down), _F(1e-30))
    square = ratio * ratio
    series = _F(-0.0851330) + square * _F(0.0208351)
    series = _F(0.9998660) + square * (_F(-0.3302995) + square * (_F(0.1801410) + square * series))
    angle = ratio * series * _F(4 / np.pi)
    angle = _F(2) - angle if down > across else angle
    angle = _F(4) - angle if dx < 0 else angle
    return _F(8) - angle if dy < 0 else angle


@_kernel
def _orientation_planes(image: Floats) -> Floats:
    """Each pixel's gradient, shared between its two nearest orientations: eight floats a pixel."""
    height, width = image.shape
    # Rows are an odd number of lanes long, or a column's pixels would compete for one cache set.
    planes = np.empty((height, (-(-width * _BINS // LANES) | 1) * LANES), _F)
    dx, lower, upper = np.empty(width, _F), np.empty(width, _F), np.empty(width, _F)
    bins = np.empty(width, np.int32)
    for y in range(height):
        row, above, below = image[y], image[max(y - 1, 0)], image[min(y + 1, height - 1)]
        step = _F(0.5) if 0 < y < height - 1 else _F(1)
        inner, right = dx[1:], row[2:]
        for x in range(width - 2):
            inner[x] = _F(0.5) * (right[x] - row[x])
        dx[0], dx[-1] = row[1] - row[0], row[-1] - row[-2]
        for x in range(width):
            dy = step * (below[x] - above[x])
            magnitude = np.sqrt(dx[x] * dx[x] + dy * dy)
            angle = _octants(dy, dx[x])
            bins[x] = np.int32(angle)
            upper[x] = magnitude * (angle - _F(bins[x]))
            lower[x] = magnitude - upper[x]
        line = planes[y]
        line[:] = 0  # A row at a time, while it is in the cache.
        for x in range(width):
            # Unsigned indices spare the check for negative ones; the masks keep NaN in bounds.
            line[np.uint64(x * _BINS + (bins[x] & 7))] = lower[x]
            line[np.uint64(x * _BINS + ((bins[x] + 1) & 7))] = upper[x]
    return planes


@_kernel
def _weights(centre: float, size: int, weights: Floats) -> int:
    """Fill in the weights of the 5 · size pixels along one axis, and return the first pixel.

    Cells overlap by half, so a pixel has a weight in the cell that starts and in the one that ends.
    """
    first = int(np.floor(centre - 2.5 * size)) + 1
    # The Gaussian by recurrence: an exponential for every weight would take half of the time.
    spread, offset = -1 / (8.0 * size * size), first - centre
    gaussian, ratio = np.exp(spread * offset**2), np.exp(spread * (2 * offset + 1))
    growth = np.exp(2 * spread)
    for block in range(_CELLS + 1):
        for place in range(size):
            rising = (offset + 2.5 * size + place) / size
            weights[block, place, 0] = gaussian * rising
            weights[block, place, 1] = gaussian * (1 - rising)
            gaussian *= ratio
            ratio *= growth
    return first


@_kernel
def _cell_sums(
    lines: Floats, first: int, start: int, weights: Floats, out: Floats, at: int
) -> None:
    """Each cell's weighted sum down 32 columns of `lines`, which repeat past either end.

    The four sums are interleaved in eights, which is the order that the next pass wants.
    """
    last, length = lines.shape[0] - 1, lines.shape[1]
    size, starting = weights.shape[1], zeros()
    for block in range(_CELLS + 1):
        ending, starting = starting, zeros()
        for place in range(size):
            line = _within(first + block * size + place, last) * length + start
            starting = add_scaled(starting, weights[block, place, 0], lines, line)
            ending = add_scaled(ending, weights[block, place, 1], lines, line)
        if block > 0:
            store_quarters(ending, out, at + (block - 1) * _BINS)


@_kernel
def _within(index: int, last: int) -> int:
    return min(max(index, 0), last)


@_kernel
def _normalise(descriptor: Floats, cap: float) -> None:
    total = _F(1e-30)
    for i in range(LENGTH):
        total += descriptor[i] * descriptor[i]
    scale = _F(1) / np.sqrt(total)
    for i in range(LENGTH):
        descriptor[i] = min(descriptor[i] * scale, cap)


@_kernel
def _describe(image: Floats, points: Floats, size: int) -> Floats:
    planes, width = _orientation_planes(image), image.shape[1]
    descriptors = np.empty((len(points), LENGTH), _F)
    across, down = np.empty((_CELLS + 1, size, 2), _F), np.empty((_CELLS + 1, size, 2), _F)
    # For each column of pixels, the four cells' sums down it. It is filled four columns at a time.
    columns = np.empty((planes.shape[1] // _BINS, LANES), _F)[:width]
    for index in range(len(points)):
        x, y = points[index, 0], points[index, 1]
        # The weights are separable, and neighbours in a grid's row share the sums down the rows.
        if index == 0 or y != points[index - 1, 1]:
            low, high, end = x, x, index + 1
            while end < len(points) and points[end, 1] == y:
                low, high, end = min(low, points[end, 0]), max(high, points[end, 0]), end + 1
            top = _weights(y, size, down)
            first = _within(int(low - 2.5 * size), width - 1) // 4 * 4
            for column in range(first, _within(int(high + 2.5 * size), width - 1) + 1, 4):
                _cell_sums(planes, top, column * _BINS, down, columns, column * LANES)
        _cell_sums(columns, _weights(x, size, across), 0, across, descriptors, index * LENGTH)
        _normalise(descriptors[index], _F(0.2))
        _normalise(descriptors[index], _F(1))
    return descriptors
