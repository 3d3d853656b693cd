import numpy as np
import onnx
import pytest
from support import mutations, pooling_graph

import nirvis
from nirvis import NirvisError, load_recipe
from nirvis.datasets import people_of, set_aside
from nirvis.deep.backbone import untrained_light_cnn
from nirvis.deep.rounds import soft_error
from nirvis.deep.trainer import Trainer
from nirvis.recipes import RECIPES, Workspace
from nirvis.recipes import keypoints as keypoints_recipe
from nirvis.recipes.adapt import Adapt
from nirvis.recipes.lightcnn import read_vis_folder

TOML = 'recipe = "idr-64"\nsteps = 30\northogonality = 0.5\nbackbone = "a.onnx"\nmaxout = true\n'


def test_a_file_changes_a_named_recipe(tmp_path):
    (tmp_path / "a.onnx").touch()
    (tmp_path / "r.toml").write_bytes(b"\xef\xbb\xbf" + TOML.replace("\n", "\r\n").encode())
    expected = load_recipe("idr-64", steps=30, orthogonality=0.5, backbone=str(tmp_path / "a.onnx"))
    assert load_recipe(tmp_path / "r.toml") == expected != RECIPES["idr-64"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [("stpes = 3", "no setting 'stpes'"), ("batch = 0", ">= 1.*batch"), ("epochs = nan", "epochs")],
)
def test_a_wrong_setting_is_named(tmp_path, line, cause):
    (tmp_path / "r.toml").write_text(TOML + line)
    with pytest.raises(NirvisError, match=f"r.toml.*{cause}"):
        load_recipe(tmp_path / "r.toml")


def test_mutated_recipes_give_only_clear_errors(tmp_path):
    errors = []
    for text in mutations(TOML.encode(), 500):
        (tmp_path / "r.toml").write_bytes(text)
        try:
            load_recipe(tmp_path / "r.toml")
        except NirvisError as error:
            errors.append(str(error))
    assert len(errors) > 300 and all("r.toml" in error for error in errors)


@pytest.mark.parametrize(
    "settings",
    [{}, {"selection": "features", "threshold": 0.3}, {"selection": "keypoints", "count": 20}],
)
def test_a_saved_keypoint_model_gives_the_vectors_that_were_evaluated(drawn, settings, tmp_path):
    fold, recipe, workspace = (
        nirvis.load_dataset(drawn).folds[0],
        load_recipe("keypoints", **settings),
        Workspace(),
    )
    encoder = recipe.fit(fold.train, workspace).encoder
    assert len(encoder.keypoints) == settings.get("count", len(encoder.keypoints))
    nirvis.Model(encoder).save(tmp_path / "k.nirvis")
    saved = nirvis.load_model(tmp_path / "k.nirvis")
    for sample, vector in recipe.embed(encoder, fold.test, workspace).items():
        assert saved.embed(sample.source) @ vector > 0.9999


def test_descriptors_are_computed_once_for_all_folds_and_variants(drawn, monkeypatch):
    counted, describe = [], keypoints_recipe.describe
    monkeypatch.setattr(
        keypoints_recipe, "describe", lambda *a: counted.append(len(a[1])) or describe(*a)
    )
    nirvis.evaluate(
        drawn, recipe=[load_recipe("keypoints", points=points) for points in ("ff2", "ug", "ff1")]
    )
    folds = nirvis.load_dataset(drawn).folds
    assert sum(counted) == 136 * len({s for fold in folds for s in (*fold.train, *fold.test)})


def test_selection_is_fixed_by_view_1_unless_asked_otherwise(drawn):
    dataset = nirvis.load_dataset(drawn)

    def selections(**settings):
        recipe = load_recipe("keypoints", selection="features", **settings)
        workspace = Workspace(development=dataset.development)
        return {tuple(recipe.fit(fold.train, workspace).encoder.features) for fold in dataset.folds}

    assert len(selections()) == 1 and len(selections(select_in_fold=True)) == 2


