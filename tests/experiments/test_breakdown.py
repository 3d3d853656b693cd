import csv
import html
import json
from collections import defaultdict

import numpy as np
import pytest
from support import run

import nirvis
from nirvis.metrics import Roc


@pytest.fixture(scope="module")
def results(data, tmp_path_factory):
    """RAP3DF's protocol with a column that puts each person in one of two groups."""
    folder = tmp_path_factory.mktemp("by")
    rows = list(csv.DictReader((data / "rap3df/protocol.csv").read_text().splitlines()))
    with (folder / "list.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, [*rows[0], "Age Group"])
        writer.writeheader()
        for number, row in enumerate(rows):
            group = group_of(row["subject"])
            spelt = group.upper() if number % 7 == 6 else group
            writer.writerow(row | {"path": data / "rap3df" / row["path"], "Age Group": spelt})
    run("evaluate", folder / "list.csv", "--by", "age group", "--out", folder)
    return folder


def group_of(person):
    return "young" if person < "E" else "old"


def test_each_groups_rates_follow_from_the_score_file(results):
    pairs = defaultdict(list)
    with (results / "scores/fold-1.csv").open() as file:
        for row in csv.DictReader(file):
            own, other = row["probe_subject_id"], row["bio_ref_subject_id"]
            pairs[group_of(own), group_of(other), own == other].append(np.float32(row["score"]))
    impostors = [score for key, scores in pairs.items() if not key[2] for score in scores]
    threshold = np.float32(Roc([], impostors).threshold(0.001))
    groups = json.loads((results / "metrics.json").read_text())["by"]["age_group"]
    assert sorted(map(str.lower, groups)) == ["old", "young"]
    for spelt, found in groups.items():
        group = spelt.lower()
        everyone = pairs[group, "old", False] + pairs[group, "young", False]
        for rate, scores in [
            ("vr", pairs[group, group, True]),
            ("far_within", pairs[group, group, False]),
            ("far", everyone),
        ]:
            assert found[rate] == pytest.approx(np.mean(np.array(scores) >= threshold))
    assert (results / "by-age_group.csv").exists() and (results / "by-age_group.tex").exists()


def test_the_default_decision_is_a_real_gallerys(data, edgeface, results, tmp_path):
    fold = nirvis.load_dataset(data / "rap3df/protocol.csv").folds[0]
    faces = nirvis.Workspace().embedded(edgeface, fold.probes)
    with nirvis.Gallery(tmp_path / "g") as gallery:
        for photo in fold.gallery:
            list(gallery.enroll_many(photo.source, name=photo.subject, force=True))
        right = sum(gallery.judge(edgeface, faces[s]).match == s.subject for s in faces)
    found = json.loads((results / "metrics.json").read_text())["by_default"]
    assert found["right_names"] == pytest.approx(right / len(fold.probes), abs=0.003)
    assert found["strangers_named"] <= 0.015


def test_the_report_shows_the_mistakes_and_names_the_faceless(results):
    with (results / "scores/fold-1.csv").open() as file:
        rows = [r for r in csv.DictReader(file) if r["probe_subject_id"] != r["bio_ref_subject_id"]]
    report = html.unescape((results / "report.html").read_text())
    impostors = report.partition("The most alike impostors")[2].partition("<h2>")[0]
    assert max(rows, key=lambda row: float(row["score"]))["probe_key"] in impostors
    assert impostors.count("data:image/jpeg") == 16 and "Ranked first" in report
    faceless = {row["probe_key"] for row in rows if float(row["score"]) == -1}
    assert faceless and all(f"{path}: no face found" in report for path in faceless)


def test_an_unknown_column_is_refused_before_any_work(drawn, toy):
    with pytest.raises(nirvis.NirvisError, match=r"no column 'age', only subject, .*session"):
        nirvis.evaluate(drawn, toy, by="age")
