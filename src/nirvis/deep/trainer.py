"""The one training loop: seeded, resumable, on a CPU, a GPU, or several through torchrun."""

import io
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, distributed, nn

from nirvis.deep.devices import place
from nirvis.errors import NirvisError
from nirvis.parallel import is_leader, threaded
from nirvis.progress import log, track
from nirvis.storage.files import atomic_write, write_text

CHECKPOINT_SECONDS = 20.0
_MAX_GRADIENT_NORM = 5.0
_STEPS_AHEAD = 32  # Reading a loss waits for the GPU, so it is done only this often.

ParameterGroup = tuple[list[nn.Parameter], float]
"""Parameters, and their learning rate as a multiple of the schedule's."""


class Task(nn.Module, ABC):
    """What to learn. `forward` takes a batch and returns a mean over its examples."""

    mixed_on_cpu = False
    """Twice as fast on CPUs with bfloat16, but rounding then depends on how a batch is shared."""

    @abstractmethod
    def batch(self, draws: Sequence[np.random.Generator]) -> tuple[Tensor, ...]:
        """An example for each generator, with no other source of chance. It runs on a thread."""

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


class Trainer:
    """Trains a task. With `record`, it keeps `record`.csv (the loss) and `record`.checkpoint."""

    def __init__(self, task: Task, schedule: Schedule, record: Path | None = None) -> None:
        self.place = place()
        device, processes = self.place.device, self.place.processes
        if schedule.batch < processes:
            raise NirvisError(f"a batch of {schedule.batch} can't feed {processes} processes")
        self.task, self.schedule, self.record = task.to(device), schedule, record
        self.losses: list[float] = []
        self._unread: list[Tensor] = []
        self._places = range(self.place.rank, schedule.batch, processes)
        self._phases = [[p for group, _ in phase for p in group] for phase in task.phases()]
        self._only([parameter for phase in self._phases for parameter in phase])
        self._model: nn.Module = task
        if processes > 1:
            self._model = nn.parallel.DistributedDataParallel(task, find_unused_parameters=True)
        self._half = self.place.half if self.place.is_gpu or task.mixed_on_cpu else None
        self._scaler = torch.GradScaler(device.type, enabled=self._half == torch.float16)
        self._optimisers = [self._optimiser(phase) for phase in task.phases()]

    def _optimiser(self, phase: list[ParameterGroup]) -> torch.optim.Optimizer:
        groups = [{"params": parameters, "multiple": multiple} for parameters, multiple in phase]
        if self.schedule.optimiser == "sgd":
            # Fused, it leaves its momentum uninitialised when a scaler skips the first step.
            fused = not self._scaler.is_enabled()
            return torch.optim.SGD(groups, lr=0, momentum=0.9, weight_decay=1e-4, fused=fused)
        return torch.optim.AdamW(groups, lr=0, weight_decay=0.01, fused=True)

    def _only(self, parameters: list[nn.Parameter]) -> None:
        self.task.requires_grad_(False)
        for parameter in parameters:
            parameter.requires_grad_(True)

    def batch(self, step: int) -> list[Tensor]:
        """This process's share. An example depends on its step and place alone, which is why
        resuming, or adding processes, changes nothing."""
        draws = [np.random.default_rng([self.schedule.seed, step, at]) for at in self._places]
        with self.place.entered():  # Or pinning would claim memory on the first GPU.
            return [t.pin_memory() if self.place.is_gpu else t for t in self.task.batch(draws)]

    def update(self, phase: int, batch: Sequence[Tensor], step: int) -> Tensor:
        """Update one phase's parameters, and return the whole batch's loss before it."""
        device, optimiser = self.place.device, self._optimisers[phase]
        for group in optimiser.param_groups:
            group["lr"] = self.schedule.rate_at(step) * group["multiple"]
        self._only(self._phases[phase])
        with torch.autocast(device.type, self._half, enabled=self._half is not None):
            loss: Tensor = self._model(*(t.to(device, non_blocking=True) for t in batch))
        loss = loss * (len(self._places) / self.schedule.batch)
        self._scaler.scale(loss * self.place.processes).backward()  # They get averaged, not summed.
        self._scaler.unscale_(optimiser)
        nn.utils.clip_grad_norm_(self._phases[phase], _MAX_GRADIENT_NORM, foreach=True)
        self._scaler.step(optimiser)
        self._scaler.update()
        self.task.zero_grad()
        return self.place.total(loss.detach())

    def run(self, *, keep_checkpoint: bool = False) -> list[float]:
        """Train to the schedule's end, from the checkpoint if there is one. Returns the losses."""
        self._resume()
        steps, saved_at = range(len(self.losses), self.schedule.steps), time.monotonic()
        batches = threaded(self.batch, steps, threads=1)
        with self.place.entered():
            for step, batch in zip(track(steps, "Training"), batches, strict=True):
                losses = [self.update(phase, batch, step) for phase in range(len(self._phases))]
                self._unread.append(losses[0])
                if len(self._unread) == _STEPS_AHEAD:
                    self._read_losses()
                if time.monotonic() - saved_at > CHECKPOINT_SECONDS + step / 10_000:
                    self._save()
                    saved_at = time.monotonic()
        self._read_losses()
        if keep_checkpoint:
            self._save()
        elif self.record and is_leader():
            self._write_log(self.record)
            self.record.with_suffix(".checkpoint").unlink(missing_ok=True)
        self.task.requires_grad_(False)
        return self.losses

    def _read_losses(self) -> None:
        for loss in torch.stack(self._unread).tolist() if self._unread else []:
            self.losses.append(loss)
            if not math.isfinite(loss):
                raise NirvisError(
                    f"training stopped at step {len(self.losses)}: the loss is {loss}. "
                    "Lower the recipe's learning_rate."
                )
        self._unread.clear()

    def _stateful(self) -> list[Any]:
        return [self.task, self._scaler, *self._optimisers]

    def _write_log(self, record: Path) -> None:
        rows = (f"{step},{loss:.6g}\n" for step, loss in enumerate(self.losses, 1))
        write_text(record.with_suffix(".csv"), "step,loss\n" + "".join(rows))

    def _save(self) -> None:
        self._read_losses()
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
        if self.place.processes > 1:
            distributed.broadcast_object_list(saved, device=self.place.device)
        if saved[0]:
            for part, state in zip(self._stateful(), saved[0]["states"], strict=True):
                if state:  # A scaler has none where it wasn't needed.
                    part.load_state_dict(state)
            self.losses = saved[0]["losses"].tolist()
            log.info("Resuming at step %d of %d", len(self.losses), self.schedule.steps)
