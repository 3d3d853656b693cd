"""A Recipe turns training samples into an encoder. It has one duty, `fit`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

import msgspec

from nirvis.datasets import Sample
from nirvis.datasets.scoring import Vectors
from nirvis.models import Encoder, Model
from nirvis.recipes.workspace import Workspace

if TYPE_CHECKING:
    from nirvis.deep.trainer import Schedule

Count = Annotated[int, msgspec.Meta(ge=1, le=10**8)]
Rate = Annotated[float, msgspec.Meta(gt=0, le=10**6)]
Weight = Annotated[float, msgspec.Meta(ge=0, le=10**6)]


class Selection(msgspec.Struct, frozen=True):
    """What FCBF kept."""

    features: int
    keypoints: list[int]
    seconds: float


class Legibility(msgspec.Struct, frozen=True):
    """How plainly a picture's modality shows in some vectors."""

    accuracy: float
    """Of a linear classifier on people whom it didn't learn from, with modalities weighed alike."""
    variance: float
    """The share that the modality explains."""


class Findings(msgspec.Struct, frozen=True):
    """What a fit has to tell, beside its encoder."""

    remark: str = ""
    selection: Selection | None = None
    spectrum: dict[str, Legibility] = {}
    """For each of IDR's subspaces."""


@dataclass(frozen=True)
class Fitted:
    encoder: Encoder
    start: Model | None = None
    """The trained model that it began from, and is checked against."""
    aside: Sequence[Sample] = ()
    """Those of the given samples that it kept out of the training."""
    findings: Findings = field(default_factory=Findings)

    @staticmethod
    def of(result: "Encoder | Fitted") -> "Fitted":
        return result if isinstance(result, Fitted) else Fitted(result)


class Recipe(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A method and its settings. A subclass needs only `fit`."""

    seed: Annotated[int, msgspec.Meta(ge=0, lt=2**32)] = 0

    refits: ClassVar[bool] = False
    """Once the thresholds are measured, it is safe to fit again on everyone."""

    @property
    def sets_people_aside(self) -> bool:
        """If not, `train` keeps some from `fit`, to measure thresholds on."""
        return False

    def fit(self, samples: Sequence[Sample], workspace: Workspace) -> Encoder | Fitted:
        """Learn from these samples alone."""
        raise NotImplementedError

    def embed(self, encoder: Encoder, samples: Sequence[Sample], workspace: Workspace) -> Vectors:
        """The vectors of an encoder from `fit`. A recipe may know a shorter way to them."""
        return workspace.embed(encoder, samples)


class DeepRecipe(Recipe, frozen=True, kw_only=True):
    """The settings of the trainer."""

    steps: Count | None = None
    """By default they grow with the data."""
    batch: Annotated[int, msgspec.Meta(ge=1, le=2**16)] = 16
    learning_rate: Rate = 1e-3
    final_learning_rate: Weight | None = None
    """By default a hundredth of the first, as in the IDR paper."""
    optimiser: Literal["adamw", "sgd"] = "adamw"

    @property
    def sets_people_aside(self) -> bool:
        return True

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
