"""The accuracy figures in the docs that no single nirvis command gives."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

import nirvis
from benchmarks.measure import NIRVIS, note, process
from nirvis import Workspace
from nirvis.arrays import Floats
from nirvis.datasets import Sample
from nirvis.datasets.dataset import Dataset, Fold, shuffled_people
from nirvis.datasets.scoring import compare
from nirvis.experiments.tables import percent


def _rates(metrics: dict) -> str:
    return f"rank-1 {percent(metrics['rank1'])}, VR {percent(metrics['vr_at_far']['0.001'])}"


class _Projected(nirvis.Encoder):
    def __init__(self, encoder: nirvis.Encoder, mean: Floats, axes: Floats) -> None:
        self.encoder, self.mean, self.axes, self.alignment = encoder, mean, axes, encoder.alignment

    def encode(self, crop: nirvis.Crop) -> Floats:
        vector = self.encoder.encode(crop)
        return self.axes @ (vector / np.linalg.norm(vector) - self.mean)


class _Pca(nirvis.Recipe, frozen=True):
    """The default model's embedding, cut to 128 dimensions."""

    centred: bool = True

    def fit(self, samples: Sequence[Sample], workspace: Workspace) -> nirvis.Encoder:
        encoder = nirvis.load_model().encoder
        vectors = np.array(list(workspace.embed(encoder, samples).values()))
        mean = vectors.mean(axis=0) * self.centred
        return _Projected(encoder, mean, np.linalg.svd(vectors - mean)[2][:128])


def pca(data: Path, scratch: Path) -> None:
    for centred in (True, False):
        result = nirvis.evaluate(data / "rap3df/folds.csv", recipe=_Pca(centred=centred))
        note(f"PCA to 128 dimensions, centred: {centred}: {_rates(result.metrics)}")


def _london(data: Path) -> Fold:
    """Each person's neutral, frontal photo against their nine others."""
    photos = [Sample(path, path.parent.name, "vis") for path in sorted(data.glob("london/*/*.jpg"))]
    gallery = [photo for photo in photos if "neutral_front" in photo.source.name]
    return Fold("1", [], gallery, [photo for photo in photos if photo not in gallery])


def _false_accepts(model: nirvis.Model, fold: Fold, workspace: Workspace) -> tuple[int, int]:
    vectors = workspace.embed(model.encoder, fold.test)
    impostor = compare(fold.gallery, fold.probes, vectors).roc().impostor
    return int((impostor >= model.thresholds.at(0.001, "nir", "vis")).sum()), len(impostor)


def adapt(data: Path, scratch: Path) -> None:
    """Each fold's test people, after training on some of its training people."""
    folds, workspace = nirvis.load_dataset(data / "rap3df/folds.csv").folds, Workspace()
    for people in (10, 20, 57):
        rates, errors, tuned = [], [], 0
        for fold in folds:
            chosen = shuffled_people(fold.train, seed=1)[:people]
            model = nirvis.train([sample for sample in fold.train if sample.subject in chosen])
            alone = Dataset(fold.name, fold.test, [Fold(fold.name, [], fold.gallery, fold.probes)])
            metrics = nirvis.evaluate(alone, model).metrics
            rates.append([metrics["rank1"]["mean"], metrics["vr_at_far"]["0.001"]["mean"]])
            errors.append(_false_accepts(model, fold, workspace))
            tuned += model.provenance["check"]["verdict"].startswith("Tuned")
        note(
            "{} people: rank-1 {:.1%}, VR {:.1%}; ".format(people, *np.mean(rates, axis=0))
            + "the stored threshold let in {} of {:,} impostors; ".format(*np.sum(errors, axis=0))
            + f"tuning was kept in {tuned} of {len(folds)} folds"
        )


def london(data: Path, scratch: Path) -> None:
    """What fitting to the NIR camera costs, and what it does to VIS against VIS."""
    model, fold = scratch / "all.nirvis", _london(data)
    note(
        f"train, 86 people: {process(*NIRVIS, 'train', data / 'rap3df/images.csv', '--out', model)}"
    )
    result = nirvis.evaluate(Dataset("london", fold.test, [fold]), ["edgeface-xs", model])
    for label, metrics in result.methods.items():
        note(f"London, {label}: {_rates(metrics)}")
