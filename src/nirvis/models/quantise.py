"""Give a network 8-bit weights, and check them against the float ones."""

import logging
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from nirvis.arrays import Floats, unit
from nirvis.errors import NirvisError, attempt
from nirvis.faces import Crop, Picture, Source, main_face
from nirvis.models.onnx_encoder import OnnxEncoder
from nirvis.models.onnx_file import embedding_graph
from nirvis.networks import surgery
from nirvis.networks.runtime import save_optimised
from nirvis.parallel import threaded

_FEWEST_FACES, _MOST_FACES = 8, 200
_MEAN_COSINE, _WORST_COSINE = 0.99, 0.97


def quantised(encoder: OnnxEncoder, pictures: Sequence[Picture]) -> tuple[OnnxEncoder, float]:
    """With the mean cosine to the float embeddings, on pictures kept for that check."""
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
    for graph in _candidates(encoder, [encoder.batch_of([crop.pixels]) for crop in tuning]):
        candidate = OnnxEncoder(graph, encoder.preprocessing)
        cosines = (vectors(candidate) * expected).sum(axis=1)
        if cosines.mean() >= _MEAN_COSINE and cosines.min() >= _WORST_COSINE:
            return candidate, float(cosines.mean())
        best = max(best, float(cosines.mean()))
    raise NirvisError(
        f"int8 moves the embeddings too far on these pictures (mean cosine {best:.3f}; it must be "
        f"{_MEAN_COSINE}, and {_WORST_COSINE} for every face). Export without --int8."
    )


@contextmanager
def _without_advice() -> Iterator[None]:
    """The quantiser logs each tensor to the root logger, which would also give that a handler."""
    root, handler = logging.getLogger(), logging.NullHandler()

    def is_from_elsewhere(record: logging.LogRecord) -> bool:
        return "onnxruntime" not in Path(record.pathname).parts

    root.addFilter(is_from_elsewhere)
    root.addHandler(handler)
    try:
        yield
    finally:
        root.removeHandler(handler)
        root.removeFilter(is_from_elsewhere)


def _candidates(encoder: OnnxEncoder, batches: list[Floats]) -> Iterator[onnx.ModelProto]:
    """The faster way first: all layers in 8 bits, then only the dense ones."""
    from onnxruntime import quantization

    graph = embedding_graph(encoder)
    name = surgery.picture_input(graph).name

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
        save_optimised(graph.SerializeToString(), source, portable=True)
        for way in [dense] if has_norms else [whole, dense]:
            with _without_advice():
                way(source, result, per_channel=True)
            yield onnx.load(result)
