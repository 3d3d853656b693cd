"""Write the weightless ONNX graphs in src/nirvis/networks/graphs.

    pip install ".[train]" onnxscript tflite
    python scripts/write_graphs.py PATH/TO/face_landmark.tflite

A recogniser's weights are left as empty tensors under their checkpoint names. The face mesh's are
left as byte ranges of its TFLite file, which is pinned by its checksum.
"""

import sys
from pathlib import Path

import numpy as np
import onnx
import onnxscript.optimizer
import tflite
import timm
import torch
from onnx import TensorProto, helper, numpy_helper
from timm.models.edgenext import PositionalEncodingFourier

from nirvis.deep.backbone import TIMM_NAMES
from nirvis.deep.lightcnn import LightCnn

GRAPHS = Path(__file__).parent.parent / "src" / "nirvis" / "networks" / "graphs"
OPSET = 20


class BothOutputs(torch.nn.Module):
    def __init__(self, network: torch.nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, crops: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        features = self.network.forward_features(crops)
        return self.network.forward_head(features), features


def share_position_codes() -> None:
    """Compute EdgeNeXt's position code for one picture, so that it folds into a constant."""
    each = PositionalEncodingFourier.forward
    PositionalEncodingFourier.forward = lambda self, shape: each(self, (1, *shape[1:])).expand(
        shape[0], -1, -1, -1
    )


def recogniser_graph(network: torch.nn.Module, channels: int, size: int) -> onnx.ModelProto:
    network.eval().requires_grad_(False)
    model = torch.onnx.export(
        BothOutputs(network).eval(),
        (torch.zeros(2, channels, size, size),),
        input_names=["crops"],
        output_names=["embedding", "features"],
        dynamic_shapes=({0: "batch"},),
        opset_version=OPSET,
        optimize=False,
        verbose=False,
    ).model_proto
    # As inputs, the weights are safe from being folded into their present, random values.
    weights = [tensor for tensor in model.graph.initializer if tensor.name.startswith("network.")]
    for tensor in weights:
        model.graph.initializer.remove(tensor)
        model.graph.input.append(
            helper.make_tensor_value_info(tensor.name, TensorProto.FLOAT, tensor.dims)
        )
    model = onnxscript.optimizer.optimize(model)
    del model.graph.input[1:], model.graph.value_info[:], model.graph.metadata_props[:]

    names = {"": "", "crops": "crops", "embedding": "embedding", "features": "features"}
    names |= {tensor.name: tensor.name.removeprefix("network.") for tensor in weights}
    for tensor in model.graph.initializer:
        tensor.name = names.setdefault(tensor.name, f"c{len(names)}")
        del tensor.metadata_props[:]
    for node in model.graph.node:
        node.ClearField("name")
        node.ClearField("metadata_props")  # These hold the exporting machine's paths.
        for values in (node.input, node.output):
            values[:] = [names.setdefault(name, f"v{len(names)}") for name in values]
    for value in (*model.graph.input, *model.graph.output):
        del value.metadata_props[:]
    model.graph.initializer.extend(TensorProto(name=names[tensor.name]) for tensor in weights)
    return model


def free_width(model: onnx.ModelProto) -> onnx.ModelProto:
    """Let a Light CNN's graph take the weights of any width."""
    for node in model.graph.node:
        if node.op_type == "Reshape":
            node.CopyFrom(helper.make_node("Flatten", node.input[:1], node.output))
        elif node.op_type == "Split":
            node.CopyFrom(
                helper.make_node("Split", node.input[:1], node.output, axis=1, num_outputs=2)
            )
    model.graph.output[1].type.tensor_type.shape.dim[1].dim_param = "channels"
    return model


def mesh_graph(path: Path) -> onnx.ModelProto:
    source = tflite.Model.GetRootAsModel(path.read_bytes(), 0)
    graph = source.Subgraphs(0)
    nodes: list[onnx.NodeProto] = []
    constants: list[TensorProto] = []

    def add(op: str, *inputs: str, **attributes: object) -> str:
        nodes.append(helper.make_node(op, inputs, [f"v{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    def constant(values: np.ndarray) -> str:
        constants.append(numpy_helper.from_array(values, f"c{len(constants)}"))
        return constants[-1].name

    def stored(index: int) -> str:
        tensor = graph.Tensors(index)
        buffer = source.Buffers(tensor.Buffer())
        entry = TensorProto(name=f"w{index}", data_type=TensorProto.FLOAT16, dims=shape(index))
        entry.external_data.add(key="offset", value=str(buffer._tab.Vector(buffer._tab.Offset(4))))
        entry.external_data.add(key="length", value=str(buffer.DataLength()))
        constants.append(entry)
        return add("Cast", entry.name, to=TensorProto.FLOAT)

    def shape(index: int) -> list[int]:
        return graph.Tensors(index).ShapeAsNumpy().tolist()

    def scale_channels(x: str, factors: str, count: int) -> str:
        return add(
            "Conv", x, add("Reshape", factors, constant(np.array([count, 1, 1, 1]))), group=count
        )

    values = {graph.Inputs(0): "crops"}
    for operator in map(graph.Operators, range(graph.OperatorsLength())):
        kind = tflite.opcode2name(source.OperatorCodes(operator.OpcodeIndex()).BuiltinCode())
        inputs, output = operator.InputsAsNumpy().tolist(), operator.Outputs(0)
        x, *others = (values.get(index, "") for index in inputs)
        if kind == "DEQUANTIZE":
            result = stored(inputs[0])
        elif kind in ("CONV_2D", "DEPTHWISE_CONV_2D"):
            depthwise = kind != "CONV_2D"
            options = tflite.DepthwiseConv2DOptions() if depthwise else tflite.Conv2DOptions()
            options.Init(operator.BuiltinOptions().Bytes, operator.BuiltinOptions().Pos)
            stride, size = options.StrideW(), shape(inputs[1])[1]
            padding = max(0, (shape(output)[1] - 1) * stride + size - shape(inputs[0])[1])
            result = add(
                "Conv",
                x,
                add("Transpose", others[0], perm=[3, 0, 1, 2] if depthwise else [0, 3, 1, 2]),
                others[1],
                group=shape(output)[3] if depthwise else 1,
                strides=[stride] * 2,
                pads=[padding // 2] * 2 + [padding - padding // 2] * 2,
            )
        elif kind == "PRELU":
            # x + (1 - a) relu(-x) as convolutions: ONNX Runtime leaves its fast layout for PRelu,
            # and folds the Relu and the Add into the convolutions before them.
            count = shape(output)[3]
            below = add("Relu", scale_channels(x, constant(np.full(count, -1, np.float32)), count))
            rest = add("Sub", constant(np.float32([1])), others[0])
            result = add("Add", scale_channels(below, rest, count), x)
        elif kind == "PAD":
            # Zero channels are appended, again as a convolution.
            identity = add(
                "EyeLike",
                add("ConstantOfShape", constant(np.array([shape(output)[3], shape(inputs[0])[3]]))),
            )
            result = add("Conv", x, add("Unsqueeze", identity, constant(np.array([2, 3]))))
        elif kind == "MAX_POOL_2D":
            result = add("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2])
        else:
            result = add({"ADD": "Add"}[kind], x, *others)
        values[output] = result

    outputs = {"points": 1404, "presence": 1}
    for number, name in enumerate(outputs):
        nodes.append(helper.make_node("Flatten", [values[graph.Outputs(number)]], [name]))
    return helper.make_model(
        helper.make_graph(
            nodes,
            "face-mesh",
            [helper.make_tensor_value_info("crops", TensorProto.FLOAT, ["batch", 3, 192, 192])],
            [
                helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", size])
                for name, size in outputs.items()
            ],
            constants,
        ),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=10,
    )


def main() -> None:
    share_position_codes()
    graphs = {"face-mesh": mesh_graph(Path(sys.argv[1]))}
    for name, timm_name in TIMM_NAMES.items():
        graphs[name] = recogniser_graph(timm.create_model(timm_name, num_classes=512), 3, 112)
    for name in ("lightcnn-9", "lightcnn-29", "lightcnn-29v2"):
        graphs[name] = free_width(recogniser_graph(LightCnn(name), 1, 128))
    for name, model in graphs.items():
        (GRAPHS / f"{name}.graph").write_bytes(model.SerializeToString())


if __name__ == "__main__":
    main()
