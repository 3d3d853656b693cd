"""Encoders, and the Model that wraps one with its thresholds and provenance."""

from nirvis.models.encoder import Encoder
from nirvis.models.load import ModelLike, load_model
from nirvis.models.model import Model
from nirvis.models.onnx_encoder import OnnxEncoder

__all__ = ["Encoder", "Model", "ModelLike", "OnnxEncoder", "load_model"]