@pytest.mark.parametrize("name", ["dr-64", "idrm-128", "idr-64-paper"])
def test_idr_on_a_frozen_onnx_backbone(drawn, photos, name, tmp_path):
    onnx.save(pooling_graph(dimensions=256), tmp_path / "theirs.onnx")
    settings = {"steps": 150, "learning_rate": 1e-3, "optimiser": "adamw"}
    recipe = load_recipe(name, backbone=str(tmp_path / "theirs.onnx"), **settings)
    model = nirvis.train(drawn, recipe, fold="1", out=tmp_path / "a.nirvis")
    assert len(model.embed(photos[0])) == RECIPES[name].dimensions
    assert len(model.thresholds.tails) == 3
    losses = np.loadtxt(next(tmp_path.glob("a-training/*.csv")), delimiter=",", skiprows=1)[:, 1]
    assert losses[-30:].mean() < 0.6 * losses[:10].mean()


def test_idr_learns_real_nir_beyond_its_warm_start(data, monkeypatch):
    """It fails if training stops helping. The people tested are neither learnt from nor watched."""
    fold, workspace = nirvis.load_dataset(data / "rap3df/folds.csv").folds[0], Workspace()

    def error():
        encoder = (
            load_recipe("idr-128", rounds=1, batch=8, epochs=4).fit(fold.train, workspace).encoder
        )
        vectors = workspace.embed(encoder, fold.test)
        return soft_error(list(vectors), vectors)

    trained = error()
    monkeypatch.setattr(Trainer, "run", lambda *_, **__: [])
    assert trained < 0.9 * error()


def test_idr_starts_far_ahead_of_its_backbone_on_sketches(data, monkeypatch):
    monkeypatch.setattr(Trainer, "run", lambda *_, **__: [])
    result = nirvis.evaluate(data / "sketches/protocol.csv", "edgeface-xs", recipe="idr-128")
    backbone, idr = (metrics["rank1"]["mean"] for metrics in result.methods.values())
    assert idr > backbone + 0.08


def test_a_model_that_is_worse_than_its_backbone_says_so(data, caplog):
    samples = nirvis.load_dataset(data / "rap3df/images.csv").samples[:200]
    model = nirvis.train(samples, load_recipe("idr-64-paper", steps=1))
    assert "worse than its backbone, edgeface-xs" in caplog.text
    assert "rank-1" in model.provenance["check"]["worse"]


def test_random_weights_are_announced_and_each_modality_gets_a_p(drawn, caplog):
    kinds = {"001": "nir", "002": "thermal", "003": "sketch"}
    samples = [
        s
        if s.modality == "vis"
        else nirvis.Sample(s.source, s.subject, kinds[s.source.content.stem])
        for s in nirvis.load_dataset(drawn).samples
    ]
    recipe = load_recipe("idr-64", backbone="lightcnn-9", width=1 / 16, batch=2, rounds=1)
    fitted = recipe.fit(samples, Workspace())
    assert "random weights" in caplog.text and fitted.start is None
    expected = ["W", "P of VIS", "P of NIR", "P of SKETCH", "P of THERMAL"]
    assert list(fitted.findings.spectrum) == expected


def test_too_few_features_for_two_subspaces_are_refused(drawn, tmp_path):
    onnx.save(pooling_graph(shape=(1, 126, 126)), tmp_path / "small.onnx")
    with pytest.raises(
        NirvisError, match="196 features, too few for two orthogonal subspaces of 128"
    ):
        nirvis.train(drawn, "idr-64", backbone=tmp_path / "small.onnx")


@pytest.mark.parametrize("with_teacher", [False, True])
def test_pretraining_learns_and_reports_on_people_set_aside(drawn, toy, with_teacher, tmp_path):
    (tmp_path / "vis").mkdir()
    for person in drawn.glob("s*/VIS/*"):
        (tmp_path / "vis" / person.name).symlink_to(person)
    recipe = load_recipe("lightcnn", width=1 / 16, steps=120, batch=8)
    model = nirvis.pretrain(
        tmp_path / "vis", recipe, teacher=toy if with_teacher else None, out=tmp_path / "a.nirvis"
    )
    losses = np.loadtxt(next(tmp_path.glob("a-training/*.csv")), delimiter=",", skiprows=1)[:, 1]
    assert losses[-20:].mean() < 0.9 * losses[:5].mean()
    aside = recipe._split(read_vis_folder(tmp_path / "vis"))[1]
    firsts, seconds = (np.array([model.embed(s.source) for s in aside[k::2]]) for k in (0, 1))
    scores = firsts @ seconds.T
    right = [scores.argmax(axis) == np.arange(4) for axis in (0, 1)]
    assert model.provenance["check"]["people"] == 4
    assert model.provenance["check"]["after"]["rank1"] == pytest.approx(np.mean(right))
    assert nirvis.load_model(tmp_path / "a.nirvis").encoder.architecture == "lightcnn-9"


