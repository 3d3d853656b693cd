import json
import sqlite3
import subprocess
import sys
import time
from contextlib import ExitStack, closing

import numpy as np
import pytest
from support import NIRVIS, file_size_limit, records, run, started

from nirvis import Gallery, NirvisError
from nirvis.arrays import unit
from nirvis.gallery.codes import quantise

WRITER = """
import sys, numpy as np, nirvis
path, model, label, rounds = sys.argv[1:]
gallery = nirvis.Gallery(path, model)
for n in range(int(rounds)):
    vectors = np.random.default_rng(n).normal(size=(300, 64))
    gallery.enroll_embeddings([f"{label}-{n}"] * 300, vectors)
    print(f"{label}-{n}", flush=True)
"""


def writer(path, toy, label, rounds):
    return started(sys.executable, "-c", WRITER, path, toy, label, rounds, stdout=subprocess.PIPE)


def whole(path):
    """The people of a gallery, once every one is found complete."""
    with Gallery(path) as gallery:
        gallery.load()
        assert all(person.templates == 300 for person in gallery.people())
        return {person.name for person in gallery.people()}


def test_kills_in_the_middle_of_a_write_lose_nothing_acknowledged(toy, tmp_path):
    path, acknowledged, interrupted = tmp_path / "g", set(), 0
    for attempt in range(5):
        with writer(path, toy, attempt, 10**6) as process:
            acknowledged.add(process.stdout.readline().strip())
            time.sleep(0.013 * attempt)
            while not (tmp_path / "g-journal").exists():
                assert process.poll() is None
            process.kill()
            acknowledged.update(process.stdout.read().split())
        interrupted += (tmp_path / "g-journal").exists()
        assert whole(path) >= acknowledged
    assert interrupted


def test_writers_at_once_on_a_new_gallery(toy, tmp_path):
    with ExitStack() as stack:
        processes = [stack.enter_context(writer(tmp_path / "g", toy, label, 12)) for label in "abc"]
        assert [process.wait() for process in processes] == [0, 0, 0]
    assert len(whole(tmp_path / "g")) == 36


@pytest.fixture
def crowd(photos, tmp_path):
    """A folder of 1,200 people."""
    for number in range(1200):
        (folder := tmp_path / "people" / str(number)).mkdir(parents=True)
        for suffix in (".jpg", ".pts"):
            (folder / f"a{suffix}").symlink_to(photos[number % len(photos)].with_suffix(suffix))
    return tmp_path / "people"


def test_a_rerun_finishes_a_killed_enrolment(toy, crowd, tmp_path):
    command = "enroll", tmp_path / "g", crowd, "--model", toy, "--force"
    with started(*NIRVIS, *command, "--json", stdout=subprocess.PIPE) as process:
        first = json.loads(process.stdout.readline())
    again = {record["name"]: record["added"] for record in records(*command)}
    assert again[first["name"]] == 0
    assert [person["templates"] for person in records("gallery", "list", tmp_path / "g")] == [
        1
    ] * 1200


def test_a_full_disk_loses_nothing_and_a_rerun_finishes(toy, photos, crowd, tmp_path):
    run("enroll", tmp_path / "g", photos[0], "--name", "first", "--model", toy)
    limit = file_size_limit((tmp_path / "g").stat().st_size + 100_000)
    failed = run("enroll", tmp_path / "g", crowd, "--force", "--json", status=2, preexec_fn=limit)
    assert f"{tmp_path / 'g'}: can't be used" in failed.stderr
    names = {person["name"] for person in records("gallery", "list", tmp_path / "g")}
    assert names == {"first", *(json.loads(line)["name"] for line in failed.stdout.splitlines())}
    run("enroll", tmp_path / "g", crowd, "--force")
    assert len(records("gallery", "list", tmp_path / "g")) == 1201


def sql(statement):
    def change(path):
        with closing(sqlite3.connect(path)) as db, db:
            db.execute(statement)

    return change


def overwrite(start, data):
    def change(path):
        with path.open("r+b") as file:
            file.seek(start)
            file.write(data)

    return change


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (sql("PRAGMA user_version = 3"), "made by a newer nirvis"),
        (sql("PRAGMA application_id = 0"), "not a nirvis gallery"),
        (sql("UPDATE blocks SET records = zeroblob(length(records))"), "damaged"),
        (overwrite(0, b"a holiday photo!"), "damaged"),
        (overwrite(5 * 16384, bytes(16384)), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:70_000]), "damaged"),
    ],
)
def test_a_damaged_or_newer_file_is_refused_and_left_alone(toy, photos, tmp_path, harm, message):
    with Gallery(path := tmp_path / "harmed.gallery", toy) as gallery:
        gallery.enroll("Ana", photos[0])
    harm(path)
    before = path.read_bytes()
    with pytest.raises(NirvisError, match=f"harmed.gallery.*{message}"):
        Gallery(path).enroll("Bo", photos[1])
    assert path.read_bytes() == before


def test_remove_leaves_no_trace(toy, tmp_path):
    vectors = unit(np.random.default_rng(0).normal(size=(3000, 64)))
    names = [f"person-{n % 100:03d}" for n in np.random.default_rng(0).permutation(3000)]
    own = vectors[np.array(names) == "person-042"]
    traces = [b"person-042", *(row.tobytes()[:24] for row in quantise(own)[0])]
    with Gallery(tmp_path / "g", toy) as gallery, Gallery(tmp_path / "g") as reader:
        gallery.enroll_embeddings(names, vectors)
        traces += [row.tobytes()[:24] for row in unit(own)]
        assert reader.search(own[0], modality="vis").candidates[0].name == "person-042"
        assert all(trace in (tmp_path / "g").read_bytes() for trace in traces)
        gallery.remove("person-042")
        on_disk = b"".join(path.read_bytes() for path in tmp_path.iterdir())
        assert not any(trace in on_disk for trace in traces)
        assert reader.search(own[0], modality="vis").candidates[0].name != "person-042"


def test_a_rerun_finishes_a_removal_that_was_cut_short(toy, tmp_path, monkeypatch):
    with Gallery(tmp_path / "g", toy) as gallery:
        vectors = np.random.default_rng(0).normal(size=(2000, 64))
        gallery.enroll_embeddings(["Ana"] + ["Bo"] * 1999, vectors)
        with monkeypatch.context() as patch:
            patch.setattr("nirvis.storage.database.Database.sweep", lambda _: None)
            gallery.remove("Bo")
        before = gallery.path.stat().st_size
        with pytest.raises(NirvisError, match="nobody"):
            gallery.remove("Bo")
        assert gallery.path.stat().st_size < before / 3
