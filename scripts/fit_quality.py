"""Fit the quality network, src/nirvis/faces/quality.graph.

python scripts/fit_quality.py WORK    # after study_faces.py
"""

import sys
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import nn
from torch.nn import functional

from nirvis.faces.quality import FLAWS, SWATCH

OUT = Path(__file__).parent.parent / "src" / "nirvis" / "faces" / "quality.graph"
_LAYERS = ((16, 2), (32, 2), (32, 1), (48, 2), (48, 1), (64, 2))  # Channels and stride.
_HIDDEN = 48
_EPOCHS, _BATCH, _RATE = 20, 128, 5e-3
_MIDDLE, _SPREAD = 110.0, 64.0


def network() -> nn.Sequential:
    layers, before = [], 1
    for channels, stride in _LAYERS:
        convolution = nn.Conv2d(before, channels, 3, stride, 1, bias=False)
        layers += [convolution, nn.BatchNorm2d(channels), nn.ReLU()]
        before = channels
    head = [nn.Linear(before * 16, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, 2 + len(FLAWS))]
    return nn.Sequential(*layers, nn.Flatten(), nn.Dropout(0.1), *head)


def loss_of(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """The columns are quality, presence and the flaws. Only harm that mattered must be named."""
    losses = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
    mattered = targets[:, 1] * (1.1 - targets[:, 0])
    return (8 * losses[:, 0] + losses[:, 1] + 0.5 * mattered * losses[:, 2:].sum(dim=1)).mean()


def fitted(swatches: torch.Tensor, targets: torch.Tensor) -> nn.Sequential:
    model = network().to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.05, fused=True)
    batches = len(swatches) // _BATCH
    rates = torch.optim.lr_scheduler.OneCycleLR(optimiser, _RATE, _EPOCHS * batches, pct_start=0.1)
    for _ in range(_EPOCHS):
        for rows in torch.randperm(len(swatches))[: batches * _BATCH].view(batches, -1):
            batch = swatches[rows, None].float()
            batch = 200 * (batch / 200) ** (0.12 * torch.randn(_BATCH, 1, 1, 1)).exp()
            batch = batch.flip(3) if torch.rand(1) < 0.5 else batch
            with torch.autocast("cpu", torch.bfloat16):
                logits = model((batch - _MIDDLE) / _SPREAD)
            optimiser.zero_grad()
            loss_of(logits.float(), targets[rows]).backward()
            optimiser.step()
            rates.step()
    return model.eval().requires_grad_(False)


def graph_of(model: nn.Sequential) -> onnx.ModelProto:
    """With the norms folded in, and the weights stored at half precision."""
    nodes, weights = [], []

    def add(kind: str, *constants: torch.Tensor, **settings: object) -> None:
        inputs = [nodes[-1].output[0] if nodes else "swatch"]
        for constant in constants:
            inputs.append(f"w{len(weights)}")
            weights.append(numpy_helper.from_array(constant.half().numpy(), f"{inputs[-1]}h"))
            nodes.append(helper.make_node("Cast", [weights[-1].name], inputs[-1:], to=1))
        nodes.append(helper.make_node(kind, inputs, [f"x{len(nodes)}"], **settings))

    add("Sub", torch.tensor(_MIDDLE))
    add("Div", torch.tensor(_SPREAD))
    for place in range(0, 3 * len(_LAYERS), 3):
        layer = nn.utils.fuse_conv_bn_eval(model[place], model[place + 1])
        add("Conv", layer.weight.contiguous(), layer.bias, strides=layer.stride, pads=[1] * 4)
        add("Relu")
    add("Flatten")
    for layer, activation in ((model[-3], "Relu"), (model[-1], "Sigmoid")):
        add("Gemm", layer.weight, layer.bias, transB=1)
        add(activation)
    swatch = helper.make_tensor_value_info("swatch", TensorProto.FLOAT, ["n", 1, SWATCH, SWATCH])
    answer = helper.make_tensor_value_info(nodes[-1].output[0], TensorProto.FLOAT, None)
    graph = helper.make_graph(nodes, "quality", [swatch], [answer], weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def main() -> None:
    torch.manual_seed(0)
    with np.load(Path(sys.argv[1], "study.npz")) as study:
        known = np.isfinite(study["quality"])
        targets = np.column_stack([study["quality"].clip(0, 1), study["is_face"], study["flaws"]])
        swatches = torch.from_numpy(study["swatch"][known])
    model = fitted(swatches, torch.from_numpy(targets[known]).float())
    OUT.write_bytes(graph_of(model).SerializeToString())


if __name__ == "__main__":
    main()
