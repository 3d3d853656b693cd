"""A frozen backbone's features of a few augmented views of each crop, computed once."""

import zlib
from collections.abc import Callable, Mapping

import numpy as np
import onnx

from nirvis import graphs
from nirvis.arrays import Floats, Pixels
from nirvis.datasets import Sample
from nirvis.faces import Crop
from nirvis.models import OnnxEncoder
from nirvis.parallel import threaded
from nirvis.runtime import Network

Augmentation = Callable[[Pixels, np.random.Generator], Pixels]


class FrozenFeatures:
    def __init__(self, backbone: OnnxEncoder, vary: Augmentation, seed: int) -> None:
        self._backbone, self._vary, self._seed = backbone, vary, seed
        model = backbone.model()
        last_map = graphs.last_map(model).graph.output[0]
        if last_map.name not in (output.name for output in model.graph.output):
            model.graph.output.append(onnx.ValueInfoProto(name=last_map.name))
        self._place = [output.name for output in model.graph.output].index(last_map.name)
        self._network = Network(model.SerializeToString())
        self._known: dict[tuple[Sample, int], tuple[Floats, Floats]] = {}

    def _views(self, crops: Mapping[Sample, Crop], views: int) -> list[tuple[Floats, Floats]]:
        def compute(key: tuple[Sample, int]) -> tuple[Floats, Floats]:
            pixels = crops[key[0]].pixels
            # Seeded by the picture, so that a view is the same in whichever fold asks first.
            rng = np.random.default_rng([self._seed, zlib.crc32(pixels.tobytes()), key[1]])
            outputs = self._network(self._backbone.batch_of(self._vary(pixels, rng)))
            return outputs[self._place].ravel(), outputs[0].ravel()

        keys = [(sample, view) for sample in crops for view in range(views)]
        new = [key for key in keys if key not in self._known]
        self._known.update(zip(new, threaded(compute, new), strict=True))
        return [self._known[key] for key in keys]

    def of(self, crops: Mapping[Sample, Crop], views: int) -> list[list[Floats]]:
        """X for each view of each crop."""
        features = [x for x, _ in self._views(crops, views)]
        return [features[start : start + views] for start in range(0, len(features), views)]

    def with_embeddings(self, crops: Mapping[Sample, Crop], views: int) -> tuple[Floats, Floats]:
        """X and the backbone's own embedding, a row for each view, crop by crop."""
        features, embeddings = zip(*self._views(crops, views), strict=True)
        return np.array(features), np.array(embeddings)
