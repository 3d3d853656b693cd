"""Seeded inputs, made from a manifest of real faces."""

from pathlib import Path

import cv2
import numpy as np

import nirvis
from nirvis.arrays import Pixels
from nirvis.datasets import Fold


def protocol(data: Path) -> Fold:
    return nirvis.load_dataset(data / "rap3df/protocol.csv").folds[0]


def _frame(face: Pixels, width: int, height: int, rng: np.random.Generator) -> Pixels:
    """The picture at 40 to 90% of the frame's height, anywhere in a dim room, with sensor noise."""
    scale = rng.uniform(0.4, 0.9) * height / len(face)
    face = cv2.resize(face, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
    frame = cv2.resize(rng.uniform(5, 60, (6, 8)), (width, height), interpolation=cv2.INTER_CUBIC)
    top, left = (rng.integers(1 + room) for room in np.subtract(frame.shape, face.shape))
    frame[top : top + len(face), left : left + face.shape[1]] = face
    return np.clip(frame + rng.normal(0, 1.5, frame.shape), 0, 255).astype(np.uint8)


def frames(
    data: Path, folder: Path, count: int, width: int = 640, height: int = 480
) -> dict[str, str]:
    """NIR camera frames, as JPEG and PNG in turn, and whose face each shows."""
    probes, rng, people = protocol(data).probes, np.random.default_rng(0), {}
    folder.mkdir(parents=True)
    for number in range(count):
        probe = probes[number % len(probes)]
        face = cv2.imread(str(probe.source.content), cv2.IMREAD_GRAYSCALE)
        path = str(folder / f"{number:05}.{'png' if number % 2 else 'jpg'}")
        cv2.imwrite(path, _frame(face, width, height, rng))
        people[path] = probe.subject
    return people


def enrolled(data: Path, path: Path) -> nirvis.Gallery:
    gallery = nirvis.Gallery(path)
    for photo in protocol(data).gallery:
        gallery.enroll(photo.subject, photo.source, force=True)
    return gallery
