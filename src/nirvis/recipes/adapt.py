"""The default recipe: fit a published recogniser to the user's own camera."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from nirvis import graphs
from nirvis.datasets import Sample, people_of, set_aside
from nirvis.decision.calibration import Faces, calibrated
from nirvis.defaults import DEFAULT_MODEL
from nirvis.models import Encoder, Model, OnnxEncoder, load_model
from nirvis.models.export import network_of
from nirvis.recipes.recipe import DeepRecipe, Figures, Rate, figures
from nirvis.recipes.workspace import Workspace

_EPOCHS = 8
_FEWEST_STEPS, _MOST_STEPS = 60, 3000
# How far to go from the starting weights towards the tuned ones, in order of preference.
# Stopping short keeps more of what the network knew about people it wasn't tuned on.
_SHARES = (0.55, 0.7, 0.4, 0.2)


class Adapt(DeepRecipe, frozen=True, kw_only=True):
    backbone: str = DEFAULT_MODEL
    learning_rate: Rate = 1e-4

    def fit(self, samples: Sequence[Sample], workspace: Workspace) -> Encoder:
        """Just what `train` would hand back, so that an evaluation measures that."""
        return self.model(samples, workspace).encoder

    def model(self, samples: Sequence[Sample], workspace: Workspace) -> Model:
        start = load_model(self.backbone)
        untuned = network_of(start, "adapted")
        learnt, aside = set_aside(list(workspace.crops(samples, untuned.alignment)), self.seed)
        tuned = self._tuned(untuned, learnt, workspace)

        def faces_by(encoder: Encoder) -> Faces:
            return workspace.faces(workspace.embed(encoder, aside), encoder.alignment)

        before = figures(faces_by(untuned), start.thresholds)
        for share in (*_SHARES, 0):
            encoder = _between(untuned, tuned, share) if share else untuned
            faces = faces_by(encoder)
            thresholds = calibrated(faces, start.thresholds)
            if _is_no_worse(after := figures(faces, thresholds), before):
                break
        verdict = (
            f"Tuned on the other {len(people_of(learnt))} people."
            if share
            else f"Tuning did worse on them, so the weights stay those of {Path(start.name).name}."
        )
        check = {"people": len(people_of(aside)), "before": before, "after": after}
        return Model(encoder, thresholds, {"check": check | {"verdict": verdict}})

    def _tuned(
        self, start: OnnxEncoder, samples: Sequence[Sample], workspace: Workspace
    ) -> OnnxEncoder:
        from nirvis.deep.adapt import Adaptation
        from nirvis.deep.backbone import Backbone
        from nirvis.deep.trainer import Trainer

        crops = workspace.crops(samples, start.alignment)
        task = Adaptation(Backbone(start), crops, workspace.embed(start, samples))
        steps = np.clip(_EPOCHS * len(samples) / self.batch, _FEWEST_STEPS, _MOST_STEPS)
        record = workspace.record("adapt", (self, start.digest), samples)
        Trainer(task, self.schedule(float(steps)), record).run()
        return task.backbone.encoder()


def _between(start: OnnxEncoder, end: OnnxEncoder, share: float) -> OnnxEncoder:
    assert start.architecture
    old, new = graphs.tensors_of(start.model()), graphs.tensors_of(end.model())
    mixed = {name: old[name] + np.float32(share) * (new[name] - old[name]) for name in old}
    return OnnxEncoder.from_tensors(start.architecture, mixed)


def _is_no_worse(after: Figures, before: Figures) -> bool:
    keys = "right_names", "rank1", "vr_at_1_percent"
    return all((after[key] or 0) >= (before[key] or 0) for key in keys)
