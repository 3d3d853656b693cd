"""The rule, on vectors whose scores are set by hand."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nirvis.arrays import unit
from nirvis.decision import Embedded, Templates, Thresholds, Who, compare, decide
from nirvis.decision.crowd import Crowd, axes_of, published_crowd
from nirvis.decision.thresholds import Tail

TAIL = Tail([0.1 + 0.07 * n for n in range(10)], 100, 0.001)
BY_TAILS = Thresholds(dict.fromkeys(["nir-vis", "nir-nir", "vis-vis"], TAIL))
BY_CROWD = Thresholds(crowd="edgeface-xs")
both_rules = pytest.mark.parametrize("rule", [BY_CROWD, BY_TAILS], ids=["crowd", "tails"])

# Orthogonal directions that are as common as ordinary faces.
_SPACE = unit(published_crowd("edgeface-xs")._axes.T[:170])
AXES = np.linalg.qr(np.random.default_rng(0).normal(size=(170, 170)))[0] @ _SPACE


def scoring(scores, modality="vis", quality=0.9):
    rows = (s * AXES[0] + (1 - s * s) ** 0.5 * AXES[n + 1] for n, s in enumerate(scores))
    return [Embedded(unit(row), modality, quality=quality) for row in rows]


def answer(rule, enrolled, far=0.01, quality=0.9, names=None, top=3):
    owners = [Who(name) for name in names or map(str, range(len(enrolled)))]
    probe, templates = Embedded(unit(AXES[0]), None, quality=quality), Templates.of(enrolled)
    return decide(rule, probe, templates, owners, Counter(owners), len(owners), top, far)


@both_rules
def test_a_score_must_stand_out_from_the_runners_up(rule):
    assert answer(rule, scoring([0.55] + [0.1] * 9)).match == "0"
    lifted = answer(rule, scoring([0.55] + [0.45] * 9))
    assert (lifted.match, lifted.reason) == (None, "no_match")
    assert lifted.candidates[0].threshold > 0.55
    assert answer(rule, scoring([0.75, 0.65, 0.62])).reason == "no_match"


@both_rules
@pytest.mark.parametrize("others", [0, 9])
@pytest.mark.parametrize("second", [0.7, 0.68])
def test_two_people_who_are_about_level_are_ambiguous(rule, others, second):
    found = answer(rule, scoring([0.7, second] + [0.05] * others))
    assert (found.match, found.id, found.reason) == (None, None, "ambiguous")
    assert answer(rule, scoring([0.7, second]), names=["Ana", "Ana"]).match == "Ana"
    assert answer(rule, scoring([0.7, 0.55] + [0.05] * others)).match == "0"


@both_rules
def test_poor_faces_match_clean_ones_and_never_each_other(rule):
    assert answer(rule, scoring([0.6]), quality=0.3).match == "0"
    found = answer(rule, scoring([0.99], quality=0.5), quality=0.3)
    assert (found.match, found.reason, found.quality) == (None, "poor_face", 0.3)
    (poor,) = scoring([1], quality=0.5)
    assert compare(rule, poor, poor, 0.001).reason == "poor_face"
    mixed = answer(rule, [*scoring([0.95], quality=0.4), scoring([0, 0.6])[1]], quality=0.4)
    assert mixed.match == "1"


def test_a_cameras_frames_do_not_drown_a_photo():
    enrolled = scoring([0.36] + [0.05] * 9) + scoring([0] * 10 + [0.38] + [0.3] * 9, None)[10:]
    found = answer(BY_CROWD, enrolled)
    assert found.match == "0" and [c.name for c in found.candidates][:2] == ["10", "0"]


@both_rules
@given(st.lists(st.floats(-0.3, 0.95), min_size=1, max_size=30), st.floats(0.1, 1), st.randoms())
def test_the_answer_agrees_with_its_thresholds_in_any_order(rule, scores, quality, random):
    enrolled, order = scoring(scores), random.sample(range(len(scores)), len(scores))
    found = answer(rule, enrolled, quality=quality, top=99)
    passing = [c.name for c in found.candidates if c.score >= c.threshold]
    assert bool(passing) == (found.reason in (None, "ambiguous"))
    assert found.match is None or found.match in passing
    shuffled = answer(
        rule, [enrolled[n] for n in order], quality=quality, names=list(map(str, order))
    )
    assert (shuffled.match, shuffled.reason) == (found.match, found.reason)
    stricter = answer(rule, enrolled, 0.0001, quality, top=99)
    assert all(
        a.threshold >= b.threshold
        for a, b in zip(stricter.candidates, found.candidates, strict=True)
    )


@given(st.integers(0, 999))
def test_the_crowd_agrees_with_its_definition(seed):
    rng = np.random.default_rng(seed)
    people = unit(rng.normal(size=(200, 16)) * rng.uniform(0.2, 2, 16))
    moments, probe, others = people.T @ people / 200, people[0], people[1:5]
    common, scatter = Crowd(axes_of(people.astype(float))).compare(probe, others)
    shared = moments @ np.linalg.inv(moments + np.eye(16) / 128)
    assert common == pytest.approx(others @ shared @ probe, abs=1e-4)
    spreads = np.sqrt(np.einsum("ij,jk,ik->i", people[:5], moments, people[:5]))
    assert scatter == pytest.approx(spreads[0] * spreads[1:], abs=1e-4)
