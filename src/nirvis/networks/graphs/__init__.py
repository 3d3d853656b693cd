"""Networks as ONNX graphs without weights, so that published weights run without PyTorch.

`scripts/write_graphs.py` writes the graphs. A recogniser's graph has two outputs: `embedding`, and
`features`, the last map before its head.
"""

from importlib import resources

import numpy as np
import onnx
from onnx import numpy_helper

from nirvis.networks.checkpoint import Tensors

ARCHITECTURES = (
    "edgeface-xxs",
    "edgeface-xs",
    "edgeface-s",
    "edgeface-base",
    "lightcnn-9",
    "lightcnn-29",
    "lightcnn-29v2",
)


def _template(name: str) -> onnx.ModelProto:
    return onnx.load_from_string(resources.files(__name__).joinpath(f"{name}.graph").read_bytes())


def architecture_of(tensors: Tensors) -> str:
    """Tell a checkpoint's network from its keys."""
    if "stem.0.weight" in tensors:
        widths = {24: "edgeface-xxs", 32: "edgeface-xs", 48: "edgeface-s", 80: "edgeface-base"}
        if architecture := widths.get(len(tensors["stem.0.weight"])):
            return architecture
    telling_keys = {
        "fc1.filter.weight": "lightcnn-9",
        "fc.filter.weight": "lightcnn-29",
        "fc.weight": "lightcnn-29v2",
    }
    for key, architecture in telling_keys.items():
        if key in tensors:
            return architecture
    raise ValueError(f"its keys are those of none of {', '.join(ARCHITECTURES)}")


def recogniser(architecture: str, tensors: Tensors) -> onnx.ModelProto:
    """The architecture's graph with these weights. Raises KeyError if one is missing."""
    model = _template(architecture)
    for slot in model.graph.initializer:
        if slot.data_type == onnx.TensorProto.UNDEFINED:
            slot.CopyFrom(numpy_helper.from_array(tensors[slot.name], slot.name))
    return model


def tensors_of(model: onnx.ModelProto) -> Tensors:
    """The inverse of `recogniser`. Weights have dotted names, and the graph's constants don't."""
    return {t.name: numpy_helper.to_array(t) for t in model.graph.initializer if "." in t.name}


def face_mesh(tflite: bytes) -> bytes:
    """The face mesh, whose weights are byte ranges of its checksummed TFLite file."""
    model = _template("face-mesh")
    for slot in model.graph.initializer:
        if slot.external_data:
            offset, length = (int(entry.value) for entry in slot.external_data)
            slot.raw_data = tflite[offset : offset + length]
            del slot.external_data[:]
    return model.SerializeToString()


def with_free_size(detector: bytes) -> bytes:
    """YuNet for pictures of any size: its file fixes 640×640, although its layers don't."""
    model = onnx.load_from_string(detector)
    height, width = model.graph.input[0].type.tensor_type.shape.dim[2:]
    height.dim_param, width.dim_param = "height", "width"
    del model.graph.value_info[:]
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    for tensor in model.graph.initializer:
        # Dead channels hold weights so small that their products are subnormal numbers,
        # which make the whole network nearly twice as slow.
        values = numpy_helper.to_array(tensor)
        tensor.CopyFrom(numpy_helper.from_array(values * (np.abs(values) > 1e-15), tensor.name))
    return model.SerializeToString()
