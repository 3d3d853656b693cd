"""Train, pretrain and calibrate."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, cast

import msgspec

from nirvis.datasets import Dataset, DatasetLike, Sample, load_dataset, people_of
from nirvis.decision.calibration import calibrated
from nirvis.defaults import DEFAULT_MODEL, DEFAULT_RECIPE
from nirvis.errors import NirvisError, count_unreadable
from nirvis.gallery import Gallery
from nirvis.models import Model, ModelLike, load_model
from nirvis.networks.weights import sha256_of
from nirvis.parallel import is_leader
from nirvis.progress import log
from nirvis.recipes.check import model_by
from nirvis.recipes.lightcnn import Pretrain, read_vis_folder
from nirvis.recipes.recipe import Recipe
from nirvis.recipes.registry import RecipeLike, load_recipe
from nirvis.recipes.workspace import Workspace
from nirvis.review.learning import dataset_of
from nirvis.storage.database import is_database
from nirvis.storage.files import PathLike, atomic_write, require_writable

_RECORDED_PICTURES = 50_000


def train(
    dataset: DatasetLike | Gallery,
    recipe: RecipeLike = DEFAULT_RECIPE,
    *,
    backbone: PathLike | None = None,
    fold: str | None = None,
    out: PathLike | None = None,
) -> Model:
    """Train a model on a data set's training pictures, or on those of one `fold`.

    A gallery stands for its photos and its confirmed visits.
    With `out` the model is saved there, and an interrupted run resumes.
    """
    chosen = load_recipe(recipe, backbone=backbone and str(backbone))
    samples = list(dataset_from(dataset, for_training=True).training_samples(fold))
    return _trained(chosen, samples, out)


@contextmanager
def _gallery_in(source: DatasetLike | Gallery) -> Iterator[Gallery | None]:
    if isinstance(source, str | os.PathLike) and is_database(Path(source)):
        with Gallery(source, create=False) as gallery:
            yield gallery
    else:
        yield source if isinstance(source, Gallery) else None


def dataset_from(source: DatasetLike | Gallery, *, for_training: bool, **options: Any) -> Dataset:
    """`load_dataset`, which also takes a gallery or its file. Training needs two modalities."""
    with _gallery_in(source) as gallery:
        if gallery is not None:
            return dataset_of(gallery, for_training=for_training)
    return load_dataset(cast(DatasetLike, source), photos_will_do=not for_training, **options)


def model_for(source: DatasetLike | Gallery, model: ModelLike | None) -> Model:
    """The one given, or else the gallery's, or else the default."""
    with _gallery_in(source) as gallery:
        if model is None and gallery is not None:
            return gallery.model
    return load_model(DEFAULT_MODEL if model is None else model)


def pretrain(
    folder: PathLike,
    recipe: RecipeLike = "lightcnn",
    *,
    teacher: PathLike | None = None,
    out: PathLike | None = None,
) -> Model:
    """Train a Light CNN on a folder of VIS person folders, or with a `teacher`, on any faces."""
    chosen = load_recipe(recipe, teacher=teacher and str(teacher))
    if not isinstance(chosen, Pretrain):
        raise NirvisError(f"{recipe}: not a recipe for pretraining, such as lightcnn")
    samples = read_vis_folder(Path(folder))
    return _trained(chosen, samples, out)


def calibrate(
    dataset: DatasetLike | Gallery, model: ModelLike | None = None, *, out: PathLike | None = None
) -> Model:
    """The same model with thresholds measured on a data set. Galleries made with it stay valid.

    A gallery that keeps its faces will do, with its own model, and so will a plain
    folder of people's photos.
    People whom the model was trained on are left out, as they would make the thresholds too lax.
    """
    loaded, samples = (
        model_for(dataset, model),
        list(dataset_from(dataset, for_training=False).samples),
    )
    workspace, seen = _workspace(out), seen_people(loaded, samples)
    unseen = [sample for sample in samples if sample.subject not in seen]
    if not unseen:
        raise NirvisError(f"{loaded.name}: was trained on these people; calibrate it on others")
    embedded = workspace.embedded(loaded, unseen).items()
    faces = {sample: replace(face, modality=sample.modality) for sample, face in embedded}
    provenance = loaded.provenance | {"unreadable": count_unreadable(workspace.failures.values())}
    result = Model(loaded.encoder, calibrated(faces, loaded.thresholds), provenance)
    if out is not None:
        _save(result, Path(out))
    return result


def _marks(samples: list[Sample]) -> dict[Sample, str]:
    """Short hashes of the pictures, which tell a picture again but nothing about it."""
    return {sample: digest.hex()[:12] for sample in samples if (digest := _digest(sample))}


def _digest(sample: Sample) -> bytes | None:
    try:
        return sample.source.digest()
    except NirvisError:
        return None


def _trained_on(model: Model) -> set[str]:
    return set(str(model.provenance.get("pictures", "")).split())


def seen_people(model: Model, samples: list[Sample]) -> set[str]:
    """The people among these of whom the model was trained on a picture."""
    trained_on = _trained_on(model)
    marks = _marks(samples) if trained_on else {}
    return {sample.subject for sample, mark in marks.items() if mark in trained_on}


def _workspace(out: PathLike | None) -> Workspace:
    if out is None:
        return Workspace()
    require_writable(Path(out), ".nirvis")
    return Workspace(_folder_for(Path(out)))


def _folder_for(out: Path) -> Path:
    return out.with_name(f"{out.stem}-training")


def _save(model: Model, out: Path) -> None:
    """Keeps the model that it replaces, without which that model's galleries can't be searched."""
    try:
        is_other = load_model(out).fingerprint != model.fingerprint
    except NirvisError:  # It may be one that only a newer nirvis reads.
        is_other = out.is_file()
    if is_other:
        kept = _folder_for(out) / f"replaced-{sha256_of(out)[:8]}.nirvis"
        with atomic_write(kept) as file:
            file.write(out.read_bytes())
        log.info("The earlier %s is kept as %s, for its galleries.", out, kept)
    model.save(out)


def _trained(recipe: Recipe, samples: list[Sample], out: PathLike | None) -> Model:
    workspace = _workspace(out)
    model = model_by(recipe, samples, workspace)
    settings = msgspec.to_builtins(recipe)
    marks = set(_marks(samples[:_RECORDED_PICTURES]).values())
    for key in settings.keys() & {"backbone", "teacher"}:
        if settings[key] and Path(settings[key]).is_file():
            marks |= _trained_on(load_model(settings[key]))
            settings[key] = Path(settings[key]).name  # Models get passed on; paths shouldn't.
    model.provenance = {
        "nirvis": version("nirvis"),
        "recipe": {"method": type(recipe).__name__.lower(), **settings},
        "people": len(people_of(samples)),
        "unreadable": count_unreadable(workspace.failures.values()),
        **model.provenance,
        "pictures": " ".join(sorted(marks)),
    }
    if out is not None and is_leader():
        _save(model, Path(out))
    return model
