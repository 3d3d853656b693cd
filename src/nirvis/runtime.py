"""Run an ONNX graph."""

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read once, as the library loads.

import onnxruntime

from nirvis.arrays import Array

onnxruntime.disable_telemetry_events()


class Network:
    """A graph on CUDA where ONNX Runtime has it, else on the CPU. Threads may share one.

    A run takes one core: a thread a picture keeps cores busier than these small networks do.
    """

    def __init__(self, graph: bytes) -> None:
        self.graph = graph
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4  # Errors are raised anyway.
        # Named, because the default list includes a provider that calls remote services.
        providers = ["CUDAExecutionProvider", "CPUExecutionProvider"]
        available = onnxruntime.get_available_providers()
        self._session = onnxruntime.InferenceSession(
            graph, options, [name for name in providers if name in available], enable_fallback=0
        )
        self._input = self._session.get_inputs()[0].name

    def __call__(self, batch: Array) -> list[Array]:
        outputs: list[Array] = self._session.run(None, {self._input: batch})
        return outputs

    def __reduce__(self) -> tuple[Any, ...]:
        return Network, (self.graph,)


def shared_network(graph: Callable[[], bytes]) -> Callable[[], Network]:
    """Make the network at its first use, and once, however many threads ask."""
    lock, make = Lock(), cache(lambda: Network(graph()))

    def network() -> Network:
        with lock:
            return make()

    return network


def save_folded(graph: bytes, path: Path) -> None:
    """Save the graph with its constant parts worked out, still in standard operators."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(path)
    options.log_severity_level = 4
    onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
