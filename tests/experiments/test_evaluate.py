import csv
import json
import re
import shutil
import subprocess

import numpy as np
import onnx
import pytest
from sklearn.metrics import roc_curve
from support import NIRVIS, pooling_graph, run, started

import nirvis
from nirvis.datasets.drawn import draw_dataset
from nirvis.experiments import published
from nirvis.experiments.demo import console_gallery, run_demo
from nirvis.recipes.keypoints import Keypoints


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_untrained_default_on_real_nir_and_its_score_file(data, tmp_path):
    run("evaluate", data / "rap3df/protocol.csv", "--out", tmp_path)
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert metrics["rank1"]["mean"] >= 0.95 and metrics["vr_at_far"]["0.001"]["mean"] >= 0.90
    low, high = metrics["rank1"]["ci95"]
    assert low < metrics["rank1"]["mean"] < high

    rows = rows_of(tmp_path / "scores/fold-1.csv")
    assert len(rows) == 362 * 86 and rows[0]["probe_key"] == "NIR/1F6XI0Y/free_7D4W8AZ.png"
    same = np.array([row["probe_subject_id"] == row["bio_ref_subject_id"] for row in rows])
    scores = np.array([float(row["score"]) for row in rows])
    accepts, verified, _ = roc_curve(same, scores, drop_intermediate=False)
    for far, rate in metrics["vr_at_far"].items():
        assert rate["mean"] == pytest.approx(verified[accepts <= float(far)].max())
    winners = scores[same] > np.where(same, -2, scores).reshape(362, 86).max(axis=1)
    assert metrics["rank1"]["mean"] == pytest.approx(winners.mean())


def test_the_keypoint_recipe_on_real_nir(data):
    assert (
        nirvis.evaluate(data / "rap3df/folds.csv", recipe="keypoints").metrics["rank1"]["mean"]
        >= 0.55
    )


def test_embeddings_score_as_their_model_does_and_share_a_report(drawn, toy, tmp_path):
    run("embed", drawn.name, "--model", toy, "--out", tmp_path / "e.npz", cwd=drawn.parent)
    run(
        "evaluate",
        drawn,
        "--model",
        toy,
        "--embeddings",
        tmp_path / "e.npz",
        "--out",
        tmp_path,
        cwd=drawn.parent,
    )
    first, second = (
        json.loads((folder / "metrics.json").read_text())
        for folder in (tmp_path, tmp_path / "2-e.npz")
    )
    assert (first.pop("method"), second.pop("method")) == ("toy.nirvis", "e.npz")
    del first["by_default"], second["by_default"]  # Ready vectors come without thresholds.
    assert first == second and len(first["folds"]) == 2
    assert first["vr_at_far"]["0.001"] is None  # 396 impostor pairs are too few.
    report = (tmp_path / "report.html").read_text()
    assert "toy.nirvis" in report and "e.npz" in report
    assert all(
        address.startswith("data:") for address in re.findall(r'(?:src|href)="([^"]*)', report)
    )


def test_embeddings_may_be_named_from_the_root_and_missing_ones_are_told(drawn, tmp_path, caplog):
    gone = nirvis.load_dataset(drawn).folds[0].gallery[0]
    others = [s for s in nirvis.load_dataset(drawn).samples if s.source.name != gone.source.name]
    people = nirvis.datasets.people_of(others)
    np.savez(
        tmp_path / "e.npz",
        paths=[s.source.content.relative_to(drawn).as_posix() for s in others],
        embeddings=np.eye(len(people))[[people.index(s.subject) for s in others]],
    )
    fold = nirvis.evaluate(drawn, embeddings=tmp_path / "e.npz").metrics["folds"][0]
    assert fold["rank1"] == pytest.approx(11 / 12)
    assert "no usable vector for 1 of" in caplog.text and gone.source.name in caplog.text


def test_a_missing_picture_is_reported_and_is_a_miss(drawn, toy, tmp_path):
    copy = shutil.copytree(drawn, tmp_path / "copy")
    probe = nirvis.load_dataset(copy).folds[0].probes[0].source
    probe.content.unlink()
    assert probe.name in run("evaluate", copy, "--model", toy, "--out", tmp_path, status=1).stderr
    fold = json.loads((tmp_path / "metrics.json").read_text())["folds"][0]
    assert fold["no_face"]["probe"] == 1 and fold["genuine_pairs"] == 36


