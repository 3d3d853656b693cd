"""The default recipe: fit a published recogniser to the user's own camera."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from nirvis.datasets import Sample, people_of, set_aside
from nirvis.defaults import DEFAULT_MODEL
from nirvis.models import OnnxEncoder, load_model
from nirvis.models.onnx_file import network_of
from nirvis.networks import graphs
from nirvis.recipes.check import check_of
from nirvis.recipes.recipe import DeepRecipe, Findings, Fitted, Rate
from nirvis.recipes.workspace import Workspace

_EPOCHS = 8
_FEWEST_STEPS, _MOST_STEPS = 60, 3000
# How far to go from the starting weights towards the tuned ones, in order of preference.
# Stopping short keeps more of what the network knew about people it wasn't tuned on.
_SHARES = (0.55, 0.7, 0.4, 0.2)


class Adapt(DeepRecipe, frozen=True, kw_only=True):
    backbone: str = DEFAULT_MODEL
    learning_rate: Rate = 1e-4

    def fit(self, samples: Sequence[Sample], workspace: Workspace) -> Fitted:
        start = load_model(self.backbone)
        untuned = network_of(start, "adapted")
        learnt, aside = set_aside(list(workspace.crops(samples, untuned.alignment)), self.seed)
        tuned = self._tuned(untuned, learnt, workspace)
        findings = Findings(f"Tuned on the other {len(people_of(learnt))} people.")
        for share in _SHARES:
            fitted = Fitted(_between(untuned, tuned, share), start, aside, findings)
            if not check_of(self, fitted, aside, workspace).losses():
                return fitted
        remark = f"Tuning did worse on them, so the weights stay those of {Path(start.name).name}."
        return Fitted(untuned, start, aside, Findings(remark))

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
