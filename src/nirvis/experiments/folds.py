"""Train and score one fold: the unit of work that a cluster's worker takes."""

from dataclasses import dataclass
from pathlib import Path

from nirvis.datasets import Dataset, Fold, people_of
from nirvis.datasets.scoring import Vectors, compare
from nirvis.errors import InputError, NirvisError, count_unreadable
from nirvis.experiments.summary import Summary, summarise
from nirvis.metrics import Comparison
from nirvis.recipes import Recipe, Workspace


@dataclass(frozen=True)
class Scored:
    comparison: Comparison
    summary: Summary
    failures: list[InputError]


class FoldRunner:
    """Its workspace stays with it, so each process prepares a picture once for all its folds."""

    def __init__(self, dataset: Dataset, folder: Path | None) -> None:
        self.folds = dataset.folds
        self.workspace = Workspace(folder and folder.absolute(), dataset.development)
        self._everyone = people_of(dataset.samples)
        self.name = dataset.name

    def score(self, fold: Fold, vectors: Vectors) -> Scored:
        missing = {sample for sample in fold.test if sample not in vectors}
        known = self.workspace.failures
        failures = [known[sample] for sample in (*fold.train, *fold.test) if sample in known]
        if missing.issuperset(fold.gallery) or missing.issuperset(fold.probes):
            cause = f" ({failures[0]})" if failures else ""
            raise NirvisError(f"{self.name}: fold {fold.name} has no faces to compare{cause}")
        comparison = compare(fold.gallery, fold.probes, vectors)
        return Scored(comparison, summarise(fold, comparison, self._everyone, missing), failures)

    def __call__(self, job: tuple[Recipe, int]) -> Scored:
        recipe, fold = job[0], self.folds[job[1]]
        if not fold.train:
            raise NirvisError(f"{self.name}: fold {fold.name} has no pictures to train on")
        self.workspace.notes = {}
        encoder = recipe.fit(fold.train, self.workspace)
        scored = self.score(fold, recipe.embed(encoder, fold.test, self.workspace))
        scored.summary.unreadable = count_unreadable(scored.failures)
        scored.summary.notes = self.workspace.notes
        return scored
