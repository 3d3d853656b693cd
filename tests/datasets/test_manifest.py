import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import mutations

from nirvis import NirvisError, load_dataset

CLEAN = """\
path,subject,modality,role,fold,left_eye_x,left_eye_y,right_eye_x,right_eye_y
v/a.png,007,vis,gallery,1,10.5,20,30,20
n/a.png,007,nir,probe,1,,,,
v/José.png,7,vis,train,1,,,,
"""


def read(tmp_path, text):
    (tmp_path / "list.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    dataset = load_dataset(tmp_path / "list.csv")
    return [
        (fold.name, role, s.source.content, s.subject, s.modality, s.source.eyes)
        for fold in dataset.given_folds
        for role in ("train", "gallery", "probes")
        for s in getattr(fold, role)
    ]


def test_a_clean_manifest(tmp_path):
    assert read(tmp_path, CLEAN) == [
        ("1", "train", tmp_path / "v/José.png", "7", "vis", None),
        ("1", "gallery", tmp_path / "v/a.png", "007", "vis", (10.5, 20, 30, 20)),
        ("1", "probes", tmp_path / "n/a.png", "007", "nir", None),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "sep=;\n" + CLEAN.replace(",", ";").replace("10.5", "10,5"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "Door camera, March\n\n" + CLEAN + ",,,\n\n",
        CLEAN.replace("path,subject", "Path,SUBJECT").replace("left_eye_x", "Left eye X"),
        CLEAN.replace(",nir,probe,1", ",NIR,Probe,1.0").replace("/", "\\"),
        CLEAN + CLEAN,
    ],
)
def test_as_spreadsheets_save_it(tmp_path, text):
    assert read(tmp_path, text) == read(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.encode("cp1252"), "UTF-8"),
        (CLEAN.encode("utf-16-le"), "UTF-8"),
        ("", "no header"),
        (CLEAN.replace(",nir,", ",ir,"), "line 3: the modality"),
        (CLEAN.replace("probe", ""), "line 3: give a role"),
        (CLEAN.replace("10.5", '"1,050"'), "thousands"),
        (CLEAN.replace("10.5", "10,5"), "more cells"),
        (CLEAN.replace("train,1", "train,../x"), "a fold is"),
        (CLEAN.replace(",7,", ",007,"), "both trains and tests on 007"),
        (CLEAN.replace("n/a.png", "v/a.png"), "other labels"),
    ],
)
def test_mistakes_are_named(tmp_path, text, cause):
    with pytest.raises(NirvisError, match=f"list.csv.*{cause}"):
        read(tmp_path, text)


@given(
    st.text(st.characters(exclude_categories=["C"]), min_size=1).filter(lambda t: t == t.strip())
)
def test_any_subject_is_kept_as_written(tmp_path_factory, subject):
    csv.writer(text := io.StringIO()).writerows(
        [["path", "subject", "modality", "role"], ["a.png", subject, "vis", "train"]]
    )
    assert read(tmp_path_factory.getbasetemp(), text.getvalue())[0][3] == subject


def test_mutations_give_only_clear_errors(tmp_path):
    errors = []
    for text in mutations(CLEAN.encode(), 1500):
        try:
            read(tmp_path, text)
        except NirvisError as error:
            errors.append(str(error))
    assert len(errors) > 500 and all("list.csv" in error for error in errors)


def test_a_name_typed_in_two_ways_is_one_person(tmp_path):
    rows = ["path,subject,modality", "a.png,Zoë O'Neil,vis", "b.png,Zoe\u0308\xa0O’Neil,nir"]
    (tmp_path / "list.csv").write_text("\n".join(rows), encoding="utf-8")
    assert {s.subject for s in load_dataset(tmp_path / "list.csv").samples} == {"Zoë O'Neil"}
