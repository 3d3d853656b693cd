"""Read the tensors of a PyTorch checkpoint without PyTorch, and without running its code.

A checkpoint is a pickle, which can name any function. This reader answers only the few names that
describe tensors, and answers them with its own functions.
"""

import pickle
import zipfile
from collections import OrderedDict
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from nirvis.errors import NirvisError
from nirvis.storage.files import MAX_MODEL_BYTES, open_archive, require_size

Tensors = dict[str, NDArray[np.float32]]

_MOST_IN_A_LAYER = 2**21
_STORAGE_TYPES = {
    "FloatStorage": "<f4",
    "DoubleStorage": "<f8",
    "HalfStorage": "<f2",
    "LongStorage": "<i8",
    "QInt8Storage": "i1",
}


@dataclass
class _Storage:
    dtype: str
    data: bytes = b""


@dataclass
class _Tensor:
    """A view of a storage whose bytes, in the older format, come only after the pickle."""

    storage: _Storage
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    scale: float = 1.0
    zero_point: int = 0

    def values(self) -> NDArray[np.float32]:
        width = np.dtype(self.storage.dtype).itemsize
        # This constructor, unlike as_strided, refuses a view that leaves its buffer.
        view: NDArray[Any] = np.ndarray(
            self.shape,
            self.storage.dtype,
            self.storage.data,
            self.offset * width,
            tuple(stride * width for stride in self.strides),
        )
        if view.nbytes > len(self.storage.data):
            raise ValueError("a tensor is larger than its storage")
        return np.asarray((view.astype(np.float32) - self.zero_point) * self.scale, np.float32)


class _TensorUnpickler(pickle.Unpickler):
    def __init__(self, file: IO[bytes], storages: dict[str, _Storage]) -> None:
        super().__init__(file, encoding="latin1")  # Light CNN's files were written by Python 2.
        self._storages = storages

    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case "torch._utils", "_rebuild_tensor" | "_rebuild_tensor_v2":
                return lambda *fields: _Tensor(*fields[:4])
            case "torch._utils", "_rebuild_qtensor":
                return lambda *fields: _Tensor(*fields[:4], *fields[4][1:])
            case "torch._utils", "_rebuild_parameter":
                return lambda tensor, *_: tensor
            case "torch", "qint8" | "per_tensor_affine":
                return name
            case "torch" | "torch.cuda", _ if name in _STORAGE_TYPES:
                return _STORAGE_TYPES[name]
        raise pickle.UnpicklingError(f"it refers to {module}.{name}, and only tensors are allowed")

    def persistent_load(self, pid: Any) -> _Storage:
        _, dtype, key, *_ = pid
        return self._storages.setdefault(key, _Storage(dtype))


def _read_zip_format(path: Path) -> Any:
    storages: dict[str, _Storage] = {}
    with open_archive(path) as archive:
        folder = archive.namelist()[0].split("/")[0]
        content = _TensorUnpickler(archive.open(f"{folder}/data.pkl"), storages).load()
        for key, storage in storages.items():
            storage.data = archive.read(f"{folder}/data/{key}")
    return content


def _read_stream_format(path: Path) -> Any:
    """The format before PyTorch 1.6: three headers, the content, the keys, then the storages."""
    storages: dict[str, _Storage] = {}
    with path.open("rb") as file:
        *_, content, keys = (_TensorUnpickler(file, storages).load() for _ in range(5))
        for key in keys:
            size = int.from_bytes(file.read(8), "little") * np.dtype(storages[key].dtype).itemsize
            storages[key].data = file.read(min(size, MAX_MODEL_BYTES))
    return content


def _multiply_factors(tensors: Tensors) -> None:
    """EdgeFace's `gamma` checkpoints hold each linear layer as two of low rank."""
    for name in [name for name in tensors if name.endswith(".linear1.weight")]:
        layer = name.removesuffix(".linear1.weight")
        first, second = tensors.pop(name), tensors.pop(f"{layer}.linear2.weight")
        if len(second) * first.shape[1] > _MOST_IN_A_LAYER:
            raise ValueError(f"{layer} is larger than any of EdgeFace's layers")
        tensors[f"{layer}.weight"] = second @ first
        if (bias := tensors.pop(f"{layer}.linear2.bias", None)) is not None:
            tensors[f"{layer}.bias"] = bias


def read_checkpoint(path: Path) -> Tensors:
    """The checkpoint's weights as floats, under the names of the bare, unquantised network."""
    require_size(path, MAX_MODEL_BYTES)
    try:
        content = (_read_zip_format if zipfile.is_zipfile(path) else _read_stream_format)(path)
        tensors: Tensors = {}
        for key, value in content.get("state_dict", content).items():
            name = key.removeprefix("module.").removeprefix("model.")
            if name.endswith("._packed_params._packed_params"):
                layer = name.removesuffix("._packed_params._packed_params")
                tensors[f"{layer}.weight"], tensors[f"{layer}.bias"] = (t.values() for t in value)
            elif isinstance(value, _Tensor) and not name.endswith((".scale", ".zero_point")):
                tensors[name] = value.values()
        _multiply_factors(tensors)
    except NirvisError:
        raise
    except Exception as error:  # A damaged pickle can fail in any way.
        raise NirvisError(f"{path}: not a readable PyTorch checkpoint ({error})") from error
    return tensors
