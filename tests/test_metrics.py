import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_curve

from nirvis.metrics import NO_FACE, Comparison, Roc

tied_scores = st.lists(st.integers(0, 12), min_size=1, max_size=60).map(
    lambda s: np.float32(s) / 12
)


def sklearn_roc(genuine, impostor):
    labels = [1] * len(genuine) + [0] * len(impostor)
    return roc_curve(labels, np.concatenate([genuine, impostor]), drop_intermediate=False)[:2]


@given(tied_scores, tied_scores, st.sampled_from([0.02, 0.1, 0.25, 0.5, 1.0]))
def test_verification_rate_agrees_with_scikit_learn(genuine, impostor, far):
    accepts, verified = sklearn_roc(genuine, impostor)
    expected = verified[accepts <= far + 1e-12].max() if len(impostor) * far >= 1 else None
    assert Roc(genuine, impostor).verification_rate(far) == pytest.approx(expected)


@given(tied_scores, tied_scores)
def test_equal_error_rate_agrees_with_scikit_learn(genuine, impostor):
    accepts, verified = (rates[::-1] for rates in sklearn_roc(genuine, impostor))
    best = np.abs(accepts - (1 - verified)).round(12).argmin()
    assert Roc(genuine, impostor).equal_error_rate() == pytest.approx(
        (accepts + 1 - verified)[best] / 2
    )


def test_tied_impostors_fail_together():
    roc = Roc([0.5, 0.6, 0.9], [0.1, 0.5, 0.5, 0.7])
    assert roc.threshold(0.5) == pytest.approx(0.5) and roc.threshold(0.5) > 0.5
    assert roc.verification_rate(0.5) == pytest.approx(2 / 3)
    assert roc.verification_rate(0.75) == 1
    assert roc.threshold(0.2) is None


def test_identification_worked_by_hand():
    scores = [
        [0.9, 0.1, 0.2],  # right
        [0.5, 0.5, 0.1],  # tied, so second
        [NO_FACE] * 3,  # a miss at every rank
        [0.3, 0.2, np.nan],  # its own person may not be compared
        [0.6, 0.0, 0.0],  # not enrolled
    ]
    comparison = Comparison(np.float32(scores), np.array([0, 1, 2, 2, -1]))
    assert comparison.cmc() == pytest.approx([1 / 3, 2 / 3, 2 / 3])
    assert comparison.roc().genuine == pytest.approx([NO_FACE, 0.5, 0.9])
    assert len(comparison.roc().impostor) == 11
    assert comparison.open_set().impostor == pytest.approx([NO_FACE, 0.2, 0.3, 0.5, 0.6])
    assert comparison.open_set().verification_rate(0.2) == pytest.approx(1 / 3)


@given(st.integers(0, 1000))
def test_resampling_equals_repeating_the_people(seed):
    rng = np.random.default_rng(seed)
    mates = np.repeat(np.arange(12), 4)
    same = mates[:, None] == np.arange(12)
    comparison = Comparison(np.float32(rng.random(same.shape) + 0.5 * same), mates)
    counts = rng.integers(1, 4, 12)
    (rank1,), (verified,) = comparison.resampled(counts[None], 0.05)

    rows, columns = np.repeat(np.arange(48), counts[mates]), np.repeat(np.arange(12), counts)
    impostor = comparison.scores[np.ix_(rows, columns)][~same[np.ix_(rows, columns)]]
    assert verified == pytest.approx(
        Roc(comparison.genuine[rows], impostor).verification_rate(0.05)
    )
    assert rank1 == pytest.approx((comparison.ranks() == 1)[rows].mean())


def test_a_wrong_name_is_never_right_however_many_strangers_are_named():
    scores = np.array([[0.9, 0.1], [0.8, 0.2]], np.float32)
    assert Comparison(scores, np.array([0, 1])).open_set().verification_rate(1.0) == 0.5
