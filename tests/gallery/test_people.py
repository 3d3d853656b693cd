"""Names, ids, lists, and putting mistakes right."""

import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import mutations, records, run

from nirvis import Gallery, NirvisError
from nirvis.decision import Who
from nirvis.errors import AmbiguousPersonError
from nirvis.gallery import Person
from nirvis.gallery.names import name_key
from nirvis.gallery.staff_list import read_staff_list
from nirvis.storage.table import csv_text


@pytest.fixture
def gallery(toy, tmp_path):
    with Gallery(tmp_path / "g", toy) as gallery:
        yield gallery


def test_namesakes_with_ids_stay_apart(gallery, photos):
    gallery.enroll("Ana Lee", photos[0], id="007")
    gallery.enroll("Ana Lee", photos[5], id="7")
    assert [(f.match, f.id) for p in photos[:6:5] for f in gallery.identify(p)] == [
        ("Ana Lee", "007"),
        ("Ana Lee", "7"),
    ]
    for call in (gallery.remove, gallery.templates, lambda name: gallery.enroll(name, photos[1])):
        with pytest.raises(AmbiguousPersonError, match="id:007 or id:7"):
            call("ana lee")
    with pytest.raises(NirvisError, match="the id 007 is Ana Lee's"):
        gallery.enroll("Bo", photos[2], id="007")
    run("gallery", "remove", gallery.path, "7")
    assert records("gallery", "list", gallery.path) == [
        {"name": "Ana Lee", "templates": 1, "id": "007"}
    ]


def test_a_name_that_is_anothers_id_can_still_be_told(gallery, photos):
    gallery.enroll("12", photos[0])
    gallery.enroll("Bo", photos[5], id="12")
    with pytest.raises(AmbiguousPersonError, match="name:12 or id:12"):
        gallery.who("12")
    assert (gallery.who("name:12"), gallery.who("id:12")) == (Who("12"), Who("Bo", "12"))


@pytest.mark.parametrize(
    "spelling", ["JOSÉ O'NEIL", "Jose\u0301\u00a0 O’Neil", "\u200bJosé O'Neil\ufeff"]
)
def test_case_and_unseen_spacing_make_no_second_person(gallery, photos, spelling):
    gallery.enroll("José O'Neil", photos[0])
    assert gallery.enroll(spelling, photos[0]) == 0
    assert gallery.people() == [Person("José O'Neil", 1)]


@given(st.text(st.characters(categories=["L", "N", "Zs", "Cf"], max_codepoint=0x24F)))
def test_a_names_key_is_its_own_key(name):
    assert name_key(name_key(name)) == name_key(name) == name_key(f" {name}\u200b\u00a0")


def test_show_remove_a_template_merge_and_give_an_id(gallery, photos):
    gallery.enroll("Ana", *photos[:2], force=True)
    gallery.enroll("A. Lee", *photos[1:3], id="5", force=True)
    run("gallery", "merge", gallery.path, "5", "Ana")
    shown = records("gallery", "show", gallery.path, "ana")
    assert [(t["id"], t["source"], t["has_face"]) for t in shown] == [
        ("5", str(p), True) for p in photos[:3]
    ]
    assert all(0.6 < template["quality"] <= 1 for template in shown)
    assert gallery.identify(photos[2])[0].who == ("Ana", "5")
    run("gallery", "remove", gallery.path, "--template", last := shown[-1]["template"])
    gallery.enroll("Cy", photos[9], force=True)
    assert (
        "no template" in run("gallery", "remove", gallery.path, "--template", last, status=2).stderr
    )
    run("gallery", "rename", gallery.path, "Cy", "Ana", "--id", "6")
    gallery.remove(templates=[template["template"] for template in shown[:2]])
    assert gallery.people() == [Person("Ana", 1, "6")]


def copied(photo, to):
    to.parent.mkdir(exist_ok=True)
    for suffix in (".jpg", ".pts"):
        shutil.copy(photo.with_suffix(suffix), to.with_name(to.name + suffix))


