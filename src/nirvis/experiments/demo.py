"""The whole product on drawn faces, with nothing to download."""

import tempfile
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np

from nirvis.arrays import Floats
from nirvis.datasets import load_dataset, people_of
from nirvis.datasets.drawn import draw_dataset
from nirvis.errors import NirvisError
from nirvis.experiments.evaluation import Evaluation, evaluate_methods
from nirvis.experiments.folds import Method
from nirvis.faces import ALIGNMENTS, Crop
from nirvis.gallery import Gallery
from nirvis.models import Encoder, Model
from nirvis.progress import log
from nirvis.recipes import load_recipe, train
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


def _small_idr(people: int, steps: int) -> Model:
    log.info("Training a small IDR network on %d other drawn people", people)
    with tempfile.TemporaryDirectory() as folder:
        draw_dataset(Path(folder), people, vis=3, nir=3, folds=1, seed=1)
        recipe = load_recipe("idr-128", steps=steps, **_SMALL_IDR)
        return train(load_dataset(folder).samples, recipe)


def run_demo(out: Path, people: int = 120, idr_steps: int = 1000) -> Demo:
    if out.exists() and not (out / _MARKER).exists() and (out.is_file() or any(out.iterdir())):
        raise NirvisError(f"{out}: holds other files; give an empty or new folder with --out")
    write_text(out / _MARKER, f"Made by `nirvis demo`. {DRAWN}\n")
    log.info("Drawing %d people in VIS and NIR", people)
    draw_dataset(out / "faces", people, folds=1)
    dataset = load_dataset(out / "faces")

    log.info("Training the keypoint method")
    model = train(dataset, "keypoints", fold="1", out=out / "keypoints.nirvis")
    methods: dict[str, Method] = {"Raw pixels": Model(RawPixels()), "Keypoints": model}
    if find_spec("torch") and find_spec("timm"):
        methods["IDR-128, small"] = _small_idr(_IDR_PEOPLE * people, idr_steps)
    else:
        log.info("Leaving out IDR, which needs the 'train' extra")
    # The trained model comes first, as its figures are the ones that metrics.json holds.
    evaluation = evaluate_methods(dataset, {"Keypoints": model} | methods, out, [DRAWN])

    fold, path = dataset.folds[0], out / "demo.gallery"
    enrolled = people_of(fold.gallery)[::2]
    path.unlink(missing_ok=True)
    with Gallery(path, model) as gallery:
        for person in enrolled:
            photos = [
                s.source for s in dataset.samples if (s.subject, s.modality) == (person, "vis")
            ]
            gallery.enroll(f"drawn-{person}", *photos, modality="vis")
        answers = [
            (
                f"drawn-{probe.subject}" if probe.subject in enrolled else None,
                gallery.identify(probe.source, modality="nir")[0].match,
            )
            for probe in fold.probes
        ]
    probe = Path(str(fold.probes[0].source.content)).relative_to(out.absolute())
    return Demo(evaluation, answers, path, out / probe)
