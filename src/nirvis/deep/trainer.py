"""The one training loop: seeded, resumable, on a CPU, a GPU, or several through torchrun."""

import atexit
import ctypes
import io
import math
import os
import platform
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, distributed, nn

from nirvis.errors import NirvisError
from nirvis.files import atomic_write, write_text
from nirvis.parallel import is_leader
from nirvis.progress import log, track

CHECKPOINT_SECONDS = 20.0
_MAX_GRADIENT_NORM = 5.0

ParameterGroup = tuple[list[nn.Parameter], float]
"""Parameters, and their learning rate as a multiple of the schedule's."""


class Task(nn.Module, ABC):
    """What to learn. `forward` takes a batch and returns a mean over its examples."""

    mixed_on_cpu = False
    """Twice as fast on CPUs with bfloat16, but rounding then depends on how a batch is shared."""

    @abstractmethod
    def batch(self, draws: Sequence[np.random.Generator]) -> tuple[Tensor, ...]:
        """An example for each generator, with no other source of chance."""

    @abstractmethod
    def phases(self) -> list[list[ParameterGroup]]:
        """Each step updates these sets of parameters in turn, holding the others fixed."""


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch: int
    learning_rate: float
    final_learning_rate: float
    optimiser: str = "adamw"
    seed: int = 0

    def rate_at(self, step: int) -> float:
        """A short warm-up, then half a cosine down to the final rate."""
        warm = min(1.0, (step + 1) / min(500, 1 + self.steps / 20))
        left = (1 + math.cos(math.pi * step / self.steps)) / 2
        return warm * (left * self.learning_rate + (1 - left) * self.final_learning_rate)


def _join() -> tuple[int, int, torch.device]:
    """This process's rank, how many there are, and its device."""
    device = torch.device("cpu")
    if torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        torch.cuda.set_device(device)
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        return 0, 1, device
    if not distributed.is_initialized():
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
        atexit.register(distributed.destroy_process_group)
    return distributed.get_rank(), distributed.get_world_size(), device


