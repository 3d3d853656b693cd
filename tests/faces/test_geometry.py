import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nirvis import ALIGNMENTS, InputError
from nirvis.faces import Source, main_face
from nirvis.faces.geometry import TEMPLATE, apply, similarity, transform, warp
from nirvis.faces.landmarks import five_of


@given(st.floats(0.2, 5), st.floats(-3, 3), st.floats(-99, 99))
def test_a_similarity_is_recovered(scale, angle, shift):
    matrix = transform(scale * np.exp(1j * angle), 0j, complex(shift, 7))
    np.testing.assert_allclose(similarity(TEMPLATE, apply(matrix, TEMPLATE)), matrix, atol=1e-8)


@given(st.floats(0.12, 2), st.floats(-0.7, 0.7))
def test_a_spot_lands_where_the_matrix_says(scale, angle):
    y, x = np.mgrid[:400, :400]
    spot = np.exp(-((x - 203.3) ** 2 + (y - 190.6) ** 2) * (scale / 4) ** 2).astype(np.float32)
    warped = warp(spot, transform(scale * np.exp(1j * angle), 203.3 + 190.6j, 20 + 17j), 40, 40)
    assert (np.mgrid[:40, :40] * warped).sum(axis=(1, 2)) / warped.sum() == pytest.approx(
        [17, 20], abs=0.06
    )


def test_each_alignment_puts_the_face_where_its_paper_does(photos):
    def points(name):
        crop = main_face(Source.of(photos[0]), ALIGNMENTS[name])
        return crop.pixels.shape, five_of(crop.landmarks)

    shape, five = points("eyes")
    assert shape == (160, 125) and five[:2].ravel() == pytest.approx([34, 60, 90, 60])
    shape, five = points("lightcnn")
    assert shape == (128, 128) and five[:2, 1] == pytest.approx([40, 40])
    assert five[3:].mean(axis=0)[1] == pytest.approx(88, abs=0.5)


def test_a_training_crop_holds_the_test_crop(photos):
    source, alignment = Source.of(photos[0]), ALIGNMENTS["arcface"]
    inner = main_face(source, alignment.with_margin()).without_margin()
    assert np.abs(inner.pixels.astype(int) - main_face(source, alignment).pixels).max() <= 1


def test_eyes_may_come_in_either_order_but_not_outside_the_picture(photos):
    def crop(*eyes):
        return main_face(Source("a", photos[0], eyes), ALIGNMENTS["arcface"]).pixels

    np.testing.assert_array_equal(crop(50, 74, 94, 75), crop(94, 75, 50, 74))
    for eyes in [(500, 74, 94, 75), (50, 74, 50, 74), (np.nan, 1, 2, 3)]:
        with pytest.raises(InputError, match="given eyes"):
            crop(*eyes)
