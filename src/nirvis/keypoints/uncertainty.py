"""Kernels for symmetrical uncertainty, SU = 2 (H(A) + H(B) - H(A, B)) / (H(A) + H(B)).

A variable is a row of bin numbers. Entropies are summed in fixed point, so that equal counts give
equal SU in whatever order they are added, and ties fall the same way on every machine.
"""

from functools import partial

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
    step = max(1, min(_WORTH_A_THREAD // codes.shape[1], 32))  # A block stays in the cache.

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
def _uncertainties(
    codes: Pixels, entropies: Integers, offsets: Array, cells: int, table: Integers, rows: Integers
) -> Floats:
    """With another variable, given as `offsets`: its value times the number of bins."""
    result, counts = np.empty(len(rows)), np.empty(cells, np.uint32)
    own = _entropies(offsets.reshape(1, -1), cells, table)[0]
    # Counting is bound by loads, so the samples' cells are read a 64-bit word at a time.
    bits = np.iinfo(offsets.dtype).bits
    words = np.zeros(-(-len(offsets) // (64 // bits)), np.uint64)
    places, mask = words.view(offsets.dtype), np.uint64(2**bits - 1)
    for number, row in enumerate(rows):
        code = codes[row]
        for i in range(len(offsets)):
            places[i] = offsets[i] + code[i]
        counts[:] = 0
        for i in range(len(words)):
            word = words[i]
            for k in range(64 // bits):
                counts[(word >> np.uint64(k * bits)) & mask] += 1
        counts[0] -= len(places) - len(offsets)  # The last word's padding.
        apart = entropies[row] + own
        # Rounded, so that what is equal on paper, zero above all, is equal here.
        result[number] = round(2 * (apart - _information(counts, table)) / max(apart, 1), 12)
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
        cells = (int(other.max()) + 1) * self._bins
        offsets = (other.astype(np.uint32) * self._bins).astype(np.min_scalar_type(cells - 1))
        of = partial(_uncertainties, self.codes, self._entropies, offsets, cells, self._table)
        if len(rows) * len(other) < _WORTH_A_THREAD:
            return np.asarray(of(rows))
        return np.concatenate(list(threaded(of, np.array_split(rows, cores()))))
