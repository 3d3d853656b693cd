"""The gallery's SQLite file: its schema, its transactions, and the errors that it can give."""

import os
import sqlite3
import threading
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nirvis.arrays import Floats
from nirvis.errors import NirvisError, StorageError
from nirvis.faces import Modality
from nirvis.faces.source import MEDIA_SUFFIXES
from nirvis.matching import codes

FORMAT = 1
_APPLICATION_ID = int.from_bytes(b"NVIS")
_WAIT_SECONDS = 120
_CHECKED_WHOLE_BELOW = 2**26
_SCHEMA = (
    "CREATE TABLE model (name TEXT NOT NULL, fingerprint TEXT NOT NULL)",
    "CREATE TABLE people (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE)",
    """CREATE TABLE templates (
        id INTEGER PRIMARY KEY,
        person INTEGER NOT NULL REFERENCES people,
        digest BLOB NOT NULL,   -- of the picture, so that it is enrolled once
        path BLOB,              -- where it came from, to rebuild by
        frame INTEGER,          -- if that is a video
        modality TEXT,          -- NULL if it may be either
        vector BLOB NOT NULL,   -- little-endian float32
        UNIQUE (person, digest))""",
    # The templates again, coarsely and in blocks, so that a million load in one pass.
    # A rewritten block gets a new revision, which tells other processes what to read again.
    """CREATE TABLE blocks (
        revision INTEGER PRIMARY KEY AUTOINCREMENT,
        number INTEGER NOT NULL UNIQUE,
        checksum INTEGER NOT NULL,
        records BLOB NOT NULL)""",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT}",
)
_UPSERT = """
    INSERT INTO templates VALUES (NULL, (SELECT id FROM people WHERE name = ?), ?, ?, ?, ?, ?)
    ON CONFLICT (person, digest) DO UPDATE
    SET path = coalesce(excluded.path, path), modality = coalesce(excluded.modality, modality)
    RETURNING id"""
_MARK_UNSWEPT = "CREATE TABLE IF NOT EXISTS unswept (only_a_mark)"
_JOINED = "FROM templates AS t JOIN people ON people.id = t.person"


@dataclass(frozen=True, slots=True)
class Origin:
    """All that is known of a template but its vector."""

    name: str
    modality: Modality | None
    digest: bytes
    path: Path | None = None
    frame: int | None = None


@dataclass(frozen=True, slots=True)
class Template:
    origin: Origin
    vector: Floats


