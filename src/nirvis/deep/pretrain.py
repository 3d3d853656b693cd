"""The IDR paper's first stage: a Light CNN learns VIS faces, from names or from a teacher."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from nirvis.arrays import Floats, Integers, Pixels, unit
from nirvis.deep import augment
from nirvis.deep.backbone import Backbone, seeded
from nirvis.deep.lightcnn import EMBEDDING
from nirvis.deep.trainer import ParameterGroup, Task

DROPOUT = 0.7


class Classification(Task):
    """Softmax over people, with dropout on the embedding."""

    mixed_on_cpu = True

    def __init__(self, backbone: Backbone, crops: Pixels, labels: Integers, seed: int) -> None:
        super().__init__()
        self.backbone, self.crops, self.labels = backbone, crops, labels
        with seeded(seed):
            self.classifier = nn.Linear(EMBEDDING, int(labels.max()) + 1)

    def batch(self, draws: Sequence[np.random.Generator]) -> tuple[Tensor, ...]:
        picks = [rng.integers(len(self.labels)) for rng in draws]
        views = [augment.shifted(self.crops[i], rng) for i, rng in zip(picks, draws, strict=True)]
        kept = np.array([rng.random(EMBEDDING) >= DROPOUT for rng in draws])
        return self.backbone.batch_of(views), torch.tensor(kept), torch.tensor(self.labels[picks])

    def forward(self, views: Tensor, kept: Tensor, labels: Tensor) -> Tensor:
        logits = self.classifier(self.backbone(views) * kept / (1 - DROPOUT))
        return functional.cross_entropy(logits, labels)

    def phases(self) -> list[list[ParameterGroup]]:
        return [[(list(self.parameters()), 1.0)]]


class Distillation(Task):
    """Match a teacher's embeddings, which needs no names."""

    mixed_on_cpu = True

    def __init__(self, backbone: Backbone, crops: Pixels, teacher: Floats) -> None:
        super().__init__()
        self.backbone, self.crops = backbone, crops
        # Turned onto their main axes, the teacher's vectors fit the student's dimensions.
        axes = np.linalg.eigh(teacher.T @ teacher)[1][:, ::-1][:, :EMBEDDING]
        self.targets = np.pad(unit(teacher @ axes), [(0, 0), (0, EMBEDDING - axes.shape[1])])

    def batch(self, draws: Sequence[np.random.Generator]) -> tuple[Tensor, ...]:
        picks = [rng.integers(len(self.targets)) for rng in draws]
        views = [augment.varied(self.crops[i], rng) for i, rng in zip(picks, draws, strict=True)]
        return self.backbone.batch_of(views), torch.tensor(self.targets[picks])

    def forward(self, views: Tensor, targets: Tensor) -> Tensor:
        return 1 - functional.cosine_similarity(self.backbone(views).float(), targets).mean()

    def phases(self) -> list[list[ParameterGroup]]:
        return [[(list(self.parameters()), 1.0)]]
