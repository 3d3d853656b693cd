import io
import json
import zipfile
from dataclasses import replace

import numpy as np
import onnx
import pytest
from support import mutations, pooling_graph

import nirvis
from nirvis import NirvisError, load_model
from nirvis.keypoints.dsift import LENGTH
from nirvis.models.keypoint_encoder import KeypointEncoder
from nirvis.networks import weights
from nirvis.networks.weights import LIGHT_CNN, Preprocessing


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return path


@pytest.fixture
def small_models(tmp_path, toy):
    projection = np.random.default_rng(0).normal(size=(4, 2)).astype(np.float32)
    encoder = KeypointEncoder(
        "eyes", False, np.arange(4) * LENGTH, np.zeros(4, np.float32), projection
    )
    nirvis.Model(encoder, load_model(toy).thresholds).save(tmp_path / "keypoints.nirvis")
    onnx.save(pooling_graph(dimensions=1, shape=(1, 28, 28)), tmp_path / "network.onnx")
    (tmp_path / "network.toml").write_text(
        'onnx = "network.onnx"\nmean = 0\nstd = 255\nchannels = "rgb"'
    )
    load_model(tmp_path / "network.toml").save(tmp_path / "network.nirvis")
    return tmp_path / "keypoints.nirvis", tmp_path / "network.nirvis"


def test_saving_and_exporting_change_nothing(toy, photos, tmp_path):
    model = load_model(toy)
    model.save(tmp_path / "again.nirvis")
    nirvis.export(toy, tmp_path / "plain.onnx")
    onnx.checker.check_model(tmp_path / "plain.onnx")
    for name in ("again.nirvis", "plain.onnx"):
        copy = load_model(tmp_path / name)
        assert (copy.fingerprint, copy.thresholds) == (model.fingerprint, model.thresholds)
        np.testing.assert_array_equal(copy.embed(photos[0]), model.embed(photos[0]))


def test_an_export_whose_weights_were_edited_is_another_model(toy, tmp_path):
    nirvis.export(toy, tmp_path / "plain.onnx")
    graph = onnx.load(tmp_path / "plain.onnx")
    graph.graph.initializer[0].CopyFrom(pooling_graph(seed=1).graph.initializer[0])
    onnx.save(graph, tmp_path / "plain.onnx")
    edited = load_model(tmp_path / "plain.onnx")
    assert edited.fingerprint != load_model(toy).fingerprint and not edited.thresholds.tails


@pytest.mark.parametrize(
    ("graph", "expected"),
    [
        ({}, Preprocessing()),
        ({"shape": (3, 140, 140)}, Preprocessing()),
        ({"shape": (1, 126, 126)}, LIGHT_CNN),
        ({"first": "Sub"}, Preprocessing(mean=0, std=1)),
    ],
)
def test_any_onnx_recogniser_loads_but_matches_nobody_until_calibrated(
    graph, expected, photos, tmp_path
):
    onnx.save(pooling_graph(**graph), tmp_path / "theirs.onnx")
    model = load_model(tmp_path / "theirs.onnx")
    assert model.encoder.preprocessing == expected
    result = model.verify(photos[0], photos[0])
    assert result.score == pytest.approx(1) and result.threshold is None and not result.match


def test_sface_loads_by_name_from_a_stand_in(tmp_path, monkeypatch, photos):
    entry = weights.PUBLISHED["sface"]
    onnx.save(pooling_graph(dimensions=128), path := tmp_path / entry.file)
    monkeypatch.setenv("NIRVIS_MODELS", str(tmp_path))
    monkeypatch.setitem(weights.PUBLISHED, "sface", replace(entry, sha256=weights.sha256_of(path)))
    model = load_model("sface")
    assert model.encoder.batch_of([np.full((112, 112), 255, np.uint8)]).max() == 255
    assert model.embed(photos[0]).shape == (128,)


def test_a_newer_file_is_refused_and_left_alone(toy, tmp_path):
    path = write(tmp_path / "new.nirvis", {"model.json": json.dumps({"format": 3})})
    before = path.read_bytes()
    with pytest.raises(NirvisError, match=r"new\.nirvis: made by a newer nirvis"):
        load_model(path)
    assert path.read_bytes() == before


def test_a_model_file_reaches_nothing_outside_itself(toy, tmp_path, monkeypatch):
    (tmp_path / "inner").mkdir()
    monkeypatch.chdir(tmp_path / "inner")
    load_model(write(tmp_path / "inner/a.nirvis", members(toy) | {"../escaped": b"x"}))
    assert not (tmp_path / "escaped").exists()

    onnx.save(pooling_graph(), "split.onnx", save_as_external_data=True, location="weights.bin")
    inside = write(
        tmp_path / "b.nirvis",
        members(toy) | {"encoder.onnx": (tmp_path / "inner/split.onnx").read_bytes()},
    )
    for path in ("split.onnx", inside):
        with pytest.raises(NirvisError, match="weights in other files"):
            load_model(path)


def test_pickled_arrays_are_refused(small_models, tmp_path):
    np.save(pickled := io.BytesIO(), np.array([{}]))
    with pytest.raises(NirvisError, match="pickle"):
        load_model(
            write(
                tmp_path / "a.nirvis", members(small_models[0]) | {"mean.npy": pickled.getvalue()}
            )
        )


def test_a_file_that_unpacks_past_the_limit_is_refused(tmp_path):
    with (
        zipfile.ZipFile(
            tmp_path / "vast.nirvis", "w", zipfile.ZIP_DEFLATED, compresslevel=1
        ) as archive,
        archive.open("encoder.onnx", "w") as member,
    ):
        for _ in range(65):
            member.write(bytes(2**24))
    with pytest.raises(NirvisError, match="unpacks to more than the limit of 1,024 MiB"):
        load_model(tmp_path / "vast.nirvis")


@pytest.mark.filterwarnings("ignore")
def test_mutations_give_a_working_model_or_a_clear_error(small_models, photos, tmp_path):
    path, refused = tmp_path / "mutant.nirvis", 0

    def mutants(original):
        for data in mutations(original.read_bytes(), 150):
            yield path.write_bytes(data)
        for name, member in members(original).items():  # Past the zip's own checksums.
            for data in mutations(member, 100):
                yield write(path, members(original) | {name: data})

    for original in small_models:
        for _ in mutants(original):
            try:
                assert np.isfinite(load_model(path).verify(*photos[:2]).score)
            except NirvisError as error:
                assert "mutant.nirvis" in str(error)
                refused += 1
    assert refused > 600


def test_int8_is_checked_on_the_users_pictures(data, edgeface, tmp_path):
    pictures = sorted(data.glob("rap3df/*/1*/*.png"))[:40]
    assert nirvis.export(edgeface, tmp_path / "small.onnx", int8=pictures) >= 0.99
    small = load_model(tmp_path / "small.onnx")
    assert (tmp_path / "small.onnx").stat().st_size < 0.5 * len(edgeface.encoder.network.graph)
    assert small.fingerprint != edgeface.fingerprint and small.thresholds == edgeface.thresholds
    other = data / "inputs/probes/grey.png"
    assert small.embed(other) @ edgeface.embed(other) > 0.98


def test_int8_that_strays_is_not_written(toy, photos, tmp_path, monkeypatch):
    monkeypatch.setattr("nirvis.models.quantise._MEAN_COSINE", 1.0)
    with pytest.raises(NirvisError, match="too far"):
        nirvis.export(toy, tmp_path / "small.onnx", int8=photos)
    assert not list(tmp_path.iterdir())
