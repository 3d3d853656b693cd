"""Kept faces, format 1, backups, and a file that changes under a running process."""

import os
import shutil
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from support import ROOT, file_size_limit, records, run

from nirvis import Gallery, NirvisError
from nirvis.gallery.index import Index
from nirvis.storage.database import Connection

PEOPLE = [{"name": name, "templates": 2, "id": None} for name in ("007", "=1+1", "Zoë")]


def on_disk(folder):
    return b"".join(path.read_bytes() for path in folder.iterdir() if path.is_file())


def test_faces_are_kept_only_with_the_owners_knowledge_and_erased_without_trace(
    toy, photos, tmp_path
):
    made = run("enroll", tmp_path / "g", photos[0], "--name", "Ana", "--model", toy)
    assert "keeps a small picture of each face" in made.stderr
    assert (
        "keeps faces already"
        in run("enroll", tmp_path / "g", photos[5], "--name", "Bo", "--no-faces", status=2).stderr
    )
    with Gallery(tmp_path / "g") as gallery:
        gallery.enroll("Bo", photos[5])
        ana, bo = (gallery.face(template)[2000:2040] for template in (1, 2))
        assert ana in on_disk(tmp_path) and bo in on_disk(tmp_path)
        gallery.remove("Ana")
        assert ana not in on_disk(tmp_path) and bo in on_disk(tmp_path)
        run("gallery", "faces", gallery.path, "off")
        gallery.enroll("Ana", photos[0])
        assert b"JFIF" not in on_disk(tmp_path) and bo not in on_disk(tmp_path)
        run("gallery", "faces", gallery.path, "on")
        assert ana in on_disk(tmp_path) and bo in on_disk(tmp_path)
    made = run("enroll", tmp_path / "h", photos[0], "--name", "Ana", "--model", toy, "--no-faces")
    assert not made.stderr and b"JFIF" not in (tmp_path / "h").read_bytes()


@pytest.fixture
def old(tmp_path):
    """A gallery that release 0.1.0 wrote, beside its model."""
    shutil.unpack_archive(ROOT / "tests/stored/gallery-1-model-1.zip", tmp_path)
    return tmp_path / "network.nirvis.gallery"


def sql(path, query):
    with closing(sqlite3.connect(path)) as db, db:
        return db.execute(query).fetchall()


def answers(path):
    return records("gallery", "list", path), records(
        "identify", path, path.parent / "probe.bmp", "--top", 9
    )


def test_format_1_is_read_as_it_is_and_migrated_by_its_first_change(old, photos):
    written, before = old.read_bytes(), answers(old)
    assert before[0] == PEOPLE and old.read_bytes() == written
    with Gallery(old) as running:
        running.load()
        run("gallery", "rename", old, "zoë", "Zoë")
        assert sql(old, "PRAGMA user_version") == [(2,)] and answers(old) == before
        running.enroll("Cy", photos[0], force=True)
        assert not running.keeps_faces and b"JFIF" not in old.read_bytes()
        assert len(running.keep_faces(True)) == 6  # Their files are long gone.
        assert [template.has_face for template in running.templates()] == [False] * 6 + [True]
    assert sql(old, "PRAGMA foreign_key_check") == []


def test_people_whom_format_1_kept_apart_stay_apart(old):
    sql(old, "UPDATE people SET name = 'ZOË' WHERE name = '007'")
    with Gallery(old) as gallery:
        gallery.rename("=1+1", "Cy")
        with pytest.raises(NirvisError, match="ambiguous"):
            gallery.remove("zoë")
        gallery.merge("ZOË", "Zoë")
        assert [(p.name, p.templates) for p in gallery.people()] == [("Cy", 2), ("Zoë", 4)]


KILLED = """
import os, sys, nirvis
from nirvis.gallery import schema
from nirvis.storage.database import Connection
def execute(db, statement, *values, plain=Connection.execute):
    if statement == schema._MIGRATION[int(sys.argv[2])]:
        os._exit(9)
    plain(db, "PRAGMA cache_size = 0")  # So that changes reach the file before the commit.
    return plain(db, statement, *values)
Connection.execute = execute
nirvis.Gallery(sys.argv[1]).rename("007", "Bond")
"""


@pytest.mark.parametrize("step", [3, -1])
def test_a_migration_that_is_killed_leaves_the_gallery_whole(old, step):
    before = answers(old)
    assert subprocess.run([sys.executable, "-c", KILLED, old, str(step)]).returncode == 9
    assert old.with_name(f"{old.name}-journal").exists() and answers(old) == before
    run("gallery", "rename", old, "007", "Bond")


def test_format_1_on_a_full_disk(old):
    before, limit = answers(old), file_size_limit(old.stat().st_size)
    assert records("gallery", "list", old, preexec_fn=file_size_limit(0)) == PEOPLE
    assert (
        "can't be used"
        in run("gallery", "rename", old, "007", "Bond", status=2, preexec_fn=limit).stderr
    )
    assert answers(old) == before


