"""The 68 iBUG landmarks: from MediaPipe's face mesh, or from a file."""

from itertools import cycle
from pathlib import Path

import cv2
import numpy as np

from nirvis.arrays import Array, Floats
from nirvis.errors import NirvisError
from nirvis.faces.exposure import Exposure
from nirvis.faces.geometry import apply, as_complex, inverse, transform, warp
from nirvis.networks.published import published_network
from nirvis.networks.runtime import shared
from nirvis.storage.files import read_text

_MESH_SIDE = 192
_SURE_LOGIT = 2.0
_WINDOW = 1.4  # The mesh's input, in face sizes.
# fmt: off
_IBUG_IN_MESH = [
    127, 234, 93, 132, 58, 136, 150, 176, 152, 400, 379, 365, 288, 361, 323, 454, 356,  # jaw
    70, 63, 105, 66, 107, 336, 296, 334, 293, 300,  # brows
    168, 197, 5, 4, 98, 97, 2, 326, 327,  # nose
    33, 160, 158, 133, 153, 144, 362, 385, 387, 263, 373, 380,  # eyes
    61, 39, 37, 0, 267, 269, 291, 405, 314, 17, 84, 181,  # outer lips
    78, 82, 13, 312, 308, 317, 14, 87,  # inner lips
]
# fmt: on


network = shared(lambda: published_network("face-mesh"))


def five_of(landmarks: Floats) -> Floats:
    """The eyes (between their corners), the nose tip and the mouth's corners."""
    return (landmarks[[36, 42, 30, 48, 54]] + landmarks[[39, 45, 30, 48, 54]]) / 2


def mesh_landmarks(
    pixels: Array, exposure: Exposure, five: Floats, centre: Floats, size: float
) -> tuple[Floats, bool]:
    """The landmarks, and whether the mesh is sure of them. On a full profile it is not."""
    left, right, _, mouth_left, mouth_right = as_complex(five)
    # In profile the eyes nearly coincide, so the line down to the mouth has a say in the roll.
    across = right - left - 0.5j * (mouth_left + mouth_right - left - right)
    factor = _MESH_SIDE / (_WINDOW * size) * np.exp(-1j * np.angle(across))
    matrix = transform(factor, complex(*centre), (_MESH_SIDE - 1) / 2 * (1 + 1j))
    window = exposure.apply(warp(pixels, matrix, _MESH_SIDE, _MESH_SIDE))
    batch = np.empty((1, 3, _MESH_SIDE, _MESH_SIDE), np.float32)
    for channel, plane in zip(batch[0], cycle(cv2.split(window)), strict=False):
        np.multiply(plane, np.float32(1 / 255), out=channel)
    points, presence = network()(batch)
    landmarks = apply(inverse(matrix), points.reshape(-1, 3)[_IBUG_IN_MESH, :2] - 0.5)
    return landmarks, bool(presence.item() > _SURE_LOGIT)


def read_annotation(path: Path) -> Floats:
    """The 68 points of an iBUG .pts file, or the two eyes of an Idiap .pos file."""
    text = read_text(path)
    is_pts = path.suffix.lower() == ".pts"
    if is_pts:
        text = text.partition("{")[2].partition("}")[0]
    try:
        numbers = np.array(text.split(), float)
    except ValueError as error:
        raise NirvisError(f"{path}: expected only numbers such as 12.5 ({error})") from error
    wanted = 136 if is_pts else 4
    if len(numbers) != wanted:
        raise NirvisError(f"{path}: expected {wanted} numbers, as x y pairs, not {len(numbers)}")
    points = numbers.reshape(-1, 2)
    return points - 1 if is_pts else points  # iBUG counts pixels from 1.
