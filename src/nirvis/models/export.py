"""Export a model to ONNX, for other runtimes."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from nirvis.faces import Picture
from nirvis.models.load import ModelLike, load_model
from nirvis.models.onnx_file import network_of, write_onnx
from nirvis.models.quantise import quantised
from nirvis.storage.files import PathLike, require_writable


def export(
    model: ModelLike, out: PathLike, *, int8: Sequence[Picture] | None = None
) -> float | None:
    """Write a plain ONNX file. `int8` gives pictures to quantise it on, and to check it on.

    Returns the mean cosine between the int8 and float embeddings on pictures kept for that check.
    """
    loaded, cosine = load_model(model), None
    require_writable(Path(out), ".onnx")
    if int8 is not None:
        encoder, cosine = quantised(network_of(loaded, "exported to ONNX"), int8)
        loaded = replace(loaded, encoder=encoder)
    write_onnx(loaded, Path(out))
    return cosine
