from itertools import permutations

import pytest
from support import records, run

from benchmarks import faces, mistakes
from nirvis import Gallery, InputError
from nirvis.gallery import Person


@pytest.fixture(scope="module")
def photo(data):
    return lambda person, view="neutral_front": data / f"london/{person:03}/{view}.jpg"


def test_the_odd_one_out_is_refused_whatever_the_order(photo, tmp_path):
    pictures = photo(2), photo(2, "smiling_front"), photo(2, "neutral_left_3quarter"), photo(4)
    for number, order in enumerate(list(permutations(pictures))[::5]):
        with Gallery(tmp_path / str(number)) as gallery:
            outcomes = mistakes.enrol(gallery, {"Ana": order})
        assert {p for (_, p), outcome in outcomes.items() if outcome == "conflict"} == {photo(4)}


def test_of_two_that_disagree_neither_is_trusted(photo, tmp_path):
    results = records("enroll", tmp_path / "g", photo(2), photo(4), "--name", "Ana", status=2)
    assert [result["error"] for result in results] == ["conflict"] * 2
    assert all(str(photo(n)) in result["message"] for result in results for n in (2, 4))
    assert Gallery(tmp_path / "g").people() == []


def test_anothers_face_is_refused_by_both_names_unless_they_are_twins(photo, tmp_path):
    with Gallery(tmp_path / "g") as gallery:
        gallery.enroll("Ana", photo(2), id="1")
        gallery.enroll("Bo", photo(4))
        for name in ("Bo", "Cy"):
            with pytest.raises(
                InputError, match=rf"surely Ana \(id 1\).*not {name}.*--force"
            ) as no:
                gallery.enroll(name, photo(2, "smiling_front"))
            assert no.value.kind == "conflict"
        with pytest.raises(InputError, match="unlike that in Bo's enrolled pictures"):
            gallery.enroll("Bo", photo(6), photo(6, "smiling_front"))
        run("gallery", "check", gallery.path)
        run("enroll", gallery.path, photo(2, "smiling_front"), "--name", "Twin", "--force")
        assert gallery.enroll("Twin", photo(2, "smiling_left_3quarter")) == 1
        assert gallery.identify(photo(2, "neutral_right_3quarter"))[0].reason in (None, "ambiguous")


def test_a_person_twice_in_one_run_is_caught(photo, tmp_path):
    with Gallery(tmp_path / "g") as gallery:
        again = [photo(2, view) for view in ("smiling_front", "smiling_left_profile")]
        mistakes.enrol(gallery, {"Ana": [photo(2)], "Anna": again, "Bo": [photo(4)]})
        assert [person.name for person in gallery.people()] == ["Ana", "Bo"]


def test_a_new_id_goes_to_its_owner_and_not_to_a_namesake(photo, tmp_path):
    with Gallery(tmp_path / "g") as gallery:
        gallery.enroll("Ana", photo(2))
        gallery.enroll("Bo", photo(4))
        gallery.enroll("Ana", photo(2, "smiling_front"), id="1")
        gallery.enroll("Bo", photo(6), id="2")
        assert gallery.people() == [Person("Ana", 2, "1"), Person("Bo", 1), Person("Bo", 1, "2")]


def test_check_finds_what_was_forced_in(photo, tmp_path):
    with Gallery(tmp_path / "g") as gallery:
        gallery.enroll("Ana", photo(2), photo(2, "smiling_front"), photo(6), force=True)
        gallery.enroll("Bo", photo(4))
        gallery.enroll("Bob", photo(4, "smiling_front"), force=True)
        gallery.enroll("Cy", photo(8))
        with gallery.core.writing() as store:
            store.db.execute("UPDATE templates SET quality = 0.3 WHERE id = 6")
    found = records("gallery", "check", tmp_path / "g", status=1)
    assert [(f["template"], f["name"], f["problem"]) for f in found] == [
        (3, "Ana", "conflict"),
        (4, "Bo", "conflict"),
        (5, "Bob", "conflict"),
        (6, "Cy", "poor_face"),
    ]
    assert "Bob's" in found[1]["message"]


def test_mistakes_are_caught_and_right_pictures_pass(data, tmp_path):
    firsts, later = faces.lfw(data)
    twice = dict(list(mistakes.by_person(later).items())[:80])
    own = mistakes.by_person(photo for photo in firsts if photo.parent.name in twice)
    figures = mistakes.caught(tmp_path, own, twice, firsts[-80:])
    assert all(share <= 2 if "right" in kind else share >= 95 for kind, share in figures.items())


def test_a_rebuild_needs_no_files(data, tmp_path):
    photos = faces.rap3df(data, "VIS")[0][:18]
    people = {photo.parent.name for photo in photos}
    probes = [probe for probe in faces.rap3df(data, "NIR")[1] if probe.parent.name in people]
    with Gallery(tmp_path / "g") as gallery, Gallery(tmp_path / "anew", "edgeface-xxs") as anew:
        for each in (gallery, anew):
            mistakes.enrol_three_ways(each, photos, tmp_path / "files")
        before = gallery.templates()
        assert gallery.rebuild("edgeface-xxs") == [] and gallery.templates() == before
        assert mistakes.named(gallery, probes) >= mistakes.named(anew, probes) - 3 > 60
