"""Kernels for symmetrical uncertainty, SU = 2 (H(A) + H(B) - H(A, B)) / (H(A) + H(B)).

A variable is a row of bin numbers. Entropies are summed in fixed point, so that equal counts give
equal SU in whatever order they are added, and ties fall the same way on every machine.
"""

import numba
import numpy as np

from nirvis.arrays import Array, Floats, Integers, Pixels
from nirvis.parallel import cores, threaded

_kernel = numba.njit(cache=True, nogil=True, error_model="numpy")

_WORTH_A_THREAD = 2_000_000


@_kernel
def _bin(values: Array, ordered: Array, bins: int, codes: Pixels) -> None:
    edges = np.empty(bins, ordered.dtype)
    for row in range(len(values)):
        column, line, code = values[row], ordered[row], codes[row]
        count = 0
        for i in range(1, len(line)):
            if line[i] != line[i - 1]:
                edges[count] = line[i - 1]
                count += 1
                if count == bins:
                    break
        if count == bins:  # Too many distinct values: cut at equal frequencies.
            count = bins - 1
            for k in range(count):
                edges[k] = line[(k + 1) * (len(line) - 1) // bins]
        for k in range(count):
            edge = edges[k]
            for i in range(len(column)):
                code[i] += np.uint8(column[i] > edge)


def discretise(variables: Array, bins: int) -> Pixels:
    """Equal-frequency bin numbers for each variable along the first axis.

    A variable with no more than `bins` distinct values keeps them apart. Equal values always
    share a bin, and a value on an edge goes below it.
    """
    codes = np.zeros((len(variables), variables[0].size), np.uint8)
    step = max(1, min(_WORTH_A_THREAD // codes.shape[1], 256))

    def block(start: int) -> None:
        values = np.ascontiguousarray(variables[start : start + step]).reshape(-1, codes.shape[1])
        _bin(values, np.sort(values, axis=1), bins, codes[start : start + step])

    list(threaded(block, range(0, len(variables), step)))
    return codes


@_kernel
def _information(counts: Integers, table: Integers) -> int:
    """N · H, in the table's fixed point."""
    total = table[-1]
    for count in counts:
        total -= table[count]
    return int(total)


@_kernel
def _entropies(codes: Array, levels: int, table: Integers) -> Integers:
    result = np.empty(len(codes), np.int64)
    for row in range(len(codes)):
        counts = np.zeros(levels, np.uint32)
        for code in codes[row]:
            counts[code] += 1
        result[row] = _information(counts, table)
    return result


@_kernel
def _joint_entropies(
    codes: Pixels, rows: Integers, offsets: Integers, cells: int, table: Integers
) -> Integers:
    """Against another variable, given as `offsets`: its value times the number of bins."""
    result = np.empty(len(rows), np.int64)
    counts = np.empty((4, cells), np.uint32)
    first, second, third, fourth = counts[0], counts[1], counts[2], counts[3]
    last = len(rows) - 1
    # Four variables at once: they share each offset, and their counters never wait on each other.
    for start in range(0, len(rows), 4):
        a, b = codes[rows[start]], codes[rows[min(start + 1, last)]]
        c, d = codes[rows[min(start + 2, last)]], codes[rows[min(start + 3, last)]]
        counts[:] = 0
        for i in range(len(offsets)):
            offset = offsets[i]
            first[offset + a[i]] += 1
            second[offset + b[i]] += 1
            third[offset + c[i]] += 1
            fourth[offset + d[i]] += 1
        for k in range(min(4, len(rows) - start)):
            result[start + k] = _information(counts[k], table)
    return result


class Variables:
    """Discrete variables, one a row, ready to be compared with any other."""

    def __init__(self, codes: Pixels) -> None:
        self.codes = codes
        self._bins = int(codes.max()) + 1
        counts = np.arange(codes.shape[1] + 1)
        products = counts * np.log2(np.maximum(counts, 1))
        self._table = (products * (2.0**60 / max(products[-1], 1))).astype(np.int64)
        self._entropies = _entropies(codes, self._bins, self._table)

    def uncertainty(self, rows: Integers, other: Integers) -> Floats:
        """The SU of each of these variables with `other`, which numbers its values from 0."""
        offsets = other.astype(np.uint32) * np.uint32(self._bins)
        cells = int(offsets.max()) + self._bins

        def joint(part: Integers) -> Integers:
            return np.asarray(_joint_entropies(self.codes, part, offsets, cells, self._table))

        if len(rows) * len(other) < _WORTH_A_THREAD:
            together = joint(rows)
        else:
            together = np.concatenate(list(threaded(joint, np.array_split(rows, cores()))))
        apart = self._entropies[rows] + _entropies(offsets[None], cells, self._table)
        # Rounded, so that what is equal on paper, zero above all, is equal here.
        return np.asarray(2 * (apart - together) / np.maximum(apart, 1)).round(12)
