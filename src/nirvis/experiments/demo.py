"""The whole product on drawn faces, with nothing to download."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np

from nirvis.arrays import Floats
from nirvis.datasets import Dataset, Sample, load_dataset, people_of
from nirvis.datasets.drawn import draw_dataset
from nirvis.errors import NirvisError
from nirvis.experiments.evaluation import Evaluation, evaluate_methods
from nirvis.experiments.folds import Method
from nirvis.faces import ALIGNMENTS, VIS, Crop
from nirvis.gallery import Gallery
from nirvis.models import Encoder, Model
from nirvis.progress import log
from nirvis.recipes import Fitted, Workspace, calibrate, load_recipe, train
from nirvis.storage.files import write_text

_MARKER = "DRAWN.txt"
DRAWN = "These faces are drawn by a program, so the figures say nothing about real faces."
_SMALL_IDR = {
    "backbone": "lightcnn-9",
    "width": 1 / 8,
    "learning_rate": 2e-3,
    "backbone_rate": 1.0,
}
_IDR_PEOPLE = 4  # Times as many as the keypoint method gets by with: a network needs more.


class RawPixels(Encoder):
    """The baseline that any method must beat."""

    alignment = ALIGNMENTS["five-points"]
    digest = "raw-pixels"

    def encode(self, crop: Crop) -> Floats:
        small = cv2.resize(crop.pixels, (25, 32), interpolation=cv2.INTER_AREA).astype(np.float32)
        return np.asarray(small - small.mean()).ravel()


@dataclass(frozen=True)
class Demo:
    evaluation: Evaluation
    answers: list[tuple[str | None, str | None]]
    """For each probe, who it is (None for a stranger), and who `identify` said."""
    gallery: Path
    probe: Path


@contextmanager
def _other_people(count: int, pictures: int) -> Iterator[Sequence[Sample]]:
    with tempfile.TemporaryDirectory() as folder:
        draw_dataset(Path(folder), count, vis=pictures, nir=pictures, folds=1, seed=1)
        yield load_dataset(folder).samples


def _gallery(path: Path, dataset: Dataset, *, detected: bool) -> Gallery:
    """Half of the test people. With `detected`, faces are found as in any upload, not taken from
    the landmarks that were drawn with them."""

    def seen(samples: Iterable[Sample]) -> list[Sample]:
        return [Sample(s.source.data(), s.subject, s.modality) if detected else s for s in samples]

    fold = dataset.folds[0]
    encoder = Fitted.of(load_recipe("keypoints").fit(seen(fold.train), Workspace())).encoder
    with _other_people(4 * len(fold.gallery), 2) as others:
        model = calibrate(seen(others), Model(encoder))
    model.save(path.with_suffix(".nirvis"))
    path.unlink(missing_ok=True)
    gallery = Gallery(path, model)
    for person in people_of(fold.gallery)[::2]:
        photos = seen(s for s in dataset.samples if (s.subject, s.modality) == (person, VIS))
        gallery.enroll(f"drawn-{person}", *(photo.source for photo in photos), force=True)
    return gallery


def run_demo(out: Path, people: int = 120, idr_steps: int = 1000) -> Demo:
    if out.exists() and not (out / _MARKER).exists() and (out.is_file() or any(out.iterdir())):
        raise NirvisError(f"{out}: holds other files; give an empty or new folder with --out")
    write_text(out / _MARKER, f"Made by `nirvis demo`. {DRAWN}\n")
    log.info("Drawing %d people in VIS and NIR", people)
    draw_dataset(out / "faces", people, folds=1)
    dataset = load_dataset(out / "faces")

    log.info("Training the keypoint method")
    with _gallery(out / "demo.gallery", dataset, detected=False) as gallery:
        enrolled, answers = {person.name for person in gallery.people()}, []
        for probe in (probes := dataset.folds[0].probes):
            name, said = f"drawn-{probe.subject}", gallery.identify(probe.source)[0].match
            answers.append((name if name in enrolled else None, said))
        methods: dict[str, Method] = {"Keypoints": gallery.model, "Raw pixels": Model(RawPixels())}
    if find_spec("torch") and find_spec("timm"):
        log.info("Training a small IDR network on other drawn people")
        with _other_people(_IDR_PEOPLE * people, 3) as others:
            recipe = load_recipe("idr-128", steps=idr_steps, **_SMALL_IDR)
            methods["IDR-128, small"] = train(others, recipe)
    else:
        log.info("Leaving out IDR, which needs the 'train' extra")
    evaluation = evaluate_methods(dataset, methods, out, [DRAWN])
    named = next((p for p, (_, said) in zip(probes, answers, strict=True) if said), probes[0])
    example = Path(str(named.source.content)).relative_to(out.absolute())
    return Demo(evaluation, answers, gallery.path, out / example)


def console_gallery(out: Path) -> Path:
    """The demo's gallery again, for uploaded pictures. It needs the face finder's weights."""
    log.info("Training again on faces as the detector finds them")
    with _gallery(out / "console.gallery", load_dataset(out / "faces"), detected=True) as gallery:
        return gallery.path
