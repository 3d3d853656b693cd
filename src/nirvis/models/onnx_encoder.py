"""Any recogniser that is an ONNX graph: EdgeFace, SFace, Light CNN, IDR, or the user's own.

The `onnx` package is imported only to read or change a graph, as running one doesn't need it.
"""

import hashlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

import cv2
import msgspec
import numpy as np

from nirvis.arrays import Floats, Pixels
from nirvis.faces import ALIGNMENTS, Crop
from nirvis.models.encoder import Encoder
from nirvis.networks.runtime import Network
from nirvis.networks.weights import LIGHT_CNN, Preprocessing

if TYPE_CHECKING:
    from onnx import ModelProto

    from nirvis.networks.checkpoint import Tensors

_MAX_SIDE = 1024
_GPU_BATCH = 128


class _Settings(msgspec.Struct, forbid_unknown_fields=True):
    preprocessing: Preprocessing
    architecture: str | None


class OnnxEncoder(Encoder):
    """The graph's first output is the embedding.

    `architecture` names one of `networks.graphs` if the graph is one, and so can be fine-tuned.
    """

    kind = "onnx"

    def __init__(
        self,
        graph: "ModelProto | Network",
        preprocessing: Preprocessing,
        architecture: str | None = None,
        digest: str | None = None,
    ) -> None:
        self.network = graph if isinstance(graph, Network) else Network(graph.SerializeToString())
        self.preprocessing = preprocessing
        self.architecture = architecture
        self.alignment = ALIGNMENTS[preprocessing.alignment]
        self.digest = digest or hashlib.sha256(self.network.graph).hexdigest()
        self.channels, self._size, self._channels_last = _layout(self.network.shape)
        self._mean, self._std = (
            np.array(values, np.float32).reshape(-1, 1, 1)
            for values in (preprocessing.mean, preprocessing.std)
        )
        if max(len(self._mean), len(self._std)) > self.channels:
            raise ValueError("it takes one channel, so one mean and one std")
        if self.network.is_on_gpu:
            self.batch = _GPU_BATCH

    @classmethod
    def from_tensors(cls, architecture: str, tensors: "Tensors", digest: str | None = None) -> Self:
        from nirvis.networks.graphs import recogniser

        preprocessing = LIGHT_CNN if architecture.startswith("lightcnn") else Preprocessing()
        return cls(recogniser(architecture, tensors), preprocessing, architecture, digest)

    def model(self) -> "ModelProto":
        import onnx

        return onnx.load_from_string(self.network.graph)

    def stacked(self, crops: Sequence[Pixels]) -> Pixels:
        """The crops' bytes as N×C×H×W, at the graph's size and in its order of channels."""
        size = self._size or crops[0].shape[:2]
        batch = np.empty((len(crops), self.channels, *size), np.uint8)
        for row, pixels in zip(batch, crops, strict=True):
            if pixels.shape[:2] != size:
                pixels = np.asarray(cv2.resize(pixels, size[::-1]), np.uint8)
            if pixels.ndim == 3 and self.channels == 1:
                pixels = np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.uint8)
            row[:] = pixels if pixels.ndim == 2 else pixels.transpose(2, 0, 1)
        return batch[:, ::-1] if self.preprocessing.channels == "bgr" else batch

    def batch_of(self, crops: Sequence[Pixels]) -> Floats:
        """The crops as the graph takes them."""
        batch = self.stacked(crops) - self._mean
        batch /= self._std
        return batch.transpose(0, 2, 3, 1) if self._channels_last else batch

    def encode(self, crop: Crop) -> Floats:
        return self.encode_many([crop])[0]

    def encode_many(self, crops: Sequence[Crop]) -> Floats:
        return self.network.each(self.batch_of([crop.pixels for crop in crops])).astype(np.float32)

    def to_files(self) -> dict[str, bytes]:
        settings = msgspec.json.encode(_Settings(self.preprocessing, self.architecture))
        return {"encoder.json": settings, "encoder.onnx": self.network.graph}

    @classmethod
    def from_files(cls, files: dict[str, bytes], digest: str) -> Self:
        from nirvis.networks.graphs import ARCHITECTURES
        from nirvis.networks.surgery import parse_graph

        settings = msgspec.json.decode(files["encoder.json"], type=_Settings)
        if settings.architecture not in (None, *ARCHITECTURES):
            raise ValueError(f"unknown architecture {settings.architecture!r}")
        model = parse_graph(files["encoder.onnx"])
        return cls(model, settings.preprocessing, settings.architecture, digest)


def _layout(shape: list[int]) -> tuple[int, tuple[int, int] | None, bool]:
    """The channels, the height and width if they are fixed, and whether channels come last."""
    channels_last = len(shape) == 4 and shape[3] in (1, 3)
    if len(shape) != 4 or max(shape) > _MAX_SIDE or not (channels_last or shape[1] in (1, 3)):
        raise ValueError(f"its input has the shape {shape}, which is not a batch of faces")
    channels, height, width = (shape[3], *shape[1:3]) if channels_last else shape[1:]
    return channels, (height, width) if height and width else None, channels_last
