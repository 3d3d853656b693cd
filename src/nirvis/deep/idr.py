"""The IDR head and its loss (He, Wu, Sun and Tan, AAAI 2017). Equation numbers are the paper's."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from nirvis.arrays import Array, Floats, Integers
from nirvis.deep.backbone import Backbone, seeded
from nirvis.deep.lightcnn import LightCnn, maxout
from nirvis.deep.losses import margin_loss
from nirvis.deep.trainer import ParameterGroup, Task

_MARGIN = 0.6
_HALVES_APART = 0.01  # The larger of two equal halves is either; noise lets them grow apart.
_FAINT = 0.1  # P starts this much smaller than W, so that it doesn't drown what W knows.
_VIEWS_AT_ONCE = 64


class IdrHead(nn.Module):
    """W for identity and, with `unique`, a P for each modality. All are stored m × d.

    The softmax classifiers share their weights on WX, as nothing else ties the modalities.
    With `cosine`, their logits are cosines with a margin instead of plain products.
    """

    def __init__(
        self,
        m: int,
        d: int,
        people: int,
        *,
        modalities: int = 2,
        use_maxout: bool = True,
        unique: bool = True,
        orthogonality: float = 1.0,
        cosine: bool = False,
        seed: int = 0,
    ) -> None:
        super().__init__()
        self.modalities, self.use_maxout = modalities, use_maxout
        self.orthogonality, self.cosine = orthogonality, cosine
        width, own = d // 2 if use_maxout else d, range(modalities if unique else 0)

        def uniform(rows: int, columns: int) -> nn.Parameter:  # Equation 10.
            return nn.Parameter(torch.empty(rows, columns).uniform_(-(rows**-0.5), rows**-0.5))

        with seeded(seed):
            self.w = uniform(m, d)
            self.shared_classes = uniform(width, people)
            self.p = nn.ParameterList([uniform(m, d) for _ in own])
            self.unique_classes = nn.ParameterList([uniform(width, people) for _ in own])

    @torch.no_grad()
    def start_from(self, w: Floats, x: Floats, labels: Integers) -> None:
        """Begin at this m × width matrix, with each class at the mean of its rows of `x`."""
        halves = torch.tensor(w).repeat(1, 2 if self.use_maxout else 1)
        self.w.copy_(halves * (self.w.norm() / halves.norm()) + _HALVES_APART * self.w)
        basis = torch.linalg.qr(self.w).Q
        for p, classes in zip(self.p, self.unique_classes, strict=True):
            p.copy_(_FAINT * (p - basis @ (basis.T @ p)))
            classes *= _FAINT
        vectors = functional.normalize(self.project(torch.tensor(x), self.w))
        # Their random start, faintly, gives a direction to a class without rows.
        sums = (1e-3 * self.shared_classes.T).index_add(0, torch.tensor(labels), vectors)
        self.shared_classes.copy_(functional.normalize(sums).T)

    def project(self, x: Tensor, matrix: Tensor) -> Tensor:
        return maxout(x @ matrix) if self.use_maxout else x @ matrix

    def softmax_loss(self, x: Tensor, labels: Tensor, modality: int) -> Tensor:
        features = self.project(x, self.w)
        classes: Tensor = self.shared_classes
        if self.p:  # Equation 1.
            features = torch.cat([features, self.project(x, self.p[modality])], dim=1)
            classes = torch.cat([classes, self.unique_classes[modality]])
        if not self.cosine:
            return functional.cross_entropy(features @ classes, labels)
        cosines = functional.normalize(features, dim=1) @ functional.normalize(classes, dim=0)
        return margin_loss(cosines, labels, _MARGIN)

    def penalty(self) -> Tensor:
        """λ Σ ‖PᵀW‖². The paper prints half of its gradient, a factor that λ absorbs."""
        overlaps = [(p.T @ self.w).square().sum() for p in self.p]
        return self.orthogonality * sum(overlaps, self.w.new_zeros(()))

    def forward(self, x: Tensor, labels: Tensor) -> Tensor:
        """Equation 4, for a batch with an equal part of each modality, in order."""
        count = self.modalities
        parts = zip(x.chunk(count), labels.chunk(count), range(count), strict=True)
        return torch.stack([self.softmax_loss(*part) for part in parts]).sum() + self.penalty()

    def overlap(self) -> float:
        """The largest ‖PᵀW‖ / (‖P‖ ‖W‖): 0 for orthogonal subspaces."""
        w = self.w.detach()
        ratios = [(p.T @ w).norm() / (p.norm() * w.norm()) for p in map(Tensor.detach, self.p)]
        return float(max(ratios, default=0))


class IdrTask(Task):
    """Algorithm 1. Without a backbone Θ is frozen, and `view` gives features instead of pixels.

    `pools` lists the pictures of each modality. X is multiplied by `gain`.
    """

    def __init__(
        self,
        head: IdrHead,
        backbone: Backbone | None,
        *,
        view: Callable[[int, np.random.Generator], Array],
        labels: Integers,
        pools: Sequence[Integers],
        gain: float = 1.0,
        backbone_rate: float = 1.0,
    ) -> None:
        super().__init__()
        self.head, self.backbone, self.view, self.labels = head, backbone, view, labels
        self.pools, self.gain, self.backbone_rate = pools, gain, backbone_rate
        # The paper's own loss stays in float32.
        self.mixed_on_cpu = bool(
            backbone and head.cosine and isinstance(backbone.network, LightCnn)
        )

    def _stacked(self, views: Sequence[Array]) -> Tensor:
        return self.backbone.batch_of(views) if self.backbone else torch.from_numpy(np.array(views))

    def _x(self, views: Tensor) -> Tensor:
        features = self.backbone.features(views) if self.backbone else views
        return self.gain * features.flatten(1).float()

    def batch(self, draws: Sequence[np.random.Generator]) -> tuple[Tensor, ...]:
        """An example is one picture of each modality, combined at random as in the paper."""
        picks = [(int(pool[rng.integers(len(pool))]), rng) for pool in self.pools for rng in draws]
        labels = self.labels[[index for index, _ in picks]]
        return self._stacked([self.view(*pick) for pick in picks]), torch.tensor(labels)

    def forward(self, views: Tensor, labels: Tensor) -> Tensor:
        x = self._x(views)
        with torch.autocast(x.device.type, enabled=False):  # Rounding would swamp a small PᵀW.
            loss: Tensor = self.head(x, labels)
        return loss

    def phases(self) -> list[list[ParameterGroup]]:
        head = [(list(self.head.parameters()), 1.0)]
        if self.backbone is None:
            return [head]
        return [[(self.backbone.feature_parameters(), self.backbone_rate)], head]

    @torch.no_grad()
    def subspaces(self, views: Sequence[Array]) -> list[Floats]:
        """WX for each view, then each modality's PX."""
        head, firsts = self.head, range(0, len(views), _VIEWS_AT_ONCE)
        batches = (self._stacked(views[first : first + _VIEWS_AT_ONCE]) for first in firsts)
        x = torch.cat([self._x(batch.to(head.w.device)) for batch in batches])
        return [head.project(x, matrix).cpu().numpy() for matrix in (head.w, *head.p)]
