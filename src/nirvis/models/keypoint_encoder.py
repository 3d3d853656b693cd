"""The keypoint paper's matcher: dense SIFT at the chosen keypoints, then one projection."""

import hashlib
import io
from dataclasses import replace
from typing import Self

import msgspec
import numpy as np

from nirvis.arrays import Array, Floats, Integers
from nirvis.faces import ALIGNMENTS, Alignment, Crop
from nirvis.keypoints.dsift import LENGTH, dsift
from nirvis.keypoints.points import on_landmarks, positions
from nirvis.models.encoder import Encoder

_ARRAYS = ("features", "mean", "projection")


class _Settings(msgspec.Struct, forbid_unknown_fields=True):
    alignment: str
    compress: bool


def alignment_for(name: str, keypoints: Integers) -> Alignment:
    return replace(ALIGNMENTS[name], grey=True, landmarks=on_landmarks(keypoints))


def describe(crop: Crop, keypoints: Integers, compress: bool) -> Floats:
    """The descriptors end to end. Compressing gives shadows and weak gradients more say."""
    pixels = np.log(crop.pixels + np.float32(10)) if compress else crop.pixels
    descriptors = dsift(pixels, positions(keypoints, crop.landmarks)).ravel()
    return np.sqrt(np.maximum(descriptors, 0)) if compress else descriptors


class KeypointEncoder(Encoder):
    """A feature's number is 128 times its keypoint's, plus its place in the descriptor."""

    kind = "keypoints"

    def __init__(
        self, alignment: str, compress: bool, features: Integers, mean: Floats, projection: Floats
    ) -> None:
        self.features, self.mean, self.projection = features, mean, projection
        self.keypoints, rank = np.unique(features // LENGTH, return_inverse=True)
        self._columns = rank * LENGTH + features % LENGTH
        self._settings = _Settings(alignment, compress)
        self.alignment = alignment_for(alignment, self.keypoints)
        self.digest = hashlib.sha256(b"".join(self.to_files().values())).hexdigest()

    def project(self, features: Floats) -> Floats:
        return (features - self.mean) @ self.projection

    def encode(self, crop: Crop) -> Floats:
        return self.project(describe(crop, self.keypoints, self._settings.compress)[self._columns])

    def to_files(self) -> dict[str, bytes]:
        files = {f"{name}.npy": _to_npy(getattr(self, name)) for name in _ARRAYS}
        return {"encoder.json": msgspec.json.encode(self._settings), **files}

    @classmethod
    def from_files(cls, files: dict[str, bytes], digest: str) -> Self:
        settings = msgspec.json.decode(files["encoder.json"], type=_Settings)
        arrays = (np.load(io.BytesIO(files[f"{name}.npy"]), allow_pickle=False) for name in _ARRAYS)
        encoder = cls(settings.alignment, settings.compress, *arrays)
        encoder.digest = digest
        return encoder


def _to_npy(array: Array) -> bytes:
    file = io.BytesIO()
    np.save(file, array, allow_pickle=False)
    return file.getvalue()
