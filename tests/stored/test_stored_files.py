"""Files that a release wrote must open, whole, for good. Never change an archive here: add one.

They hold drawn faces and random weights. With `tests` on PYTHONPATH, this file writes the
archive of a new format.
"""

import json
import shutil
import tempfile
import zipfile
from dataclasses import asdict
from pathlib import Path

import pytest

import nirvis
from nirvis.gallery import schema
from nirvis.models import file

HERE = Path(__file__).parent
CURRENT = HERE / f"gallery-{schema.FORMAT}-model-{file.FORMAT}.zip"
MODELS = ("keypoints.nirvis", "network.nirvis", "network.onnx")


def observed(folder, name):
    with nirvis.Gallery(folder / f"{name}.gallery", folder / name, create=False) as gallery:
        (face,) = gallery.identify(folder / "probe.bmp", top=9, modality="nir")
        return {
            "people": [asdict(person) for person in gallery.people()],
            "match": face.match,
            "scores": {candidate.name: candidate.score for candidate in face.candidates},
            "thresholds": {candidate.name: candidate.threshold for candidate in face.candidates},
        }


def test_the_current_formats_have_an_archive():
    assert CURRENT.exists()


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("archive", sorted(HERE.glob("*.zip")), ids=lambda path: path.stem)
def test_stored_files_give_the_answers_that_they_gave(archive, name, tmp_path):
    shutil.unpack_archive(archive, tmp_path)
    then, now = json.loads((tmp_path / "answers.json").read_text())[name], observed(tmp_path, name)
    assert now["people"] == [{"id": None} | person for person in then["people"]]
    assert now["match"] == then["match"]
    assert now["scores"] == pytest.approx(then["scores"], abs=0.005)
    for person, threshold in then["thresholds"].items():  # A poor face may now need more.
        assert threshold - 1e-6 <= now["thresholds"][person] <= threshold + 0.1


def test_a_stored_log_of_visits_opens_whole(tmp_path):
    shutil.unpack_archive(HERE / "gallery-2-model-2.zip", tmp_path)
    with nirvis.Gallery(tmp_path / "network.nirvis.gallery") as gallery:
        visits = nirvis.Visits(gallery)
        assert [(v.visit, v.match, v.id) for v in visits.find()] == [
            ("a", "007", "007"),
            ("b", None, None),
        ]
        assert visits.face("a").startswith(b"\xff\xd8")


def write_archive(folder):
    from support import entry, pooling_graph

    from nirvis.datasets.drawn import draw_dataset
    from nirvis.models import OnnxEncoder
    from nirvis.networks.weights import Preprocessing

    draw_dataset(faces := folder / "faces", people=8, vis=2, nir=2)
    recipe = nirvis.load_recipe("keypoints", selection="keypoints", count=6)
    samples = nirvis.load_dataset(faces).samples
    network = nirvis.Model(OnnxEncoder(pooling_graph(dimensions=8), Preprocessing()))
    nirvis.train(samples, recipe).save(folder / MODELS[0])
    nirvis.export(nirvis.calibrate(faces, network, out=folder / MODELS[1]), folder / MODELS[2])
    for suffix in (".bmp", ".pts"):
        shutil.copy(faces / f"s1/NIR/00001/001{suffix}", folder / f"probe{suffix}")
    for name in MODELS:
        with nirvis.Gallery(folder / f"{name}.gallery", folder / name) as gallery:
            gallery.enroll("007", faces / "s1/VIS/00001", id="007", force=True)
            gallery.enroll("Zoë", faces / "s2/NIR/00002", modality="nir", force=True)
            gallery.enroll("=1+1", faces / "s3/NIR/00003", force=True)
    with nirvis.Gallery(folder / f"{MODELS[1]}.gallery") as gallery:
        log = gallery.core.visit_log(create=True)
        log.set_periods(100_000, 100_000)
        log.record([entry("a", 1.8e9, gallery.who("007")), entry("b", 1.8e9 + 9)], True)
    (folder / "answers.json").write_text(json.dumps({m: observed(folder, m) for m in MODELS}))
    with zipfile.ZipFile(CURRENT, "x", zipfile.ZIP_DEFLATED) as archive:
        for path in filter(Path.is_file, sorted(folder.iterdir())):
            archive.write(path, path.name)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write_archive(Path(scratch))
