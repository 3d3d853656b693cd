"""Embeddings as an .npz file with the arrays `paths` and `embeddings`."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from nirvis.arrays import Floats, unit
from nirvis.datasets import Sample
from nirvis.datasets.scoring import Vectors
from nirvis.errors import NirvisError
from nirvis.progress import log
from nirvis.storage.files import require_size

_MAX_BYTES = 2**34


def read_embeddings(path: Path, samples: Sequence[Sample], dataset: Path) -> Vectors:
    """A path may be as the data set spells it, or lead to the same file from here or its root."""
    require_size(path, _MAX_BYTES)
    try:
        with np.load(path, allow_pickle=False) as arrays:
            paths, vectors = (
                arrays["paths"].astype(str).tolist(),
                arrays["embeddings"].astype(np.float32),
            )
        if vectors.ndim != 2 or len(vectors) != len(paths):
            raise ValueError("they need a row for each path")
    except Exception as error:  # NumPy, zipfile and zlib each raise their own.
        raise NirvisError(
            f"{path}: expected the arrays `paths` and `embeddings` ({error})"
        ) from error
    usable = np.isfinite(vectors).all(axis=1) & vectors.any(axis=1)
    names = [_slashed(name) for name, kept in zip(paths, usable, strict=True) if kept]
    rows: dict[str, Floats] = dict(zip(names, unit(vectors[usable]), strict=True))
    root = dataset if dataset.is_dir() else dataset.parent
    by_file = {
        os.path.realpath(base / name): rows[name] for base in (Path(), root) for name in rows
    }
    found = {}
    for sample in samples:
        content = sample.source.content
        vector = by_file.get(os.path.realpath(content)) if isinstance(content, Path) else None
        vector = rows.get(_slashed(sample.source.name)) if vector is None else vector
        if vector is not None:
            found[sample] = vector
    if not found:
        raise NirvisError(
            f"{path}: none of its paths is a picture of the data set, "
            f"such as {samples[0].source.name}"
        )
    if missing := [sample.source.name for sample in samples if sample not in found]:
        log.warning(
            "%s: has no usable vector for %d of the %d pictures, such as %s. They count as misses.",
            path, len(missing), len(samples), missing[0],
        )  # fmt: skip
    return found


def _slashed(name: str) -> str:
    return name.replace("\\", "/")
