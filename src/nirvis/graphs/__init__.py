"""Networks as ONNX graphs without weights, so that published weights run without PyTorch.

`scripts/write_graphs.py` writes the graphs. A recogniser's graph has two outputs: `embedding`, and
`features`, the last map before its head.
"""

from importlib import resources

import numpy as np
import onnx
from onnx import numpy_helper

from nirvis.arrays import Floats
from nirvis.checkpoint import Tensors

ARCHITECTURES = (
    "edgeface-xxs",
    "edgeface-xs",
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
        widths = {24: "edgeface-xxs", 32: "edgeface-xs", 80: "edgeface-base"}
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


def picture_input(model: onnx.ModelProto) -> onnx.ValueInfoProto:
    """The graph's real input; older exporters list the weights as inputs too."""
    weights = {tensor.name for tensor in model.graph.initializer}
    inputs: list[onnx.ValueInfoProto] = [v for v in model.graph.input if v.name not in weights]
    if len(inputs) != 1:
        raise ValueError(f"it has {len(inputs)} inputs, not one")
    return inputs[0]


def only_output(model: onnx.ModelProto, name: str) -> onnx.ModelProto:
    """A copy that computes the one tensor `name`, without the nodes and weights it doesn't need."""
    needed, nodes = {name}, []
    for node in reversed(model.graph.node):
        if needed.intersection(node.output):
            needed.update(node.input)
            nodes.append(node)
    graph = onnx.helper.make_graph(
        nodes[::-1],
        model.graph.name,
        [picture_input(model)],
        [onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None)],
        [tensor for tensor in model.graph.initializer if tensor.name in needed],
    )
    return onnx.helper.make_model(
        graph, opset_imports=model.opset_import, ir_version=max(4, model.ir_version)
    )


def last_map(model: onnx.ModelProto) -> onnx.ModelProto:
    """A copy that ends at the last map with more than one position, or else at the embedding."""
    if any(output.name == "features" for output in model.graph.output):
        return only_output(model, "features")
    shapes = {
        value.name: [dim.dim_value for dim in value.type.tensor_type.shape.dim]
        for value in onnx.shape_inference.infer_shapes(model).graph.value_info
    }
    names = [
        name
        for node in only_output(model, model.graph.output[0].name).graph.node
        for name in node.output
    ]
    maps = [
        name for name in names if len(shape := shapes.get(name, [])) == 4 and min(shape[2:]) > 1
    ]
    return only_output(model, maps[-1] if maps else model.graph.output[0].name)


def with_projection(model: onnx.ModelProto, matrix: Floats, maxout: bool) -> onnx.ModelProto:
    """A copy whose output is flattened and multiplied by the m × d `matrix`."""
    node = onnx.helper.make_node
    result = onnx.ModelProto()
    result.CopyFrom(model)
    graph = result.graph
    graph.node.append(node("Flatten", [graph.output[0].name], ["idr/x"]))
    for number, part in enumerate(np.split(matrix, 2 if maxout else 1, axis=1)):
        graph.initializer.append(numpy_helper.from_array(part.copy(), f"idr/w{number}"))
        graph.node.append(node("MatMul", ["idr/x", f"idr/w{number}"], [f"idr/wx{number}"]))
    graph.node.append(node("Max", ["idr/wx0", "idr/wx1"][: 1 + maxout], ["identity"]))
    shape = ["batch", matrix.shape[1] // (1 + maxout)]
    graph.output[0].CopyFrom(
        onnx.helper.make_tensor_value_info("identity", onnx.TensorProto.FLOAT, shape)
    )
    return result
