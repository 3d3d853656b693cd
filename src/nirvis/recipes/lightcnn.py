"""Pretrain a Light CNN on VIS faces."""

import tempfile
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np

from nirvis.arrays import Pixels
from nirvis.datasets import Sample
from nirvis.errors import NirvisError
from nirvis.faces import ALIGNMENTS, VIS, Source, main_face
from nirvis.media.folders import files_under
from nirvis.models import load_model
from nirvis.recipes.recipe import DeepRecipe, Fitted
from nirvis.recipes.workspace import Workspace

_EPOCHS = 40
_CHECKED_PICTURES = 20
_ALIGNMENT = ALIGNMENTS["lightcnn"].with_margin()


class Pretrain(DeepRecipe, frozen=True, kw_only=True):
    variant: Literal["lightcnn-9", "lightcnn-29", "lightcnn-29v2"] = "lightcnn-9"
    width: Annotated[float, msgspec.Meta(ge=1 / 16, le=4)] = 1.0
    teacher: str | None = None
    """A model to imitate. The pictures then need no names."""
    batch: Annotated[int, msgspec.Meta(ge=1, le=2**16)] = 32

    def fit(self, samples: Sequence[Sample], workspace: Workspace) -> Fitted:
        """Samples with an empty subject are unlabelled."""
        from nirvis.deep.backbone import Backbone, untrained_light_cnn
        from nirvis.deep.pretrain import Classification, Distillation
        from nirvis.deep.trainer import Task, Trainer

        teacher = load_model(self.teacher) if self.teacher else None
        learnt, aside = self._split(samples)
        targets = workspace.embedded(teacher, learnt) if teacher else {}
        learnt, crops = _crops_on_disk(list(targets) if teacher else learnt, workspace)
        backbone = Backbone(untrained_light_cnn(self.variant, self.width, self.seed))
        task: Task
        if teacher:
            task = Distillation(
                backbone, crops, np.array([targets[sample].vector for sample in learnt])
            )
        else:
            labels = np.unique([sample.subject for sample in learnt], return_inverse=True)[1]
            task = Classification(backbone, crops, labels, self.seed)
        record = workspace.record("pretrain", (self, teacher and teacher.fingerprint), learnt)
        Trainer(task, self.schedule(_EPOCHS * len(learnt) / self.batch), record).run()
        return Fitted(backbone.encoder(), aside=aside)

    def _split(self, samples: Sequence[Sample]) -> tuple[list[Sample], list[Sample]]:
        """Set aside a fifth of the people who have several pictures, at most 300."""
        counts = Counter(sample.subject for sample in samples if sample.subject)
        people = sorted(person for person, count in counts.items() if count > 1)
        if len(people) < 10 and not self.teacher:
            raise NirvisError(
                f"pretraining needs folders of at least 10 people with several pictures each, "
                f"and found {len(people)}. With --teacher it learns from unlabelled faces."
            )
        count = min(300, max(4, len(people) // 5)) if len(people) >= 10 else 0
        aside: dict[str, list[Sample]] = {
            people[index]: []
            for index in np.random.default_rng(self.seed).permutation(len(people))[:count]
        }
        learnt: list[Sample] = []
        for sample in samples:
            if sample.subject or self.teacher:
                aside.get(sample.subject, learnt).append(sample)
        return learnt, [sample for own in aside.values() for sample in own[:_CHECKED_PICTURES]]


def read_vis_folder(folder: Path) -> list[Sample]:
    """A folder for each person. Pictures that lie directly in `folder` have no name."""
    if not folder.is_dir():
        raise NirvisError(f"{folder}: no such folder")
    return [
        Sample(Source.of(file), "".join(file.relative_to(folder).parts[:-1][:1]), VIS)
        for file in files_under(folder)
    ]


def _crops_on_disk(samples: Sequence[Sample], workspace: Workspace) -> tuple[list[Sample], Pixels]:
    """The samples with a face, and their crops in a nameless file: millions won't fit in memory."""
    found = []
    if workspace.folder:
        workspace.folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=workspace.folder) as file:
        for sample, crop in workspace.prepare(partial(main_face, alignment=_ALIGNMENT), samples):
            found.append(sample)
            file.write(crop.pixels.tobytes())
        if not found:
            raise NirvisError("none of the pictures has a face to train on")
        file.flush()
        return found, np.memmap(file, np.uint8, "r", shape=(len(found), *crop.pixels.shape))
