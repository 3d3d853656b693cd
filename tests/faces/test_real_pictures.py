import csv
import shutil

import cv2
import numpy as np
import pytest
from support import records, run

import nirvis
from nirvis.faces import Source, detect
from nirvis.networks import graphs, weights
from nirvis.networks.runtime import Network


@pytest.fixture(scope="module")
def gallery(data, tmp_path_factory):
    path = tmp_path_factory.mktemp("inputs") / "people.gallery"
    run("enroll", path, data / "inputs" / "enrol")
    return nirvis.Gallery(path)


@pytest.fixture(scope="module")
def grey(data):
    return cv2.imread(str(data / "inputs" / "probes" / "grey.png"), cv2.IMREAD_GRAYSCALE)


def test_every_expected_answer(data, gallery):
    with (data / "inputs" / "expected.csv").open(encoding="utf-8") as file:
        expected = {row["path"]: row["expected"].split() for row in csv.DictReader(file)}
    answers = {path: [] for path in expected}
    for record in records("identify", gallery.path, *expected, status=1, cwd=data / "inputs"):
        answers[record["path"]].append(record.get("error") or record["match"])
    assert len(expected) == 18
    assert {path: sorted(found) for path, found in answers.items()} == expected


def framed(face, size, level=20, height=None):
    if height:
        face = cv2.resize(
            face, None, fx=height / len(face), fy=height / len(face), interpolation=cv2.INTER_AREA
        )
    frame = np.full(size, level, face.dtype)
    frame[100 : 100 + len(face), 300 : 300 + face.shape[1]] = face
    return frame


def beside_a_window(face, white, **options):
    frame = framed(face, level=2, **options)
    frame[:, :250] = white
    return frame


def noisy(frame):
    return np.clip(frame + np.random.default_rng(0).normal(0, 3, frame.shape), 0, 255).astype("u1")


def beside_a_lamp(face):
    frame = noisy(framed(face, (480, 640), level=8)).astype(np.uint16) * 4
    frame[20:50, 500:530] = 65535
    return frame


def with_glints(face):
    counts = face.astype(np.uint16) * 4
    counts[80:83, 90:93] = counts[84:87, 130:133] = 65535
    return counts


FORMS = {
    "float from 0 to 1": lambda g: g / 255,
    "float with gaps": lambda g: np.where(
        np.indices(g.shape).sum(0) % 997, g * 1e-3 - 5e-3, np.nan
    ),
    "12 bits over a black level": lambda g: g.astype(np.uint16) * 4 + 3000,
    "glints on the eyes": with_glints,
    "very dim": lambda g: g // 10,
    "dim beside a window": lambda g: beside_a_window(g // 8, 255, size=(480, 640)),
    "deep, dim, beside a window": lambda g: beside_a_window(g.astype("u2"), 65535, size=(480, 640)),
    "50 pixels in 1080p": lambda g: framed(g, (1080, 1920), height=80),
    "50 pixels in noisy 1080p": lambda g: noisy(framed(g, (1080, 1920), level=8, height=80)),
    "deep, beside a small lamp": beside_a_lamp,
    "50 dim pixels in 1080p": lambda g: beside_a_window(g // 6, 255, size=(1080, 1920), height=90),
    "huge": lambda g: cv2.resize(g, None, fx=14, fy=14),
    "tight and large": lambda g: cv2.resize(g[50:175, 62:165], None, fx=6, fy=6),
    "orange cast": lambda g: np.clip(g[..., None] * [1.3, 0.8, 0.6], 0, 255).astype(np.uint8),
    "green cast": lambda g: (g[..., None] * [0.3, 1, 0.4]).astype(np.uint8),
}


@pytest.mark.parametrize("form", FORMS)
def test_other_forms_of_an_nir_picture(gallery, grey, form):
    (found,) = gallery.identify(FORMS[form](grey))
    assert found.match == "nir-person"
    assert found.leader.score > gallery.identify(grey)[0].leader.score - 0.2


def test_a_dim_face_is_found_beside_a_lit_one(data, gallery, grey):
    frame = framed(grey // 10, (480, 1000), level=2)
    frame[:450, 550:] = cv2.imread(str(data / "london/001/smiling_front.jpg"), cv2.IMREAD_GRAYSCALE)
    assert {face.match for face in gallery.identify(frame)} == {"nir-person", "london-001"}


def test_a_box_is_in_the_pixels_of_a_picture_that_was_decoded_smaller(data, gallery):
    (large,), (small,) = (
        gallery.identify(data / "inputs/probes" / n) for n in ("large.jpg", "exif-6.jpg")
    )
    assert np.divide(large.box, 8) == pytest.approx(small.box, abs=6)


@pytest.mark.parametrize("seed", range(4))
def test_noise_and_blank_frames_have_no_face(gallery, seed):
    noise = np.random.default_rng(seed).integers(0, 12, (360, 640), np.uint16)
    for frame in (noise, noise + 64, noise * 20, noise * 0 + 128, noise[:1, :1] + 50):
        with pytest.raises(nirvis.InputError, match="no face"):
            gallery.identify(frame)


def test_a_tight_crop_is_aligned_anew_or_else_taken_as_it_is(edgeface, grey):
    crop, stripes = cv2.resize(grey[30:180, 40:190], (128, 128)), np.indices((128, 128), "u1")[0]
    assert (edgeface.embed(Source("", crop, is_tight=True)) == edgeface.embed(crop)).all()
    as_it_is = edgeface.embed(Source("", stripes, is_crop=True))
    assert (edgeface.embed(Source("", stripes, is_tight=True)) == as_it_is).all()


def test_stray_files_are_passed_over_and_two_faces_refused(data, tmp_path):
    (folder := tmp_path / "people" / "Ana").mkdir(parents=True)
    shutil.copy(data / "inputs/probes/grey.png", folder)
    shutil.copy(data / "inputs/probes/two-faces.jpg", folder)
    for name in ("Thumbs.db", ".DS_Store", "._grey.png", "notes.txt", "../desktop.ini"):
        (folder / name).write_text("stray")
    results = records("enroll", tmp_path / "g", tmp_path / "people", status=1)
    assert sorted(result.get("error", "enrolled") for result in results) == [
        "enrolled",
        "several_faces",
    ]


def test_yunet_agrees_with_opencv(data):
    picture = cv2.resize(cv2.imread(str(data / "london/001/neutral_front.jpg")), (224, 224))
    theirs = cv2.FaceDetectorYN.create(str(weights.fetch("yunet")), "", (224, 224)).detect(picture)[
        1
    ][0]
    ours = max(detect._run(picture[..., ::-1], np.ones(2)), key=lambda face: face.confidence)
    found = [*(ours.centre - ours.size / 2), *ours.size, *ours.five.ravel(), ours.confidence]
    np.testing.assert_allclose(found, theirs, atol=0.01)


def test_the_mesh_agrees_with_opencv(data):
    batch = np.random.default_rng(0).random((1, 3, 192, 192), np.float32)
    theirs = cv2.dnn.readNetFromTFLite(str(weights.fetch("face-mesh")))
    theirs.setInput(batch)
    ours = Network(graphs.face_mesh(weights.fetch("face-mesh").read_bytes()))(batch)[0]
    np.testing.assert_allclose(ours.ravel(), theirs.forward("conv2d_21").ravel(), atol=0.01)