class Store:
    """One connection, which threads take in turn."""

    def __init__(self, path: Path, create: bool) -> None:
        self.path = path
        self._lock = threading.RLock()
        if path.is_dir() or path.suffix.lower() in MEDIA_SUFFIXES:
            raise NirvisError(f"{path}: not a nirvis gallery; the gallery's file comes first")
        if not (create or path.exists()):
            raise NirvisError(f"{path}: no such gallery; `nirvis enroll` makes one")
        with self._errors():
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))  # Journals copy its mode.
            self.db = sqlite3.connect(
                path.absolute(), _WAIT_SECONDS, isolation_level=None, check_same_thread=False
            )
            try:
                self._configure(create)
            except BaseException:
                self.db.close()
                raise

    def _configure(self, create: bool) -> None:
        pragmas = (
            "secure_delete = ON",
            "synchronous = EXTRA",
            "page_size = 16384",
            "trusted_schema = 0",
        )
        for pragma in pragmas:
            self.db.execute(f"PRAGMA {pragma}")
        if create and self._pragma("page_count") == 0:
            self.path.chmod(0o600)
            with self.writing():
                if self._pragma("schema_version") == 0:  # Another process may have been first.
                    for statement in _SCHEMA:
                        self.db.execute(statement)
        if self._pragma("application_id") != _APPLICATION_ID:
            raise NirvisError(f"{self.path}: empty, or not a nirvis gallery")
        if (version := self._pragma("user_version")) != FORMAT:
            raise NirvisError(
                f"{self.path}: made by a newer nirvis (format {version}); upgrade to open it"
            )
        if self.path.stat().st_size < _CHECKED_WHOLE_BELOW:
            if self._pragma("quick_check") != "ok":
                raise sqlite3.DatabaseError("its pages don't add up")
            for _ in self.blocks_after(0):
                pass

    def _pragma(self, name: str) -> object:
        return self.db.execute(f"PRAGMA {name}").fetchone()[0]

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.OperationalError, sqlite3.ProgrammingError, OSError) as error:
            raise StorageError(f"{self.path}: can't be used ({error})") from error
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            raise StorageError(
                f"{self.path}: damaged, or not a nirvis gallery ({error})"
            ) from error

    @contextmanager
    def _transaction(self, kind: str) -> Iterator[sqlite3.Connection]:
        with self._lock, self._errors(), self.db:
            self.db.execute(f"BEGIN {kind}")
            yield self.db

    def reading(self) -> AbstractContextManager[sqlite3.Connection]:
        return self._transaction("DEFERRED")

    def writing(self) -> AbstractContextManager[sqlite3.Connection]:
        return self._transaction("IMMEDIATE")

    def compact(self) -> None:
        """After deletions, write the file anew: rows moved between pages leave copies behind."""
        with self._lock, self._errors():
            if self.db.execute("SELECT 1 FROM sqlite_master WHERE name = 'unswept'").fetchall():
                self.db.execute("VACUUM")
                self.db.execute("DROP TABLE IF EXISTS unswept")

    def close(self) -> None:
        with self._lock:
            self.db.close()

    # The rest runs inside the caller's transaction.

    def model(self) -> tuple[str, str] | None:
        """The name and fingerprint of the model that made the templates."""
        row: tuple[str, str] | None = self.db.execute(
            "SELECT name, fingerprint FROM model"
        ).fetchone()
        return row

    def set_model(self, name: str, fingerprint: str) -> None:
        self.db.execute("DELETE FROM model")
        self.db.execute("INSERT INTO model VALUES (?, ?)", (name, fingerprint))

    def person_id(self, name: str) -> int | None:
        row = self.db.execute("SELECT id FROM people WHERE name = ?", (name,)).fetchone()
        return None if row is None else int(row[0])

    def people(self) -> list[tuple[str, int]]:
        """Each name, and how many templates it has."""
        count = "SELECT count(*) FROM templates WHERE person = people.id"
        return self.db.execute(f"SELECT name, ({count}) FROM people ORDER BY name").fetchall()

    def rename(self, person: int, name: str) -> None:
        self.db.execute("UPDATE people SET name = ? WHERE id = ?", (name, person))

    def origins(self) -> list[Origin]:
        rows = self.db.execute(
            f"SELECT name, modality, digest, path, frame {_JOINED} ORDER BY t.id"
        )
        return [Origin(*row[:3], row[3] and Path(os.fsdecode(row[3])), row[4]) for row in rows]  # type: ignore[call-arg]

    def fetch(self, ids: list[int]) -> tuple[Sequence[str], Sequence[Modality | None], Floats]:
        """The names, modalities and vectors of these templates."""
        query = f"SELECT name, modality, vector {_JOINED} WHERE t.id = ?"
        rows = [self.db.execute(query, (template,)).fetchone() for template in ids]
        if not all(rows):
            raise sqlite3.DatabaseError("a template is missing")
        names, modalities, blobs = zip(*rows, strict=True)
        return names, modalities, self._vectors(blobs)

    def insert(self, templates: Iterable[Template]) -> list[bool]:
        """Whether each was new. One that wasn't still updates its path and modality."""
        added, blocks = [], set()
        (last,) = self.db.execute("SELECT coalesce(max(id), 0) FROM templates").fetchone()
        for template in templates:
            origin, vector = template.origin, template.vector.astype("<f4").tobytes()
            path = origin.path and os.fsencode(origin.path)
            self.db.execute("INSERT OR IGNORE INTO people (name) VALUES (?)", (origin.name,))
            row = origin.name, origin.digest, path, origin.frame, origin.modality, vector
            (number,) = self.db.execute(_UPSERT, row).fetchone()
            added.append(number > last)
            last = max(last, number)
            blocks.add(number // codes.BLOCK)
        self._rewrite(blocks)
        return added

    def delete(self, person: int) -> None:
        rows = self.db.execute("SELECT id FROM templates WHERE person = ?", (person,)).fetchall()
        self.db.execute("DELETE FROM templates WHERE person = ?", (person,))
        self.db.execute("DELETE FROM people WHERE id = ?", (person,))
        self.db.execute(_MARK_UNSWEPT)
        self._rewrite({template // codes.BLOCK for (template,) in rows})

    def clear(self) -> None:
        """Emptied blocks stay, so that other processes learn of it."""
        self.db.execute("DELETE FROM templates")
        self.db.execute("DELETE FROM people")
        self.db.execute(_MARK_UNSWEPT)
        self._rewrite({number for (number,) in self.db.execute("SELECT number FROM blocks")})

    def _rewrite(self, blocks: set[int]) -> None:
        for number in sorted(blocks):
            rows = self.db.execute(
                "SELECT id, person, modality, vector FROM templates WHERE id BETWEEN ? AND ?",
                (number * codes.BLOCK, (number + 1) * codes.BLOCK - 1),
            ).fetchall()
            records = b""
            if rows:
                ids, people, modalities, blobs = zip(*rows, strict=True)
                records = codes.pack(ids, people, modalities, self._vectors(blobs))
            self.db.execute(
                "INSERT OR REPLACE INTO blocks VALUES (NULL, ?, ?, ?)",
                (number, zlib.crc32(records), records),
            )

    def _vectors(self, blobs: Sequence[bytes]) -> Floats:
        with suppress(TypeError, ValueError), np.errstate(all="ignore"):
            vectors = np.frombuffer(b"".join(blobs), "<f4").reshape(len(blobs), -1)
            if (abs(np.einsum("ij,ij->i", vectors, vectors) - 1) < 1e-3).all():
                return vectors
        raise sqlite3.DatabaseError("a template is not a unit vector")

    def blocks_after(self, revision: int) -> Iterator[tuple[int, int, bytes]]:
        """The revision, number and records of each block written since, oldest first."""
        query = "SELECT * FROM blocks WHERE revision > ? ORDER BY revision"
        for newer, number, checksum, records in self.db.execute(query, (revision,)):
            if not isinstance(records, bytes) or zlib.crc32(records) != checksum:
                raise sqlite3.DatabaseError("a block of templates fails its checksum")
            yield newer, number, records
