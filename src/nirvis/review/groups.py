"""Group unknown visits that are one person's."""

from collections.abc import Sequence

import numpy as np

from nirvis.decision import Embedded, Thresholds
from nirvis.tracking.tracker import margin

_MIXED_GROUPS = 0.02
_FEWEST_CHANCES = 10
_TRIED = 3


def groups_of(thresholds: Thresholds, faces: Sequence[Embedded]) -> list[list[int]]:
    """Indices, each group's best face first.

    A face must match that best one, so no chain of look-alikes can join two people. A poor face
    may join a group, but starts none.
    """
    groups: list[list[int]] = []
    leaders = np.empty((len(faces), len(faces[0].vector) if faces else 0), np.float32)
    for index in sorted(range(len(faces)), key=lambda index: -(faces[index].quality or 0)):
        face, far = faces[index], _MIXED_GROUPS / max(len(groups), _FEWEST_CHANCES)
        nearest = np.argsort(-(leaders[: len(groups)] @ face.vector))[:_TRIED]
        fitting = (g for g in nearest if margin(thresholds, face, [faces[groups[g][0]]], far) > 0)
        if (group := next(fitting, None)) is not None:
            groups[group].append(index)
        elif not face.is_poor:
            leaders[len(groups)] = face.vector
            groups.append([index])
    return groups
