"""An SQLite file that threads and processes share, that can be replaced, and that can forget."""

import os
import shutil
import sqlite3
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

from nirvis.errors import NirvisError, StorageError

_CHECKED_WHOLE_BELOW = 2**24
_TURN_SECONDS = 0.1
_SWEEP_TRIES = 100
_PRAGMAS = ("secure_delete = ON", "synchronous = EXTRA", "page_size = 16384", "trusted_schema = 0")

Stamp = tuple[int, ...]
"""Changes whenever the file does, also if another takes its place."""


@dataclass(frozen=True)
class Layout:
    noun: str
    application: bytes
    format: int
    schema: Sequence[str]


class Connection(sqlite3.Connection):
    stamp: Stamp

    def value(self, query: str, *parameters: object) -> object:
        """The first cell, or None."""
        row = self.execute(query, parameters).fetchone()
        return row and row[0]

    def mark_unswept(self) -> None:
        """Call it with any deletion that must leave no trace, and `Database.sweep` after."""
        self.execute("CREATE TABLE IF NOT EXISTS unswept (only_a_mark)")
        self.execute("INSERT INTO unswept VALUES (random())")

    def marks(self) -> list[object]:
        is_marked = self.value("SELECT 1 FROM sqlite_master WHERE name = 'unswept'")
        return [None, *self.execute("SELECT * FROM unswept")] if is_marked else []


def is_database(path: Path) -> bool:
    """Asked of SQLite, as closing the file any other way would drop this process's locks on it."""
    with suppress(sqlite3.DatabaseError):
        if os.path.isfile(path):
            with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", uri=True)) as db:
                return bool(db.execute("PRAGMA application_id").fetchone()[0])
    return False


class _Turns:
    """A process holds one lock for all its readers, so overlapping ones would keep other
    processes' writers out for good. Now and then, new readers wait for the others to finish."""

    def __init__(self) -> None:
        self._readers, self._since = 0, 0.0
        self._changed = threading.Condition()

    def __enter__(self) -> None:
        with self._changed:
            if self._readers and time.monotonic() - self._since > _TURN_SECONDS:
                self._changed.wait(_TURN_SECONDS)
                self._since = time.monotonic()
            if not self._readers:
                self._since = time.monotonic()
            self._readers += 1

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._readers -= 1
            if not self._readers:
                self._changed.notify_all()


class Database:
    """Each transaction has a connection to itself, so readers run side by side."""

    def __init__(self, path: Path, layout: Layout, create: bool, wait: float = 120) -> None:
        self.path, self._layout, self._wait = path, layout, wait
        self._file = path.absolute()
        self._idle: list[Connection] | None = []
        self._lock, self._turns = threading.Lock(), _Turns()
        with self._errors():
            if create and not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))  # Journals copy its mode.
            with self._connection() as db:
                self.is_new = create and db.value("PRAGMA page_count") == 0 and self._create(db)
        with self.transaction() as db:
            self.is_small = self._file.stat().st_size < _CHECKED_WHOLE_BELOW
            if self.is_small and db.value("PRAGMA quick_check") != "ok":
                raise sqlite3.DatabaseError("its pages don't add up")

    def _create(self, db: Connection) -> bool:
        self._file.chmod(0o600)
        with db:
            db.execute("BEGIN IMMEDIATE")
            if db.value("PRAGMA schema_version"):  # Another process was first.
                return False
            for statement in self._layout.schema:
                db.execute(statement)
            db.execute(f"PRAGMA application_id = {int.from_bytes(self._layout.application)}")
            db.execute(f"PRAGMA user_version = {self._layout.format}")
        return True

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.OperationalError, sqlite3.ProgrammingError, OSError) as error:
            cause = getattr(error, "strerror", error)
            raise StorageError(f"{self.path}: can't be used ({cause})") from error
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            raise StorageError(
                f"{self.path}: damaged, or not a nirvis {self._layout.noun} ({error})"
            ) from error

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        """One that has seen only the file as it is now: SQLite can't tell a restored copy."""
        status = self._file.stat()
        stamp = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        with self._lock:
            if self._idle is None:
                raise sqlite3.ProgrammingError("it was closed")
            for stale in [db for db in self._idle if db.stamp != stamp]:
                self._idle.remove(stale)
                stale.close()
            db = self._idle.pop() if self._idle else None
        pragmas = () if db else _PRAGMAS
        if db is None:
            db = sqlite3.connect(
                f"{self._file.as_uri()}?mode=rw", self._wait, isolation_level=None,
                check_same_thread=False, factory=Connection, uri=True,
            )  # fmt: skip
            db.stamp = stamp
        try:
            for pragma in pragmas:
                db.execute(f"PRAGMA {pragma}")
            yield db
            # An open connection would keep a sweep from ending.
            is_reusable = db.value("PRAGMA journal_mode") != "wal"
        except BaseException:
            db.close()
            raise
        with self._lock:
            if is_reusable and self._idle is not None:
                self._idle.append(db)
            else:
                db.close()

    @contextmanager
    def transaction(self, *, writing: bool = False) -> Iterator[Connection]:
        layout, turn = self._layout, nullcontext() if writing else self._turns
        with turn, self._errors(), self._connection() as db:
            db.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
            if db.value("PRAGMA application_id") != int.from_bytes(layout.application):
                raise StorageError(f"{self.path}: empty, or not a nirvis {layout.noun}")
            if (version := db.value("PRAGMA user_version")) not in range(1, layout.format + 1):
                raise StorageError(
                    f"{self.path}: made by a newer nirvis (format {version}); upgrade to open it"
                )
            yield db
            db.execute("COMMIT" if writing else "ROLLBACK")

    def sweep(self) -> None:
        """After deletions, write the file anew: rows moved between pages leave copies behind.

        Only meanwhile does it have a write-ahead log, which lets readers carry on. At other times
        it is one file, which can be copied and restored.
        """
        with self._errors(), self._connection() as db:
            if marks := db.marks():
                db.execute("PRAGMA journal_mode = WAL")
                db.execute("VACUUM")
                with db:
                    db.execute("BEGIN IMMEDIATE")
                    if db.marks() == marks:  # Else there is more to sweep, for whoever deleted it.
                        db.execute("DROP TABLE unswept")
            if db.value("PRAGMA journal_mode") != "wal":
                return
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            for _ in range(_SWEEP_TRIES):  # It takes a moment without readers.
                with suppress(sqlite3.OperationalError):
                    db.execute("PRAGMA journal_mode = DELETE")
                    return
                time.sleep(0.01)

    def copy_to(self, path: Path) -> None:
        """A private copy of one moment's content, whole or not at all, without any remains."""
        if path.exists() and path.samefile(self._file):
            raise NirvisError(f"{path}: is the {self._layout.noun} itself")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            folder = tempfile.mkdtemp(prefix=".nirvis-", dir=path.parent)
            try:
                with self._connection() as db:
                    db.execute("VACUUM INTO ?", [partial := os.path.join(folder, "partial")])
                os.chmod(partial, 0o600)
                with open(partial, "r+b") as file:
                    os.fsync(file.fileno())
                os.replace(partial, path)
            finally:
                shutil.rmtree(folder)
        except (OSError, sqlite3.Error) as error:
            cause = getattr(error, "strerror", error)
            raise StorageError(f"{path}: can't be written ({cause})") from error

    def close(self) -> None:
        with self._lock:
            idle, self._idle = self._idle or [], None
        for db in idle:
            db.close()
