"""Run an ONNX graph."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from nirvis.arrays import Array
from nirvis.progress import log

_CUDA, _CPU = "CUDAExecutionProvider", "CPUExecutionProvider"
_TYPES = {"float": np.float32, "float16": np.float16, "double": np.float64, "uint8": np.uint8}


@contextmanager
def _variable(name: str, value: str) -> Iterator[None]:
    earlier, os.environ[name] = os.environ.get(name), value
    try:
        yield
    finally:
        del os.environ[name]
        os.environ.update({} if earlier is None else {name: earlier})


with _variable("ORT_DISABLE_TELEMETRY", "1"):  # It is read once, as the library loads.
    import onnxruntime

onnxruntime.disable_telemetry_events()

VERSION: str = onnxruntime.__version__
_LEVELS = onnxruntime.GraphOptimizationLevel


def _options(level: Any = _LEVELS.ORT_ENABLE_ALL) -> Any:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = level
    options.intra_op_num_threads = 1
    options.log_severity_level = 4  # Errors are raised anyway.
    return options


@cache
def offers_cuda() -> bool:
    if is_offered := _CUDA in onnxruntime.get_available_providers():
        onnxruntime.preload_dlls()  # CUDA and cuDNN from pip lie where the loader doesn't look.
    return is_offered


@cache
def _warn_of_cpu() -> None:
    log.warning("ONNX Runtime can't use the GPU, so the networks run on the CPU.")


def _session(graph: bytes, options: Any) -> Any:
    # Providers are named, because the default list includes one that calls remote services.
    if offers_cuda():
        try:
            session = onnxruntime.InferenceSession(graph, options, [_CUDA, _CPU], enable_fallback=0)
            if _CUDA in session.get_providers():
                return session
        except Exception:  # If the graph is at fault, the CPU will say so too.
            pass
    session = onnxruntime.InferenceSession(graph, options, [_CPU], enable_fallback=0)
    if offers_cuda():
        _warn_of_cpu()
    return session


class Network:
    """A graph on CUDA where ONNX Runtime has it, else on the CPU. Threads may share one.

    A run takes one core: a thread a picture keeps cores busier than these small networks do.
    With `optimised`, that is run in its place, and `graph` may be a function to make it on demand.
    """

    def __init__(self, graph: bytes | Callable[[], bytes], optimised: bytes | None = None) -> None:
        self._graph = graph
        level = _LEVELS.ORT_DISABLE_ALL if optimised else _LEVELS.ORT_ENABLE_ALL
        self._session = _session(optimised or self.graph, _options(level))
        self.is_on_gpu = _CUDA in self._session.get_providers()
        inputs = self._session.get_inputs()
        if len(inputs) != 1:
            raise ValueError(f"it has {len(inputs)} inputs, not one")
        self._input = inputs[0].name
        self.shape: list[int] = [size if isinstance(size, int) else 0 for size in inputs[0].shape]
        """Of the input, with 0 for a free size."""
        if (kind := inputs[0].type.removeprefix("tensor(").removesuffix(")")) not in _TYPES:
            raise ValueError(f"its input is {kind}, not one of {', '.join(_TYPES)}")
        self.dtype = _TYPES[kind]
        self._takes_batches: bool | None = None

    @cached_property
    def graph(self) -> bytes:
        return self._graph() if callable(self._graph) else self._graph

    def __call__(self, batch: Array) -> list[Array]:
        feed = {self._input: np.ascontiguousarray(batch, self.dtype)}
        outputs: list[Array] = self._session.run(None, feed)
        return outputs

    def each(self, batch: Array) -> Array:
        """The first output for each row, even from a graph that takes only one at a time."""
        if len(batch) > 1 and self._takes_batches is None:
            self._takes_batches = self._keeps_rows_apart(batch[:1])
        if len(batch) == 1 or self._takes_batches:
            return self(batch)[0].reshape(len(batch), -1)
        return np.array([self(row[None])[0].ravel() for row in batch])

    def _keeps_rows_apart(self, row: Array) -> bool:
        """Exporters fix the batch's size deep in a graph, and dynamic int8 mixes its rows."""
        try:
            alone, first = self(row)[0].ravel(), self(np.concatenate([row, 2 * row]))[0][0].ravel()
            rounding = 1e-2 if self.is_on_gpu else 1e-4  # A GPU multiplies with fewer bits.
            return bool(abs(alone - first).max() <= rounding * abs(alone).max())
        except Exception:
            return False

    def __reduce__(self) -> tuple[Any, ...]:
        return Network, (self.graph,)


def shared(make: Callable[[], Network]) -> Callable[[], Network]:
    """Make the network at its first use, and once, however many threads ask."""
    lock, once = Lock(), cache(make)

    def network() -> Network:
        with lock:
            return once()

    return network


def save_optimised(graph: bytes, path: Path, *, portable: bool) -> None:
    """A `portable` graph has only its constant parts worked out. Any other suits this CPU alone."""
    options = _options(_LEVELS.ORT_ENABLE_BASIC if portable else _LEVELS.ORT_ENABLE_ALL)
    options.optimized_model_filepath = str(path)
    onnxruntime.InferenceSession(graph, options, [_CPU])
