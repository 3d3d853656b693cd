"""A Recipe turns training samples into a Model."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal

import msgspec

from nirvis.datasets import Sample, people_of, set_aside
from nirvis.datasets.scoring import Vectors, compare_in_turn
from nirvis.decision import Thresholds
from nirvis.decision.calibration import Faces, calibrated, right_names
from nirvis.models import Encoder, Model
from nirvis.recipes.workspace import Workspace

if TYPE_CHECKING:
    from nirvis.deep.trainer import Schedule

Count = Annotated[int, msgspec.Meta(ge=1, le=10**8)]
Rate = Annotated[float, msgspec.Meta(gt=0, le=10**6)]
Weight = Annotated[float, msgspec.Meta(ge=0, le=10**6)]

Figures = dict[str, Any]


class Recipe(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A method and its settings. A subclass needs only `fit`."""

    seed: Annotated[int, msgspec.Meta(ge=0, lt=2**32)] = 0

    def fit(self, samples: Sequence[Sample], workspace: Workspace) -> Encoder:
        """Learn from these samples alone."""
        raise NotImplementedError

    def embed(self, encoder: Encoder, samples: Sequence[Sample], workspace: Workspace) -> Vectors:
        """The vectors of an encoder from `fit`. A recipe may know a shorter way to them."""
        return workspace.embed(encoder, samples)

    def model(self, samples: Sequence[Sample], workspace: Workspace) -> Model:
        """An encoder with thresholds from people whom it was not fitted on."""
        learnt, aside = set_aside(samples, self.seed)
        encoder = self.fit(learnt, workspace)
        faces = workspace.faces(self.embed(encoder, aside, workspace), encoder.alignment)
        thresholds = calibrated(faces, Thresholds())
        check = {"people": len(people_of(aside)), "after": figures(faces, thresholds)}
        return Model(encoder, thresholds, {"check": check})


class DeepRecipe(Recipe, frozen=True, kw_only=True):
    """The settings of the trainer."""

    steps: Count | None = None
    """By default they grow with the data."""
    batch: Annotated[int, msgspec.Meta(ge=1, le=2**16)] = 16
    learning_rate: Rate = 1e-3
    final_learning_rate: Weight | None = None
    """By default a hundredth of the first, as in the IDR paper."""
    optimiser: Literal["adamw", "sgd"] = "adamw"

    def schedule(self, default_steps: float) -> "Schedule":
        from nirvis.deep.trainer import Schedule

        final = self.final_learning_rate
        return Schedule(
            self.steps or max(1, round(default_steps)),
            self.batch,
            self.learning_rate,
            self.learning_rate / 100 if final is None else final,
            self.optimiser,
            self.seed,
        )


def figures(faces: Faces, thresholds: Thresholds, probe_modality: str = "nir") -> Figures:
    """How well these samples match each other's VIS pictures.

    No EER: on a few people it turns on one or two hopeless pictures.
    """
    found: Figures = dict.fromkeys(["right_names", "interval", "rank1", "vr_at_1_percent"])
    if named := right_names(faces, thresholds, probe_modality):
        found |= {"right_names": named.share, "interval": [named.low, named.high]}
    enrolled = [sample for sample in faces if sample.modality == "vis"]
    probes = [sample for sample in faces if sample.modality == probe_modality]
    if enrolled and probes:
        vectors = {sample: face.vector for sample, face in faces.items()}
        comparison = compare_in_turn(enrolled, probes, vectors)
        roc = comparison.roc()
        found["rank1"] = float(comparison.cmc()[0]) if len(roc.genuine) else None
        found["vr_at_1_percent"] = roc.verification_rate(0.01)
    return found
