"""Seeded clips, made from pictures of real faces."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

import av
import cv2
import numpy as np

RATE = 15


def write(path: Path, frames: Iterable[np.ndarray], codec: str = "h264", **options: str) -> Path:
    with av.open(str(path), "w") as out:
        settings = {"preset": "veryfast", "g": str(RATE)} if codec == "h264" else {}
        film = out.add_stream(codec, RATE, options=settings | options)
        film.cctx.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        for number, frame in enumerate(frames):
            if number == 0:
                film.cctx.height, film.cctx.width = frame.shape[:2]
            layout = "gray" if frame.ndim == 2 else "rgb24"
            out.mux(film.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(frame), layout)))
        out.mux(film.encode(None))
    return path


@cache
def _grain(shape: tuple[int, ...]) -> list[np.ndarray]:
    rng = np.random.default_rng(0)
    return [rng.normal(0, 2.5, shape).astype(np.int16) for _ in range(23)]


def noisy(frames: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    for number, frame in enumerate(frames):
        grain = _grain(frame.shape)
        yield cv2.add(frame, grain[number % len(grain)], dtype=cv2.CV_8U)


def room(width: int, height: int, seed: int = 0) -> np.ndarray:
    """Dim blotches."""
    rng = np.random.default_rng(seed)
    blotches = rng.uniform(5, 60, rng.integers(4, 14, 2))
    return cv2.resize(blotches, (width, height), interpolation=cv2.INTER_CUBIC).clip(0).astype("u1")


def smeared(picture: np.ndarray, length: float) -> np.ndarray:
    """Motion blur over this share of the picture's width."""
    return cv2.blur(picture, (max(1, round(length * picture.shape[1])), 1))


def passing(
    scene: np.ndarray, poses: Sequence[np.ndarray], seconds: float, size: float = 0.5
) -> Iterator[np.ndarray]:
    """Someone drifts through the scene, and takes each pose in turn."""
    count = round(seconds * RATE)
    scaled = [
        cv2.resize(pose, None, fx=(f := size * len(scene) / len(pose)), fy=f) for pose in poses
    ]
    for number in range(count):
        face, frame = scaled[number * len(scaled) // count], scene.copy()
        top = (len(scene) - len(face)) // 2
        left = round((scene.shape[1] - face.shape[1]) * (0.5 + 0.25 * np.sin(number / 20 - 0.7)))
        frame[top : top + len(face), left : left + face.shape[1]] = face
        yield frame


def empty(scene: np.ndarray, seconds: float) -> list[np.ndarray]:
    return [scene] * round(seconds * RATE)
