"""The IDR head and its loss (He, Wu, Sun and Tan, AAAI 2017). Equation numbers are the paper's."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from nirvis.arrays import Floats, Integers, unit
from nirvis.deep.backbone import Backbone, seeded
from nirvis.deep.lightcnn import maxout
from nirvis.deep.losses import margin_loss
from nirvis.deep.trainer import ParameterGroup, Task
from nirvis.errors import NirvisError
from nirvis.faces import MODALITIES

_RIDGE = 0.01
_MARGIN = 0.4


class IdrHead(nn.Module):
    """W for identity and, with `unique`, a P for each spectrum. All are stored m × d.

    The two softmax classifiers share their weights on WX, as nothing else ties the spectra.
    With `cosine`, their logits are cosines with a margin instead of plain products.
    """

    def __init__(
        self,
        m: int,
        d: int,
        people: int,
        *,
        use_maxout: bool = True,
        unique: bool = True,
        orthogonality: float = 1.0,
        cosine: bool = False,
        seed: int = 0,
    ) -> None:
        super().__init__()
        self.use_maxout, self.orthogonality, self.cosine = use_maxout, orthogonality, cosine
        width = d // 2 if use_maxout else d
        spectra = MODALITIES if unique else ()

        def uniform(rows: int, columns: int) -> nn.Parameter:  # Equation 10.
            return nn.Parameter(torch.empty(rows, columns).uniform_(-(rows**-0.5), rows**-0.5))

        with seeded(seed):
            self.w = uniform(m, d)
            self.shared_classes = uniform(width, people)
            self.p = nn.ParameterDict({spectrum: uniform(m, d) for spectrum in spectra})
            self.unique_classes = nn.ParameterDict({s: uniform(width, people) for s in spectra})

    @torch.no_grad()
    def start_from(self, x: Floats, embeddings: Floats, labels: Integers) -> None:
        """Make WX imitate the backbone's embeddings of the same views, on their main axes."""
        width = len(self.shared_classes)
        if embeddings.shape[1] < width:
            raise NirvisError(f"the backbone's embedding has fewer than {width} dimensions")
        features, wanted = torch.tensor(x).double(), torch.tensor(unit(embeddings)).double()
        gram = features @ features.T
        factor = torch.linalg.cholesky(gram + _RIDGE * gram.diag().mean() * torch.eye(len(gram)))
        lengths = torch.ones(len(x), 1)
        # Only directions are wanted, so each round lets every view have the length that suits W.
        for _ in range(4):
            w = features.T @ torch.cholesky_solve(wanted * lengths, factor)
            lengths = (features @ w).norm(dim=1, keepdim=True)
        # A few people don't show all the ways that faces differ. The map's own axes cover the rest.
        seen, own = wanted.T @ wanted, w.T @ w
        axes = torch.linalg.eigh(seen / seen.trace() + own / own.trace())[1][:, -width:]
        w, wanted = w @ axes, wanted @ axes
        w *= self.w.norm() / w.norm()
        # The larger of two equal halves is either; a little noise lets them grow apart.
        self.w.copy_(w.repeat(1, 2 if self.use_maxout else 1) + 0.01 * self.w)
        basis = torch.linalg.qr(self.w).Q
        for p in self.p.values():
            p.copy_(0.1 * (p - basis @ (basis.T @ p)))
        means = torch.zeros(self.shared_classes.T.shape).index_add(
            0, torch.tensor(labels), wanted.float()
        )
        self.shared_classes.copy_(functional.normalize(means + 1e-3 * self.shared_classes.T).T)
        for classes in self.unique_classes.values():
            classes *= 0.1

    def project(self, x: Tensor, matrix: Tensor) -> Tensor:
        return maxout(x @ matrix) if self.use_maxout else x @ matrix

    def softmax_loss(self, x: Tensor, labels: Tensor, spectrum: str) -> Tensor:
        features = self.project(x, self.w)
        classes: Tensor = self.shared_classes
        if self.p:  # Equation 1.
            features = torch.cat([features, self.project(x, self.p[spectrum])], dim=1)
            classes = torch.cat([classes, self.unique_classes[spectrum]])
        if not self.cosine:
            return functional.cross_entropy(features @ classes, labels)
        cosines = functional.normalize(features, dim=1) @ functional.normalize(classes, dim=0)
        return margin_loss(cosines, labels, _MARGIN)

    def penalty(self) -> Tensor:
        """λ Σ ‖PᵀW‖². The paper prints half of its gradient, a factor that λ absorbs."""
        overlaps = [(p.T @ self.w).square().sum() for p in self.p.values()]
        return self.orthogonality * sum(overlaps, self.w.new_zeros(()))

    def forward(self, x: Tensor, labels: Tensor) -> Tensor:
        """Equation 4, for a batch whose first half is VIS and second half NIR."""
        halves = zip(x.chunk(2), labels.chunk(2), MODALITIES, strict=True)
        loss = torch.stack([self.softmax_loss(*half) for half in halves]).sum()
        return loss + self.penalty()

    def overlap(self) -> float:
        """The largest ‖PᵀW‖ / (‖P‖ ‖W‖): 0 for orthogonal subspaces."""
        w = self.w.detach()
        ratios = [
            (p.T @ w).norm() / (p.norm() * w.norm()) for p in map(Tensor.detach, self.p.values())
        ]
        return float(max(ratios, default=0))


class IdrTask(Task):
    """Algorithm 1. Without a backbone Θ is frozen, and `view` gives features instead of pixels."""

    def __init__(
        self,
        head: IdrHead,
        backbone: Backbone | None,
        view: Callable[[int, np.random.Generator], Floats],
        labels: Integers,
        modalities: Sequence[str],
        gain: float,
        backbone_rate: float,
    ) -> None:
        super().__init__()
        self.head, self.backbone, self.view, self.labels = head, backbone, view, labels
        self.gain, self.backbone_rate = gain, backbone_rate
        self.pools = [np.flatnonzero(np.array(modalities) == modality) for modality in MODALITIES]

    def batch(self, draws: Sequence[np.random.Generator]) -> tuple[Tensor, ...]:
        """An example is one VIS and one NIR picture, combined at random as in the paper."""
        picks = [(int(rng.choice(pool)), rng) for pool in self.pools for rng in draws]
        labels = self.labels[[index for index, _ in picks]]
        return torch.from_numpy(np.concatenate([self.view(*pick) for pick in picks])), torch.tensor(
            labels
        )

    def forward(self, views: Tensor, labels: Tensor) -> Tensor:
        x = self.backbone.features(views).flatten(1) if self.backbone else views
        with torch.autocast(x.device.type, enabled=False):  # Rounding would swamp a small PᵀW.
            loss: Tensor = self.head(self.gain * x.float(), labels)
        return loss

    def phases(self) -> list[list[ParameterGroup]]:
        head = [(list(self.head.parameters()), 1.0)]
        if self.backbone is None:
            return [head]
        return [[(self.backbone.feature_parameters(), self.backbone_rate)], head]
