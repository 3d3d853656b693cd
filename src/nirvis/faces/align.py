"""The ways that encoders want a face cut out."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from nirvis.arrays import Floats, Pixels
from nirvis.faces.face import Box, Face
from nirvis.faces.geometry import TEMPLATE, apply, as_complex, similarity, transform, warp

MARGIN = 8
"""Pixels around a training crop, for augmentation to move within."""

KEYPOINT_EYES = np.array([(34.0, 60.0), (90.0, 60.0)])
_KEYPOINT_FIVE = apply(similarity(TEMPLATE[:2], KEYPOINT_EYES), TEMPLATE)


@dataclass(frozen=True, slots=True)
class Crop:
    """An aligned face: what an encoder sees."""

    pixels: Pixels
    """H×W×3 RGB if the picture is in natural colour and the alignment keeps it, else H×W."""
    landmarks: Floats | None
    """The 68 iBUG points in the crop. Always there if the alignment asks for them."""
    box: Box
    """The face in its picture, as left, top, width and height."""
    natural: bool
    """The picture is in natural colour, and so is VIS."""
    quality: float = 1.0

    def without_margin(self) -> "Crop":
        landmarks = None if self.landmarks is None else self.landmarks - MARGIN
        return replace(
            self, pixels=self.pixels[MARGIN:-MARGIN, MARGIN:-MARGIN], landmarks=landmarks
        )


@dataclass(frozen=True)
class Alignment:
    width: int
    height: int
    fit: Callable[[Floats], Floats]
    """From the eyes, nose tip and mouth corners to the 2×3 matrix that maps picture to crop."""
    grey: bool = False
    landmarks: bool = False
    margin: int = 0

    def with_margin(self) -> "Alignment":
        return replace(self, margin=MARGIN)

    def cut(self, face: Face) -> Crop:
        pixels = face.pixels
        if face.is_crop:
            factor = max(self.width / pixels.shape[1], self.height / pixels.shape[0])
            middle = complex(pixels.shape[1] - 1, pixels.shape[0] - 1) / 2
            matrix = transform(
                complex(factor), middle, complex(self.width - 1, self.height - 1) / 2
            )
        else:
            matrix = self.fit(face.five)
        matrix[:, 2] += self.margin
        width, height = self.width + 2 * self.margin, self.height + 2 * self.margin
        crop = face.exposure.apply(warp(pixels, matrix, width, height, sharp=True))
        if self.grey and crop.ndim == 3:
            crop = np.asarray(cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY), np.uint8)
        landmarks = None if face.landmarks is None else apply(matrix, face.landmarks)
        return Crop(crop, landmarks, face.whole_box(), face.exposure.natural, face.quality.value)


def _arcface(five: Floats) -> Floats:
    return similarity(five, TEMPLATE)


def _light_cnn(five: Floats) -> Floats:
    """Eyes level with their midpoint on row 40, and the mouth's midpoint 48 pixels from it."""
    left, right, _, mouth_left, mouth_right = as_complex(five)
    eyes, mouth = (left + right) / 2, (mouth_left + mouth_right) / 2
    return transform(48 / abs(mouth - eyes) * np.exp(-1j * np.angle(right - left)), eyes, 64 + 40j)


def _keypoint_eyes(five: Floats) -> Floats:
    return similarity(five[:2], KEYPOINT_EYES)


def _keypoint_five(five: Floats) -> Floats:
    return similarity(five, _KEYPOINT_FIVE)


ALIGNMENTS = {
    "arcface": Alignment(112, 112, _arcface),
    "lightcnn": Alignment(128, 128, _light_cnn, grey=True),
    "eyes": Alignment(125, 160, _keypoint_eyes, grey=True),
    "five-points": Alignment(125, 160, _keypoint_five, grey=True),
}
