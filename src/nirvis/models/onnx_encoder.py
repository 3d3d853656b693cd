"""Any recogniser that is an ONNX graph: EdgeFace, SFace, Light CNN, IDR, or the user's own."""

import hashlib
from collections.abc import Iterator
from typing import Any, Self

import cv2
import msgspec
import numpy as np
import onnx

from nirvis import graphs
from nirvis.arrays import Floats, Pixels
from nirvis.checkpoint import Tensors
from nirvis.faces import ALIGNMENTS, Crop
from nirvis.models.encoder import Encoder
from nirvis.runtime import Network
from nirvis.weights import LIGHT_CNN, Preprocessing

_MAX_SIDE = 1024


class _Settings(msgspec.Struct, forbid_unknown_fields=True):
    preprocessing: Preprocessing
    architecture: str | None


class OnnxEncoder(Encoder):
    """The graph's first output is the embedding.

    `architecture` names one of `nirvis.graphs` if the graph is one, and so can be fine-tuned.
    """

    kind = "onnx"

    def __init__(
        self,
        model: onnx.ModelProto,
        preprocessing: Preprocessing,
        architecture: str | None = None,
        digest: str | None = None,
    ) -> None:
        self.network = Network(model.SerializeToString())
        self.preprocessing = preprocessing
        self.architecture = architecture
        self.alignment = ALIGNMENTS[preprocessing.alignment]
        self.digest = digest or hashlib.sha256(self.network.graph).hexdigest()
        self._channels, self._size, self._channels_last = _input_layout(model)

    @classmethod
    def from_tensors(cls, architecture: str, tensors: Tensors, digest: str | None = None) -> Self:
        preprocessing = LIGHT_CNN if architecture.startswith("lightcnn") else Preprocessing()
        return cls(graphs.recogniser(architecture, tensors), preprocessing, architecture, digest)

    def model(self) -> onnx.ModelProto:
        return onnx.load_from_string(self.network.graph)

    def batch_of(self, pixels: Pixels) -> Floats:
        """One crop's pixels as the graph takes them."""
        if self._size and self._size != pixels.shape[:2]:
            pixels = np.asarray(cv2.resize(pixels, self._size[::-1]), np.uint8)
        batch = np.empty((1, self._channels, *pixels.shape[:2]), np.float32)
        batch[0] = pixels if pixels.ndim == 2 else pixels.transpose(2, 0, 1)
        batch -= self.preprocessing.mean
        batch /= self.preprocessing.std
        return np.ascontiguousarray(batch.transpose(0, 2, 3, 1)) if self._channels_last else batch

    def encode(self, crop: Crop) -> Floats:
        return self.network(self.batch_of(crop.pixels))[0].ravel().astype(np.float32)

    def to_files(self) -> dict[str, bytes]:
        settings = msgspec.json.encode(_Settings(self.preprocessing, self.architecture))
        return {"encoder.json": settings, "encoder.onnx": self.network.graph}

    @classmethod
    def from_files(cls, files: dict[str, bytes], digest: str) -> Self:
        settings = msgspec.json.decode(files["encoder.json"], type=_Settings)
        if settings.architecture not in (None, *graphs.ARCHITECTURES):
            raise ValueError(f"unknown architecture {settings.architecture!r}")
        model = parse_graph(files["encoder.onnx"])
        return cls(model, settings.preprocessing, settings.architecture, digest)


def parse_graph(data: bytes) -> onnx.ModelProto:
    """Parse a graph from a user's file, refusing one that would read other files."""
    model = onnx.load_from_string(data)
    if any(t.external_data or t.data_location == t.EXTERNAL for t in _tensors_in(model)):
        raise ValueError("it keeps weights in other files; save it as a single file")
    return model


def _tensors_in(message: Any) -> Iterator[onnx.TensorProto]:
    if isinstance(message, onnx.TensorProto):
        yield message
        return
    for field, value in message.ListFields():
        if field.message_type is not None:
            for child in [value] if hasattr(value, "ListFields") else value:
                yield from _tensors_in(child)


def _input_layout(model: onnx.ModelProto) -> tuple[int, tuple[int, int] | None, bool]:
    """The channels, the height and width if they are fixed, and whether channels come last."""
    shape = [dim.dim_value for dim in graphs.picture_input(model).type.tensor_type.shape.dim]
    channels_last = len(shape) == 4 and shape[3] in (1, 3)
    if len(shape) != 4 or max(shape) > _MAX_SIDE or not (channels_last or shape[1] in (1, 3)):
        raise ValueError(f"its input has the shape {shape}, which is not a batch of faces")
    channels, height, width = (shape[3], *shape[1:3]) if channels_last else shape[1:]
    return channels, (height, width) if height and width else None, channels_last


def usual_preprocessing(model: onnx.ModelProto) -> Preprocessing:
    """What recognisers of this graph's shape conventionally take."""
    if _input_layout(model)[0] == 1:
        return LIGHT_CNN
    name = graphs.picture_input(model).name
    scales_itself = any(node.op_type == "Sub" and name in node.input for node in model.graph.node)
    return Preprocessing(mean=0.0, std=1.0) if scales_itself else Preprocessing()
