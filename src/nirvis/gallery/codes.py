"""Templates as one byte a dimension, with the error that this makes."""

from collections.abc import Sequence

import numpy as np

from nirvis.arrays import Array, Floats
from nirvis.faces import VIS, Modality

BLOCK = 256
"""Templates are stored by their ids, this many to a block."""

IN_COLOUR, OTHER, UNKNOWN = range(3)
"""All that a search needs to know of a template's modality."""


def quantise(vectors: Floats) -> tuple[Array, Floats, Floats]:
    """The int8 codes of each row, what to multiply them by, and the length of what is lost."""
    scales = np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-12) / 127
    codes = np.rint(vectors / scales)
    return codes.astype(np.int8), scales[:, 0], np.linalg.norm(vectors - codes * scales, axis=1)


def _record(dimensions: int) -> np.dtype[np.void]:
    labels = [
        ("place", "u1"),
        ("kind", "u1"),
        ("person", "<i4"),
        ("scale", "<f4"),
        ("error", "<f4"),
    ]
    return np.dtype([*labels, ("codes", "i1", (dimensions,))])


def pack(
    ids: Sequence[int], people: Sequence[int], kinds: Sequence[Modality | None], vectors: Floats
) -> bytes:
    records = np.empty(len(ids), _record(vectors.shape[1]))
    records["place"] = np.array(ids) % BLOCK
    records["kind"] = [{VIS: IN_COLOUR, None: UNKNOWN}.get(kind, OTHER) for kind in kinds]
    records["person"] = people
    records["codes"], records["scale"], records["error"] = quantise(vectors)
    return vectors.shape[1].to_bytes(4, "little") + records.tobytes()


def unpack(block: bytes) -> Array:
    return np.frombuffer(block[4:], _record(int.from_bytes(block[:4], "little")))
