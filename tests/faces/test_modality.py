import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import records, run

import nirvis
from nirvis import NirvisError, Sample
from nirvis.faces import modality_named


@pytest.mark.parametrize(
    "text", ["nri", "vsi", "viss", "ni", "NIRR", "visible", "IR", "skech", "", "1"]
)
def test_a_likely_mistake_is_caught(text):
    with pytest.raises(NirvisError, match="modality"):
        modality_named(text)


@pytest.mark.parametrize("text", ["Sketch", "thermal", "SWIR", "nir850", "oil painting", "x-ray"])
def test_any_other_word_is_a_label(text):
    assert modality_named(text) == text.lower().replace(" ", "_").replace("-", "_")


@given(st.text(max_size=12))
def test_a_label_is_its_own_spelling_and_safe_in_a_pairs_name(text):
    try:
        label = modality_named(text)
    except NirvisError:
        return
    assert modality_named(label) == label and "-" not in label


def test_two_spellings_in_one_data_set_are_caught():
    with pytest.raises(NirvisError, match="'caricatre' and 'caricature' may be one"):
        nirvis.load_dataset([Sample(b"", "a", "caricature"), Sample(b"", "b", "caricatre")])


@pytest.mark.parametrize("reference", ["VIS", "NIR"])
def test_another_modality_goes_from_folders_to_a_name(drawn, reference, tmp_path):
    for folder in drawn.glob("s*/*/*"):
        kind = reference if folder.parent.name == "VIS" else "Etching"
        shutil.copytree(folder, tmp_path / "set" / kind / folder.name)
    model = nirvis.train(tmp_path / "set", "keypoints", out=tmp_path / "m.nirvis")
    assert f"etching-{reference.lower()}" in model.thresholds.tails
    result = nirvis.evaluate(tmp_path / "set", recipe="keypoints", by="modality", out=tmp_path)
    assert result.metrics["by"]["modality"]["etching"]["rank1"] > 0.6
    assert f"ETCHING against {reference}" in (tmp_path / "report.html").read_text()

    first, second, _ = sorted(tmp_path.glob("set/Etching/00001/*.bmp"))
    gallery, said = tmp_path / "g", ["--modality", "Etching"]
    run("enroll", gallery, first, "--name", "Ana", "--model", tmp_path / "m.nirvis", *said)
    assert records("identify", gallery, second, *said)[0]["match"] == "Ana"
    with nirvis.Gallery(gallery) as opened:
        assert opened.templates()[0].modality == "etching"
    assert (
        "looks like nir" in run("identify", gallery, second, "--modality", "nri", status=2).stderr
    )


def test_folders_of_rgb_and_ir_are_not_calibrated_on_as_plain_photos(photos, toy, tmp_path):
    for kind in ("RGB", "IR"):
        (tmp_path / "Ana" / kind).mkdir(parents=True)
        shutil.copy(photos[0], tmp_path / "Ana" / kind)
    with pytest.raises(NirvisError, match="'IR' looks like nir"):
        nirvis.calibrate(tmp_path, toy)


def test_a_column_about_eyes_need_not_be_a_position(photos, tmp_path):
    (tmp_path / "a.csv").write_text(f"path,subject,modality,eyewear\n{photos[0]},Ana,vis,none")
    assert nirvis.load_dataset(tmp_path / "a.csv").samples[0].columns["eyewear"] == "none"