def test_names_stay_text(drawn, toy, tmp_path):
    names = ["=1+1", "<script>x</script>", '007, "%s"', "[red]@a"]
    samples = nirvis.load_dataset(drawn).folds[0].train
    people = dict(zip(nirvis.datasets.people_of(samples), names, strict=False))
    renamed = [
        nirvis.Sample(s.source, people[s.subject], s.modality)
        for s in samples
        if s.subject in people
    ]
    model = shutil.copy(toy, tmp_path / "<b>$^$.nirvis")
    nirvis.evaluate(renamed, model, out=tmp_path)
    written = {
        row["bio_ref_subject_id"] for file in tmp_path.glob("scores/*") for row in rows_of(file)
    }
    assert written == {"'=1+1", *names[1:]}
    assert "<b>$" not in (tmp_path / "report.html").read_text()
    assert "<script>" not in (tmp_path / "report.html").read_text()
    assert r"{$<$b$>$\$\textasciicircum{}\$.nirvis}" in (tmp_path / "table.tex").read_text()


def test_a_model_tested_on_its_training_people_is_flagged(drawn, tmp_path):
    nirvis.evaluate(drawn, nirvis.train(drawn, "keypoints", fold="1"), out=tmp_path)
    assert "flatter" in (tmp_path / "report.html").read_text()


def test_the_keypoint_table_resumes_after_a_kill(drawn, tmp_path, monkeypatch):
    with started(
        *NIRVIS, "reproduce", "keypoints", drawn, "--out", tmp_path, stderr=subprocess.PIPE
    ) as process:
        assert any("(9 of 44)" in line for line in process.stderr)
    fits, fit = [], Keypoints.fit
    monkeypatch.setattr(Keypoints, "fit", lambda *a: fits.append(1) or fit(*a))
    nirvis.reproduce("keypoints", drawn, tmp_path)
    assert 0 < len(fits) <= 35

    rows = rows_of(tmp_path / "table.csv")
    assert [row["Method"] for row in rows] == list(published.KEYPOINTS)
    assert sum("±" in row["Rank-1"] for row in rows) == 22
    assert rows[0]["Rank-1, published on CASIA"] == "76.29 ± 1.80"
    selections = {row["Method"]: row for row in rows_of(tmp_path / "selection.csv")}
    assert selections["FF2, k = 60"]["Keypoints used"] == "60"
    report = (tmp_path / "report.html").read_text()
    assert "View 1 holds some" in report and 'alt="FF1, k = 95"' in report


def test_the_idr_table_takes_seeds_and_the_users_own_rows(drawn, toy, tmp_path):
    onnx.save(pooling_graph(dimensions=256), backbone := tmp_path / "theirs.onnx")
    recipe = nirvis.load_recipe("idr-128", batch=2, rounds=1)
    nirvis.reproduce("idr", drawn, tmp_path, recipe=recipe, backbone=backbone, model=toy, seeds=2)
    rows = rows_of(tmp_path / "table.csv")
    measured = [row["Method"] for row in rows if "±" in row["100% - EER"]]
    papers = ["DR-64", "IDRm-64", "IDR-64", "DR-128", "IDRm-128", "IDR-128"]
    seeded = [f"{label}, seed 1" for label in papers[3:]]
    assert measured == [*papers, *seeded, "The backbone alone", "toy.nirvis"]
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert list(metrics) == measured
    assert metrics["toy.nirvis"]["rank1"] == nirvis.evaluate(drawn, toy).metrics["rank1"]
    assert rows[-1]["Rank-1, published on CASIA"] == "87.69 ± 1.45"
    gain = metrics["IDR-64"]["rank1"]["mean"] - metrics["DR-64"]["rank1"]["mean"]
    shown = list(rows_of(tmp_path / "differences.csv")[1].values())[1]
    assert float(shown.replace("−", "-")) == pytest.approx(100 * gain, abs=0.006)
    assert len(rows_of(tmp_path / "subspaces.csv")) == 2 + 4 * 3


def test_the_demo_needs_no_weights_and_raw_pixels_fail_it(tmp_path, monkeypatch):
    monkeypatch.setattr("nirvis.networks.weights.fetch", pytest.fail)
    demo = run_demo(tmp_path / "demo", people=60, idr_steps=5)
    rank1 = {label: metrics["rank1"]["mean"] for label, metrics in demo.evaluation.methods.items()}
    assert len(rank1) == 3 and rank1["Raw pixels"] < 0.4 and rank1["Keypoints"] > 0.8
    assert "drawn" in (tmp_path / "demo/report.html").read_text()
    assert np.mean([said is not None for truth, said in demo.answers if truth is None]) <= 0.03
    with pytest.raises(nirvis.NirvisError, match="holds other files"):
        run_demo(tmp_path)


def test_the_demos_console_names_an_uploaded_picture(data, tmp_path):
    draw_dataset(tmp_path / "faces", 80, folds=1)
    with nirvis.Gallery(console_gallery(tmp_path)) as gallery:
        names = [person.name for person in gallery.people()]
        files = (next(tmp_path.glob(f"faces/*/NIR/{name[6:]}/001.bmp")) for name in names)
        said = [gallery.identify(file.read_bytes())[0].match for file in files]
    assert sum(map(str.__eq__, names, map(str, said))) >= 0.4 * len(names), said
