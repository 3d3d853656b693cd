"""EdgeFace, dressed as other people's recognisers are."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnxruntime.transformers.float16 import convert_float_to_float16
from support import pooling_graph, run

import nirvis
from nirvis import NirvisError, load_model
from nirvis.models import OnnxEncoder
from nirvis.models.onnx_file import embedding_graph
from nirvis.networks.weights import Preprocessing, sha256_of

IDENTITY, TO_BGR = ("Identity", None), ("Gather", [2, 1, 0])
DRESSES = {
    "plain": [],
    "scales behind an Identity": [IDENTITY, ("Sub", 127.5), ("Mul", 1 / 127.5)],
    "scales with a Mul first": [("Mul", 1 / 127.5), ("Sub", 1.0)],
    "takes 0 to 1": [("Mul", 2.0), ("Sub", 1.0)],
    "takes 0 to 1, and subtracts first": [("Sub", 0.5), ("Mul", 2.0)],
    "takes BGR": [TO_BGR],
    "takes BGR and scales": [TO_BGR, ("Div", 127.5), ("Sub", 1.0)],
}


def dressed(model, steps, path):
    graph = embedding_graph(model.encoder)
    names = [*(f"step{number}" for number in range(len(steps))), "crops"]
    for number, (operation, value) in enumerate(steps):
        inputs, is_gather = [names[number]], operation == "Gather"
        if value is not None:
            constant = np.array(value, np.int64 if is_gather else np.float32)
            graph.graph.initializer.append(numpy_helper.from_array(constant, f"k{number}"))
            inputs.append(f"k{number}")
        settings = {"axis": 1} if is_gather else {}
        node = helper.make_node(operation, inputs, [names[number + 1]], **settings)
        graph.graph.node.insert(number, node)
    graph.graph.input[0].name = names[0]
    onnx.save(graph, path)
    return path


@pytest.fixture
def photo(data):
    return data / "london/002/neutral_front.jpg"


@pytest.mark.parametrize("name", ["edgeface-xs", "edgeface-xxs"])
@pytest.mark.parametrize("dress", DRESSES)
def test_trying_it_on_faces_finds_how_it_is_fed(name, dress, photo, tmp_path):
    model = load_model(name)
    theirs = load_model(dressed(model, DRESSES[dress], tmp_path / "theirs.onnx"))
    assert theirs.embed(photo) @ model.embed(photo) > 0.9999


def test_a_float16_graph_loads(edgeface, photo, tmp_path):
    onnx.save(convert_float_to_float16(embedding_graph(edgeface.encoder)), tmp_path / "half.onnx")
    half = load_model(tmp_path / "half.onnx")
    assert half.encoder.network.dtype == np.float16
    assert half.embed(photo) @ edgeface.embed(photo) > 0.999


def test_what_no_trial_settles_is_refused_until_it_is_stated(edgeface, photo, tmp_path):
    dressed(edgeface, [TO_BGR, ("Mul", 1000.0)], tmp_path / "odd.onnx")
    with pytest.raises(NirvisError, match=r"odd\.onnx: it finds all faces alike.*TOML"):
        load_model(tmp_path / "odd.onnx")
    (stated := tmp_path / "odd.toml").write_text(
        'onnx = "odd.onnx"\nmean = [127.5, 127.5, 127.5]\n'
    )
    with pytest.raises(NirvisError, match=r"odd\.toml.*lacks std"):
        load_model(stated)
    stated.write_text(f'{stated.read_text()}std = 127500\nchannels = "bgr"')
    load_model(stated).save(tmp_path / "odd.nirvis")
    assert load_model(tmp_path / "odd.nirvis").embed(photo) @ edgeface.embed(photo) > 0.9999


def test_a_gallery_made_with_the_wrong_feeding_opens_and_can_be_mended(edgeface, photo, tmp_path):
    path = dressed(edgeface, [TO_BGR], tmp_path / "ada.onnx")
    encoder = OnnxEncoder(onnx.load(path), Preprocessing(), digest=sha256_of(path))
    with nirvis.Gallery(tmp_path / "g", nirvis.Model(encoder, name=str(path))) as gallery:
        gallery.enroll("Ana", photo)
    before = run("identify", tmp_path / "g", photo)
    assert "Ana 1.0" in before.stdout and "gallery rebuild" in before.stderr
    run("gallery", "rebuild", tmp_path / "g", "--model", path)
    with nirvis.Gallery(tmp_path / "g") as gallery:
        assert gallery.search(edgeface.embed(photo)).candidates[0].score > 0.98


@pytest.mark.parametrize("source", ["folder", "gallery"])
def test_photos_alone_calibrate_it_for_an_nir_camera(source, data, edgeface, tmp_path):
    theirs = dressed(edgeface, [], tmp_path / "theirs.onnx")
    (photos := tmp_path / "photos").mkdir()
    people = sorted(path.parent.name for path in data.glob("rap3df/VIS/*/front.png"))
    for person in people[:30]:
        (photos / person).mkdir()
        (photos / person / "a.png").symlink_to(data / "rap3df/VIS" / person / "front.png")
    run("enroll", tmp_path / "g", photos, "--model", theirs, "--force")
    given = [photos, "--model", theirs] if source == "folder" else [tmp_path / "g"]
    run("calibrate", *given, "--out", tmp_path / "m.nirvis")
    with nirvis.Gallery(tmp_path / "g") as gallery:
        gallery.rebuild(tmp_path / "m.nirvis")
        names = [gallery.identify(data / "rap3df/NIR" / p / "front.png")[0].match for p in people]
    assert sum(map(str.__eq__, people[:30], map(str, names))) >= 20
    assert sum(map(bool, names[30:])) <= 1


@pytest.mark.parametrize("batch", [1, "any"])
def test_batches_give_what_single_pictures_do(batch, photos):
    graph = pooling_graph()
    if batch == "any":
        graph.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "n"
        graph.graph.output[0].type.tensor_type.shape.dim[0].dim_param = "n"
    model = nirvis.Model(OnnxEncoder(graph, Preprocessing()))
    found = list(model.embed_many([*photos[:5], b"no picture", *photos[5:]]))
    assert found.pop(5).kind == "unreadable"
    np.testing.assert_allclose(found, [model.embed(photo) for photo in photos], atol=1e-5)
    assert model.encoder.network._takes_batches == (batch == "any")
