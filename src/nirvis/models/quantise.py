"""Export a model to ONNX, if asked with 8-bit weights that are checked against the float ones."""

import logging
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from nirvis import graphs
from nirvis.arrays import Floats, unit
from nirvis.errors import NirvisError, attempt
from nirvis.faces import Crop, Picture, Source, main_face
from nirvis.files import PathLike, require_writable
from nirvis.models.export import embedding_graph, network_of, write_onnx
from nirvis.models.load import ModelLike, load_model
from nirvis.models.onnx_encoder import OnnxEncoder
from nirvis.parallel import threaded
from nirvis.runtime import save_folded

_FEWEST_FACES, _MOST_FACES = 8, 200
_MEAN_COSINE, _WORST_COSINE = 0.99, 0.97


def export(
    model: ModelLike, out: PathLike, *, int8: Sequence[Picture] | None = None
) -> float | None:
    """Write a plain ONNX file. `int8` gives pictures to quantise it on, and to check it on.

    Returns the mean cosine between the int8 and float embeddings on pictures kept for that check.
    """
    loaded, cosine = load_model(model), None
    require_writable(Path(out), ".onnx")
    if int8 is not None:
        encoder, cosine = _quantised(network_of(loaded, "exported to ONNX"), int8)
        loaded = replace(loaded, encoder=encoder)
    write_onnx(loaded, Path(out))
    return cosine


def _quantised(encoder: OnnxEncoder, pictures: Sequence[Picture]) -> tuple[OnnxEncoder, float]:
    sources = map(Source.of, pictures[:: 1 + len(pictures) // _MOST_FACES])
    found = threaded(partial(attempt, partial(main_face, alignment=encoder.alignment)), sources)
    crops = [crop for crop in found if isinstance(crop, Crop)]
    if len(crops) < _FEWEST_FACES:
        raise NirvisError(
            f"int8 needs at least {_FEWEST_FACES} faces to check on, and found {len(crops)}"
        )
    tuning, checking = crops[::2], crops[1::2]

    def vectors(which: OnnxEncoder) -> Floats:
        return unit(np.array(list(threaded(which.encode, checking))))

    expected, best = vectors(encoder), -1.0
    for graph in _candidates(encoder, [encoder.batch_of(crop.pixels) for crop in tuning]):
        candidate = OnnxEncoder(graph, encoder.preprocessing)
        cosines = (vectors(candidate) * expected).sum(axis=1)
        if cosines.mean() >= _MEAN_COSINE and cosines.min() >= _WORST_COSINE:
            return candidate, float(cosines.mean())
        best = max(best, float(cosines.mean()))
    raise NirvisError(
        f"int8 moves the embeddings too far on these pictures (mean cosine {best:.3f}; it must be "
        f"{_MEAN_COSINE}, and {_WORST_COSINE} for every face). Export without --int8."
    )


def _candidates(encoder: OnnxEncoder, batches: list[Floats]) -> Iterator[onnx.ModelProto]:
    """The faster way first: all layers in 8 bits, then only the dense ones."""
    from onnxruntime import quantization

    graph = embedding_graph(encoder)
    name = graphs.picture_input(graph).name

    class Batches(quantization.CalibrationDataReader):  # type: ignore[misc]
        rest = iter(batches)

        def get_next(self) -> dict[str, Any] | None:
            return next(({name: batch} for batch in self.rest), None)

    # Signed 8-bit weights overflow on CPUs without VNNI, so they are 7-bit or unsigned.
    unsigned = quantization.QuantType.QUInt8
    whole = partial(
        quantization.quantize_static,
        calibration_data_reader=Batches(),
        activation_type=unsigned,
        reduce_range=True,
    )
    dense = partial(
        quantization.quantize_dynamic, op_types_to_quantize=["MatMul", "Gemm"], weight_type=unsigned
    )
    has_norms = any(node.op_type == "LayerNormalization" for node in graph.graph.node)
    with tempfile.TemporaryDirectory() as folder:
        source, result = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
        save_folded(graph.SerializeToString(), source)
        for way in [dense] if has_norms else [whole, dense]:
            logging.disable(logging.WARNING)  # It advises on every tensor that it leaves alone.
            try:
                way(source, result, per_channel=True)
            finally:
                logging.disable(logging.NOTSET)
            yield onnx.load(result)
