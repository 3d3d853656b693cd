"""The IDR paper's second stage, and its two ablations, DR and IDRm."""

from collections.abc import Sequence
from typing import Annotated, Literal

import msgspec
import numpy as np

from nirvis import graphs
from nirvis.arrays import Floats
from nirvis.datasets import Sample, people_of
from nirvis.defaults import DEFAULT_MODEL
from nirvis.errors import NirvisError
from nirvis.faces import MODALITIES
from nirvis.models import Encoder, OnnxEncoder, load_model
from nirvis.models.export import network_of
from nirvis.progress import log
from nirvis.recipes.recipe import DeepRecipe, Rate, Weight
from nirvis.recipes.workspace import Workspace

_VIEWS = 8
_MOST_VIEWS = 12_000
_WARM_VIEWS = 4_000


class Idr(DeepRecipe, frozen=True, kw_only=True):
    backbone: str = DEFAULT_MODEL
    """A model, or lightcnn-9, -29 or -29v2 for an untrained network."""
    width: Annotated[float, msgspec.Meta(ge=1 / 16, le=4)] = 1.0
    """Of an untrained Light CNN."""
    dimensions: Annotated[int, msgspec.Meta(ge=1, le=4096)] = 128
    maxout: bool = True
    unique: bool = True
    """Give each spectrum a subspace of its own, P."""
    orthogonality: Weight = 0.1
    """λ."""
    epochs: Rate = 4.0
    """Passes over the pictures, unless `steps` is given."""
    backbone_rate: Weight = 0.1
    """Θ's learning rate as a multiple of W's. At 0, and for any ONNX file, Θ is frozen."""
    augmentation: Literal["shifted", "varied", "mostly_plain"] = "varied"
    """A function of `nirvis.deep.augment`. The paper's is "shifted"."""
    warm: bool = False
    """Start W from the backbone's own embedding instead of at random."""

    def fit(self, samples: Sequence[Sample], workspace: Workspace) -> Encoder:
        from nirvis.deep import augment, idr
        from nirvis.deep.backbone import Backbone
        from nirvis.deep.frozen import FrozenFeatures
        from nirvis.deep.trainer import Trainer

        start = workspace.keep("backbone", (self.backbone, self.width, self.seed), self._start)
        crops = workspace.crops(samples, start.alignment)
        samples = list(crops)
        if len(people_of(samples)) < 2 or {sample.modality for sample in samples} != set(
            MODALITIES
        ):
            raise NirvisError("IDR needs VIS and NIR faces of at least two people")
        labels = np.unique([sample.subject for sample in samples], return_inverse=True)[1]
        vary = getattr(augment, self.augmentation)
        backbone = Backbone(start) if start.architecture and self.backbone_rate else None
        frozen = workspace.keep(
            "features",
            (start.digest, vary, self.seed),
            lambda: FrozenFeatures(start, vary, self.seed),
        )
        some = frozen.of(dict(list(crops.items())[:: 1 + len(crops) // 32]), views=1)
        gain = float(np.square(some).mean() ** -0.5)  # Backbones differ widely in the size of X.

        m, d = len(some[0][0]), self.dimensions * (2 if self.maxout else 1)
        if self.unique and m < 2 * d:
            raise NirvisError(
                f"{self.backbone}: has {m} features, too few for two orthogonal subspaces of {d}"
            )
        head = idr.IdrHead(
            m, d, labels.max() + 1,
            use_maxout=self.maxout, unique=self.unique, orthogonality=self.orthogonality,
            cosine=self.warm, seed=self.seed,
        )  # fmt: skip
        if self.warm:
            step = 1 + len(crops) // _WARM_VIEWS
            chosen = dict(list(crops.items())[::step])
            views = min(_VIEWS, _WARM_VIEWS // len(chosen))
            x, embeddings = frozen.with_embeddings(chosen, views)
            head.start_from(gain * x, embeddings, np.repeat(labels[::step], views))

        stored = [] if backbone else frozen.of(crops, min(_VIEWS, 1 + _MOST_VIEWS // len(crops)))

        def view(index: int, rng: np.random.Generator) -> Floats:
            if backbone:
                return start.batch_of(vary(crops[samples[index]].pixels, rng))
            return stored[index][rng.integers(len(stored[index]))][None]

        modalities = [sample.modality for sample in samples]
        task = idr.IdrTask(head, backbone, view, labels, modalities, gain, self.backbone_rate)
        schedule = self.schedule(self.epochs * len(samples) / (2 * self.batch))
        Trainer(task, schedule, workspace.record("idr", (self, start.digest), samples)).run()
        if self.unique:
            log.info("The overlap of W and P ended at %.2g", head.overlap())
        tuned = backbone.encoder() if backbone else start
        graph = graphs.with_projection(
            graphs.last_map(tuned.model()), gain * head.w.numpy(), self.maxout
        )
        return OnnxEncoder(graph, start.preprocessing)

    def _start(self) -> OnnxEncoder:
        from nirvis.deep.backbone import untrained_light_cnn

        if self.backbone in graphs.ARCHITECTURES and self.backbone.startswith("lightcnn"):
            return untrained_light_cnn(self.backbone, self.width, self.seed)
        return network_of(load_model(self.backbone), "a backbone")
