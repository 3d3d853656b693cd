"""Train and score one fold: the unit of work that a cluster's worker takes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from nirvis.datasets import Dataset, Fold, people_of
from nirvis.datasets.scoring import compare
from nirvis.decision import Embedded, Thresholds
from nirvis.decision.calibration import Faces
from nirvis.errors import InputError, NirvisError, count_unreadable
from nirvis.experiments.embeddings import read_embeddings
from nirvis.experiments.summary import Summary, summarise
from nirvis.metrics import Comparison
from nirvis.models import Model
from nirvis.parallel import spread
from nirvis.progress import log
from nirvis.recipes import Fitted, Recipe, Workspace
from nirvis.recipes.check import check_of
from nirvis.recipes.training import seen_people

Method = Model | Recipe | Path
"""A path is that of ready embeddings."""


@dataclass(frozen=True)
class Scored:
    comparison: Comparison
    summary: Summary
    failures: list[InputError]
    found: list[Embedded | None]
    """For each of the fold's test samples. Samples themselves would come back from a cluster as
    copies, which equal nothing."""
    thresholds: Thresholds

    def faces(self, fold: Fold) -> Faces:
        return {sample: face for sample, face in zip(fold.test, self.found, strict=True) if face}


class FoldRunner:
    """Its workspace stays with it, so each process prepares a picture once for all its folds."""

    def __init__(self, dataset: Dataset, folder: Path | None) -> None:
        self.folds = dataset.folds
        self.workspace = Workspace(folder and folder.absolute(), dataset.development)
        self._everyone = people_of(dataset.samples)
        self.name = dataset.name

    def scored(
        self, method: Method, label: str, remarks: list[str], *, for_decisions: bool = False
    ) -> Iterator[Scored]:
        """Each fold in turn. What the reader should know of the method is added to `remarks`."""
        if isinstance(method, Recipe):
            jobs = [(method, k) for k in range(len(self.folds))]
            return spread(partial(self, with_thresholds=for_decisions), jobs, heavy=True)
        tested = list(dict.fromkeys(sample for fold in self.folds for sample in fold.test))
        if isinstance(method, Path):
            vectors = read_embeddings(method, tested, Path(self.name))
            ready = {sample: Embedded(vectors[sample], sample.modality) for sample in vectors}
            return (self._score(fold, ready, Thresholds()) for fold in self.folds)
        if seen := seen_people(method, tested):
            remarks.append(
                f"{label} was trained on {len(seen)} of these people, so its figures flatter it."
            )
            log.warning("%s", remarks[-1])
        faces = self.workspace.embedded(method, tested)
        return (self._score(fold, faces, method.thresholds) for fold in self.folds)

    def _score(self, fold: Fold, faces: Faces, thresholds: Thresholds) -> Scored:
        missing = {sample for sample in fold.test if sample not in faces}
        known = self.workspace.failures
        failures = [known[sample] for sample in (*fold.train, *fold.test) if sample in known]
        if missing.issuperset(fold.gallery) or missing.issuperset(fold.probes):
            cause = f" ({failures[0]})" if failures else ""
            raise NirvisError(f"{self.name}: fold {fold.name} has no faces to compare{cause}")
        vectors = {sample: face.vector for sample, face in faces.items()}
        comparison = compare(fold.gallery, fold.probes, vectors)
        summary = summarise(fold, comparison, self._everyone, missing)
        summary.unreadable = count_unreadable(failures)
        return Scored(comparison, summary, failures, list(map(faces.get, fold.test)), thresholds)

    def __call__(self, job: tuple[Recipe, int], *, with_thresholds: bool = False) -> Scored:
        recipe, fold, workspace = job[0], self.folds[job[1]], self.workspace
        if not fold.train:
            raise NirvisError(f"{self.name}: fold {fold.name} has no pictures to train on")
        fitted, thresholds = Fitted.of(recipe.fit(fold.train, workspace)), Thresholds()
        if with_thresholds and fitted.aside:
            thresholds = check_of(recipe, fitted, fitted.aside, workspace).thresholds
        vectors = recipe.embed(fitted.encoder, fold.test, workspace)
        faces = workspace.faces(vectors, fitted.encoder.alignment, told=False)
        scored = self._score(fold, faces, thresholds)
        scored.summary.findings = fitted.findings
        return scored
