"""A method's worst misses and most alike impostors, with their faces."""

import base64
from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from nirvis.datasets import Fold, Sample, people_of
from nirvis.decision.calibration import Faces
from nirvis.errors import InputError
from nirvis.faces.decode import read_pixels
from nirvis.faces.exposure import levels, to_bytes
from nirvis.faces.face import Box
from nirvis.faces.geometry import around
from nirvis.metrics import NO_FACE, Comparison

_SHOWN = 8
_CANDIDATES = 50 * _SHOWN
_SIDE = 128


@dataclass(frozen=True)
class Shown:
    role: str
    sample: Sample
    box: Box

    @property
    def address(self) -> str | None:
        """The face as a data address, or the whole picture if it isn't known where the face is."""
        try:
            pixels, _ = read_pixels(self.sample.source)
        except InputError:
            return None
        corner, size = np.reshape(self.box, (2, 2))
        if size.all():
            pixels, _ = around(pixels, corner + size / 2, 0.7 * size.max())
        black, white = levels(pixels, 0.005, 0.995)
        view, scale = (
            to_bytes(pixels, black, 255 / max(white - black, 1e-12)),
            _SIDE / max(pixels.shape[:2]),
        )
        width, height = (max(1, round(scale * side)) for side in pixels.shape[1::-1])
        small = cv2.resize(view, (width, height), interpolation=cv2.INTER_AREA)
        jpeg = cv2.imencode(".jpg", small if small.ndim == 2 else small[..., ::-1])[1]
        return f"data:image/jpeg;base64,{base64.b64encode(jpeg.tobytes()).decode()}"


@dataclass(frozen=True)
class Mistake:
    gravity: float
    people: frozenset[str]
    """Only the gravest mistake about the same people is shown."""
    pictures: list[Shown]


class Mistakes:
    def __init__(self) -> None:
        self._misses: list[Mistake] = []
        self._impostors: list[Mistake] = []

    def add(self, fold: Fold, comparison: Comparison, faces: Faces) -> None:
        people, scores = people_of(fold.gallery), comparison.scores
        others = np.nan_to_num(comparison.impostor_scores(), nan=NO_FACE)
        rivals, rival_scores = others.argmax(axis=1), others.max(axis=1)
        photos: dict[str, list[Sample]] = {}
        for photo in filter(faces.__contains__, fold.gallery):
            photos.setdefault(photo.subject, []).append(photo)

        def mistake(row: int, gravity: float, columns: dict[str, int]) -> Mistake:
            probe = fold.probes[row]
            shown = [Shown("The probe", probe, faces[probe].box)]
            for role, column in columns.items():
                own = (p for p in photos[people[column]] if p.instant != probe.instant)
                best = max(own, key=lambda photo: float(faces[photo].vector @ faces[probe].vector))
                shown.append(Shown(f"{role}: {scores[row, column]:.3f}", best, faces[best].box))
            return Mistake(gravity, frozenset(one.sample.subject for one in shown), shown)

        rows, genuine = comparison.mated_rows(), comparison.genuine
        behind = np.where(genuine > NO_FACE, rival_scores[rows] - genuine, -1)
        for at in np.argsort(-behind)[:_CANDIDATES]:
            if behind[at] >= 0:
                row = rows[at]
                columns = {"Its own person": comparison.mates[row], "Ranked first": rivals[row]}
                self._misses.append(mistake(row, behind[at], columns))
        for row in np.argsort(-rival_scores)[:_CANDIDATES]:
            if rival_scores[row] > NO_FACE:
                columns = {"Another person": rivals[row]}
                self._impostors.append(mistake(row, rival_scores[row], columns))

    def misses(self) -> list[Mistake]:
        return _gravest(self._misses)

    def impostors(self) -> list[Mistake]:
        return _gravest(self._impostors)


def _gravest(mistakes: Iterable[Mistake]) -> list[Mistake]:
    kept: dict[frozenset[str], Mistake] = {}
    for mistake in sorted(mistakes, key=lambda mistake: -mistake.gravity):
        kept.setdefault(mistake.people, mistake)
    return list(kept.values())[:_SHOWN]
