import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import normalized_mutual_info_score
from sklearn.utils.estimator_checks import check_estimator

from nirvis import FCBF
from nirvis.keypoints import uncertainty
from nirvis.keypoints.fcbf import select, select_keypoints


def textbook(x, y, threshold, bins):
    def binned(column):
        if len(set(column)) <= bins:
            return np.unique(column, return_inverse=True)[1]
        return np.searchsorted(np.quantile(column, np.arange(1, bins) / bins), column)

    def su(a, b):  # Mutual information over the mean of the two entropies.
        return round(normalized_mutual_info_score(a, b), 10)

    columns = [binned(column) for column in x.T]
    relevance = [su(column, y) for column in columns]
    left = sorted(
        (i for i, r in enumerate(relevance) if r > threshold), key=lambda i: -relevance[i]
    )
    kept = []
    while left:
        kept.append(left.pop(0))
        left = [q for q in left if su(columns[kept[-1]], columns[q]) < relevance[q]]
    return kept


def problem(seed, rows=120, columns=14):
    rng = np.random.default_rng(seed)
    y = rng.integers(0, 6, rows)
    x = rng.normal(size=(6, columns))[y] + rng.normal(size=(rows, columns)) * rng.uniform(
        0.2, 2, columns
    )
    x[:, 1], x[:, 2], x[:, 3], x[:, 4] = x[:, 0], x[:, 2].round(), np.maximum(x[:, 3], 0), 7
    return x, y


@settings(max_examples=20)
@given(st.integers(0, 999), st.sampled_from([0, 0.05]), st.sampled_from([2, 4, 16]))
def test_it_selects_what_a_textbook_loop_does(seed, threshold, bins):
    x, y = problem(seed)
    assert FCBF(threshold, bins).fit(x, y).selected_.tolist() == textbook(x, y, threshold, bins)


def test_many_classes_and_bins_and_an_odd_number_of_samples():
    x, y = problem(3, rows=901, columns=6)[0], np.arange(901) % 300
    for bins in (16, 256):
        assert FCBF(0, bins).fit(x, y).selected_.tolist() == textbook(x, y, 0, bins)


def test_threads_change_nothing(monkeypatch):
    x, y = problem(0, columns=40)
    monkeypatch.setattr(uncertainty, "_WORTH_A_THREAD", 500)
    assert FCBF().fit(x, y).selected_.tolist() == textbook(x, y, 0, 16)


def test_keypoint_selection_is_fcbf_on_the_stacked_matrix():
    x, y = problem(1, columns=48)
    descriptors = x.reshape(120, 12, 4)
    stacked = np.column_stack([descriptors[:, keypoint].ravel() for keypoint in range(12)])
    assert select_keypoints(descriptors, y, 0, 8).tolist() == textbook(
        stacked, np.repeat(y, 4), 0, 8
    )


def test_a_count_is_reached_by_running_again_on_what_is_left():
    x, y = problem(2)
    first = textbook(x, y, 0, 16)
    rest = np.setdiff1d(np.arange(14), first)
    second = rest[textbook(x[:, rest], y, 0, 16)].tolist()
    assert select(x.T, y, 0, 16, len(first) + 1)[0].tolist() == first + second[:1]


def test_keeping_nothing_is_an_error_that_gives_the_range():
    with pytest.raises(ValueError, match=r"0\.99 keeps nothing.*from 0 to 0\.\d+"):
        FCBF(0.99).fit(*problem(0))


def test_it_passes_scikit_learns_checks():
    assert sum(check["status"] == "passed" for check in check_estimator(FCBF(), on_skip=None)) > 40
