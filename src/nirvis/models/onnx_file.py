"""A model as one plain ONNX file, with its preprocessing and thresholds in the metadata."""

import hashlib
from pathlib import Path
from typing import Any

import msgspec
import onnx

from nirvis.decision.thresholds import Thresholds
from nirvis.errors import NirvisError
from nirvis.models.file import FORMAT, require_known_format, upgraded
from nirvis.models.model import Model
from nirvis.models.onnx_encoder import OnnxEncoder
from nirvis.networks import surgery
from nirvis.networks.weights import Preprocessing
from nirvis.storage.files import atomic_write

_KEY = "nirvis"


class _Metadata(msgspec.Struct):
    format: int
    preprocessing: Preprocessing
    thresholds: Thresholds
    provenance: dict[str, Any]
    digest: str
    weights_sha256: str
    """Other tools copy metadata along when they change the weights. This shows that they did."""


def _weights_sha256(graph: onnx.ModelProto) -> str:
    data = (onnx.numpy_helper.to_array(tensor).tobytes() for tensor in graph.graph.initializer)
    return hashlib.sha256(b"".join(data)).hexdigest()


def network_of(model: Model, purpose: str) -> OnnxEncoder:
    if not isinstance(model.encoder, OnnxEncoder):
        raise NirvisError(f"{model.name or 'the model'}: not a network, so it can't be {purpose}")
    return model.encoder


def embedding_graph(encoder: OnnxEncoder) -> onnx.ModelProto:
    """The encoder's graph with the embedding as its only output."""
    graph = encoder.model()
    del graph.graph.output[1:]
    if encoder.architecture:
        return surgery.part_of(graph, surgery.picture_input(graph), graph.graph.output[0])
    return graph


def write_onnx(model: Model, path: Path) -> None:
    encoder = network_of(model, "exported to ONNX")
    graph = embedding_graph(encoder)
    metadata = _Metadata(
        FORMAT,
        encoder.preprocessing,
        model.thresholds,
        model.provenance,
        encoder.digest,
        _weights_sha256(graph),
    )
    existing = {entry.key: entry.value for entry in graph.metadata_props}
    onnx.helper.set_model_props(graph, existing | {_KEY: msgspec.json.encode(metadata).decode()})
    with atomic_write(path) as file:
        file.write(graph.SerializeToString())


def exported_model(path: Path, graph: onnx.ModelProto) -> Model | None:
    """The model that `write_onnx` wrote, or None for an ONNX file from elsewhere."""
    document = next((entry.value for entry in graph.metadata_props if entry.key == _KEY), None)
    if document is None:
        return None
    require_known_format(path, document)
    metadata = msgspec.json.decode(document, type=_Metadata)
    if metadata.weights_sha256 != _weights_sha256(graph):
        return Model(OnnxEncoder(graph, metadata.preprocessing))
    if metadata.format == 1:
        metadata.thresholds = upgraded(metadata.thresholds, metadata.digest, metadata.provenance)
    encoder = OnnxEncoder(graph, metadata.preprocessing, digest=metadata.digest)
    return Model(encoder, metadata.thresholds, metadata.provenance)