def test_a_flat_folder_is_enrolled_by_file_name(gallery, photos, tmp_path):
    copied(photos[0], tmp_path / "badges/Jane Doe")
    copied(photos[5], tmp_path / "badges/J. R. Ng")
    run("enroll", gallery.path, tmp_path / "badges", "--name-from-file")
    assert [person.name for person in gallery.people()] == ["J. R. Ng", "Jane Doe"]


def test_a_list_is_enrolled_as_far_as_it_has_photos(gallery, photos, tmp_path):
    copied(photos[0], tmp_path / "photos/a")
    copied(photos[5], tmp_path / "photos/b")
    (tmp_path / "staff.csv").write_text(
        "\ufeffStaff on 4 January\r\n\r\nEmployee ID;Last Name;First Name;Username;Photo\r\n"
        '="007";Lee;Ana;"R;D";photos\\a.jpg\r\n008;Lee;Ana;;photos/b.jpg\r\n9;Ng;Bo;;\r\n10;Oz;Cy;;0\r\n'
    )
    results = records("enroll", gallery.path, tmp_path / "staff.csv", status=1)
    assert gallery.people() == [Person("Ana Lee", 1, "007"), Person("Ana Lee", 1, "008")]
    failures = [result["message"] for result in results if "error" in result]
    assert "line 6: Bo Ng (id 9) has no photo" in failures[0] and "No such file" in failures[1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,path,id\nAna,a.jpg,1\nBo,b.jpg,1\n", "line 3: the id 1 is also Ana's"),
        ("name,path,id\nAna,a.jpg,1.23E+11\n", "line 2: the id 1.23E\\+11 has been changed"),
        ("name,photo,image\nAna,a,b\n", "image or photo may be the path"),
        ("name,path\n,a.jpg\n", "line 2: a name has"),
        ("name,path\nLee, Ana,a.jpg\n", "line 2: more cells"),
        ("name,path\n", "lists nobody"),
        ("who,what\n", "no header"),
    ],
)
def test_a_muddled_list_enrols_nobody(gallery, tmp_path, text, cause):
    (tmp_path / "staff.csv").write_text(text)
    with pytest.raises(NirvisError, match=f"staff.csv.*{cause}"):
        list(gallery.enroll_many(tmp_path / "staff.csv"))


WORDS = st.from_regex(r"[A-Zé张][a-z,;\"']{0,6}( [A-Z]\.)?", fullmatch=True)


@given(
    st.lists(
        st.tuples(WORDS, st.from_regex(r"[0-9]{1,5}", fullmatch=True)),
        min_size=1,
        unique_by=lambda row: row[1],
    )
)
def test_a_list_reads_back_as_it_was_written(tmp_path_factory, people):
    path = tmp_path_factory.mktemp("list") / "staff.csv"
    path.write_text(csv_text([("name", "id", "path"), *((*who, "a.jpg") for who in people)]))
    assert [who for who, _ in read_staff_list(path)] == people


def test_damage_to_a_list_gives_rows_or_a_clear_error(tmp_path):
    refused = 0
    for data in mutations(b'name,path,id\n"Lee, Ana",a.jpg,007\nBo,b.jpg,\n', 300):
        (tmp_path / "staff.csv").write_bytes(data)
        try:
            list(read_staff_list(tmp_path / "staff.csv"))
        except NirvisError as error:
            refused += "staff.csv" in str(error)
    assert refused > 100


def test_a_gallery_and_its_model_work_wherever_they_are_copied(toy, photos, tmp_path):
    (here := tmp_path / "here").mkdir()
    with Gallery(here / "g", shutil.copy(toy, here / "door.nirvis")) as gallery:
        gallery.enroll("Ana", photos[0])
    with Gallery(here.rename(tmp_path / "there") / "g") as gallery:
        assert gallery.identify(photos[0])[0].match == "Ana"
        assert gallery.enroll_embeddings(["Bo"], np.ones((1, 64))) == 1
