"""Smaller runs of benchmarks/decisions.py, on people whom nothing was fitted or tuned on."""

import json
import zipfile

import cv2
import numpy as np
import pytest
from support import records

import nirvis
from benchmarks import faces
from benchmarks.decisions import (
    answers,
    enrollable,
    impostors_verified,
    right_names,
    strangers_named,
)
from benchmarks.faces import pixels_of, see
from nirvis import Gallery, InputError


@pytest.fixture(autouse=True)
def _own_draws(monkeypatch):
    monkeypatch.setattr("benchmarks.decisions._RNG", np.random.default_rng(0))


@pytest.fixture(scope="module")
def groups(data):
    return faces.fairface(data)


@pytest.fixture(scope="module")
def adults(data):
    return see(faces.lfw(data)[0][:150])


@pytest.mark.parametrize("group", ["aged 0-2", "aged 3-9", "Indian Female", "East Asian Female"])
def test_no_group_of_strangers_gets_names(groups, adults, group):
    seen = see(groups[group][:200])
    assert enrollable(seen) >= 85 and impostors_verified(seen) <= 0.3
    for size, others in ((50, ()), (3, ()), (3, adults[:47])):
        assert strangers_named(seen, seen, size, 8, others) <= 2


@pytest.mark.parametrize("harm", ["inverted", "motion", "burnt", "mask", "glare", "zoom blur"])
def test_strangers_who_are_spoilt_alike_get_no_names(data, harm):
    spoiler = (faces.spoilers(data) | faces.UNSEEN)[harm]
    firsts, rest = faces.rap3df(data, "NIR")
    firsts, rest = see(firsts, spoiler), see(rest[::2], spoiler)
    assert strangers_named(firsts, firsts + rest, 3, 12) <= 3
    assert strangers_named(firsts, firsts + rest, 30, 25) <= 3
    assert impostors_verified(firsts + rest) <= 0.3


@pytest.mark.parametrize(("spectrum", "least"), [("VIS", 80), ("NIR", 90)])
def test_the_enrolled_get_their_names(data, spectrum, least):
    firsts, probes = see(faces.rap3df(data, spectrum)[0]), see(faces.rap3df(data, "NIR")[1])
    right, strangers = right_names(firsts, probes, len(firsts) // 2, 200)
    assert right >= least and strangers <= 1


def test_a_gallery_answers_as_the_benchmark_does(data, tmp_path):
    offered = see([*faces.rap3df(data, "VIS")[0][:20], *faces.rap3df(data, "NIR")[0][10:30]])
    probes = see(faces.rap3df(data, "NIR")[1])
    with Gallery(tmp_path / "g") as gallery:
        for seen in filter(lambda seen: seen.template, offered):
            gallery.enroll(seen.person, seen.path, force=True)
        results = gallery.identify_many(probe.path for probe in probes)
        said = [None if isinstance(found, InputError) else found[0].match for found in results]
    assert said == answers(offered, probes) and any(said) and not all(said)


@pytest.mark.parametrize(
    ("harm", "advice"), [("mask", "masks"), ("motion", "hold still"), ("burnt", "exposure")]
)
def test_a_poor_face_is_refused_with_advice(data, cast, tmp_path, harm, advice):
    clean = cast["Bo"][0].parents[2] / "NIR" / cast["Bo"][0].parent.name / "front.png"
    cv2.imwrite(
        poor := tmp_path / "poor.png",
        faces.spoilers(data)[harm](pixels_of(clean), np.random.default_rng(4)),
    )
    (failure,) = records("enroll", tmp_path / "g", poor, "--name", "Bo", "--force", status=2)
    assert failure["error"] == "poor_face" and advice in failure["message"]
    result = nirvis.load_model().verify(poor, poor)
    assert (result.match, result.reason) == (False, "poor_face") and result.quality < 0.6


def test_a_clean_photo_still_names_a_poor_face(data, tmp_path):
    photo = data / "london/002/neutral_front.jpg"
    masked = faces.spoilers(data)["mask"](pixels_of(photo), np.random.default_rng(0))
    with Gallery(tmp_path / "g") as gallery:
        gallery.enroll("Ana", photo.with_name("smiling_front.jpg"))
        (found,) = gallery.identify(masked)
    assert found.match == "Ana" and found.quality < 0.7


def test_a_stated_modality_lowers_no_threshold(door, cast, groups):
    colour = groups["aged 3-9"][0]
    for picture in (colour, pixels_of(colour)[..., 1], cast["Ana"][1][0]):
        plain = door.identify(picture)
        assert all(door.identify(picture, modality=said) == plain for said in ("nir", "vis"))


def test_calibrating_raises_the_bars_where_a_camera_needs_it(data, edgeface):
    firsts, rest = faces.rap3df(data, "NIR")
    rng = np.random.default_rng(0)

    class Shifted(nirvis.Encoder):
        """As a camera whose every face shares something that no crowd knows."""

        alignment, digest = edgeface.encoder.alignment, "shifted"

        def encode(self, crop):
            return edgeface.embed_crop(crop).vector + 0.6 * unit_noise

    unit_noise = nirvis.arrays.unit(rng.normal(size=512))
    pictures = [nirvis.Sample(path, path.parent.name, "nir") for path in firsts + rest]
    plain = nirvis.calibrate(pictures, edgeface).thresholds
    shifted = nirvis.calibrate(pictures, nirvis.Model(Shifted(), edgeface.thresholds)).thresholds
    assert plain.crowd == shifted.crowd == "edgeface-xs"
    assert plain.excess(None, None) < 0.03 and shifted.excess(None, None) > 0.1
    assert shifted.excess("vis", "vis") == 0


@pytest.mark.parametrize(
    ("digest", "recipe", "crowd"),
    [
        (None, {}, "edgeface-xs"),
        ("tuned", {"method": "adapt", "backbone": "edgeface-xs"}, "edgeface-xs"),
        ("tuned", {"method": "idr", "backbone": "edgeface-xs"}, None),
    ],
)
def test_a_model_of_format_1_gets_the_crowd_that_fits_it(edgeface, tmp_path, digest, recipe, crowd):
    nirvis.Model(edgeface.encoder, edgeface.thresholds).save(tmp_path / "new.nirvis")
    with (
        zipfile.ZipFile(tmp_path / "new.nirvis") as new,
        zipfile.ZipFile(tmp_path / "old.nirvis", "w") as old,
    ):
        header = json.loads(new.read("model.json"))
        del header["thresholds"]["crowd"]
        header |= {
            "format": 1,
            "digest": digest or header["digest"],
            "provenance": {"recipe": recipe},
        }
        for name in new.namelist():
            old.writestr(name, json.dumps(header) if name == "model.json" else new.read(name))
    assert nirvis.load_model(tmp_path / "old.nirvis").thresholds.crowd == crowd


def test_the_shipped_thresholds_are_those_that_this_code_measures(data, edgeface):
    measured = nirvis.calibrate(data / "rap3df/images.csv", nirvis.Model(edgeface.encoder))
    for pair in ("nir-vis", "nir-nir"):
        shipped = edgeface.thresholds.tails[pair].scores
        assert shipped == pytest.approx(measured.thresholds.tails[pair].scores, abs=0.015)
