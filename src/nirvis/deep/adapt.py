"""Fine-tune a recogniser so that a person's NIR faces land where it already puts their photos."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from nirvis.arrays import unit
from nirvis.datasets import Sample, people_of, sides_of
from nirvis.datasets.scoring import Vectors
from nirvis.deep import augment
from nirvis.deep.backbone import Backbone
from nirvis.deep.losses import margin_loss
from nirvis.deep.trainer import ParameterGroup, Task
from nirvis.faces import Crop

_MARGIN = 0.6
_KEEP_VIS = 3.0
_VIS_AS_NIR = 0.3


class Adaptation(Task):
    """A cosine-margin softmax whose classes are fixed at the untuned network's mean VIS vectors.

    Fixed classes can't drift to suit a few people, and they need no simultaneous pairs. Photos are
    also held to their own untuned vectors, which keeps VIS against VIS as it was.
    """

    classes: Tensor

    def __init__(self, backbone: Backbone, crops: Mapping[Sample, Crop], untuned: Vectors) -> None:
        super().__init__()
        self.backbone, self.crops, self.untuned = backbone, crops, untuned
        photos, others = sides_of(crops)
        self.labels = {person: label for label, person in enumerate(people_of(photos))}
        sums = np.zeros((len(self.labels), len(untuned[photos[0]])), np.float32)
        for photo in photos:
            sums[self.labels[photo.subject]] += untuned[photo]
        self.register_buffer("classes", torch.tensor(unit(sums)))
        # Drawn evenly from the two, as a camera easily gives a hundred frames for each photo.
        self.pools = [photos, [sample for sample in others if sample.subject in self.labels]]

    def batch(self, draws: Sequence[np.random.Generator]) -> tuple[Tensor, ...]:
        picks, views, is_photo = [], [], []
        for rng in draws:
            pool = self.pools[rng.integers(2)] or self.pools[0]
            picks.append(pool[rng.integers(len(pool))])
            view = augment.mostly_plain(self.crops[picks[-1]].pixels, rng)
            is_photo.append(pool is self.pools[0] and rng.random() >= _VIS_AS_NIR)
            views.append(view if is_photo[-1] else augment.like_nir(view, rng))
        return (
            self.backbone.batch_of(views),
            torch.tensor([self.labels[sample.subject] for sample in picks]),
            torch.tensor(np.array([self.untuned[sample] for sample in picks])),
            torch.tensor(is_photo),
        )

    def forward(self, views: Tensor, labels: Tensor, untuned: Tensor, is_photo: Tensor) -> Tensor:
        vectors = functional.normalize(self.backbone(views).float())
        drift = (1 - (vectors * untuned).sum(dim=1)) * is_photo
        cosines = (vectors @ self.classes.T).float()
        return margin_loss(cosines, labels, _MARGIN) + _KEEP_VIS * drift.mean()

    def phases(self) -> list[list[ParameterGroup]]:
        return [[(self.backbone.feature_parameters(), 1.0)]]
