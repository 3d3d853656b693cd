"""Light CNN-9, -29 and -29v2 (Wu, He, Sun and Tan), under the keys of the authors' checkpoints."""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from nirvis.networks.checkpoint import Tensors

_CHANNELS = (48, 96, 192, 128, 128)
EMBEDDING = 256
_LAST_MAP_AREA = 8 * 8


class _Maxout(torch.autograd.Function):
    """Keeps one mask for the backward pass, where `torch.max` keeps both halves and makes four."""

    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        first, second = x.chunk(2, dim=1)
        ctx.save_for_backward(torch.ge(first, second, out=torch.empty_like(first)))
        ctx.layout = x.shape, x.stride()
        return torch.maximum(first, second)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        (first_won,) = ctx.saved_tensors
        result = gradient.new_empty_strided(*ctx.layout)
        first, second = result.chunk(2, dim=1)
        torch.mul(gradient, first_won, out=first)
        torch.sub(gradient, first, out=second)
        return result


def maxout(x: Tensor) -> Tensor:
    """The larger of the two halves of the channels."""
    if x.requires_grad:
        return _Maxout.apply(x)
    return torch.maximum(*x.chunk(2, dim=1))


class MaxoutLayer(nn.Module):
    def __init__(self, layer: nn.Module) -> None:
        super().__init__()
        self.filter = layer

    def forward(self, x: Tensor, pool: bool = False) -> Tensor:
        """Max pooling commutes with maxout, and going first it leaves a quarter of the work."""
        x = self.filter(x)
        return maxout(functional.max_pool2d(x, 2) if pool else x)


def _convolution(inputs: int, outputs: int, size: int) -> MaxoutLayer:
    return MaxoutLayer(nn.Conv2d(inputs, 2 * outputs, size, padding=size // 2))


class _Group(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.conv_a = _convolution(inputs, inputs, 1)
        self.conv = _convolution(inputs, outputs, 3)

    def forward(self, x: Tensor, pool: bool = False) -> Tensor:
        return self.conv.forward(self.conv_a(x), pool)


class _Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.conv1 = _convolution(channels, channels, 3)
        self.conv2 = _convolution(channels, channels, 3)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.conv2.forward(self.conv1(x))


class LightCnn(nn.Module):
    """Maps grey 128×128 faces in [0, 1] to embeddings. `width` scales it, in sixteenths."""

    def __init__(self, variant: str = "lightcnn-9", width: float = 1.0) -> None:
        super().__init__()
        self.variant = variant
        sixteenths = max(1, round(16 * width))
        channels = [count * sixteenths // 16 for count in _CHANNELS]
        first = _convolution(1, channels[0], 5)
        groups = [_Group(a, b) for a, b in pairwise(channels)]
        features = channels[-1] * _LAST_MAP_AREA
        dense: nn.Module = MaxoutLayer(nn.Linear(features, 2 * EMBEDDING))
        stages: list[list[nn.Module]] = [[layer] for layer in (first, *groups)]
        if variant == "lightcnn-9":
            self.features = nn.ModuleDict(zip("02467", [first, *groups], strict=True))  # type: ignore[arg-type]
            self.fc1 = dense
        else:
            self.conv1 = first
            for number, group in enumerate(groups, 1):
                block = nn.Sequential(*(_Residual(channels[number - 1]) for _ in range(number)))
                self.add_module(f"block{number}", block)
                self.add_module(f"group{number}", group)
                stages[number].insert(0, block)
            if variant == "lightcnn-29v2":
                dense = nn.Linear(features, EMBEDDING)
            self.fc = dense
        # Plain containers, so that no layer appears under a second key.
        self._stages = stages
        self._dense = (dense,)
        self._initialise()

    @classmethod
    def shaped_for(cls, variant: str, tensors: Tensors) -> "LightCnn":
        """A network of the width that these weights have."""
        first = tensors[
            "features.0.filter.bias" if variant == "lightcnn-9" else "conv1.filter.bias"
        ]
        return cls(variant, len(first) / (2 * _CHANNELS[0]))

    def _initialise(self) -> None:
        # Maxout keeps the second moment, so unit gain carries the signal through every layer.
        # PyTorch's default shrinks it threefold a layer, and training from scratch stalls.
        for name, layer in self.named_modules():
            if isinstance(layer, nn.Conv2d | nn.Linear):
                nn.init.kaiming_normal_(layer.weight, nonlinearity="linear")
                nn.init.zeros_(layer.get_parameter("bias"))
                if name.endswith("conv2.filter"):
                    layer.weight.data *= 0.1  # Ten residual sums would otherwise blow it up.

    def forward_features(self, x: Tensor) -> Tensor:
        """The last pool's output."""
        for number, (*blocks, last) in enumerate(self._stages):
            for block in blocks:
                x = block(x)
            if number != 3 and self.variant == "lightcnn-29v2":
                x = last(x)
                x = functional.max_pool2d(x, 2) + functional.avg_pool2d(x, 2)
            else:
                x = last(x, pool=number != 3)
        return x

    def forward_head(self, features: Tensor) -> Tensor:
        embedding: Tensor = self._dense[0](features.flatten(1))
        return embedding

    def forward(self, x: Tensor) -> Tensor:
        return self.forward_head(self.forward_features(x))