def _half_precision(device: torch.device) -> torch.dtype | None:
    """The type for mixed precision, where the hardware computes in one."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(False) else torch.float16
    return torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else None


def _keep_freed_memory() -> None:
    """glibc hands large tensors back to the kernel, and each step then faults them in again."""
    if platform.libc_ver()[0] == "glibc":
        mallopt, trim_threshold, mmap_max = ctypes.CDLL(None).mallopt, -1, -4
        mallopt(mmap_max, 0)
        mallopt(trim_threshold, 2**30)


class Trainer:
    """Trains a task. With `record`, it keeps `record`.csv (the loss) and `record`.checkpoint."""

    def __init__(self, task: Task, schedule: Schedule, record: Path | None = None) -> None:
        self.rank, self.processes, self.device = _join()
        _keep_freed_memory()
        if schedule.batch < self.processes:
            raise NirvisError(f"a batch of {schedule.batch} can't feed {self.processes} processes")
        self.task, self.schedule, self.record = task.to(self.device), schedule, record
        self.losses: list[float] = []
        self._phases = [[p for group, _ in phase for p in group] for phase in task.phases()]
        self._optimisers = [self._optimiser(phase) for phase in task.phases()]
        self._only([parameter for phase in self._phases for parameter in phase])
        self._model: nn.Module = task
        if self.processes > 1:
            self._model = nn.parallel.DistributedDataParallel(task, find_unused_parameters=True)
        is_mixed = self.device.type == "cuda" or task.mixed_on_cpu
        self._half = _half_precision(self.device) if is_mixed else None
        self._scaler = torch.GradScaler(self.device.type, enabled=self._half == torch.float16)

    def _optimiser(self, phase: list[ParameterGroup]) -> torch.optim.Optimizer:
        groups = [{"params": parameters, "multiple": multiple} for parameters, multiple in phase]
        if self.schedule.optimiser == "sgd":
            return torch.optim.SGD(groups, lr=0, momentum=0.9, weight_decay=1e-4, fused=True)
        return torch.optim.AdamW(groups, lr=0, weight_decay=0.01, fused=True)

    def _only(self, parameters: list[nn.Parameter]) -> None:
        self.task.requires_grad_(False)
        for parameter in parameters:
            parameter.requires_grad_(True)

    def batch(self, step: int) -> list[Tensor]:
        """This process's share. An example depends on its step and place alone, which is why
        resuming, or adding processes, changes nothing."""
        places = range(self.rank, self.schedule.batch, self.processes)
        draws = [np.random.default_rng([self.schedule.seed, step, place]) for place in places]
        return [tensor.to(self.device) for tensor in self.task.batch(draws)]

    def update(self, phase: int, batch: list[Tensor], step: int) -> float:
        """Update one phase's parameters, and return the whole batch's loss before it."""
        optimiser = self._optimisers[phase]
        for group in optimiser.param_groups:
            group["lr"] = self.schedule.rate_at(step) * group["multiple"]
        self._only(self._phases[phase])
        share = len(range(self.rank, self.schedule.batch, self.processes)) / self.schedule.batch
        with torch.autocast(self.device.type, self._half, enabled=self._half is not None):
            loss = self._model(*batch) * share
        total = loss.detach().clone()
        if self.processes > 1:
            distributed.all_reduce(total)
        if not math.isfinite(total):
            raise NirvisError(
                f"training stopped at step {step + 1}: the loss is {float(total)}. "
                "Lower the recipe's learning_rate."
            )
        self._scaler.scale(loss * self.processes).backward()  # Gradients are averaged, not summed.
        self._scaler.unscale_(optimiser)
        nn.utils.clip_grad_norm_(self._phases[phase], _MAX_GRADIENT_NORM, foreach=True)
        self._scaler.step(optimiser)
        self._scaler.update()
        self.task.zero_grad()
        return float(total)

    def run(self) -> list[float]:
        """Train to the schedule's end, from the checkpoint if there is one. Returns the losses."""
        self._resume()
        saved_at = time.monotonic()
        for step in track(range(len(self.losses), self.schedule.steps), "Training"):
            batch = self.batch(step)
            losses = [self.update(phase, batch, step) for phase in range(len(self._phases))]
            self.losses.append(losses[0])
            if time.monotonic() - saved_at > CHECKPOINT_SECONDS + len(self.losses) / 10_000:
                self._save()
                saved_at = time.monotonic()
        if self.record and is_leader():
            self._write_log(self.record)
            self.record.with_suffix(".checkpoint").unlink(missing_ok=True)
        self.task.requires_grad_(False).cpu()
        return self.losses

    def _stateful(self) -> list[Any]:
        return [self.task, self._scaler, *self._optimisers]

    def _write_log(self, record: Path) -> None:
        rows = (f"{step},{loss:.6g}\n" for step, loss in enumerate(self.losses, 1))
        write_text(record.with_suffix(".csv"), "step,loss\n" + "".join(rows))

    def _save(self) -> None:
        if self.record and is_leader():
            states = [part.state_dict() for part in self._stateful()]
            content = io.BytesIO()  # torch.save reports a full disk as an internal error.
            torch.save({"states": states, "losses": torch.tensor(self.losses)}, content)
            with atomic_write(self.record.with_suffix(".checkpoint")) as file:
                file.write(content.getbuffer())
            self._write_log(self.record)

    def _resume(self) -> None:
        saved: list[Any] = [None]
        path = self.record.with_suffix(".checkpoint") if self.record else None
        if path and is_leader() and path.exists():
            try:
                saved = [torch.load(path, map_location="cpu", weights_only=True)]
            except Exception as error:
                raise NirvisError(f"{path}: damaged; remove it to train from the start") from error
        if self.processes > 1:
            distributed.broadcast_object_list(saved)
        if saved[0]:
            for part, state in zip(self._stateful(), saved[0]["states"], strict=True):
                part.load_state_dict(state)
            self.losses = saved[0]["losses"].tolist()
            log.info("Resuming at step %d of %d", len(self.losses), self.schedule.steps)
