import numpy as np
import pytest
from support import mutations

from nirvis import NirvisError, Sample, load_dataset
from nirvis.datasets import people_of
from nirvis.datasets.scoring import compare
from nirvis.faces.landmarks import read_annotation
from nirvis.metrics import NO_FACE

LISTS = {
    "vis_train": ["s1/VIS/00001/001", "s2/VIS/00001/001"],
    "nir_train": ["s1/NIR/00001/001"],
    "vis_gallery": ["s3/VIS/01-B/001"],
    "nir_probe": ["s3/NIR/01-B/001", "s3/NIR/01-B/002"],
}
LAYOUTS = {
    "released": "{0}/{1}/{2}/{3}.bmp",
    "crops": "{0}/{1}_128x128/{2}/{3}.bmp",
    "flat": "{1}/{0}_{1}_{2}_{3}.bmp",
}


def touch(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()


def make_casia(root, *layouts):
    (root / "protocols").mkdir()
    for kind, names in LISTS.items():
        for fold, ending in (("1", "\r\n"), ("10", "\n"), ("2", "\n\n"), ("dev", "\n")):
            text = "".join(name.replace("/", "\\") + ".jpg" + ending for name in names)
            (root / "protocols" / f"{kind}_{fold}.txt").write_bytes(text.encode())
        for name in names:
            for layout in layouts:
                touch(root / LAYOUTS[layout].format(*name.split("/")))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_casia_in_each_layout(tmp_path, layout):
    make_casia(tmp_path, layout)
    dataset = load_dataset(tmp_path)
    assert [fold.name for fold in dataset.folds] == ["1", "2", "10"]
    assert len(dataset.samples) == 6 and len(dataset.development) == 3
    assert people_of(dataset.samples) == ["00001", "01-B"]  # One of them sat twice.
    assert dataset.folds[0].probes[1].source.name == "s3\\NIR\\01-B\\002.jpg"
    assert all(
        s.source.content.exists() and s.source.is_tight == (layout == "crops")
        for s in dataset.samples
    )


def test_casia_uses_crops_and_annotations_on_request(tmp_path):
    make_casia(tmp_path, "released", "crops")
    touch(eyes := tmp_path / "idiap/s1/VIS/00001/001.pos")
    assert "128" not in load_dataset(tmp_path).samples[0].source.content.parts[-3]
    assert "128" in load_dataset(tmp_path, crops=True).samples[0].source.content.parts[-3]
    assert (
        load_dataset(tmp_path, annotations=tmp_path / "idiap").samples[0].source.annotation == eyes
    )


def test_mutated_lists_give_only_clear_errors(tmp_path):
    make_casia(tmp_path, "flat")
    path, errors = tmp_path / "protocols/nir_probe_1.txt", []
    for text in mutations(path.read_bytes(), 300):
        path.write_bytes(text)
        try:
            load_dataset(tmp_path)
        except NirvisError as error:
            errors.append(str(error))
    assert len(errors) > 100 and all("nir_probe_1.txt" in error for error in errors)


def test_eye_files(tmp_path):
    path, errors = tmp_path / "a.pos", []
    path.write_text("\ufeff10 20.5\t30 21\r\n", encoding="utf-8")
    assert read_annotation(path).tolist() == [[10, 20.5], [30, 21]]
    for text in mutations(path.read_bytes(), 300):
        path.write_bytes(text)
        try:
            assert read_annotation(path).shape == (2, 2)
        except NirvisError as error:
            errors.append(str(error))
    assert len(errors) > 100 and all("a.pos" in error for error in errors)


@pytest.mark.parametrize("pattern", ["{0}/{1}/{2}.png", "{1}/{0}/more/{2}.png"])
def test_folders_make_seeded_folds_of_disjoint_people(tmp_path, pattern):
    for person in range(7):
        for spectrum in ("VIS", "nir"):
            for number in range(2):
                touch(tmp_path / pattern.format(spectrum, f"00{person}", number))
    folds = load_dataset(tmp_path).folds
    assert sorted(s.subject for fold in folds for s in fold.gallery) == [f"00{n}" for n in range(7)]
    for fold, again in zip(folds, load_dataset(tmp_path).folds, strict=True):
        assert people_of(fold.test) == people_of(again.test)
        assert not set(people_of(fold.train)) & set(people_of(fold.test))
        assert [s.modality for s in fold.probes] == ["nir"] * 2 * len(fold.gallery)


def test_a_mistyped_name_is_caught(tmp_path, caplog):
    for path in ("VIS/ana/1.png", "NIR/ana/1.png", "VIS/Bo/1.png", "NIR/Bob/1.png"):
        touch(tmp_path / path)
    load_dataset(tmp_path)
    assert "'Bo' has only VIS pictures, and 'Bob' only NIR" in caplog.text
    (tmp_path / "NIR/Bob").rename(tmp_path / "NIR/bo")
    with pytest.raises(NirvisError, match="'Bo' and 'bo' may be one person"):
        load_dataset(tmp_path)


def test_twins_are_never_compared_and_missing_faces_are_misses():
    gallery = [
        Sample("a1", "a", "vis", "now"),
        Sample("b", "b", "vis", "now"),
        Sample("a2", "a", "vis"),
    ]
    probes = [
        Sample("p", "a", "nir", "now"),
        Sample("q", "b", "nir", "now"),
        Sample("r", "c", "nir"),
    ]
    vectors = dict(
        zip([*gallery, *probes[:2]], [*np.eye(3), *np.array([[0.8, 0, 0.6]] * 2)], strict=True)
    )
    comparison = compare(gallery, probes, vectors)
    np.testing.assert_allclose(comparison.scores, [[0.6, 0], [0.8, np.nan], [NO_FACE, NO_FACE]])
    assert comparison.mates.tolist() == [0, 1, -1]
