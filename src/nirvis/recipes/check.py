"""From a fitted encoder to a Model: thresholds and a check, both on people it never saw."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nirvis.datasets import Sample, people_of, set_aside, sides_of
from nirvis.datasets.scoring import compare_in_turn
from nirvis.decision import Thresholds
from nirvis.decision.calibration import Faces, calibrated
from nirvis.decision.thresholds import FEWEST_PEOPLE
from nirvis.decision.trial import right_names
from nirvis.models import Model, OnnxEncoder
from nirvis.progress import log
from nirvis.recipes.recipe import Fitted, Recipe
from nirvis.recipes.workspace import Workspace

_RATES = {"right_names": "right names", "rank1": "rank-1", "vr_at_1_percent": "VR at FAR 1%"}

Figures = dict[str, Any]


def figures(faces: Faces, thresholds: Thresholds) -> Figures:
    """How well these samples match each other's reference pictures.

    No EER: on a few people it turns on one or two hopeless pictures.
    """
    enrolled, probes = sides_of(faces)
    probes = probes or enrolled
    found: Figures = dict.fromkeys(["interval", *_RATES])
    if named := right_names(faces, thresholds, enrolled, probes):
        found |= {"right_names": named.share, "interval": [named.low, named.high]}
    if enrolled:
        vectors = {sample: face.vector for sample, face in faces.items()}
        comparison = compare_in_turn(enrolled, probes, vectors)
        roc = comparison.roc()
        found["rank1"] = float(comparison.cmc()[0]) if len(roc.genuine) else None
        found["vr_at_1_percent"] = roc.verification_rate(0.01)
    return found


@dataclass(frozen=True)
class Check:
    thresholds: Thresholds
    after: Figures
    before: Figures | None
    """Those of the model that it started from."""

    def losses(self) -> list[str]:
        """Each figure that fell, in words."""
        return [
            f"{words} {self.after[rate] or 0:.1%} against {self.before[rate]:.1%}"
            for rate, words in _RATES.items()
            if self.before and (self.after[rate] or 0) < (self.before[rate] or 0)
        ]


def check_of(
    recipe: Recipe, fitted: Fitted, aside: Sequence[Sample], workspace: Workspace
) -> Check:
    encoder, start, before, earlier = fitted.encoder, fitted.start, None, Thresholds()
    if start:
        own = workspace.faces(workspace.embed(start.encoder, aside), start.encoder.alignment)
        before = figures(own, start.thresholds)
        # A tuned network keeps its space, and so its crowd. One with a new head doesn't.
        if isinstance(encoder, OnnxEncoder) and encoder.architecture:
            earlier = start.thresholds
    faces = workspace.faces(recipe.embed(encoder, aside, workspace), encoder.alignment)
    thresholds = calibrated(faces, earlier) if len(people_of(faces)) >= FEWEST_PEOPLE else earlier
    return Check(thresholds, figures(faces, thresholds), before)


def checked(recipe: Recipe, fitted: Fitted, aside: Sequence[Sample], workspace: Workspace) -> Model:
    check = check_of(recipe, fitted, aside, workspace)
    record: dict[str, Any] = {"people": len(people_of(aside)), "after": check.after}
    verdict = fitted.findings.remark
    if fitted.start:
        record["before"] = check.before
        if losses := check.losses():
            name = Path(fitted.start.name).name
            record["worse"] = f"This model is worse than its backbone, {name}: {', '.join(losses)}."
    return Model(fitted.encoder, check.thresholds, {"check": record | {"verdict": verdict}})


def model_by(recipe: Recipe, samples: Sequence[Sample], workspace: Workspace) -> Model:
    """What `train` hands back."""
    given, withheld = (samples, []) if recipe.sets_people_aside else set_aside(samples, recipe.seed)
    fitted = Fitted.of(recipe.fit(given, workspace))
    if not (aside := withheld or fitted.aside):
        return Model(fitted.encoder)
    model = checked(recipe, fitted, aside, workspace)
    if worse := model.provenance["check"].get("worse"):
        log.warning("%s", worse)
    if recipe.refits:
        return Model(
            Fitted.of(recipe.fit(samples, workspace)).encoder, model.thresholds, model.provenance
        )
    return model
