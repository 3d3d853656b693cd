"""Cut and extend ONNX graphs."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from nirvis.arrays import Floats


def parse_graph(data: bytes) -> onnx.ModelProto:
    """Parse a graph from a user's file, refusing one that would read other files."""
    model = onnx.load_from_string(data)
    if any(t.external_data or t.data_location == t.EXTERNAL for t in _tensors_in(model)):
        raise ValueError("it keeps weights in other files; save it as a single file")
    return model


def _tensors_in(message: Any) -> Iterator[onnx.TensorProto]:
    if isinstance(message, onnx.TensorProto):
        yield message
        return
    for field, value in message.ListFields():
        if field.message_type is not None:
            for child in [value] if hasattr(value, "ListFields") else value:
                yield from _tensors_in(child)


def picture_input(model: onnx.ModelProto) -> onnx.ValueInfoProto:
    """The graph's real input; older exporters list the weights as inputs too."""
    weights = {tensor.name for tensor in model.graph.initializer}
    inputs: list[onnx.ValueInfoProto] = [v for v in model.graph.input if v.name not in weights]
    if len(inputs) != 1:
        raise ValueError(f"it has {len(inputs)} inputs, not one")
    return inputs[0]


def part_of(
    model: onnx.ModelProto, first: onnx.ValueInfoProto, last: onnx.ValueInfoProto
) -> onnx.ModelProto:
    """A copy that computes `last` from `first`, without the nodes and weights it doesn't need."""
    needed, nodes = {last.name} - {first.name}, []
    for node in reversed(model.graph.node):
        if needed.intersection(node.output):
            needed.update(name for name in node.input if name != first.name)
            nodes.append(node)
    weights = [tensor for tensor in model.graph.initializer if tensor.name in needed]
    graph = helper.make_graph(nodes[::-1], model.graph.name, [first], [last], weights)
    return helper.make_model(
        graph, opset_imports=model.opset_import, ir_version=max(4, model.ir_version)
    )


def body_and_head(model: onnx.ModelProto) -> tuple[onnx.ModelProto, onnx.ModelProto]:
    """A recogniser cut at its last map with more than one position, or else at its embedding."""
    picture, (embedding, *others) = picture_input(model), model.graph.output
    maps = [output for output in others if output.name == "features"]
    if not maps:
        whole = onnx.shape_inference.infer_shapes(part_of(model, picture, embedding)).graph
        values = {value.name: value for value in whole.value_info}
        made = (values[name] for node in whole.node for name in node.output if name in values)
        maps = list(filter(_is_map, made))
    for cut in reversed(maps):
        head = part_of(model, cut, embedding)
        for node in head.graph.node:  # The map tells the batch's size as well as the picture does.
            ends = {attribute.name: attribute.i for attribute in node.attribute}
            if node.op_type == "Shape" and node.input == [picture.name] and ends.get("end") == 1:
                node.input[0] = cut.name
        if not any(picture.name in node.input for node in head.graph.node):  # No way around it.
            return part_of(model, picture, cut), head
    return part_of(model, picture, embedding), part_of(model, embedding, embedding)


def _is_map(value: onnx.ValueInfoProto) -> bool:
    shape = [dim.dim_value for dim in value.type.tensor_type.shape.dim]
    return len(shape) == 4 and shape[2] > 1  # Wherever the channels come, that is a side.


def with_projection(model: onnx.ModelProto, matrix: Floats, maxout: bool) -> onnx.ModelProto:
    """A copy whose output is flattened and multiplied by the m × d `matrix`."""
    node, single = helper.make_node, onnx.TensorProto.FLOAT
    result = onnx.ModelProto()
    result.CopyFrom(model)
    graph = result.graph
    graph.node.append(node("Cast", [graph.output[0].name], ["idr/map"], to=single))
    graph.node.append(node("Flatten", ["idr/map"], ["idr/x"]))
    for number, part in enumerate(np.split(matrix, 2 if maxout else 1, axis=1)):
        graph.initializer.append(numpy_helper.from_array(part.copy(), f"idr/w{number}"))
        graph.node.append(node("MatMul", ["idr/x", f"idr/w{number}"], [f"idr/wx{number}"]))
    graph.node.append(node("Max", ["idr/wx0", "idr/wx1"][: 1 + maxout], ["identity"]))
    shape = ["batch", matrix.shape[1] // (1 + maxout)]
    graph.output[0].CopyFrom(helper.make_tensor_value_info("identity", single, shape))
    return result
