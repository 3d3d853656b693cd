"""A gallery and its confirmed visits, as a data set to train on."""

from dataclasses import dataclass
from pathlib import Path

from nirvis.datasets import Dataset, Sample
from nirvis.datasets.dataset import FEWEST_TO_TRAIN
from nirvis.decision import Who
from nirvis.errors import NirvisError
from nirvis.faces import NIR, VIS
from nirvis.gallery import Gallery
from nirvis.gallery.store import TemplateInfo
from nirvis.gallery.templates import patch_source
from nirvis.review.visits import Visits

WORTH_TRAINING = 10
_MOST_VISITS = 15
_PHOTOS = 10


@dataclass(frozen=True)
class Readiness:
    people: int
    """Those with both a colour photo and a confirmed visit whose face is kept."""
    visits: int
    wanted: int = WORTH_TRAINING
    """From this many people on, training is worth it."""


def _confirmed(gallery: Gallery) -> dict[Who, list[str]]:
    """Each person's visits, the oldest first."""
    found: dict[Who, list[str]] = {}
    for visit in Visits(gallery).find(state="confirmed"):
        if visit.who and visit.has_face:
            found.setdefault(visit.who, []).append(visit.visit)
    return found


def readiness(gallery: Gallery) -> Readiness:
    confirmed = _confirmed(gallery)
    with gallery.core.reading() as store:
        ready = confirmed.keys() & store.people_with_photos() if confirmed else set()
    return Readiness(len(ready), sum(len(confirmed[who]) for who in ready))


def dataset_of(gallery: Gallery, *, for_training: bool = True) -> Dataset:
    """Colour photos are one side, and all that cameras saw the other.

    Training leaves out the people whom no camera has seen, as they teach nothing about cameras.
    """
    name, visits, confirmed = str(gallery.path), Visits(gallery), _confirmed(gallery)
    if not gallery.keeps_faces:
        raise NirvisError(f"{name}: keeps no faces to learn from; see `nirvis gallery faces`")
    enrolled: dict[Who, list[TemplateInfo]] = {}
    for info in gallery.templates():
        if info.has_face:
            enrolled.setdefault(info.who, []).append(info)
    samples, usable = [], 0
    for who, templates in enrolled.items():
        photos = [info for info in templates if info.modality == VIS][:_PHOTOS]
        frames = [info for info in templates if info.modality != VIS][:_PHOTOS]
        if for_training and not (photos and (frames or who in confirmed)):
            continue
        with gallery.core.reading() as store:
            patches = {store.patch(t.template): t.modality or NIR for t in (*photos, *frames)}
        for visit in confirmed.get(who, [])[-_MOST_VISITS:]:
            for look in visits.looks(visit):
                patches.setdefault(look.patch, NIR)
        usable += 1
        samples += [
            Sample(patch_source(patch, f"a face of {who}"), str(who), modality)
            for patch, modality in patches.items()
            if patch
        ]
    if for_training and usable < FEWEST_TO_TRAIN:
        raise NirvisError(
            f"{name}: training needs {FEWEST_TO_TRAIN} people with both a colour photo and a "
            f"confirmed visit, and there are {usable}. Confirm more with `nirvis review confirm`."
        )
    return Dataset(Path(name).name, samples)
