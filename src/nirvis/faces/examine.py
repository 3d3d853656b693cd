"""From the detector's candidates to faces: set each one right, and drop those that are none."""

from dataclasses import replace

import numpy as np

from nirvis.arrays import Array, Floats
from nirvis.faces.detect import Detection, close_look, covered
from nirvis.faces.exposure import FEWEST_LEVELS, Exposure
from nirvis.faces.face import Face
from nirvis.faces.geometry import around, box_in
from nirvis.faces.landmarks import five_of, mesh_landmarks
from nirvis.faces.remedies import REMEDIES, Look, Remedy

_CLEAR_FACE = 0.8
_HOPELESS, _FLAWLESS = 0.35, 0.8
_REMEDY_GAIN = 0.15  # With less, a remedy could move an ordinary picture's embedding by chance.
_PRESENT = 0.9
_SURROUNDINGS = 1.1  # In face sizes, to each side of the centre.


def refined(pixels: Array, found: Detection) -> Face | None:
    """A candidate with the mesh's points, or None if it is too dim to be more than noise."""
    exposure = Exposure.measure(pixels, found.five)
    if pixels.dtype.kind == "u" and exposure.span < FEWEST_LEVELS:
        return None
    landmarks, sure = mesh_landmarks(pixels, exposure, found.five, found.centre, found.size.max())
    five = five_of(landmarks) if sure or found.confidence < _CLEAR_FACE else found.five
    return Face.at(pixels, five, landmarks, exposure, box_in(pixels, found.centre, found.size))


def examined(pixels: Array, found: Detection) -> Face | None:
    """The face as a remedy shows it, if that is much better, or else as it is. None for a ghost."""
    face = refined(pixels, found)
    if face is None:
        return None
    quality = face.quality
    if quality.value < _FLAWLESS:
        # The detector's points on a face that isn't upright can make it look like anything.
        is_hopeless = quality.value < _HOPELESS
        remedies = [r for r in REMEDIES if r.flaw == quality.flaw or (r.turns and is_hopeless)]
        region, corner = around(pixels, found.centre, _SURROUNDINGS * found.size.max())
        others = (moved(f, corner) for r in remedies for f in remedied(region, r, close_look))
        same = (other for other in others if covered(other.box, face.box) > 0.3)
        best = max(same, key=lambda other: other.quality.value, default=face)
        if best.quality.value > quality.value + _REMEDY_GAIN:
            face = best
    return face if face.quality.presence >= _PRESENT else None


def realigned(face: Face) -> Face:
    """On a head that is turned far, the mesh often does better when it starts from its own points.

    This moves embeddings, so it is for faces to be named, never for those to be stored.
    """
    if face.quality.value >= _FLAWLESS or face.landmarks is None:
        return face
    centre, size = face.landmarks.mean(axis=0), 1.1 * np.ptp(face.landmarks, axis=0).max()
    landmarks, _ = mesh_landmarks(face.pixels, face.exposure, face.five, centre, size)
    again = Face.at(face.pixels, five_of(landmarks), landmarks, face.exposure, face.box)
    return again if again.quality.value > face.quality.value else face


def remedied(pixels: Array, remedy: Remedy, look: Look) -> list[Face]:
    """Every further look is a further chance for a ghost, so a turned face must be a good one."""
    cleaned, found = remedy(pixels, look)
    faces = filter(None, (refined(cleaned, detection) for detection in found))
    return [
        face
        for face in faces
        if face.quality.presence >= _PRESENT and not (remedy.turns and face.quality.is_poor)
    ]


def moved(face: Face, corner: Floats) -> Face:
    """A face that was found in a part of a picture, with its box in the whole."""
    return replace(face, box=face.box + np.append(corner, [0, 0]))


def distinct(faces: list[Face]) -> list[Face]:
    """The best of each group of faces in one place."""
    kept: list[Face] = []
    for new in sorted(faces, key=lambda face: -face.quality.value):
        if not any(covered(new.box, old.box) > 0.5 for old in kept):
            kept.append(new)
    return [face for face in faces if any(face is other for other in kept)]
