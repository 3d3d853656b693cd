import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nirvis import NirvisError, Sample
from nirvis.arrays import unit
from nirvis.decision import Thresholds


def population(people, seed, pictures=3):
    """NIR vectors share a direction, so NIR impostors score higher, as real ones do."""
    rng = np.random.default_rng(seed)
    samples = [
        Sample("", p, m) for m in ("vis", "nir") for p in range(people) for _ in range(pictures)
    ]
    vectors = rng.normal(size=(people, 64))[[int(s.subject) for s in samples]]
    vectors += 0.7 * rng.normal(size=vectors.shape)
    vectors[len(vectors) // 2 :, 0] += 5
    return samples, unit(vectors)


@pytest.fixture(scope="module")
def impostor_scores():
    _, vectors = population(1500, seed=10**6, pictures=1)
    return (vectors[:1500] @ vectors[1500:].T)[~np.eye(1500, dtype=bool)]


@settings(max_examples=25)
@given(st.integers(8, 100), st.integers(0, 999))
def test_thresholds_hold_on_other_people(impostor_scores, people, seed):
    thresholds = Thresholds.measure(*population(people, seed))
    for far in (1e-3, 1e-4):
        assert (impostor_scores >= thresholds.at(far, "nir", "vis")).mean() <= 3 * far


def test_with_many_people_they_are_not_needlessly_strict(impostor_scores):
    thresholds = Thresholds.measure(*population(200, 0))
    assert 4e-4 < (impostor_scores >= thresholds.at(1e-3, "vis", "nir")).mean() < 1.3e-3
    assert thresholds.tails["nir-vis"].measured_down_to == 1e-4
    assert Thresholds.measure(*population(10, 0)).tails["nir-vis"].measured_down_to == 0.1


def test_an_unknown_modality_gets_the_stricter_threshold():
    at = Thresholds.measure(*population(40, 0)).at
    assert at(1e-3, "nir", "nir") > at(1e-3, "nir", "vis")
    assert at(1e-3, None, "nir") == at(1e-3, "nir", "nir")
    assert at(1e-3, None, "vis") == max(at(1e-3, "nir", "vis"), at(1e-3, "vis", "vis"))
    rising = [at(10.0**-n, None, None) for n in range(1, 14)]
    assert rising == sorted(rising) and rising[0] < rising[9] < 1


def test_an_unmeasured_pair_has_no_threshold():
    samples, vectors = population(10, 0)
    thresholds = Thresholds.measure(samples[:30], vectors[:30])
    assert thresholds.at(0.01, None, "vis") == thresholds.at(0.01, "vis", "vis") > 0
    assert thresholds.at(0.01, "nir", "nir") is None and thresholds.at(0.01, None, None) is None
    with pytest.raises(NirvisError, match="at least 4 people"):
        Thresholds.measure(*population(3, 0))


def test_a_few_people_never_loosen_what_many_supported():
    many = Thresholds.measure(*population(200, 0))
    for seed in range(10):
        few = Thresholds.measure(*population(4, seed)).backed_by(many)
        assert few.at(1e-3, "nir", "vis") >= many.at(1e-3, "nir", "vis")
        again = Thresholds.measure(*population(4, seed)).backed_by(few)
        assert again.at(1e-3, "nir", "vis") >= many.at(1e-3, "nir", "vis")
    assert many.backed_by(Thresholds.measure(*population(4, 0))) == many
