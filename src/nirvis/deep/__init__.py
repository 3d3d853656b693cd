"""Training with PyTorch. No other package imports it, and what is trained here runs without it."""

import os
from importlib.util import find_spec

from nirvis.errors import missing_extra

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # timm imports the hub's client.

if not (find_spec("torch") and find_spec("timm")):
    raise missing_extra("train", "Training a network")
