"""Light CNN-9 against the same network in plain, eager PyTorch."""

from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

import nirvis
from benchmarks import inputs
from benchmarks.measure import calls, compare, note
from nirvis.arrays import unit
from nirvis.cli.process import keep_freed_memory
from nirvis.deep.backbone import Backbone, untrained_light_cnn
from nirvis.deep.devices import place
from nirvis.deep.pretrain import DROPOUT, Classification
from nirvis.deep.trainer import Schedule, Trainer
from nirvis.faces import main_face
from nirvis.models import OnnxEncoder
from nirvis.networks import graphs
from nirvis.parallel import threaded

_PEOPLE = 1000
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
    batch = torch.tensor(model.encoder.batch_of([crop.pixels for crop in crops]))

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


class _Crops(torch.utils.data.Dataset):
    def __init__(self, crops: np.ndarray, length: int) -> None:
        self.crops, self.length = crops, length

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, index: int) -> tuple[Tensor, int]:
        top, left = np.random.randint(17, size=2)
        view = self.crops[index % _PEOPLE, None, top : top + 128, left : left + 128]
        return torch.from_numpy(view / np.float32(255)), index % _PEOPLE


def _eager_loop(start: OnnxEncoder, crops: np.ndarray, schedule: Schedule, mixed: bool) -> None:
    device, is_gpu = place().device, place().is_gpu
    eager = _eager(start).extend([nn.Dropout(DROPOUT), nn.Linear(256, _PEOPLE)]).to(device)
    optimiser = torch.optim.SGD(eager.parameters(), 1e-4, momentum=0.9, weight_decay=1e-4)
    pictures = _Crops(crops, schedule.steps * schedule.batch)
    for batch, labels in torch.utils.data.DataLoader(
        pictures, schedule.batch, shuffle=True, num_workers=4 * is_gpu, pin_memory=is_gpu
    ):
        optimiser.zero_grad()
        with torch.autocast(device.type, torch.bfloat16, enabled=mixed):
            logits = eager(batch.to(device, non_blocking=True))
            loss = nn.functional.cross_entropy(logits, labels.to(device, non_blocking=True))
        loss.backward()
        optimiser.step()
    loss.item()


def training(data: Path, scratch: Path) -> None:
    """Whole loops, from crops in memory, on the GPU if there is one."""
    rng, start = np.random.default_rng(0), untrained_light_cnn("lightcnn-9", 1, 0)
    crops, labels = rng.integers(256, size=(_PEOPLE, 144, 144), dtype=np.uint8), np.arange(_PEOPLE)
    is_gpu = place().is_gpu
    keep_freed_memory()  # As the command line does. The peers gain by it too.

    def ours(schedule: Schedule) -> None:
        Trainer(Classification(Backbone(start), crops, labels, 0), schedule).run()

    for batch, steps in [(32, 500), (128, 200)] if is_gpu else [(32, 5)]:
        schedule = Schedule(steps, batch, 1e-4, 1e-4, "sgd")
        loops = [partial(_eager_loop, start, crops, schedule, mixed) for mixed in (False, True)]
        costs = calls(partial(ours, schedule), *loops[: 1 + bool(place().half)], rounds=1 + is_gpu)
        cost, *peers = (cost.per(steps) for cost in costs)
        for peer, precision in zip(peers, ["", " in bfloat16"], strict=False):
            work = f"Light CNN-9, a training step of {batch} on {place().device.type}"
            compare(work, cost, f"{_EAGER} with a DataLoader{precision}", peer)
