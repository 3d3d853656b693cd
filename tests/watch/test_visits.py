import csv
import time
from datetime import datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import entry, records, run

from nirvis import Gallery, NirvisError, Visits
from nirvis.decision import Who
from nirvis.visits import log as log_module
from nirvis.visits.visit import Visit, days_of, local, timestamp

DAY = 86_400
ANA, BO = Who("=Ana", "007"), Who("Bo")


@pytest.fixture
def gallery(toy, photos, tmp_path):
    with Gallery(tmp_path / "g", toy) as gallery:
        gallery.enroll(ANA.name, photos[0], id=ANA.id)
        gallery.enroll(BO.name, photos[5])
        yield gallery


@pytest.fixture
def log(gallery):
    return gallery.core.visit_log(create=True)


def listed(gallery, *options):
    return [visit["visit"] for visit in records("visits", gallery.path, *options)]


def test_filters_and_spreadsheets(gallery, log, tmp_path):
    noon = datetime.now().replace(hour=12, minute=0, second=0, microsecond=0) - timedelta(2)
    hours = {"a": (-4, ANA), "b": (0, BO), "c": (1, None), "d": (5, ANA), "e": (24, ANA)}
    log.record([entry(v, noon.timestamp() + 3600 * h, who) for v, (h, who) in hours.items()], True)
    date = noon.date().isoformat()
    assert listed(gallery) == list("abcde") and listed(gallery, "--person", "007") == list("ade")
    assert listed(gallery, "--since", f"{date} 12:00:02", "--until", date) == list("bcd")
    assert (
        listed(gallery, "--since", "yesterday") == ["e"] and listed(gallery, "--camera", "x") == []
    )
    assert "not a time such as" in run("visits", gallery.path, "--since", "1/2/27", status=2).stderr

    def sheet(*options):
        run("visits", gallery.path, "--csv", tmp_path / "v.csv", *options)
        with (tmp_path / "v.csv").open(encoding="utf-8-sig") as file:
            return list(csv.DictReader(file))

    first, last = f"{date} 08:00:00", f"{date} 17:00:03"
    day, *others = sheet("--daily")
    assert list(day.values()) == [date, "'=Ana", "007", first, last, "2"] and len(others) == 2
    assert [(row["first_of_day"], row["last_of_day"]) for row in sheet()[:4:3]] == [
        (first, last)
    ] * 2


@given(st.lists(st.tuples(st.integers(0, 5 * DAY), st.integers(0, 2 * DAY)), min_size=1))
def test_each_day_spans_its_visits_and_no_more(spans):
    visits = [
        Visit("", "", local(1.8e9 + at), local(1.8e9 + at + long), "Ana", None, 1, 1, False, False)
        for at, long in spans
    ]
    days = days_of(visits)
    assert (days[0].first, days[-1].last) == (
        min(v.start for v in visits),
        max(v.end for v in visits),
    )
    assert all(str(day.first.date()) == day.date == str(day.last.date()) for day in days)


@given(st.text("0123456789-:T +dhZ.", max_size=22))
def test_any_time_is_read_or_refused(text):
    try:
        assert timestamp(text) <= timestamp(text, is_end=True) + 1
    except NirvisError as error:
        assert "not a time" in str(error)


def test_it_is_private_and_forgets(gallery, log):
    ages = {"a": (31, ANA), "b": (29, ANA), "c": (8, None), "d": (6, None)}
    log.record([entry(v, time.time() - DAY * age, who) for v, (age, who) in ages.items()], True)
    traces = {visit: Visits(gallery).face(visit)[2000:2040] for visit in ages}
    assert log.database.path.stat().st_mode & 0o777 == 0o600 and listed(gallery) == ["b", "d"]
    assert [v for v, trace in traces.items() if trace in log.database.path.read_bytes()] == [
        "b",
        "d",
    ]
    log.set_periods(None, 1)
    assert listed(gallery) == ["b"]


@pytest.mark.parametrize("is_disk_full", [False, True])
def test_it_never_fills_the_disk(gallery, log, monkeypatch, is_disk_full):
    limit = ("_LEAST_FREE_BYTES", 2**62) if is_disk_full else ("MOST_BYTES", 2**23)
    monkeypatch.setattr(log_module, *limit)
    for batch in range(60):
        log.record([entry(f"{batch}-{n}", time.time()) for n in range(20)], True)
    visits = Visits(gallery).find()
    assert log.database.path.stat().st_size < 1.1 * 2**23
    assert len(visits) == 1200 and visits[-1].has_face and not visits[0].has_face


def test_visits_follow_their_person_and_go_with_them(gallery, log, tmp_path):
    log.record(
        [entry(v, time.time(), who) for v, who in zip("abc", (ANA, BO, None), strict=True)], True
    )
    visits = Visits(gallery)
    trace = visits.face("a")[2000:2040]
    gallery.rename("007", "Anastasia")
    log.record([entry("a", time.time(), ANA)], True)  # The watcher still has the old name.
    assert [visit.visit for visit in visits.find(person="Anastasia")] == ["a"]
    gallery.merge("Bo", "Anastasia")
    assert len(visits.find(person="007")) == 2
    gallery.remove("007")
    on_disk = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert listed(gallery) == ["c"] and trace not in on_disk and b"Anastasia" not in on_disk
    gallery.keep_faces(False)
    assert visits.face("c") is None and b"JFIF" not in log.database.path.read_bytes()


def test_a_persons_word_stands(gallery, log):
    entries = [
        entry(v, time.time() + n, who)
        for n, (v, who) in enumerate(zip("abcd", (ANA, ANA, ANA, None), strict=True))
    ]
    log.record(entries, True)
    run("review", "confirm", gallery.path, "a")
    run("review", "confirm", gallery.path, "b", "--person", "bo")
    run("review", "dismiss", gallery.path, "c")
    assert "say who it was" in run("review", "confirm", gallery.path, "d", status=2).stderr
    assert "no visit 'x'" in run("review", "dismiss", gallery.path, "d", "x", status=2).stderr
    log.record(entries, True)
    assert [(v.match, v.confirmed, v.score) for v in Visits(gallery).find()] == [
        ("=Ana", True, 0.5), ("Bo", True, None), (None, True, None), (None, False, 0.5),
    ]  # fmt: skip
    assert [person.templates for person in gallery.people()] == [1, 1]


def test_a_refused_enrolment_leaves_visits_with_their_person(gallery, log, photos):
    log.record([entry("a", time.time(), BO)], True)
    with pytest.raises(NirvisError, match="surely"):
        gallery.enroll("Bo", photos[5], photos[0], id="8")
    assert [visit.who for visit in Visits(gallery).find()] == [BO]
