import shutil
import stat
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from support import pooling_graph

import nirvis
from nirvis import Gallery, NirvisError
from nirvis.arrays import unit
from nirvis.decision import Embedded, Templates, Thresholds, Who, decide
from nirvis.faces import Source
from nirvis.gallery import Person, index
from nirvis.models import OnnxEncoder
from nirvis.networks.weights import Preprocessing


@pytest.fixture
def gallery(toy, photos, tmp_path):
    with Gallery(tmp_path / "people.gallery", toy, faces=False) as gallery:
        for name, photo in zip(["Ana", "Bo"], photos, strict=False):
            for suffix in (".jpg", ".pts"):
                shutil.copy(photo.with_suffix(suffix), tmp_path / f"{name}{suffix}")
            gallery.enroll(name, tmp_path / f"{name}.jpg")
        yield gallery


@pytest.fixture
def other(drawn, tmp_path):
    model = nirvis.Model(OnnxEncoder(pooling_graph(seed=1), Preprocessing()))
    return nirvis.calibrate(drawn, model, out=tmp_path / "other.nirvis")


def test_enrol_and_identify(gallery, photos):
    assert stat.S_IMODE(gallery.path.stat().st_mode) == 0o600
    assert gallery.enroll("Ana", photos[0]) == 0
    with Gallery(gallery.path) as reopened:
        assert reopened.people() == [Person("Ana", 1), Person("Bo", 1)]
        (found,) = reopened.identify(photos[1], top=5)
        assert found.match == "Bo" and [c.name for c in found.candidates] == ["Bo", "Ana"]
        assert reopened.identify(photos[5])[0].match is None


def test_one_bad_picture_enrols_none(gallery, photos, tmp_path):
    with pytest.raises(nirvis.InputError, match=r"absent\.png"):
        gallery.enroll("Cy", photos[2], tmp_path / "absent.png")
    assert len(gallery.people()) == 2


def test_rename_and_remove(gallery, photos):
    gallery.rename("Ana", "Jose\u0301")
    assert gallery.identify(photos[0])[0].match == "José"
    for mistake in (lambda: gallery.rename("Bo", "José"), lambda: gallery.remove("Bo", "Nobody")):
        with pytest.raises(NirvisError):
            mistake()
    gallery.remove("José")
    assert gallery.people() == [Person("Bo", 1)]
    gallery.remove("Bo")
    assert gallery.identify(photos[1])[0].candidates == []


def test_another_model_of_equal_size_is_refused_until_a_rebuild(gallery, other, photos):
    with pytest.raises(NirvisError, match=r"made with .*toy\.nirvis.*rebuild"):
        Gallery(gallery.path, other)
    with Gallery(gallery.path) as watcher, Gallery(gallery.path, gallery.model) as insisting:
        assert watcher.identify(photos[0])[0].match == "Ana"
        assert gallery.rebuild(other) == []
        with pytest.raises(NirvisError, match="can't be compared"):
            insisting.search(np.ones(64))
        assert watcher.identify(photos[0])[0].match == "Ana"
        assert watcher.model.fingerprint == other.fingerprint


def test_a_rebuild_loses_nobody_unless_told_to(gallery, other, photos, tmp_path):
    shutil.copy(photos[9], tmp_path / "Ana.jpg")
    gallery.enroll("Cy", Source("frame", np.asarray(Image.open(photos[2])), eyes=(50, 74, 94, 74)))
    before = gallery.path.read_bytes()
    with pytest.raises(NirvisError, match=r"2 of 3 pictures.*Ana\.jpg: gone or changed"):
        gallery.rebuild(other)
    assert gallery.path.read_bytes() == before
    assert len(gallery.rebuild(other, drop_missing=True)) == 2
    assert gallery.people() == [Person("Bo", 1)]


def test_a_recalibrated_model_needs_no_pictures(gallery, drawn, toy, tmp_path):
    (tmp_path / "Ana.jpg").unlink()
    gallery.rebuild(nirvis.calibrate(drawn, toy, out=tmp_path / "again.nirvis"))
    assert Gallery(gallery.path).model.name == str(tmp_path / "again.nirvis")
    assert len(gallery.people()) == 2


def test_the_threshold_rises_with_the_gallery(gallery, photos):
    before = gallery.identify(photos[0])[0].candidates[0].threshold
    gallery.enroll_embeddings(
        [f"p{n}" for n in range(500)], np.random.default_rng(0).normal(size=(500, 64))
    )
    assert gallery.identify(photos[0])[0].candidates[0].threshold > before


