"""A published name always gives the same embedding of an ordinary picture.

Each number is its product with a fixed random vector, as release 0.1.0 gave it. Never change
them: a better alignment or network comes as a new model.
"""

import numpy as np
import pytest

import nirvis

PINNED = {
    ("edgeface-xs", "london/002/neutral_front.jpg"): [1.773, 0.79, 0.361, 0.574],
    ("edgeface-xs", "london/002/smiling_left_profile.jpg"): [0.27, 1.496, 1.05, 1.526],
    ("edgeface-xs", "lfw/0003/1.jpg"): [0.965, -1.012, -1.66, 0.159],
    ("edgeface-xs", "rap3df/NIR/1F6XI0Y/front.png"): [0.94, -0.975, 1.265, -1.434],
    ("edgeface-xs", "inputs/probes/16-bit.png"): [0.893, -1.052, 1.261, -1.431],
    ("edgeface-xs", "inputs/probes/large.jpg"): [0.426, -0.785, 1.279, 0.085],
    ("edgeface-xxs", "london/002/neutral_front.jpg"): [0.624, -1.936, -0.667, 1.682],
}


def sketch_of(model, picture):
    return np.random.RandomState(0).standard_normal((4, 512)) @ model.embed(picture)


@pytest.mark.parametrize(("name", "picture"), PINNED)
def test_embeddings_have_not_moved(data, name, picture):
    found = sketch_of(nirvis.load_model(name), data / picture)
    assert found == pytest.approx(PINNED[name, picture], abs=0.01)
