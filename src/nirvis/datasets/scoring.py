"""Score samples against each other, never a capture against its own twin."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from nirvis.arrays import Floats
from nirvis.datasets.dataset import Sample, people_of
from nirvis.metrics import NO_FACE, Comparison

Vectors = Mapping[Sample, Floats]
"""The unit vector of each sample that has a face."""

_GALLERIES = 5


def compare(gallery: Sequence[Sample], probes: Sequence[Sample], vectors: Vectors) -> Comparison:
    """Columns are `people_of(gallery)`. A person with several pictures scores by the best."""
    gallery = sorted(gallery, key=lambda sample: sample.subject)
    blank = np.zeros_like(next(iter(vectors.values()), np.zeros(1)))
    rows, columns = (np.array([vectors.get(s, blank) for s in side]) for side in (probes, gallery))
    scores = np.asarray(rows @ columns.T, np.float32)
    scores[~rows.any(axis=1)] = NO_FACE
    scores[:, ~columns.any(axis=1)] = NO_FACE

    twins = defaultdict(list)
    for column, sample in enumerate(gallery):
        twins[sample.instant].append(column)
    for row, sample in enumerate(probes):
        if found := twins.get(sample.instant):
            scores[row, found] = np.nan

    people = {person: column for column, person in enumerate(people_of(gallery))}
    if len(people) < len(gallery):
        firsts = np.unique([people[sample.subject] for sample in gallery], return_index=True)[1]
        scores = np.fmax.reduceat(scores, firsts, axis=1)
    return Comparison(scores, np.array([people.get(sample.subject, -1) for sample in probes]))


def compare_in_turn(
    enrolled: Sequence[Sample], probes: Sequence[Sample], vectors: Vectors
) -> Comparison:
    """Several one-picture galleries, stacked, which gets the most out of a few people."""
    pictures = defaultdict(list)
    for sample in enrolled:
        pictures[sample.subject].append(sample)
    turns = [
        compare([own[turn % len(own)] for own in pictures.values()], probes, vectors)
        for turn in range(min(_GALLERIES, max(map(len, pictures.values()))))
    ]
    return Comparison(np.vstack([t.scores for t in turns]), np.hstack([t.mates for t in turns]))