def test_adapt_never_hands_back_a_worse_model(data, edgeface, monkeypatch):
    def ruin(self, start, samples, workspace):
        tensors = nirvis.networks.graphs.tensors_of(start.model())
        return type(start).from_tensors(
            "edgeface-xs", {name: -30 * t for name, t in tensors.items()}
        )

    monkeypatch.setattr(Adapt, "_tuned", ruin)
    model = nirvis.train(nirvis.load_dataset(data / "rap3df/images.csv").samples[:120])
    check = model.provenance["check"]
    assert model.fingerprint == edgeface.fingerprint and check["after"] == check["before"]
    assert model.thresholds.at(1e-3, "nir", "vis") >= edgeface.thresholds.at(1e-3, "nir", "vis")


def test_adapt_needs_no_pairs_and_trains_without_the_people_it_checks_on(
    drawn, tmp_path, monkeypatch
):
    nirvis.Model(untrained_light_cnn("lightcnn-9", 1 / 16, 0)).save(tmp_path / "start.nirvis")
    trained_on, tuned = [], Adapt._tuned
    monkeypatch.setattr(Adapt, "_tuned", lambda *a: trained_on.extend(a[2]) or tuned(*a))
    samples = nirvis.load_dataset(drawn).samples
    model = nirvis.train(samples, backbone=tmp_path / "start.nirvis")
    assert len(people_of(trained_on)) == 18 and model.thresholds.tails["nir-vis"].people == 6
    assert not set(people_of(trained_on)) & set(people_of(set_aside(samples)[1]))


def test_adapt_improves_real_nir_on_other_people(data):
    fold = nirvis.load_dataset(data / "rap3df/folds.csv").folds[0]
    start, workspace = nirvis.load_model().encoder, Workspace()
    tuned = Adapt(steps=60)._tuned(
        start, list(workspace.crops(fold.train, start.alignment)), workspace
    )

    def separation(encoder):
        roc = nirvis.datasets.scoring.compare(
            fold.gallery, fold.probes, workspace.embed(encoder, fold.test)
        ).roc()
        impostor = roc.impostor[roc.impostor > -1]
        return (np.median(roc.genuine) - impostor.mean()) / impostor.std()

    assert separation(tuned) > separation(start) + 0.1


def test_calibration_leaves_out_the_people_that_a_model_was_trained_on(drawn):
    model = nirvis.train(drawn, "keypoints", fold="1")
    calibrated = nirvis.calibrate(drawn, model)
    assert calibrated.fingerprint == model.fingerprint
    assert calibrated.thresholds.tails["nir-vis"].people == 12
    with pytest.raises(NirvisError, match="trained on these people"):
        nirvis.calibrate(nirvis.load_dataset(drawn).folds[0].train, model)


def test_training_again_keeps_the_model_that_a_gallery_needs(drawn, photos, tmp_path):
    out = tmp_path / "door.nirvis"
    nirvis.train(drawn, "keypoints", fold="1", out=out)
    with nirvis.Gallery(tmp_path / "g", out) as gallery:
        gallery.enroll("Ana", photos[0])
    for _ in range(2):
        nirvis.train(drawn, "keypoints", fold="2", out=out)
    (kept,) = tmp_path.glob("door-training/replaced-*.nirvis")
    with nirvis.Gallery(tmp_path / "g") as gallery:
        gallery.rebuild(kept)
        assert gallery.identify(photos[0])[0].candidates[0].score == pytest.approx(1)
