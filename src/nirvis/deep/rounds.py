"""Train in rounds, for as long as people who were set aside gain from it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from nirvis.datasets import Sample, sides_of
from nirvis.datasets.scoring import Vectors, compare_in_turn
from nirvis.deep.devices import place
from nirvis.deep.trainer import Schedule, Task, Trainer
from nirvis.parallel import is_leader
from nirvis.progress import log

_GAIN = 0.04  # Of the error.
_NO_ERROR = 1e-3
_SEEDS_APART = 1000
# A network that fails on most pairs has much to learn, and little to lose by a higher rate.
_FAILING, _FASTER = 0.6, 10
# How far to go towards a round's weights. Stopping short keeps more of what the network knew.
_SHARES = (0.6, 1.0)
_CLEAR = 3.5  # In deviations of the impostors' scores. About one in 3,000 of them reaches it.


def soft_error(samples: Sequence[Sample], vectors: Vectors) -> float:
    """The share of genuine pairs that don't stand clear of the impostors, with a soft edge.

    Unlike a rank or a rate, it moves with every score, so a dozen people show which way it goes.
    """
    roc = compare_in_turn(*sides_of(samples), vectors).roc()
    standing = (roc.genuine - roc.impostor.mean()) / max(roc.impostor.std(), 1e-9)
    return float(np.mean(1 - np.tanh(0.75 * (standing - _CLEAR))) / 2) if len(standing) else 0.0


def train_in_rounds(
    task: Task, schedule: Schedule, rounds: int, error: Callable[[], float], record: Path | None
) -> int:
    """Leave the task at its lowest `error`, and give the number of steps that led there.

    Each round is the schedule anew, from the best weights so far.
    """
    here, steps = place(), 0

    def agreed_error() -> float:
        return float(here.total(torch.tensor(error(), device=here.device))) / here.processes

    def weights() -> list[torch.Tensor]:
        return [parameter.detach().clone() for parameter in task.parameters()]

    def move(share: float) -> float:
        for parameter, before, after in zip(task.parameters(), old, new, strict=True):
            parameter.data.copy_(before.lerp(after, share))
        return share

    task.to(here.device)
    lowest = agreed_error()
    pace = _FASTER if lowest > _FAILING else 1
    for number in range(1, rounds + 1):
        own = replace(
            schedule,
            learning_rate=pace * schedule.learning_rate,
            final_learning_rate=pace * schedule.final_learning_rate,
            seed=_SEEDS_APART * schedule.seed + number,
        )
        old, own_record = weights(), record and record.with_name(f"{record.name}-{number}")
        Trainer(task, own, own_record).run(keep_checkpoint=True)
        new = weights()
        errors = {0.0: lowest} | {move(share): agreed_error() for share in _SHARES}
        best = move(min(errors, key=errors.__getitem__))
        log.info(
            "Round %d: error %.3f on the people set aside, from %.3f", number, errors[best], lowest
        )
        gain, lowest = 1 - errors[best] / max(lowest, _NO_ERROR), errors[best]
        steps += schedule.steps * (best > 0)
        if gain < _GAIN or lowest < _NO_ERROR:
            break
    if record and is_leader():
        for checkpoint in record.parent.glob(f"{record.name}-*.checkpoint"):
            checkpoint.unlink()
    return steps
