"""Record a step's kernels as one CUDA graph. Launching each takes longer than running it."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

_REHEARSALS = 2


class Replay:
    """Stands in for `backward`, which takes a batch, sets gradients and gives the loss."""

    def __init__(
        self,
        backward: Callable[[Sequence[Tensor]], Tensor],
        parameters: Sequence[nn.Parameter],
        batch: Sequence[Tensor],
    ) -> None:
        self._batch = [tensor.clone() for tensor in batch]
        self._graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):  # cuDNN must choose its kernels before the recording.
            for _ in range(_REHEARSALS):
                backward(self._batch)
        with torch.cuda.graph(self._graph, stream=stream, capture_error_mode="thread_local"):
            self._loss = backward(self._batch)
        self._gradients = [(parameter, parameter.grad) for parameter in parameters]

    def __call__(self, batch: Sequence[Tensor]) -> Tensor:
        for own, new in zip(self._batch, batch, strict=True):
            own.copy_(new)
        self._graph.replay()
        for parameter, gradient in self._gradients:
            parameter.grad = gradient
        return self._loss.clone()
