"""Read a picture, and locate its faces by annotation or by detection."""

from dataclasses import replace

import numpy as np

from nirvis.arrays import Array, Floats
from nirvis.errors import NirvisError
from nirvis.faces import detect as detect_module
from nirvis.faces import landmarks as landmarks_module
from nirvis.faces import quality
from nirvis.faces.align import Alignment, Crop
from nirvis.faces.decode import read_pixels
from nirvis.faces.detect import FINE, Detection, detect, first_look
from nirvis.faces.examine import distinct, examined, realigned, remedied
from nirvis.faces.exposure import Exposure
from nirvis.faces.face import Face
from nirvis.faces.geometry import TEMPLATE, apply, box_in, similarity
from nirvis.faces.landmarks import five_of, mesh_landmarks, read_annotation
from nirvis.faces.patch import from_patch
from nirvis.faces.remedies import REMEDIES
from nirvis.faces.source import Source

_TEMPLATE_BOX = np.array([(56.0, 62.0), (12.0, 62.0)])  # The face's centre, and its left edge.
_ENOUGH_PIXELS = 128


def load_networks() -> None:
    """Now, instead of at the first picture."""
    for module in (detect_module, landmarks_module, quality):
        module.network()


def all_faces(source: Source, alignment: Alignment) -> list[Face]:
    """Every face that might be named, the most prominent first. Raises InputError without one."""
    return _faces(source, alignment, to_name=True)


def main_face(source: Source, alignment: Alignment) -> Crop:
    """The largest clear face, for pictures that are known to be of one person."""
    face = _faces(source, alignment, limit=1)[0]
    return alignment.cut(face)


def only_face(source: Source, alignment: Alignment) -> Face:
    """The face, where taking the wrong one of several would do harm."""
    faces = _faces(source, alignment)
    if len(faces) > 1:
        raise source.failure("several_faces", f"{len(faces)} faces found; crop it to one")
    return faces[0]


def _faces(
    source: Source, alignment: Alignment, limit: int | None = None, to_name: bool = False
) -> list[Face]:
    if source.is_patch:
        return [_with_landmarks(from_patch(source), alignment)]
    points = _given_points(source)
    if points is not None or source.is_crop:
        return [_with_landmarks(_given_face(source, points), alignment)]

    pixels, scale = read_pixels(source, reduced=not to_name)
    found = detect(pixels, FINE if to_name else 0)
    if scale > 1 and min((face.size.max() for face in found), default=0) < _ENOUGH_PIXELS:
        pixels, scale = read_pixels(source)
        found = detect(pixels)
    faces = faces_among(pixels, found, limit)
    if not faces and source.is_tight:
        return _faces(replace(source, is_crop=True), alignment)
    if not faces:
        raise source.failure("no_face", "no face found")
    return [realigned(face) if to_name else replace(face, box=face.box * scale) for face in faces]


def faces_among(pixels: Array, found: list[Detection], limit: int | None = None) -> list[Face]:
    """The candidates that are faces. If none is a good one, what the remedies bring to light."""
    faces: list[Face] = []
    for detection in sorted(found, key=lambda face: -face.size.prod() * face.confidence**4):
        if len(faces) != limit and (face := examined(pixels, detection)):
            faces.append(face)
    if not faces:
        faces = [face for remedy in REMEDIES for face in remedied(pixels, remedy, first_look)]
        faces.sort(key=lambda face: -face.box[2:].prod())
    return distinct(faces)[:limit]


def _given_points(source: Source) -> Floats | None:
    if source.eyes is not None:
        return np.reshape(source.eyes, (2, 2))
    path = source.annotation_file()
    try:
        return None if path is None else read_annotation(path)
    except NirvisError as error:
        raise source.failure("unreadable", str(error)) from error


def _given_face(source: Source, points: Floats | None) -> Face:
    pixels, _ = read_pixels(source)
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
    centre, side = _extent(five)
    box = box_in(pixels, centre, np.full(2, side))
    face = Face.at(pixels, five, all_points, Exposure.measure(pixels, five), box)
    return replace(face, is_crop=source.is_crop)


def _extent(five: Floats) -> tuple[Floats, float]:
    centre, edge = apply(similarity(TEMPLATE, five), _TEMPLATE_BOX)
    return centre, 2 * float(np.hypot(*(centre - edge)))


def _with_landmarks(face: Face, alignment: Alignment) -> Face:
    if face.landmarks is not None or not alignment.landmarks:
        return face
    landmarks, _ = mesh_landmarks(face.pixels, face.exposure, face.five, *_extent(face.five))
    return replace(face, landmarks=landmarks)
