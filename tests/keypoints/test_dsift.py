import ctypes
import ctypes.util

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nirvis import dsift
from nirvis.arrays import unit
from nirvis.keypoints.points import POINT_SETS


def texture(seed, shape=(70, 60)):
    return cv2.GaussianBlur(np.random.default_rng(seed).random(shape, np.float32), (0, 0), 1.5)


def naive(image, x, y, size):
    dy, dx = np.gradient(image.astype(float))
    distance = (np.arctan2(dy, dx) / (np.pi / 4) - np.arange(8)[:, None, None] + 4) % 8 - 4
    planes = np.pad(
        np.hypot(dx, dy) * np.maximum(0, 1 - abs(distance)), [(0, 0), (60, 60), (60, 60)], "edge"
    )

    def weights(centre, length):
        offsets = np.arange(length) - 60 - centre
        cells = (np.arange(4)[:, None] - 1.5) * size
        return np.maximum(0, 1 - abs(offsets - cells) / size) * np.exp(
            -(offsets**2) / (8 * size**2)
        )

    cells = weights(y, planes.shape[1]) @ planes @ weights(x, planes.shape[2]).T
    return unit(np.minimum(unit(cells.transpose(1, 2, 0).ravel()), 0.2))


@given(st.integers(0, 99), st.lists(st.floats(-15, 80), min_size=4, max_size=4), st.integers(1, 11))
def test_it_agrees_with_the_definition(seed, places, size):
    a, b, c, d = places
    points = [(a, b), (c, b), (c, d)]  # The first two share a row.
    expected = [naive(texture(seed), x, y, size) for x, y in points]
    np.testing.assert_allclose(dsift(texture(seed), points, size), expected, atol=2e-3)


def vlfeat(image, size):
    """Every descriptor that VLFeat gives, with its centre. The outermost reach past the border."""
    if not (path := ctypes.util.find_library("vl")):
        pytest.skip("needs VLFeat, such as Debian's libvlfeat1")
    library = ctypes.CDLL(path)

    class Filter(ctypes.Structure):
        _fields_ = (
            *((f"setting{n}", ctypes.c_int) for n in range(14)),
            ("window", ctypes.c_double),
            ("count", ctypes.c_int),
            ("length", ctypes.c_int),
            ("frames", ctypes.POINTER(ctypes.c_double)),
            ("descriptors", ctypes.POINTER(ctypes.c_float)),
        )

    library.vl_dsift_new_basic.restype = ctypes.POINTER(Filter)
    handle = library.vl_dsift_new_basic(*image.shape[::-1], 1, size)
    library.vl_dsift_process(handle, ctypes.c_void_p(image.ctypes.data))
    found = handle.contents
    centres = np.ctypeslib.as_array(found.frames, (found.count, 4))[:, :2].copy()
    descriptors = np.ctypeslib.as_array(found.descriptors, (found.count, 128)).copy()
    library.vl_dsift_delete(handle)
    return centres, descriptors


@pytest.mark.parametrize("size", [8, 5])
def test_it_agrees_with_vlfeat_up_to_the_borders(size, photos):
    for image in (texture(0), cv2.imread(str(photos[0]), cv2.IMREAD_GRAYSCALE).astype(np.float32)):
        centres, expected = vlfeat(image, size)
        assert centres.min() == 1.5 * size
        assert (dsift(image, centres, size) * expected).sum(axis=1).min() > 0.999


def test_edge_cases():
    assert dsift(texture(0), []).shape == (0, 128)
    assert dsift(texture(0), [(5, 5)]).dtype == np.float32
    assert not dsift(np.ones((9, 9)), [(4, 4)]).any()
    assert np.isfinite(dsift(texture(0), [(-1e6, 1e6)])).all()
    for image, points in [
        (np.ones((9, 9, 3)), [(1, 1)]),
        (texture(0), [(np.nan, 1)]),
        (texture(0), [1, 2]),
    ]:
        with pytest.raises(ValueError, match="must be"):
            dsift(image, points)


def test_the_point_sets_have_the_papers_sizes():
    sizes = {name: len(set(points)) for name, points in POINT_SETS.items()}
    assert sizes == {"ug": 70, "ffp66": 66, "ffp49": 49, "ff1": 136, "ff2": 119, "ug8x8": 64}
