"""How much of two faces' likeness is what many people share.

A crowd is the second moments of a recogniser's embeddings over thousands of people of all ages,
clean and spoilt: a row for each principal axis, scaled by its spread. Age, ancestry, blur and
masks make up the wide axes, and a person's own features the narrow ones.
"""

from functools import cache
from importlib import resources
from typing import Literal, get_args

import numpy as np

from nirvis.arrays import Floats

CrowdName = Literal["edgeface-xs", "edgeface-xxs"]
CROWDS: tuple[CrowdName, ...] = get_args(CrowdName)
_WIDE = 1 / 128  # Along an axis of this variance, half of a likeness counts as common.


class Crowd:
    def __init__(self, axes: Floats) -> None:
        self._axes = np.ascontiguousarray(axes.T, np.float32)
        self._weights = 1 / (np.square(self._axes).sum(axis=0) + _WIDE)

    def compare(self, probe: Floats, vectors: Floats) -> tuple[Floats, Floats]:
        """For each vector, the common part of its score, and how widely such scores scatter."""
        # Row by row: for one product BLAS would wake threads, which then spin on busy cores.
        own, others = probe @ self._axes, (vectors[:, None] @ self._axes)[:, 0]
        scatter = np.linalg.norm(own) * np.linalg.norm(others, axis=1)
        return others @ (own * self._weights), scatter


def axes_of(vectors: Floats) -> Floats:
    variances, directions = np.linalg.eigh(vectors.T @ vectors / len(vectors))
    used = variances > 1e-6
    return (directions[:, used] * variances[used] ** 0.5).T


@cache
def published_crowd(name: str) -> Crowd:
    with resources.files(__package__).joinpath("crowds", f"{name}.npy").open("rb") as file:
        return Crowd(np.load(file, allow_pickle=False))
