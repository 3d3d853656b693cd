"""Training with PyTorch. No other package imports it, and what is trained here runs without it."""

from importlib.util import find_spec

from nirvis.errors import missing_extra

if not (find_spec("torch") and find_spec("timm")):
    raise missing_extra("train", "Training a network")