@settings(max_examples=20)
@given(st.integers(0, 999), st.integers(1, 1500), st.integers(1, 12), st.sampled_from([0.02, 1]))
def test_search_equals_an_exact_one(toy, tmp_path_factory, seed, size, top, spread):
    """With a small spread, the templates are closer together than one byte can tell."""
    rng = np.random.default_rng(seed)
    vectors = unit(rng.normal(size=64) + spread * rng.normal(size=(size, 64)))
    names = np.array([f"p{n}" for n in rng.integers(0, 1 + size // 3, size)])
    with (
        pytest.MonkeyPatch.context() as patch,
        Gallery(tmp_path_factory.mktemp("g") / "g", toy) as gallery,
    ):
        patch.setattr(index, "_SEGMENT", 512)
        for part, modality in ((np.s_[::2], "vis"), (np.s_[1::2], "nir")):
            gallery.enroll_embeddings(names[part].tolist(), vectors[part], modality=modality)
        gallery.load()
        gallery.remove(names[0])
        probe = unit(vectors[-1] + 0.05 * rng.normal(size=64))
        best = {}
        for row in np.argsort(-(vectors @ probe), kind="stable"):
            if names[row] != names[0]:
                best.setdefault(names[row], vectors[row] @ probe)
        found = gallery.search(probe, modality="nir", top=top, far=1e-30).candidates
        assert [c.score for c in found] == pytest.approx(list(best.values())[:top], abs=1e-6)
        assert all(c.score == pytest.approx(best[c.name], abs=1e-6) for c in found)


@pytest.mark.parametrize("colour_share", [0.02, 0.5, 0.98])
def test_a_shortlist_of_both_modalities_decides_as_the_whole_gallery_does(
    toy, colour_share, tmp_path
):
    """Each kind has its own runners-up, even where the other kind crowds it out."""
    rng = np.random.default_rng(0)
    in_colour, camera = rng.random(600) < colour_share, rng.normal(size=64)
    vectors = unit(rng.normal(size=(600, 64)) + 0.8 * np.outer(~in_colour, camera))
    owners = [Who(f"p{n}") for n in range(600)]
    everyone = Templates(vectors, ["vis" if c else "nir" for c in in_colour], np.full(600, np.nan))
    with Gallery(tmp_path / "g", toy) as gallery:
        for rows, modality in ((in_colour, "vis"), (~in_colour, "nir")):
            names = [owners[row].name for row in np.flatnonzero(rows)]
            gallery.enroll_embeddings(names, vectors[rows], modality=modality)
        rule = gallery.model.thresholds = Thresholds.measure(
            [nirvis.Sample(b"", n, kind) for n, kind in enumerate(everyone.modalities)], vectors
        )
        answers = []
        for own, noise in zip(vectors[:60], np.linspace(0, 0.25, 60), strict=True):
            face = Embedded(unit(own + 0.06 * camera + noise * rng.normal(size=64)), "nir")
            expected = decide(rule, face, everyone, owners, Counter(owners), 600, 3, 0.01)
            found = gallery.search(face.vector, modality="nir")
            assert (found.match, found.reason) == (expected.match, expected.reason)
            needed = [candidate.threshold for candidate in expected.candidates]
            assert [c.threshold for c in found.candidates] == pytest.approx(needed, abs=1e-5)
            answers.append(found.match)
    assert any(answers) and not all(answers)


def test_an_open_gallery_takes_up_a_recalibrated_model(gallery, drawn, toy, tmp_path):
    with Gallery(gallery.path) as watcher:
        watcher.load()
        gallery.rebuild(nirvis.calibrate(drawn, toy, out=tmp_path / "again.nirvis"))
        assert watcher.model.name == str(tmp_path / "again.nirvis")


def test_enrolling_moved_pictures_again_lets_a_rebuild_find_them(gallery, other, photos, tmp_path):
    for name in ("Ana", "Bo"):
        (tmp_path / f"{name}.jpg").unlink()
    with pytest.raises(NirvisError, match="left as it was"):
        gallery.rebuild(other, drop_missing=True)  # It would leave nobody.
    assert gallery.enroll("Ana", photos[0]) == gallery.enroll("Bo", photos[1]) == 0
    assert gallery.rebuild(other) == [] and len(gallery.people()) == 2


def test_a_lone_path_is_not_taken_for_a_list_of_letters(gallery, photos):
    assert [result.added for result in gallery.enroll_many(str(photos[2]), name="Cy")] == [1]
    assert [faces[0].match for faces in gallery.identify_many(str(photos[2]))] == ["Cy"]


def test_values_of_the_wrong_kind_get_a_clear_error(toy, photos, tmp_path):
    with Gallery(tmp_path / "g", toy) as gallery:
        for mistake, cause in [
            (lambda: gallery.identify(None), "not a NoneType"),
            (lambda: gallery.search(np.ones(3)), "embeddings of shape"),
            (lambda: gallery.search(np.full(64, np.nan)), "finite"),
            (lambda: gallery.enroll(7, photos[0]), "a name is text"),
            (lambda: nirvis.load_model(gallery.model.encoder), "a model is"),
            (lambda: nirvis.load_recipe(nirvis.Recipe), "a recipe is"),
            (lambda: Gallery(photos[0]), "comes first"),
        ]:
            with pytest.raises(NirvisError, match=cause):
                mistake()


def test_a_vector_scores_the_same_at_any_length(toy, tmp_path):
    enrolled, probe = np.random.default_rng(0).normal(size=(2, 64))
    with Gallery(tmp_path / "g", toy) as gallery:
        gallery.enroll_embeddings(["Ana"], [enrolled])
        score = gallery.search(20 * probe).candidates[0].score
    assert score == pytest.approx(unit(enrolled) @ unit(probe), abs=1e-6)


def test_an_open_gallery_follows_its_models_thresholds_and_outlasts_its_file(toy, photos, tmp_path):
    path = shutil.copy(toy, tmp_path / "door.nirvis")
    with Gallery(tmp_path / "g", path) as gallery:
        gallery.enroll("Ana", photos[0])
    with Gallery(tmp_path / "g") as gallery:
        assert gallery.identify(photos[0])[0].match == "Ana"
        nirvis.Model(gallery.model.encoder).save(path)
        assert gallery.identify(photos[0])[0].candidates[0].threshold is None
        path.unlink()
        assert gallery.identify(photos[0])[0].candidates[0].name == "Ana"
