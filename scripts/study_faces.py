"""Make the faces that the quality network and the published crowds are fitted to.

    python scripts/study_faces.py DATA WORK

DATA holds the folders fairface, london and synthetic-faces. Only every other picture of each (of
London, every other person) is used, so that the rest can measure the result. WORK gets
`study.npz`, which shows faces: keep it out of the repository.
"""

import sys
from collections.abc import Iterator
from multiprocessing import Pool
from pathlib import Path

import cv2
import numpy as np
import spoiling

import nirvis
from nirvis.datasets.drawing import DrawnPerson
from nirvis.faces import ALIGNMENTS, Source
from nirvis.faces.decode import read_pixels
from nirvis.faces.detect import Detection, candidates
from nirvis.faces.examine import refined
from nirvis.faces.exposure import Exposure
from nirvis.faces.geometry import TEMPLATE
from nirvis.faces.landmarks import five_of
from nirvis.faces.quality import FLAWS, swatch_of

MODELS = ("edgeface-xs", "edgeface-xxs")
_VARIANTS = 12
_SHARP = 14.0  # The mean curvature of a swatch that is clean enough to learn harm on.
_SCENES = 24
_DRAWN = 600


def fitting_half(data: Path) -> list[Path]:
    london = [photo for person in sorted(data.glob("london/*/"))[::2] for photo in person.iterdir()]
    others = [sorted(data.glob(f"{name}/*.jpg"))[::2] for name in ("fairface", "synthetic-faces")]
    return [*others[0], *others[1], *sorted(london)]


def _row(swatch: np.ndarray, **known: object) -> dict[str, object]:
    blank = {"quality": np.nan, "is_face": 1.0, "flaws": np.zeros(len(FLAWS)), "person": ""}
    vectors = {name: np.zeros(512, np.float16) for name in MODELS}
    return {"swatch": swatch, **blank, **vectors, "harmed": False, **known}


def _seen(pixels: np.ndarray, found: Detection | None) -> tuple | None:
    face = found and refined(pixels, found)
    if not face:
        return None
    crop = ALIGNMENTS["arcface"].cut(face)
    vectors = {name: model.embed_crop(crop).vector for name, model in _models.items()}
    return face.five, swatch_of(pixels, face.five, face.exposure), vectors


def _largest(pixels: np.ndarray) -> Detection | None:
    return max(candidates(pixels), key=lambda f: f.size.prod() * f.confidence**4, default=None)


def _variants(path: Path, rng: np.random.Generator) -> Iterator[dict[str, object]]:
    colour = read_pixels(Source.of(path))[0]
    if max(colour.shape) > 256:
        colour = cv2.resize(colour, (256, 256), interpolation=cv2.INTER_AREA)
    grey = colour if colour.ndim == 2 else np.ascontiguousarray(colour[..., rng.integers(2)])
    person = path.parent.name if path.parent.name.isdecimal() else path.name
    for pixels in (colour, grey):
        if not (clean := _seen(pixels, _largest(pixels))):
            continue
        five, swatch, vectors = clean
        # A full profile keeps about 0.7 of the embedding, and shows in how close its eyes are.
        width = np.hypot(*(five[1] - five[0])) / np.hypot(*(five[3:] - five[:2]).mean(axis=0))
        ceiling = np.interp(width, [0.3, 0.7], [0.72, 1])
        is_sharp = abs(cv2.Laplacian(swatch[20:50, 14:42], cv2.CV_32F)).mean() > _SHARP
        flaws = np.array([flaw == "turned" and ceiling < 0.9 for flaw in FLAWS])
        quality = ceiling if is_sharp else np.nan
        yield _row(swatch, quality=quality, flaws=flaws, person=person, **vectors)
        for _ in range(_VARIANTS // 2 if is_sharp else 1):
            shot = spoiling.Shot(pixels.astype(np.float32), five, rng)
            style = rng.random() if pixels is grey else 1
            if style < 0.5:
                spoiling.like_infrared(shot)
            elif style < 0.55:
                spoiling.like_a_sketch(shot)
            else:
                shot.resize(min(1, shot.between(18, 110) / shot.eyes))
            harms = spoiling.harm(shot, rng.choice(3, p=[0.15, 0.72, 0.13]))
            harmed = np.rint(shot.pixels.clip(0, 255)).astype(np.uint8)
            if seen := _seen(harmed, _largest(harmed)):
                kept = max(0, seen[2][MODELS[0]] @ vectors[MODELS[0]])
                yield _row(
                    seen[1], quality=quality * kept, person=person, harmed=bool(harms), **seen[2],
                    flaws=flaws | [flaw in harms for flaw in FLAWS],
                )  # fmt: skip
    yield from _ghosts(grey, _SCENES if path.parent.name == "synthetic-faces" else 4, rng)


def _ghosts(photo: np.ndarray, scenes: int, rng: np.random.Generator) -> Iterator[dict]:
    """What the detector sees where there is nobody, and as that is rare, some of what it might."""
    for _ in range(scenes):
        scene = spoiling.no_face(rng, photo)
        seen = [face.five for found in candidates(scene)[:2] if (face := refined(scene, found))]
        guessed = (TEMPLATE - (56, 66)) * rng.uniform(0.6, 1.4) + 80
        for five in seen or [guessed] * (rng.random() < 0.06):
            swatch = swatch_of(scene, five, Exposure.measure(scene, five))
            yield _row(swatch, is_face=0.0, quality=0.0)


def _drawn(rng: np.random.Generator) -> Iterator[dict[str, object]]:
    """The demo's faces are good ones."""
    person = DrawnPerson(rng)
    for modality in ("vis", "nir"):
        pixels, landmarks = person.picture(modality, rng)
        five = five_of(landmarks)
        yield _row(swatch_of(pixels, five, Exposure.measure(pixels, five)), quality=0.9)


def _start() -> None:
    global _models
    cv2.setNumThreads(1)
    _models = {name: nirvis.load_model(name) for name in MODELS}


def _rows(job: tuple[int, Path | None]) -> list[dict[str, object]]:
    rng = np.random.default_rng(job[0])
    return list(_variants(job[1], rng) if job[1] else _drawn(rng))


def main() -> None:
    jobs = enumerate([*fitting_half(Path(sys.argv[1])), *[None] * _DRAWN])
    with Pool(initializer=_start) as pool:
        rows = [row for part in pool.imap(_rows, jobs, 20) for row in part]
    columns = {key: np.array([row[key] for row in rows]) for key in rows[0]}
    np.savez(Path(sys.argv[2], "study.npz"), **columns)


if __name__ == "__main__":
    main()
