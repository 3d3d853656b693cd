"""Encoders, and the Model that wraps one with its thresholds and provenance."""

from nirvis.models.encoder import Encoder
from nirvis.models.load import ModelLike, load_model
from nirvis.models.model import Embedded, Model, Verification
from nirvis.models.onnx_encoder import OnnxEncoder
from nirvis.models.thresholds import Thresholds

__all__ = [
    "Embedded",
    "Encoder",
    "Model",
    "ModelLike",
    "OnnxEncoder",
    "Thresholds",
    "Verification",
    "load_model",
]
