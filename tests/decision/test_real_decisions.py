"""The default decisions on real faces, with thresholds set on other people."""

from dataclasses import replace

import numpy as np
import pytest

import nirvis
from nirvis import Gallery, InputError
from nirvis.datasets import people_of
from nirvis.faces import main_face
from nirvis.recipes.recipe import thresholds


@pytest.fixture(scope="module")
def faces(data, edgeface):
    """Each sample's face as `identify` sees it, with nothing said of its modality."""
    samples = nirvis.load_dataset(data / "rap3df/images.csv").samples

    def face(source):
        return edgeface.embed_crop(main_face(source, edgeface.encoder.alignment))

    return dict.fromkeys(samples) | dict(nirvis.recipes.Workspace().prepare(face, samples))


@pytest.fixture(scope="module")
def frontal(data):
    return {s.capture for s in nirvis.load_dataset(data / "rap3df/protocol.csv").folds[0].gallery}


def enrolled(path, model, faces):
    gallery = Gallery(path, model)
    for sample, face in faces:
        gallery.enroll_embeddings([sample.subject], face.vector[None], modality=face.modality)
    return gallery


@pytest.mark.parametrize("modality", ["vis", "nir"])
def test_strangers_stay_unknown_and_the_enrolled_get_their_names(
    edgeface, faces, frontal, modality, tmp_path
):
    people, right, named = people_of(faces), [], []
    for turn in range(4):
        unseen = people[turn % 2 :: 2]
        known = unseen[turn // 2 :: 2]
        seen = {s: face.vector for s, face in faces.items() if face and s.subject not in unseen}
        chosen = [
            (s, faces[s])
            for s in faces
            if s.capture in frontal and s.modality == modality and s.subject in known
        ]
        gallery = enrolled(
            tmp_path / str(turn), replace(edgeface, thresholds=thresholds(seen)), chosen
        )
        for sample, face in faces.items():
            if (
                sample.modality == "nir"
                and sample.capture not in frontal
                and sample.subject in unseen
            ):
                match = face and gallery.search(face.vector, modality=face.modality).match
                right.append(match == sample.subject) if sample.subject in known else named.append(
                    bool(match)
                )
    print(f"right {sum(right)} of {len(right)}, strangers {sum(named)} of {len(named)}")
    assert np.mean(right) >= 0.75 and np.mean(named) <= 0.02


def test_generated_faces_are_strangers(data, edgeface, faces, frontal, tmp_path):
    photos = [
        (s, face) for s, face in faces.items() if s.capture in frontal and s.modality == "vis"
    ]
    results = enrolled(tmp_path / "g", edgeface, photos).identify_many(
        sorted(data.glob("synthetic-faces/*.jpg"))
    )
    named = [
        any(face.match for face in found) for found in results if not isinstance(found, InputError)
    ]
    print(f"named {sum(named)} of {len(named)}")
    assert len(photos) == 86 and len(named) > 2350 and np.mean(named) <= 0.01


def test_the_shipped_thresholds_are_those_that_this_code_measures(edgeface, faces):
    measured = thresholds({sample: face.vector for sample, face in faces.items() if face})
    for pair in ("nir-vis", "nir-nir"):
        assert edgeface.thresholds.tails[pair].scores == pytest.approx(
            measured.tails[pair].scores, abs=0.01
        )
