"""The two bars that a score must clear. docs/decisions.md explains them.

The floor asks whether it stands out from faces like the two, and the gap whether it stands out
from the runners-up. The constants were fitted on half of each data set's people.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nirvis.arrays import Flags, Floats
from nirvis.decision.crowd import published_crowd
from nirvis.decision.thresholds import Thresholds
from nirvis.faces import VIS, Modality
from nirvis.faces.face import Box
from nirvis.faces.quality import POOR

_USUAL_QUALITY = 0.85
_FITTED_FAR = 0.01
_E_FOLD = 0.031  # Raising a bar by this lets through e times fewer strangers.
_LOOKALIKES = 6  # More people than this who are like the face would show among the runners-up.
_LARGE_GALLERY = 50
_COMMON_SHARE = 0.32
_HIGHEST = 0.85  # Even the most common of faces matches a picture of itself.


@dataclass(frozen=True, slots=True)
class Embedded:
    """A face as a unit vector, or as the mean of several."""

    vector: Floats
    modality: Modality | None
    """None for a grey or single-hue picture that the user said nothing about."""
    box: Box = (0, 0, 0, 0)
    quality: float | None = None

    @property
    def is_poor(self) -> bool:
        return self.quality is not None and self.quality < POOR


@dataclass(frozen=True)
class Templates:
    """The faces that one is compared with."""

    vectors: Floats
    modalities: Sequence[Modality | None]
    qualities: Floats
    """NaN where it isn't known."""

    @staticmethod
    def of(faces: Sequence[Embedded]) -> "Templates":
        return Templates(
            np.array([face.vector for face in faces]),
            [face.modality for face in faces],
            np.array([face.quality for face in faces], float),
        )

    @property
    def in_colour(self) -> Flags:
        return np.array([modality == VIS for modality in self.modalities])


@dataclass(frozen=True)
class Company:
    """Who else is enrolled, as seen from each template. The defaults are those of a lone pair."""

    people: int = 1
    """At least `_LOOKALIKES`, if there are that many."""
    templates: int = 1
    own: Floats | float = 1
    """How many templates its person has."""
    alone: Floats | float = 1
    """From 0 to 1: how much it lacks others of its kind, who would show what a camera adds."""
    runners: Floats | float = math.nan
    """Their mean score, or NaN if they are too few."""


def thresholds_for(
    thresholds: Thresholds, face: Embedded, others: Templates, company: Company, far: float
) -> Floats:
    """What the score with each template must reach. NaN if the model can't say."""
    # Without a template's quality there is no telling that the two differ, which would help.
    own = math.nan if face.quality is None else face.quality
    better = np.nan_to_num(np.fmax(own, others.qualities), nan=_USUAL_QUALITY)
    unlike = np.nan_to_num(abs(own - others.qualities))
    if thresholds.crowd:
        floor, gap = _by_crowd(thresholds, face, others, company, far, 1 - better, unlike)
    else:
        floor, gap = _by_tails(thresholds, face, others, company, far, 1 - better)
    return np.minimum(np.maximum(floor, np.nan_to_num(company.runners + gap, nan=-1)), 1)


def _by_crowd(
    thresholds: Thresholds,
    face: Embedded,
    others: Templates,
    company: Company,
    far: float,
    harm: Floats,
    unlike: Floats,
) -> tuple[Floats, Floats]:
    common, scatter = published_crowd(str(thresholds.crowd)).compare(face.vector, others.vectors)
    in_colour, is_colour = others.in_colour, face.modality == VIS
    # Two faces may share a camera, which no crowd knows: grey ones above all, but not one of each.
    camera = company.alone * (0.2 * harm if is_colour else 0.025 + 0.58 * harm)
    camera = np.where(in_colour == is_colour, camera, -0.048)
    excess = {kind: thresholds.excess(face.modality, kind) for kind in set(others.modalities)}
    # A poor face shares little with a clean one, and much with one that is nearly poor too.
    shared = 0.08 * harm + unlike * (2 * np.maximum(harm - 0.14, 0) - 0.095)
    # One person's templates score alike, so each is less than a whole further chance.
    chances = math.log(min(company.people, _LOOKALIKES)) + 0.8 * np.log(company.own)
    chances += 0.4 * math.log(max(1, company.templates / _LARGE_GALLERY))
    # The best of many templates scatters more, and more so beside people who have few.
    counts = np.sort(company.own, axis=None)  # For the median; NumPy's own is slow to load.
    usual = (counts[len(counts) // 2] + counts[~(len(counts) // 2)]) / 2
    many = 0.45 * np.log(company.own * np.maximum(1, company.own / usual))
    rarity = _E_FOLD * math.log(_FITTED_FAR / far)
    floor = 0.02 + 0.83 * common + 31 * scatter + shared + camera + _E_FOLD * chances + rarity
    # The common part grows with the score. Undoing its usual share changes no answer, but gives
    # the score that would have been enough.
    floor = (floor - _COMMON_SHARE * (others.vectors @ face.vector)) / (1 - _COMMON_SHARE)
    gap = 0.017 + 27 * scatter + shared + 0.16 * company.runners + _E_FOLD * many
    gap += 0.008 * ~(in_colour | is_colour)
    return (
        np.minimum(floor, _HIGHEST + rarity) + [excess[kind] for kind in others.modalities],
        np.minimum(gap, _HIGHEST / 2) + rarity,
    )


def _by_tails(
    thresholds: Thresholds,
    face: Embedded,
    others: Templates,
    company: Company,
    far: float,
    harm: Floats,
) -> tuple[Floats, Floats]:
    """For a model without a crowd. A step is what a tenfold rarer impostor scores more."""
    rates = far / company.templates, 1e-3, 1e-4
    levels = {
        kind: [thresholds.at(rate, face.modality, kind) for rate in rates]
        for kind in set(others.modalities)
    }
    floor, low, high = np.array([levels[kind] for kind in others.modalities], float).T
    step = high - low
    return floor + 4 * step * np.maximum(harm - 0.15, 0), step * (0.3 - math.log10(far))
