"""Catch a face that is surely someone else's, or clearly not that of a person's other pictures."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nirvis.arrays import Floats, unit
from nirvis.decision import Candidate, Embedded, Identification, Templates, Thresholds, Who
from nirvis.decision.bars import Company, thresholds_for
from nirvis.gallery.search import Search

_SOMEONE_ELSE_FAR, _TWICE_FAR = 0.01, 0.005
_NO_LEAD = 0.13  # The least gap that the rule asks of a good face is wider.
_UNLIKE_FAR = 0.032
"""A face is unlike another if one stranger in so many would be as like it."""
MOST_COMPARED = 200


def faces_of(templates: Templates) -> list[Embedded]:
    rows = zip(templates.vectors, templates.modalities, templates.qualities.tolist(), strict=True)
    return [Embedded(v, kind, quality=None if np.isnan(q) else q) for v, kind, q in rows]


def other_owners(
    search: Search, faces: Sequence[Embedded], person: int | None, own: Sequence[Embedded]
) -> list[Who | None]:
    """Whose each of one person's faces surely is, if another's. `own` are enrolled already."""
    # Most lone faces stand out from nobody, which spares the rest of their search.
    lead = _NO_LEAD if len(faces) == 1 and search.model.thresholds.crowd else 0
    results = [search(face, 1, _SOMEONE_ELSE_FAR, person, lead) for face in faces]
    if not own and len(faces) > 1:
        # Someone who is enrolled twice shows best in the mean, and none of it must get in.
        best = max(faces, key=lambda face: face.quality or 0)
        of_its_kind = [face.vector for face in faces if face.modality == best.modality]
        mean = replace(best, vector=unit(np.mean(of_its_kind, axis=0)))
        twice = _sure(search(mean, 1, _TWICE_FAR, without=person))
        nearest = [found.leader and found.leader.who for found in results]
        if twice and 2 * nearest.count(twice.who) > len(faces):
            return [twice.who] * len(faces)
    owners: list[Who | None] = []
    for face, other in zip(faces, map(_sure, results), strict=True):
        # A face that is more like its own kin is just a look-alike's, or a twin's.
        kin = [face.vector @ mine.vector for mine in own or faces if mine is not face]
        is_others = other and (not kin or (max(kin) if own else np.median(kin)) < other.score)
        owners.append(other.who if other and is_others else None)
    return owners


def _sure(found: Identification) -> Candidate | None:
    return found.leader if found.match or found.reason == "ambiguous" else None


def likeness(
    thresholds: Thresholds, faces: Sequence[Embedded], others: Sequence[Embedded]
) -> Floats:
    """Faces × others. Negative where the two are clearly not one person."""
    templates, company = Templates.of(others), Company()
    needed = [thresholds_for(thresholds, f, templates, company, _UNLIKE_FAR) for f in faces]
    if not thresholds.crowd:  # A weak model finds many right pictures no more alike than strangers.
        own = [[thresholds.own(face.modality, o.modality) for o in others] for face in faces]
        needed = list(np.minimum(needed, own))
    scores = np.array([face.vector for face in faces]) @ templates.vectors.T
    return np.nan_to_num(scores - needed, nan=1)


def odd_ones(
    thresholds: Thresholds, faces: Sequence[Embedded], settled: Sequence[Embedded] = ()
) -> list[int]:
    """Which of one person's `faces` are unlike most of the rest and the `settled`, in any order.

    If no majority agrees, there is no telling which are right, and all are odd.
    """
    if not faces or len(faces) + len(settled) < 2:
        return []
    margins = likeness(thresholds, faces, [*faces, *settled])
    np.fill_diagonal(margins, np.nan)
    kept = list(range(len(faces)))
    if settled:  # New faces can't outvote them, but can vouch for an awkward pose.
        fits = margins[:, len(faces) :].max(axis=1) >= 0
        kept = kept if 2 * fits.sum() >= len(faces) else np.flatnonzero(fits).tolist()
    while kept and len(kept) + len(settled) > 1:
        columns = [*kept, *range(len(faces), margins.shape[1])]
        typical = np.nanmedian(margins[np.ix_(kept, columns)], axis=1)
        if typical.min() >= 0:
            break
        kept.pop(int(typical.argmin()))
    if not settled and 2 * len(kept) <= len(faces):
        kept = []
    return [index for index in range(len(faces)) if index not in kept]
