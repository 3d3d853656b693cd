"""The half of each data set that nothing was fitted or tuned on, as the product sees its faces."""

import csv
import os
import runpy
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np

import nirvis
from nirvis.decision import Embedded
from nirvis.faces import Source, all_faces, only_face
from nirvis.faces.decode import read_pixels
from nirvis.parallel import threaded

# HALF=0 gives the people on whom settings may be chosen.
HALF = slice(int(os.environ.get("HALF", 1)), None, 2)
Spoiler = Callable[[np.ndarray, np.random.Generator], np.ndarray]


@dataclass(frozen=True, eq=False)
class Seen:
    path: Path
    person: str
    probe: Embedded | None
    """None without a face."""
    template: Embedded | None
    """None if enrolment would refuse it."""
    single: Embedded | None
    """What `verify` would compare, even if it is poor."""


@cache
def model() -> nirvis.Model:
    return nirvis.load_model(os.environ.get("MODEL", "edgeface-xs"))


def pixels_of(path: Path) -> np.ndarray:
    return read_pixels(Source.of(path))[0]


def _seen(path: Path, spoiler: Spoiler | None) -> Seen:
    person = path.name if path.parent.name == "fairface" else path.parent.name
    alignment, probe, single = model().encoder.alignment, None, None
    try:
        rng = np.random.default_rng(zlib.crc32(f"{person}/{path.name}".encode()))
        source = Source.of(spoiler(pixels_of(path), rng) if spoiler else path)
        faces = all_faces(source, alignment)
        probe = model().embed_face(faces[0])
        # Naming finds smaller faces than enrolment does, and aligns a flawed one again.
        is_plain = len(faces) == 1 and faces[0].quality.value > 0.95
        single = probe if is_plain else model().embed_face(only_face(source, alignment))
    except (nirvis.InputError, ValueError):  # A spoiler, too, may find no face.
        pass
    return Seen(path, person, probe, single if single and not single.is_poor else None, single)


def see(paths: Iterable[Path], spoiler: Spoiler | None = None) -> list[Seen]:
    model()
    return list(threaded(lambda path: _seen(path, spoiler), paths))


def rap3df(data: Path, spectrum: str, half: slice = HALF) -> tuple[list[Path], list[Path]]:
    """Each person's frontal picture, and their other pictures."""
    frontal = {
        s.capture for s in nirvis.load_dataset(data / "rap3df/protocol.csv").folds[0].gallery
    }
    people = sorted(data.glob(f"rap3df/{spectrum}/*/"))[half]
    files = [file for person in people for file in sorted(person.iterdir())]
    firsts = [file for file in files if f"{file.parent.name}/{file.stem}" in frontal]
    return firsts, [file for file in files if file not in firsts]


def lfw(data: Path) -> tuple[list[Path], list[Path]]:
    """Each person's first photo, and the photos from other days."""
    people = sorted(data.glob("lfw/*/"))[HALF]
    later = [photo for person in people for photo in sorted(person.iterdir())[1:]]
    return [person / "1.jpg" for person in people], later


def fairface(data: Path) -> dict[str, list[Path]]:
    """Adults by race and gender, and everyone else by age."""
    with (data / "fairface/labels.csv").open(encoding="utf-8") as file:
        labels = {row["path"]: row for row in csv.DictReader(file)}
    groups = defaultdict(list)
    for path in sorted(data.glob("fairface/*.jpg"))[HALF]:
        row = labels[path.name]
        is_young = row["age"] in ("0-2", "3-9", "10-19")
        groups[f"aged {row['age']}" if is_young else f"{row['race']} {row['gender']}"].append(path)
    return dict(sorted(groups.items()))


def spoilers(data: Path) -> dict[str, Spoiler]:
    """The eleven of `tools/spoil.py`, which lies beside the data."""
    tool = runpy.run_path(str(data.parent / "tools/spoil.py"))
    return {
        name: lambda pixels, rng, name=name: tool["spoil"](pixels, name, rng)
        for name in tool["CONDITIONS"]
    }


def fisheye(pixels: np.ndarray, _: np.random.Generator) -> np.ndarray:
    middle = np.array(pixels.shape[:2], np.float32)[:, None, None] / 2
    offsets = np.indices(pixels.shape[:2], np.float32) - middle
    rows, columns = middle + offsets * (0.55 + 0.6 * np.hypot(*offsets / middle))
    return cv2.remap(pixels, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _mirrored(pixels: np.ndarray, _: np.random.Generator) -> np.ndarray:
    half = pixels[:, : pixels.shape[1] * 11 // 20]
    return np.hstack([half, half[:, ::-1]])


def _equalised(pixels: np.ndarray, _: np.random.Generator) -> np.ndarray:
    equalise = cv2.createCLAHE(40, (12, 12)).apply
    return equalise(pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY))


def _zoomed(pixels: np.ndarray, _: np.random.Generator) -> np.ndarray:
    """Someone who rushes at the camera."""
    size = pixels.shape[1::-1]
    steps = (cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), 0, 1 + n / 40) for n in range(12))
    return np.mean([cv2.warpAffine(pixels, step, size) for step in steps], 0).astype(np.uint8)


def _blocky(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Blocks of a damaged stream, each from a little way off."""
    shifts = rng.integers(-3, 4, (2, len(pixels) // 12 + 1, pixels.shape[1] // 12 + 1))
    moved = (
        np.indices(pixels.shape[:2])
        + shifts.repeat(12, 1).repeat(12, 2)[:, : len(pixels), : pixels.shape[1]]
    )
    return pixels[moved[0] % len(pixels), moved[1] % pixels.shape[1]]


def _lit_from_below(pixels: np.ndarray, _: np.random.Generator) -> np.ndarray:
    light = np.linspace(0, 1.5, len(pixels)) ** 3
    return (pixels.T * light).T.clip(0, 255).astype(np.uint8)


def _tilted(pixels: np.ndarray, _: np.random.Generator) -> np.ndarray:
    size = pixels.shape[1::-1]
    return cv2.warpAffine(pixels, cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), 50, 1), size)


UNSEEN: dict[str, Spoiler] = {
    "half mirrored": _mirrored,
    "equalised": _equalised,
    "zoom blur": _zoomed,
    "blocky": _blocky,
    "lit from below": _lit_from_below,
    "tilted": _tilted,
    "false colour": lambda pixels, _: cv2.applyColorMap(pixels, cv2.COLORMAP_JET),
}
"""Harms that neither the quality network nor the rule's constants have met."""
