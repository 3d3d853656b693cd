"""Where a training runs: the CPU or a GPU, alone or as one of torchrun's processes."""

import atexit
import os
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cache

import torch
from torch import Tensor, distributed

from nirvis.progress import log


@dataclass(frozen=True)
class Place:
    device: torch.device
    rank: int = 0
    processes: int = 1

    @property
    def is_gpu(self) -> bool:
        return self.device.type == "cuda"

    @property
    def half(self) -> torch.dtype | None:
        """The type for mixed precision, where the hardware computes in one."""
        if self.is_gpu:
            is_recent = torch.cuda.get_device_capability(self.device) >= (8, 0)
            return torch.bfloat16 if is_recent else torch.float16
        return torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else None

    def entered(self) -> AbstractContextManager[object]:
        """Makes its GPU the calling thread's current one, for a while."""
        return torch.cuda.device(self.device) if self.is_gpu else nullcontext()

    def total(self, value: Tensor) -> Tensor:
        """The sum over all processes, in place."""
        if self.processes > 1:
            distributed.all_reduce(value)
        return value


def _device() -> torch.device:
    if not torch.cuda.is_available():
        return torch.device("cpu")
    gpu = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
    try:  # A card that is too old or too new for this build counts as available until it is used.
        pattern = torch.ones(1, 1, 2, 2, device=gpu)
        torch.conv2d(pattern, pattern).item()
    except (RuntimeError, AssertionError) as error:
        cause = str(error).strip().partition("\n")[0]
        log.warning("This build of PyTorch can't use the GPU (%s), so the CPU trains.", cause)
        return torch.device("cpu")
    return gpu


@cache
def place() -> Place:
    device = _device()
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        return Place(device)
    if not distributed.is_initialized():
        is_gpu = device.type == "cuda"
        distributed.init_process_group(
            "nccl" if is_gpu else "gloo", device_id=device if is_gpu else None
        )
        atexit.register(distributed.destroy_process_group)
    return Place(device, distributed.get_rank(), distributed.get_world_size())
