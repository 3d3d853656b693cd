"""Faces that aren't upright, are small or dotted; and things that are no faces."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nirvis
from benchmarks import clips, faces
from benchmarks.faces import pixels_of
from nirvis.faces import ALIGNMENTS, Source, only_face
from nirvis.faces.detect import Detection
from nirvis.faces.patch import MAX_PATCH_BYTES, to_patch
from nirvis.faces.remedies import Remedy


@pytest.fixture(scope="module")
def frontal(data):
    return faces.rap3df(data, "NIR")[0][:30]


@pytest.fixture(scope="module")
def gallery(data, tmp_path_factory):
    gallery = nirvis.Gallery(tmp_path_factory.mktemp("hard") / "g")
    for photo in faces.rap3df(data, "VIS")[1][::3]:
        list(gallery.enroll_many([photo], name=photo.parent.name, force=True))
    return gallery


def named(gallery, paths, change):
    results = gallery.identify_many(change(pixels_of(path)) for path in paths)
    return sum(
        isinstance(found, list) and path.parent.name in [face.match for face in found]
        for path, found in zip(paths, results, strict=True)
    )


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_turned_faces_are_set_upright(gallery, frontal, turns):
    upright = named(gallery, frontal, lambda pixels: pixels)
    assert upright >= 24 and named(gallery, frontal, lambda p: np.rot90(p, turns)) >= upright - 1


@given(st.integers(1, 3), st.integers(0, 8), st.integers(0, 4))
def test_a_point_in_a_turned_view_is_put_back_where_it_was(turns, x, y):
    pixels = np.zeros((5, 9))
    pixels[y, x] = 1

    def look(view):
        point = np.argwhere(view)[0][::-1].astype(float)
        return [Detection(1, point, np.array(view.shape[::-1]), point[None])]

    (found,) = Remedy("rotated", turns=turns)(pixels, look)[1]
    assert [*found.centre, *found.five[0], *found.size] == [x, y, x, y, 9, 5]


def test_projected_dots_are_removed(data, gallery, frontal):
    rng, dots = np.random.default_rng(0), faces.spoilers(data)["dots"]
    assert named(gallery, frontal, lambda pixels: dots(pixels, rng)) >= 18


@pytest.mark.parametrize("size", [(720, 1280), (2160, 3840), (3000, 4000)])
def test_a_small_face_is_found_beside_a_large_one(data, gallery, frontal, size):
    def beside(pixels):
        frame, side = np.full(size, 30, np.uint8), size[0] * 2 // 3
        large = pixels_of(data / "london/001/neutral_front.jpg")[..., 1]
        frame[-side:, -side:] = cv2.resize(large, (side, side))
        small = cv2.resize(pixels, None, fx=0.6, fy=0.6, interpolation=cv2.INTER_AREA)
        frame[150 : 150 + len(small), 333 : 333 + small.shape[1]] = small
        return frame

    alone = named(
        gallery,
        frontal[:8],
        lambda p: cv2.resize(p, None, fx=0.6, fy=0.6, interpolation=cv2.INTER_AREA),
    )
    assert alone >= 5 and named(gallery, frontal[:8], beside) >= alone - 1


def smiley(radius, paper, skin, pen):
    picture = np.full((240, 320, 3), paper, np.uint8)
    cv2.circle(picture, (160, 120), radius, skin, -1, cv2.LINE_AA)
    cv2.circle(picture, (160, 120), radius, (0, 0, 0), pen, cv2.LINE_AA)
    for side in (-1, 1):
        cv2.circle(picture, (160 + side * radius // 3, 120 - radius // 4), radius // 8, 0, -1)
    cv2.ellipse(picture, (160, 120 + radius // 5), (radius // 2, radius // 3), 0, 15, 165, 0, pen)
    return picture


def test_smileys_and_blotches_are_not_faces(edgeface):
    pictures = [
        smiley(radius, paper, skin, pen)
        for radius in (30, 60, 100)
        for paper in (40, 255)
        for skin in ((255, 220, 0), (255, 255, 255), (230, 180, 150))
        for pen in (2, 5)
    ]
    pictures += clips.noisy(clips.room(320, 240, seed) for seed in range(60))
    assert all(result.kind == "no_face" for result in edgeface.embed_many(pictures))


@pytest.mark.parametrize("name", ALIGNMENTS)
def test_a_patch_is_small_and_gives_each_alignment_its_crop(data, name):
    alignment = ALIGNMENTS[name].with_margin()
    noise = np.random.default_rng(0).normal(0, 25, (450, 450, 3))
    photo = pixels_of(data / "london/002/neutral_front.jpg")
    for picture in (photo, data / "inputs/probes/16-bit.png", (photo + noise).clip(0, 255)):
        face = only_face(Source.of(picture), alignment)
        again = only_face(Source("", patch := to_patch(face), is_patch=True), alignment)
        direct, kept = alignment.cut(face), alignment.cut(again)
        assert len(patch) <= MAX_PATCH_BYTES and kept.natural == direct.natural
        assert np.corrcoef(direct.pixels.ravel(), kept.pixels.ravel())[0, 1] > 0.95
        np.testing.assert_allclose(kept.landmarks, direct.landmarks, atol=0.5)
