"""The published weights: where each comes from, its terms, and how it is fed."""

import hashlib
import math
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec

from nirvis.errors import NirvisError
from nirvis.progress import log
from nirvis.storage.files import cache_folder


class Preprocessing(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A recogniser's input: crops with this alignment, as (pixel - mean) / std.

    Pixels run from 0 to 255. Three numbers are one for each of the `channels`.
    """

    alignment: str = "arcface"
    mean: float | tuple[float, ...] = 127.5
    std: float | tuple[float, ...] = 127.5
    channels: Literal["rgb", "bgr"] = "rgb"

    def __post_init__(self) -> None:
        means, stds = (v if isinstance(v, tuple) else (v,) for v in (self.mean, self.std))
        if (
            {len(means), len(stds)} - {1, 3}
            or not math.isfinite(sum(means + stds))
            or min(stds) <= 0
        ):
            raise ValueError("mean and std are one number or three, and std is above 0")


LIGHT_CNN = Preprocessing("lightcnn", 0.0, 255.0)


@dataclass(frozen=True)
class Published:
    file: str
    url: str
    sha256: str
    licence: str
    preprocessing: Preprocessing | None = None
    """None for the networks that find faces, which `nirvis.faces` feeds."""


_OPENCV = "https://huggingface.co/opencv"
_IDIAP = "https://gitlab.idiap.ch/bob/bob.paper.tbiom2023_edgeface/-/raw/master/checkpoints"
_EDGEFACE_TERMS = "treat as non-commercial: published as BSD-3-Clause, later as CC BY-NC-SA 4.0"

PUBLISHED = {
    "yunet": Published(
        "face_detection_yunet_2023mar.onnx",
        f"{_OPENCV}/face_detection_yunet/resolve/main/face_detection_yunet_2023mar.onnx",
        "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
        "MIT",
    ),
    "face-mesh": Published(
        "face_landmark.tflite",
        "https://storage.googleapis.com/mediapipe-assets/face_landmark.tflite",
        "1055cb9d4a9ca8b8c688902a3a5194311138ba256bcc94e336d8373a5f30c814",
        "Apache-2.0",
    ),
    "edgeface-xs": Published(
        "edgeface_xs_q.pt",
        f"{_IDIAP}/edgeface_xs_q.pt",
        "a31314377876ab9fa2a75e5638bc528efe79fd17d5c9c0a228fb7f846d7581a6",
        _EDGEFACE_TERMS,
        Preprocessing(),
    ),
    "edgeface-xxs": Published(
        "edgeface_xxs_q.pt",
        f"{_IDIAP}/edgeface_xxs_q.pt",
        "46be7cc7e8d6e23501c0627fe5fbef101922ee9b85ccbef476987ab1a320b053",
        _EDGEFACE_TERMS,
        Preprocessing(),
    ),
    "edgeface-base": Published(
        "edgeface_base.pt",
        f"{_IDIAP}/edgeface_base.pt",
        "95861c09b22810136f43ec98845e7f09bfc3c43f5a804984a7bd2eac20abc30c",
        "CC BY-NC-SA 4.0",
        Preprocessing(),
    ),
    "sface": Published(
        "face_recognition_sface_2021dec.onnx",
        f"{_OPENCV}/face_recognition_sface/resolve/main/face_recognition_sface_2021dec.onnx",
        "0ba9fbfa01b5270c96627c4ef784da859931e02f04419c829e83484087c34e79",
        "Apache-2.0",
        Preprocessing(mean=0.0, std=1.0),
    ),
}


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def name_of(sha256: str) -> str | None:
    return next((name for name, entry in PUBLISHED.items() if entry.sha256 == sha256), None)


def local_copy(name: str) -> Path | None:
    """The file in the folder NIRVIS_MODELS, or else in the cache."""
    folders = filter(None, [os.environ.get("NIRVIS_MODELS"), cache_folder()])
    paths = (Path(folder, PUBLISHED[name].file) for folder in folders)
    return next(filter(Path.is_file, paths), None)


def fetch(name: str) -> Path:
    """The checked file of a published network, downloaded if this machine has none."""
    if name not in PUBLISHED:
        raise NirvisError(
            f"no published model is called {name!r}; there are {', '.join(PUBLISHED)}"
        )
    published = PUBLISHED[name]
    path = local_copy(name) or _download(published)
    if published.sha256 != sha256_of(path):
        raise NirvisError(
            f"{path}: not the published file (its SHA-256 differs). "
            f"Remove it, or replace it with {published.url}"
        )
    return path


def _download(published: Published) -> Path:
    import pooch

    advice = (
        f"Get it from {published.url} and put it in {cache_folder()}, "
        "or in a folder that the environment variable NIRVIS_MODELS names. "
        "`nirvis models list` shows which other files are missing."
    )
    log.info("Downloading %s (%s)", published.url, published.licence)
    level = pooch.get_logger().level
    pooch.get_logger().setLevel("WARNING")
    try:
        # pooch moves the file into place only after its checksum has matched.
        path = pooch.retrieve(
            published.url,
            f"sha256:{published.sha256}",
            published.file,
            cache_folder(),
            progressbar=sys.stderr.isatty(),
        )
    except (OSError, ValueError) as error:
        cause = "its checksum was wrong" if "SHA256" in str(error) else type(error).__name__
        raise NirvisError(
            f"{published.file} could not be downloaded ({cause}). {advice}"
        ) from error
    finally:
        pooch.get_logger().setLevel(level)
    return Path(path)
