"""Read a picture, locate its faces by annotation or detection, and cut them out."""

from dataclasses import replace

import numpy as np

from nirvis.arrays import Array, Floats
from nirvis.errors import NirvisError
from nirvis.faces.align import Alignment, Crop, Face
from nirvis.faces.decode import read_pixels
from nirvis.faces.detect import Detection, detect
from nirvis.faces.exposure import FEWEST_LEVELS, Exposure
from nirvis.faces.geometry import TEMPLATE, apply, similarity
from nirvis.faces.landmarks import five_of, mesh_landmarks, read_annotation
from nirvis.faces.source import Source

_TEMPLATE_BOX = np.array([(56.0, 62.0), (12.0, 62.0)])  # The face's centre, and its left edge.
_ENOUGH_PIXELS = 128
_CLEAR_FACE = 0.8


def all_faces(source: Source, alignment: Alignment, limit: int | None = None) -> list[Crop]:
    """The faces in a picture, the most prominent first. Raises InputError if there is none."""
    points = _given_points(source)
    if points is not None or source.is_crop:
        pixels, _ = read_pixels(source)
        face = _given_face(source, pixels, points, alignment.landmarks)
        return [alignment.cut(pixels, face, is_crop=source.is_crop)]

    pixels, scale = read_pixels(source, reduced=True)
    found = detect(pixels)
    if scale > 1 and min((face.size.max() for face in found), default=0) < _ENOUGH_PIXELS:
        pixels, scale = read_pixels(source)
        found = detect(pixels)
    found.sort(key=lambda face: -face.size.prod() * face.confidence**4)
    faces = filter(None, (_refined(pixels, detection) for detection in found[:limit]))
    crops = [alignment.cut(pixels, face, scale=scale) for face in faces]
    if not crops and source.is_tight:
        return all_faces(replace(source, is_crop=True), alignment)
    if not crops:
        raise source.failure("no_face", "no face found")
    return crops


def main_face(source: Source, alignment: Alignment) -> Crop:
    """The largest clear face, for pictures that are known to be of one person."""
    return all_faces(source, alignment, limit=1)[0]


def only_face(source: Source, alignment: Alignment) -> Crop:
    """The face, where taking the wrong one of several would do harm."""
    crops = all_faces(source, alignment)
    if len(crops) > 1:
        raise source.failure("several_faces", f"{len(crops)} faces found; crop it to one")
    return crops[0]


def _box(pixels: Array, centre: Floats, size: Floats) -> Floats:
    low, high = np.clip([centre - size / 2, centre + size / 2], 0, pixels.shape[1::-1])
    return np.concatenate([low, high - low])


def _refined(pixels: Array, found: Detection) -> Face | None:
    exposure = Exposure.measure(pixels, found.five)
    if pixels.dtype.kind == "u" and exposure.span < FEWEST_LEVELS:
        return None
    landmarks, sure = mesh_landmarks(pixels, exposure, found.five, found.centre, found.size.max())
    box = _box(pixels, found.centre, found.size)
    five = five_of(landmarks) if sure or found.confidence < _CLEAR_FACE else found.five
    return Face(box, five, landmarks, exposure, found.confidence)


def _given_points(source: Source) -> Floats | None:
    if source.eyes is not None:
        return np.reshape(source.eyes, (2, 2))
    path = source.annotation_file()
    try:
        return None if path is None else read_annotation(path)
    except NirvisError as error:
        raise source.failure("unreadable", str(error)) from error


def _given_face(source: Source, pixels: Array, points: Floats | None, landmarks: bool) -> Face:
    size = np.array(pixels.shape[1::-1])
    if points is None:
        points = TEMPLATE[:2] * size / 112
    all_points = points if len(points) > 2 else None
    eyes = points[np.argsort(points[:, 0])] if all_points is None else five_of(points)[:2]
    plausible = (abs(points - size / 2) <= size).all() and (abs(eyes - size / 2) <= size / 2).all()
    if not (plausible and np.hypot(*(eyes[1] - eyes[0])) >= 2):
        raise source.failure(
            "unreadable",
            f"the given eyes, {eyes.tolist()}, are not two points in its {size[0]}×{size[1]}",
        )
    five = (
        apply(similarity(TEMPLATE[:2], eyes), TEMPLATE) if all_points is None else five_of(points)
    )
    centre, edge = apply(similarity(TEMPLATE, five), _TEMPLATE_BOX)
    side = 2 * float(np.hypot(*(centre - edge)))
    exposure = Exposure.measure(pixels, five)
    if landmarks and all_points is None:
        all_points, _ = mesh_landmarks(pixels, exposure, five, centre, side)
    return Face(_box(pixels, centre, np.full(2, side)), five, all_points, exposure)
