import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from support import records, run, started


@pytest.fixture(scope="module")
def gallery(drawn, toy, tmp_path_factory):
    path = tmp_path_factory.mktemp("cli") / "people.gallery"
    run("enroll", path, drawn / "s1/VIS", "--model", toy)
    return path


def test_identify_prints_a_record_a_face_and_a_record_a_failure(gallery, drawn):
    found, failed = records(
        "identify", gallery, "./s1//VIS/00005/001.jpg", "no.png", "--top", 2, status=1, cwd=drawn
    )
    assert found.keys() == {"path", "box", "match", "candidates", "id", "quality", "reason"}
    assert (found["path"], found["match"], len(found["candidates"])) == (
        "./s1//VIS/00005/001.jpg",
        "00005",
        2,
    )
    assert failed == {
        "path": "no.png",
        "error": "unreadable",
        "message": "no.png: No such file or directory",
    }


def test_verify_exits_with_0_for_either_answer(toy, photos):
    (same,), (other,) = (
        records("verify", photos[0], photo, "--model", toy) for photo in (photos[0], photos[5])
    )
    assert same.keys() == {"score", "threshold", "match", "quality", "reason"}
    assert (same["match"], same["reason"]) == (True, None)
    assert (other["match"], other["reason"]) == (False, "no_match")


def test_gallery_commands_show_names_as_text(gallery, tmp_path):
    copy = shutil.copy(gallery, tmp_path)
    run("gallery", "rename", copy, "00001", "[red]=1 <b>")
    run("gallery", "remove", copy, "00005", "00009")
    assert "2  [red]=1 <b>" in run("gallery", "list", copy).stdout
    assert records("gallery", "list", copy)[0] == {"name": "00013", "templates": 2, "id": None}


def test_any_file_name_works_and_stays_text(gallery, photos, tmp_path):
    name = os.fsdecode(b"\x1b[2J \xff")
    for suffix in (".jpg", ".pts"):
        shutil.copy(photos[0].with_suffix(suffix), tmp_path / f"{name}{suffix}")
    assert r"\x1b[2J \udcff.jpg: 00001" in run("identify", gallery, tmp_path).stdout
    assert (
        records("enroll", shutil.copy(gallery, tmp_path), tmp_path, "--name", "00001")[0]["added"]
        == 0
    )


def test_embed_writes_plain_arrays(toy, photos, tmp_path):
    run("embed", *photos[:3], "--model", toy, "--out", tmp_path / "e.npz")
    with np.load(tmp_path / "e.npz") as arrays:
        assert arrays["paths"].tolist() == list(map(str, photos[:3]))
        assert np.linalg.norm(arrays["embeddings"], axis=1) == pytest.approx([1, 1, 1])


def test_models_list_gives_terms_and_sources():
    listed = {model["name"]: model for model in records("models", "list")}
    assert listed["yunet"]["licence"] == "MIT" and listed["edgeface-xs"]["url"].endswith(
        "edgeface_xs_q.pt"
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("identify absent.gallery {photo}", "absent.gallery: no such gallery"),
        ("identify {photo} {gallery}", "not a nirvis gallery"),
        ("identify {gallery} {photo} --far 5", "between 0 and 1"),
        ("identify {gallery} .", "holds no pictures"),
        ("embed {photo} --out {gallery}", "must end in .npz"),
        ("identify {gallery} /dev/video_absent", "no video could be read"),
        ("enroll {gallery} {photo}", "--name"),
        ("enroll {gallery} {drawn}/s1", "VIS is not a person"),
        (
            "enroll {gallery} {drawn}/s1/VIS/00001",
            "give --name-from-file if each file is named after its person, or --name",
        ),
        ("verify {photo} {photo} --model edgeface", "neither a model file nor one of edgeface-xs"),
        ("gallery remove {gallery} Nobody", "nobody called 'Nobody'"),
        ("train {drawn} --recipe keypoints --out {gallery}", "must end in .nirvis"),
        ("train {drawn} --recipe keypoints --backbone x --out a.nirvis", "no setting 'backbone'"),
        ("evaluate {drawn} --embeddings {photo} --out {photo}/out", "can't be written"),
        ("evaluate {drawn} --embeddings {photo} --out out", "expected the arrays"),
    ],
)
def test_mistakes_get_one_clear_line(arguments, message, gallery, drawn, photos, tmp_path):
    words = [
        word.format(gallery=gallery, drawn=drawn, photo=photos[0]) for word in arguments.split()
    ]
    result = run(*words, status=2, cwd=tmp_path)
    assert message in result.stderr and result.stderr.count("\n") == 1 and not result.stdout
    assert not list(tmp_path.iterdir())


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "nirvis", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "identify" in result.stdout and "numpy" not in result.stderr


def test_enrolment_keeps_paths_as_given_and_reads_a_pipe(data, tmp_path):
    first = records("enroll", tmp_path / "g", "./enrol", cwd=data / "inputs")[0]
    assert first["path"].startswith("./enrol/")
    for photo in sorted(data.glob("london/002/*front.jpg")):
        with started("cat", photo, stdout=subprocess.PIPE) as cat:
            piped = records("enroll", tmp_path / "g", "/dev/stdin", "--name", "A", stdin=cat.stdout)
        assert piped[0]["added"] == 1
