"""The IDR paper's second stage, and its two ablations, DR and IDRm."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal

import msgspec
import numpy as np

from nirvis.arrays import Array, Integers, unit
from nirvis.datasets import Sample, modalities_of, people_of, set_aside
from nirvis.defaults import DEFAULT_MODEL
from nirvis.errors import NirvisError
from nirvis.faces import Crop
from nirvis.models import Model, OnnxEncoder, load_model
from nirvis.models.onnx_file import network_of
from nirvis.networks import graphs, surgery
from nirvis.progress import log
from nirvis.recipes.recipe import DeepRecipe, Findings, Fitted, Legibility, Rate, Weight
from nirvis.recipes.spectrum import legibility
from nirvis.recipes.workspace import Workspace

if TYPE_CHECKING:
    from nirvis.deep.frozen import FrozenFeatures
    from nirvis.deep.idr import IdrHead, IdrTask

_VIEWS, _MOST_VIEWS = 8, 12_000
_WARM_VIEWS = 3_000
_WATCHED = 6  # Pictures of each modality, of each person set aside.
_ROUND_STEPS = 160, 600

Crops = Mapping[Sample, Crop]


class Idr(DeepRecipe, frozen=True, kw_only=True):
    """With `steps` it trains that long; else in rounds, until people set aside stop gaining."""

    backbone: str = DEFAULT_MODEL
    """A model, or lightcnn-9, -29 or -29v2 for an untrained network."""
    width: Annotated[float, msgspec.Meta(ge=1 / 16, le=4)] = 1.0
    """Of an untrained Light CNN."""
    dimensions: Annotated[int, msgspec.Meta(ge=1, le=4096)] = 128
    maxout: bool = True
    unique: bool = True
    """Give each modality a subspace of its own, P."""
    orthogonality: Weight = 0.1
    """λ."""
    epochs: Rate = 8.0
    """Passes over the pictures in a round, which has 160 to 600 steps."""
    rounds: Annotated[int, msgspec.Meta(ge=1, le=999)] = 8
    """At most."""
    learning_rate: Rate = 2e-5
    backbone_rate: Weight = 5.0
    """Θ's learning rate as a multiple of W's. At 0, and for any ONNX file, Θ is frozen."""
    augmentation: Literal["shifted", "varied", "mostly_plain"] = "mostly_plain"
    """A function of `nirvis.deep.augment`. The paper's is "shifted"."""
    warm: bool = True
    """Start W from the backbone's own embedding, with a cosine margin. The paper does neither."""

    @property
    def sets_people_aside(self) -> bool:
        return self.steps is None

    @property
    def is_from_scratch(self) -> bool:
        return _is_untrained(self.backbone)

    def fit(self, samples: Sequence[Sample], workspace: Workspace) -> Fitted:
        from nirvis.deep import augment
        from nirvis.deep.frozen import FrozenFeatures

        start = workspace.once(_backbone, self.backbone, self.width, self.seed)
        network = network_of(start, "a backbone")
        found = list(workspace.crops(samples, network.alignment))
        if len(people_of(found)) < 2 or len(modalities_of(found)) < 2:
            raise NirvisError("IDR needs faces of at least two people, in two modalities")
        learnt, aside = set_aside(found, self.seed) if self.sets_people_aside else (found, [])
        frozen = workspace.once(
            FrozenFeatures, network, getattr(augment, self.augmentation), self.seed
        )
        task = self._task(network, frozen, workspace.crops(learnt, network.alignment))
        watched = _Watched.of(workspace.crops(aside, network.alignment), task, frozen)
        remark = self._train(task, watched, workspace, (self, network.digest), learnt)

        tuned = task.backbone.encoder() if task.backbone else network
        w = task.gain * task.head.w.detach().cpu().numpy()
        graph = surgery.with_projection(surgery.body_and_head(tuned.model())[0], w, self.maxout)
        findings = Findings(remark, spectrum=watched.spectrum(task, modalities_of(learnt)))
        trained = None if self.is_from_scratch else start
        return Fitted(OnnxEncoder(graph, network.preprocessing), trained, aside, findings)

    def _task(self, network: OnnxEncoder, frozen: "FrozenFeatures", crops: Crops) -> "IdrTask":
        from nirvis.deep import augment
        from nirvis.deep.backbone import Backbone
        from nirvis.deep.idr import IdrTask

        pixels, vary = [crop.pixels for crop in crops.values()], getattr(augment, self.augmentation)
        labels = np.unique([sample.subject for sample in crops], return_inverse=True)[1]
        kinds = np.array([sample.modality for sample in crops])
        head, gain = self._head(frozen, crops, labels)
        backbone = Backbone(network) if network.architecture and self.backbone_rate else None
        views = min(_VIEWS, 1 + _MOST_VIEWS // len(crops))
        stored = np.empty(0) if backbone else frozen.of(crops, views)

        def view(index: int, rng: np.random.Generator) -> Array:
            if backbone:
                return vary(pixels[index], rng)
            return stored[index][rng.integers(len(stored[index]))]

        pools = [np.flatnonzero(kinds == modality) for modality in modalities_of(crops)]
        return IdrTask(
            head, backbone,
            view=view, labels=labels, pools=pools, gain=gain, backbone_rate=self.backbone_rate,
        )  # fmt: skip

    def _head(
        self, frozen: "FrozenFeatures", crops: Crops, labels: Integers
    ) -> tuple["IdrHead", float]:
        """With the gain that brings X to unit size, in which backbones differ widely."""
        from nirvis.deep.idr import IdrHead
        from nirvis.deep.warm_start import warm_w

        wanted = _WARM_VIEWS if self.warm else 32
        some = np.arange(0, len(crops), 1 + len(crops) // wanted)
        views, samples = wanted // len(some), list(crops)
        maps = np.concatenate(list(frozen.of({samples[i]: crops[samples[i]] for i in some}, views)))
        gain, m = float(np.square(maps).mean() ** -0.5), maps[0].size
        d = self.dimensions * (2 if self.maxout else 1)
        if self.unique and m < 2 * d:
            raise NirvisError(
                f"{self.backbone}: has {m} features, too few for two orthogonal subspaces of {d}"
            )
        head = IdrHead(
            m, d, labels.max() + 1,
            modalities=len(modalities_of(crops)), use_maxout=self.maxout, unique=self.unique,
            orthogonality=self.orthogonality, cosine=self.warm, seed=self.seed,
        )  # fmt: skip
        if self.warm:
            x, owners = maps.reshape(len(maps), m), np.repeat(labels[some], views)
            w = warm_w(x, frozen.embeddings(maps), frozen.slope(maps), owners, self.dimensions)
            head.start_from(w, x, owners)
        return head, gain

    def _train(
        self,
        task: "IdrTask",
        watched: "_Watched",
        workspace: Workspace,
        settings: object,
        learnt: Sequence[Sample],
    ) -> str:
        """Gives a sentence on how it went."""
        from nirvis.deep.rounds import soft_error, train_in_rounds
        from nirvis.deep.trainer import Trainer

        def error() -> float:
            vectors = unit(task.subspaces(watched.views)[0])
            return soft_error(watched.samples, dict(zip(watched.samples, vectors, strict=True)))

        passes = self.epochs * len(learnt) / (len(task.pools) * self.batch)
        schedule = self.schedule(float(np.clip(passes, *_ROUND_STEPS)))
        record = workspace.record("idr", settings, learnt)
        if self.sets_people_aside:
            steps = train_in_rounds(task, schedule, self.rounds, error, record)
        else:
            steps = len(Trainer(task, schedule, record).run())
        if self.unique:
            log.info("The overlap of W and P ended at %.2g", task.head.overlap())
        return f"Trained for {steps:,} steps on {len(people_of(learnt))} other people."


@dataclass(frozen=True)
class _Watched:
    """A few pictures of each person set aside, as the task takes them."""

    samples: list[Sample]
    views: list[Array]

    @staticmethod
    def of(crops: Crops, task: "IdrTask", frozen: "FrozenFeatures") -> "_Watched":
        seen: Counter[tuple[str, str]] = Counter()
        chosen = {}
        for sample, crop in crops.items():
            seen[sample.subject, sample.modality] += 1
            if seen[sample.subject, sample.modality] <= _WATCHED:
                chosen[sample] = crop
        if task.backbone or not chosen:
            return _Watched(
                list(chosen), [crop.without_margin().pixels for crop in chosen.values()]
            )
        return _Watched(list(chosen), list(frozen.of(chosen, 1)[:, 0]))

    def spectrum(self, task: "IdrTask", modalities: Sequence[str]) -> dict[str, Legibility]:
        if not self.samples:
            return {}
        names = ["W", *(f"P of {modality.upper()}" for modality in modalities)]
        parts = zip(names, task.subspaces(self.views), strict=False)
        return {name: legibility(self.samples, vectors) for name, vectors in parts}


def _is_untrained(name: str) -> bool:
    return name in graphs.ARCHITECTURES and name.startswith("lightcnn")


def _backbone(name: str, width: float, seed: int) -> Model:
    from nirvis.deep.backbone import untrained_light_cnn

    if _is_untrained(name):
        log.warning(
            "%s names a network with random weights, so it learns from these pictures alone. "
            "For a trained one, give its checkpoint or what `nirvis pretrain` wrote.", name,
        )  # fmt: skip
        return Model(untrained_light_cnn(name, width, seed))
    return load_model(name)
