"""A frozen backbone's features of a few augmented views of each crop, computed once."""

import zlib
from collections.abc import Callable, Mapping

import numpy as np

from nirvis.arrays import Floats, Pixels
from nirvis.datasets import Sample
from nirvis.faces import Crop
from nirvis.models import OnnxEncoder
from nirvis.networks import surgery
from nirvis.networks.runtime import Network
from nirvis.parallel import threaded

Augmentation = Callable[[Pixels, np.random.Generator], Pixels]

_NUDGE = 0.05  # Of the features' usual size.
_NUDGES_AT_ONCE = 128


class FrozenFeatures:
    def __init__(self, backbone: OnnxEncoder, vary: Augmentation, seed: int) -> None:
        self._backbone, self._vary, self._seed = backbone, vary, seed
        body, head = surgery.body_and_head(backbone.model())
        self._body, self._head = (Network(part.SerializeToString()) for part in (body, head))
        self._known: dict[tuple[Sample, int], Floats] = {}

    def of(self, crops: Mapping[Sample, Crop], views: int) -> Floats:
        """X, as crops × views × the shape of the last map."""

        def compute(key: tuple[Sample, int]) -> Floats:
            pixels = crops[key[0]].pixels
            # Seeded by the picture, so that a view is the same in whichever fold asks first.
            rng = np.random.default_rng([self._seed, zlib.crc32(pixels.tobytes()), key[1]])
            return self._body(self._backbone.batch_of([self._vary(pixels, rng)]))[0][0]

        keys = [(sample, view) for sample in crops for view in range(views)]
        new = [key for key in keys if key not in self._known]
        self._known.update(zip(new, threaded(compute, new), strict=True))
        x = np.array([self._known[key] for key in keys], np.float32)
        return x.reshape(len(crops), views, *x.shape[1:])

    def embeddings(self, x: Floats) -> Floats:
        """What the backbone's own head makes of these maps."""
        return self._head.each(x).reshape(len(x), -1).astype(np.float32)

    def slope(self, x: Floats) -> Floats:
        """The head as an m × dimensions matrix: its derivative at the mean of these maps."""
        mean, nudge = x.mean(axis=0), _NUDGE * float(np.square(x).mean() ** 0.5)

        def nudged(first: int) -> Floats:
            steps = np.eye(min(_NUDGES_AT_ONCE, mean.size - first), mean.size, first, np.float32)
            return self.embeddings(mean + nudge * steps.reshape(-1, *mean.shape))

        moved = np.vstack(list(threaded(nudged, range(0, mean.size, _NUDGES_AT_ONCE))))
        return (moved - self.embeddings(mean[None])) / nudge
