"""Defaults that the API and the command line share. Importing this costs nothing."""

DEFAULT_MODEL = "edgeface-xs"
DEFAULT_RECIPE = "adapt"

VERIFY_FAR = 0.001
"""The share of impostors that `verify` aims to accept at most."""
IDENTIFY_FAR = 0.01
"""The share of strangers that `identify` aims to name at most."""
