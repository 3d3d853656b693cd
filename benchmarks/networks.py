"""Light CNN-9 against the same network in plain, eager PyTorch."""

from itertools import count
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

import nirvis
from benchmarks import inputs
from benchmarks.measure import calls, compare, note
from nirvis import graphs
from nirvis.arrays import unit
from nirvis.deep.backbone import Backbone, untrained_light_cnn
from nirvis.deep.pretrain import DROPOUT, Classification
from nirvis.deep.trainer import Schedule, Trainer
from nirvis.faces import main_face
from nirvis.models import OnnxEncoder
from nirvis.parallel import threaded

_BATCH, _PEOPLE = 32, 1000
_EAGER = "eager PyTorch"


class _Maxout(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return torch.max(*x.chunk(2, dim=1))


def _eager(encoder: OnnxEncoder) -> nn.Sequential:
    tensors, layers = graphs.tensors_of(encoder.model()), []
    for name in ["0", *(f"{stage}.{part}" for stage in "2467" for part in ("conv_a", "conv"))]:
        outputs, channels, size, _ = tensors[f"features.{name}.filter.weight"].shape
        layers += [(f"features.{name}", nn.Conv2d(channels, outputs, size, padding=size // 2))]
    network = nn.Sequential()
    for name, layer in [*layers, ("fc1", nn.Linear(8192, 512))]:
        own = {part: torch.tensor(tensors[f"{name}.filter.{part}"]) for part in ("weight", "bias")}
        layer.load_state_dict(own)
        network.extend([nn.Flatten()] * (name == "fc1") + [layer, _Maxout()])
        if name.endswith(("0", "2.conv", "4.conv", "7.conv")):
            network.append(nn.MaxPool2d(2))
    return network


def lightcnn(data: Path, scratch: Path) -> None:
    """The weights are random, as the authors' may not be passed on."""
    model, photos = nirvis.Model(untrained_light_cnn("lightcnn-9", 1, 0)), inputs.protocol(data)
    nirvis.export(model, scratch / "int8.onnx", int8=[s.source for s in photos.gallery[:40]])
    small, eager = nirvis.load_model(scratch / "int8.onnx"), _eager(model.encoder)
    crops = [main_face(s.source, model.encoder.alignment) for s in photos.gallery[40:72]]
    batch = torch.tensor(np.concatenate([model.encoder.batch_of(crop.pixels) for crop in crops]))

    def ours(which: nirvis.Model) -> np.ndarray:
        return unit(np.array(list(threaded(which.encoder.encode, crops))))

    @torch.inference_mode()
    def theirs(size: int) -> np.ndarray:
        return unit(torch.cat([eager(part) for part in batch.split(size)]).numpy())

    costs = calls(lambda: ours(small), lambda: ours(model), lambda: theirs(1), lambda: theirs(8))
    int8, floats, *peers = (cost.per(len(crops)) for cost in costs)
    peer = min(peers, key=lambda cost: cost.seconds)
    compare("Light CNN-9, a face, exported with --int8", int8, _EAGER, peer)
    compare("Light CNN-9, a face, float", floats, _EAGER, peer)
    note(f"lowest cosine of int8 to eager: {(ours(small) * theirs(8)).sum(axis=1).min():.4f}")


def training(data: Path, scratch: Path) -> None:
    rng, start = np.random.default_rng(0), untrained_light_cnn("lightcnn-9", 1, 0)
    crops, labels = rng.integers(256, size=(_PEOPLE, 144, 144), dtype=np.uint8), np.arange(_PEOPLE)
    eager = _eager(start).extend([nn.Dropout(DROPOUT), nn.Linear(256, _PEOPLE)])
    optimiser = torch.optim.SGD(eager.parameters(), 1e-4, momentum=0.9, weight_decay=1e-4)
    batch = torch.rand(_BATCH, 1, 128, 128)

    def eager_step() -> None:
        optimiser.zero_grad()
        nn.functional.cross_entropy(eager(batch), torch.arange(_BATCH)).backward()
        optimiser.step()

    # First and apart, as making a Trainer tunes the whole process's allocator.
    (theirs,) = calls(eager_step)
    schedule, steps = Schedule(100, _BATCH, 1e-4, 1e-4, "sgd"), count()
    for precision, mixed in {"float32": False, "bfloat16 if the CPU has it": True}.items():
        task = Classification(Backbone(start), crops, labels, 0)
        task.mixed_on_cpu = mixed
        ours = Trainer(task, schedule)
        (cost,) = calls(lambda t=ours: t.update(0, t.batch(step := next(steps)), step))
        compare(f"Light CNN-9, a training step of {_BATCH}, {precision}", cost, _EAGER, theirs)