def test_format_1_that_is_read_only(old, monkeypatch):
    connect, before = sqlite3.connect, old.read_bytes()  # Permissions wouldn't stop root.
    monkeypatch.setattr(
        sqlite3, "connect", lambda to, *a, **k: connect(to.replace("=rw", "=ro"), *a, **k)
    )
    with Gallery(old) as gallery:
        assert len(gallery.identify(old.parent / "probe.bmp", top=9)[0].candidates) == 3
        assert len(gallery.templates("Zoë")) == 2
        gallery.backup(old.parent / "copy")
        with pytest.raises(NirvisError, match="readonly"):
            gallery.remove("Zoë")
    assert old.read_bytes() == before and records("gallery", "list", old.parent / "copy") == PEOPLE


def test_no_statement_needs_sqlite_after_3_34():
    newer = (
        "RETURNING",
        "DROP COLUMN",
        "MATERIALIZED",
        "RIGHT JOIN",
        "FULL JOIN",
        ") STRICT",
        "->>",
    )
    for module in (ROOT / "src").rglob("*.py"):
        assert not [word for word in newer if word in module.read_text()], module


@pytest.fixture
def vectors():
    return np.random.default_rng(0).normal(size=(3000, 64))


def best(gallery, vector):
    return gallery.search(vector, modality="vis").candidates[0].name


@pytest.mark.parametrize("restore", [shutil.copyfile, shutil.copy2, os.replace])
def test_a_running_process_notices_a_restored_file(toy, vectors, tmp_path, restore):
    with Gallery(tmp_path / "g", toy) as running:
        running.enroll_embeddings(["Ana"], vectors[:1])
        run("gallery", "backup", running.path, tmp_path / "backup")
        # Both get one change, so that their counters agree.
        running.enroll_embeddings(["Bo"], vectors[1:2])
        with Gallery(tmp_path / "backup") as other:
            other.enroll_embeddings(["Cy"], vectors[2:3])
        assert best(running, vectors[1]) == "Bo"
        restore(tmp_path / "backup", running.path)
        assert best(running, vectors[1]) != "Bo" and best(running, vectors[2]) == "Cy"
        running.enroll_embeddings(["Di"], vectors[3:4])
    assert [person.name for person in Gallery(tmp_path / "g").people()] == ["Ana", "Cy", "Di"]


def test_a_backup_is_private_and_replaces_only_a_gallery(toy, tmp_path):
    with Gallery(tmp_path / "g", toy) as gallery:
        for _ in range(2):
            gallery.backup(tmp_path / "backup")
        assert (tmp_path / "backup").stat().st_mode & 0o777 == 0o600
        for slip in (shutil.copy(toy, tmp_path), gallery.path):
            with pytest.raises(NirvisError):
                gallery.backup(slip)
    assert (tmp_path / toy.name).read_bytes() == toy.read_bytes()


def test_searches_run_side_by_side(toy, vectors, tmp_path, monkeypatch):
    together, shortlist = threading.Barrier(2, timeout=20), Index.shortlist
    monkeypatch.setattr(Index, "shortlist", lambda *given: [together.wait(), shortlist(*given)][1])
    with Gallery(tmp_path / "g", toy) as gallery, ThreadPoolExecutor(2) as pool:
        gallery.enroll_embeddings(["Ana", "Bo"], vectors[:2])
        assert list(pool.map(lambda vector: best(gallery, vector), vectors[:2])) == ["Ana", "Bo"]


def test_searches_go_on_while_a_removal_rewrites_the_file(toy, vectors, tmp_path, monkeypatch):
    seen, execute = [], Connection.execute

    def search_meanwhile():
        if len(seen) < 3:
            seen.append(pool.submit(lambda: [best(other, v) for v in vectors[:2]]).result(10))

    def watched(db, statement, *values):
        db.set_progress_handler(search_meanwhile if statement == "VACUUM" else None, 2000)
        return execute(db, statement, *values)

    with (
        Gallery(tmp_path / "g", toy) as gallery,
        Gallery(tmp_path / "g") as other,
        ThreadPoolExecutor(1) as pool,
    ):
        gallery.enroll_embeddings(list(map(str, range(len(vectors)))), vectors)
        monkeypatch.setattr(Connection, "execute", watched)
        gallery.remove("0")
    assert len(seen) == 3 and all(gone != "0" and kept == "1" for gone, kept in seen)
    assert [path.name for path in tmp_path.iterdir()] == ["g"]
    assert sql(tmp_path / "g", "PRAGMA journal_mode") == [("delete",)]


def test_busy_searches_leave_room_for_another_process_to_write(toy, vectors, tmp_path):
    def search():
        while not done.is_set():
            best(gallery, vectors[0])

    done = threading.Event()
    with Gallery(tmp_path / "g", toy) as gallery, ThreadPoolExecutor(6) as pool:
        gallery.enroll_embeddings(list(map(str, range(len(vectors)))), vectors)
        searches = [pool.submit(search) for _ in range(6)]
        try:
            run("gallery", "remove", gallery.path, "0", timeout=60)
        finally:
            done.set()
        assert not any(search.result() for search in searches) and best(gallery, vectors[0]) != "0"
