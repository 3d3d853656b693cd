"""Find out how someone else's recogniser wants its pixels, by trying it on mean faces.

Fed in the wrong range, a recogniser finds all faces alike. Fed in the wrong order of channels, it
sees blue skin, and heeds a change of saturation, which it has learnt to ignore in real skin.
"""

from pathlib import Path

import cv2
import numpy as np
from msgspec.structs import replace
from PIL import Image

from nirvis.arrays import Floats, Pixels, unit
from nirvis.faces.geometry import TEMPLATE
from nirvis.models.onnx_encoder import OnnxEncoder
from nirvis.networks.runtime import Network
from nirvis.networks.weights import Preprocessing

MEAN_FACES = Path(__file__).with_name("mean_faces.jpg")

_RANGES: list[tuple[float | tuple[float, ...], float | tuple[float, ...]]] = [
    (127.5, 127.5),
    (0.0, 1.0),
    (0.0, 255.0),
    ((123.675, 116.28, 103.53), (58.395, 57.12, 57.375)),  # ImageNet's.
    (127.5, 1.0),
]
_LEAST_GAP = 0.1
_TRAINED_GAP = 0.5  # EdgeFace reaches 0.8. A network far below has learnt no colour of skin.
_AS_GOOD = 0.85  # Of the best gap. A network forgives some ranges, and then the usual one stays.
_INDIFFERENT, _DECIDED = 1.2, 1.4


class UnsettledError(ValueError):
    """Trying the recogniser did not show how to feed it."""


def settled(network: Network, usual: Preprocessing) -> Preprocessing:
    """`usual`, unless the faces show that the network wants another range or order."""
    first = OnnxEncoder(network, usual, digest="trial")
    faces = _mean_faces(first)
    greys = [np.asarray(cv2.cvtColor(face, cv2.COLOR_RGB2GRAY), np.uint8) for face in faces]
    others = (replace(usual, mean=mean, std=std) for mean, std in _RANGES)
    ranges = [usual, *(one for one in others if np.size(one.mean) <= first.channels)]
    if network.dtype == np.uint8:
        ranges = [replace(usual, mean=0.0, std=1.0)]
    gaps = {feeding: _gap(network, feeding, greys) for feeding in dict.fromkeys(ranges)}
    if (best := max(gaps.values())) < _LEAST_GAP:
        raise UnsettledError("it finds all faces alike in each of the usual ranges of pixels")
    feeding = next(feeding for feeding, gap in gaps.items() if gap >= _AS_GOOD * best)
    if first.channels == 1 or best < _TRAINED_GAP:
        return feeding

    rgb, bgr = (_unrest(network, replace(feeding, channels=o), faces) for o in ("rgb", "bgr"))
    if _INDIFFERENT < max(rgb, bgr) / min(rgb, bgr) < _DECIDED:
        raise UnsettledError("trying it on faces did not show whether it takes RGB or BGR")
    return replace(feeding, channels="bgr") if rgb >= _DECIDED * bgr else feeding


def _mean_faces(encoder: OnnxEncoder) -> list[Pixels]:
    matrix, size = (
        encoder.alignment.fit(TEMPLATE),
        (encoder.alignment.width, encoder.alignment.height),
    )
    with Image.open(MEAN_FACES) as strip:
        faces = np.asarray(strip).reshape(-1, 112, 112, 3)
    warped = (cv2.warpAffine(f, matrix, size, borderMode=cv2.BORDER_REPLICATE) for f in faces)
    return [np.asarray(face, np.uint8) for face in warped]


def _vectors(network: Network, feeding: Preprocessing, faces: list[Pixels]) -> Floats:
    batch = OnnxEncoder(network, feeding, digest="trial").batch_of(faces)
    with np.errstate(all="ignore"):  # The wrong range can overflow half precision.
        return np.nan_to_num(unit(network.each(batch).astype(float)))


def _gap(network: Network, feeding: Preprocessing, greys: list[Pixels]) -> float:
    """By how much each face is more like its relit self than like the others."""
    relit = [(255 * (grey / 255) ** 1.3).astype(np.uint8) for grey in greys]
    scores = _vectors(network, feeding, greys) @ _vectors(network, feeding, relit).T
    return float(scores.diagonal().mean() - scores[~np.eye(len(scores), dtype=bool)].mean())


def _unrest(network: Network, feeding: Preprocessing, faces: list[Pixels]) -> float:
    """How far the embeddings move when the colours are twice as strong."""
    vivid = [np.clip(2.0 * f - f.mean(2, keepdims=True), 0, 255).astype(np.uint8) for f in faces]
    cosines = (_vectors(network, feeding, faces) * _vectors(network, feeding, vivid)).sum(axis=1)
    return float(1 - cosines.mean()) + 1e-3  # Less than that is no preference.
