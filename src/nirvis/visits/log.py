"""The log's file. It is private and crash-safe like a gallery's, and forgets by itself."""

import shutil
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nirvis.decision import Embedded, Who
from nirvis.errors import NirvisError, UnknownPersonError, brief
from nirvis.storage.database import Connection, Database, Layout
from nirvis.visits.visit import Visit, local

MOST_BYTES = 2**30
_LEAST_FREE_BYTES = 2**28
_DAY = 86_400

_LAYOUT = Layout(
    "log of visits",
    b"NVIL",
    1,
    (
        """CREATE TABLE visits (
            visit TEXT PRIMARY KEY,
            camera TEXT NOT NULL,
            start REAL NOT NULL,    -- seconds since 1970
            end REAL NOT NULL,
            name TEXT,
            identifier TEXT,
            score REAL,
            quality REAL NOT NULL,
            confirmed INTEGER NOT NULL DEFAULT 0)""",
        "CREATE INDEX visits_by_start ON visits (start)",
        """CREATE TABLE views (
            visit TEXT NOT NULL,
            place INTEGER NOT NULL, -- 0 for the best
            model TEXT NOT NULL,    -- the fingerprint behind the vector
            modality TEXT,
            quality REAL NOT NULL,
            has_face INTEGER NOT NULL,
            vector BLOB NOT NULL,
            patch BLOB,
            UNIQUE (visit, place))""",
        "CREATE TABLE settings (days REAL NOT NULL, unknown_days REAL NOT NULL)",
        "INSERT INTO settings VALUES (30, 7)",
    ),
)
_KEPT = (
    "end >= :now - :day * (SELECT CASE WHEN name IS NULL THEN min(days, unknown_days) "
    "ELSE days END FROM settings)"
)
_PERSON = "name = :name AND identifier IS :id"
_HAS_FACE = "EXISTS (SELECT 1 FROM views AS w WHERE w.visit = visits.visit AND has_face)"


@dataclass(frozen=True)
class Look:
    """One of a visit's best views."""

    face: Embedded
    model: str
    patch: bytes | None


@dataclass(frozen=True)
class Entry:
    """A visit as the watcher knows it so far."""

    visit: str
    camera: str
    start: float
    end: float
    who: Who | None
    score: float | None
    looks: Sequence[Look]
    is_first: bool


class VisitLog:
    def __init__(self, gallery: Path, wait: float = 120) -> None:
        self.database = Database(self.path_for(gallery), _LAYOUT, create=True, wait=wait)

    @staticmethod
    def path_for(gallery: Path) -> Path:
        real = gallery.resolve()
        return real.with_name(f"{real.name}.visits")

    def close(self) -> None:
        self.database.close()

    def record(self, entries: Iterable[Entry], with_faces: bool) -> None:
        """A visit that has been erased stays so, and a person's word is not overwritten."""
        with self.database.transaction(writing=True) as db:
            self._make_room(db)
            for entry in entries:
                name, identifier = entry.who or (None, None)
                row = {**vars(entry), "name": name, "id": identifier}
                row["quality"] = entry.looks[0].face.quality
                if entry.is_first:
                    db.execute(
                        "INSERT OR IGNORE INTO visits VALUES "
                        "(:visit, :camera, :start, :end, :name, :id, :score, :quality, 0)",
                        row,
                    )
                # A name is set once, as the person may have been renamed since.
                db.execute(
                    "UPDATE visits SET name = :name, identifier = :id, score = :score "
                    "WHERE visit = :visit AND name IS NULL AND NOT confirmed",
                    row,
                )
                times = "start = :start, end = :end, quality = :quality"
                if db.execute(f"UPDATE visits SET {times} WHERE visit = :visit", row).rowcount:
                    _set_looks(db, entry.visit, entry.looks, with_faces)

    def _make_room(self, db: Connection) -> None:
        """At its limit, or on a full disk, new visits take the room of the oldest."""
        pages, spare, size = (
            int(db.execute(f"PRAGMA {name}").fetchone()[0])
            for name in ("page_count", "freelist_count", "page_size")
        )
        is_tight = shutil.disk_usage(self.database.path.parent).free < _LEAST_FREE_BYTES
        if spare * size < 2**19 and pages * size > (2**23 if is_tight else MOST_BYTES):
            # Faces take nearly all of it, so they go first, and the times stay.
            oldest = "SELECT rowid FROM views ORDER BY rowid LIMIT 100"
            if not db.execute(f"DELETE FROM views WHERE rowid IN ({oldest})").rowcount:
                oldest = "SELECT visit FROM visits ORDER BY start LIMIT 5000"
                _delete(db, f"visit IN ({oldest})", {})

    def set_periods(self, days: float | None, unknown_days: float | None) -> None:
        """For how long visits are kept from now on. None changes nothing."""
        if any(period is not None and not period > 0 for period in (days, unknown_days)):
            raise NirvisError("visits are kept for more than 0 days")
        with self.database.transaction(writing=True) as db:
            change = "days = coalesce(?, days), unknown_days = coalesce(?, unknown_days)"
            db.execute(f"UPDATE settings SET {change}", (days, unknown_days))

    def forget_old(self) -> None:
        with self.database.transaction(writing=True) as db:
            _delete(db, f"NOT {_KEPT}", {"now": time.time(), "day": _DAY})

    def visits(
        self,
        since: float | None = None,
        until: float | None = None,
        who: Who | None = None,
        camera: str | None = None,
        state: str | None = None,
        last: int | None = None,
    ) -> list[Visit]:
        """Those that overlap the period, the oldest first. `last` keeps only the newest."""
        states = {
            "unknown": "name IS NULL",
            "unnamed": "name IS NULL AND NOT confirmed",
            "unconfirmed": "name NOT NULL AND NOT confirmed",
            "confirmed": "name NOT NULL AND confirmed",
        }
        filters = [
            (since, "end >= :since"),
            (until, "start <= :until"),
            (who, _PERSON),
            (camera, "camera = :camera"),
            (state, states.get(state or "")),
        ]
        where = " AND ".join([_KEPT, *(str(test) for given, test in filters if given is not None)])
        values = {"now": time.time(), "day": _DAY, "since": since, "until": until, "camera": camera}
        with self.database.transaction() as db:
            rows = db.execute(
                f"SELECT *, {_HAS_FACE} FROM visits WHERE {where} ORDER BY start DESC LIMIT :last",
                values | (who._asdict() if who else {}) | {"last": last or -1},
            ).fetchall()
        return [
            Visit(*r[:2], local(r[2]), local(r[3]), *r[4:8], bool(r[8]), bool(r[9]))  # type: ignore[call-arg]
            for r in reversed(rows)
        ]

    def person_of(self, visit: str) -> Who | None:
        with self.database.transaction() as db:
            name, identifier = _require(db, visit)
        return None if name is None else Who(name, identifier)

    def looks(self, visit: str, most: int = -1) -> list[Look]:
        columns = "vector, modality, quality, model, patch"
        query = f"SELECT {columns} FROM views WHERE visit = ? ORDER BY place LIMIT ?"
        with self.database.transaction() as db:
            rows = db.execute(query, (visit, most)).fetchall()
        return [
            Look(Embedded(np.frombuffer(vector, "<f4"), modality, quality=quality), model, patch)
            for vector, modality, quality, model, patch in rows
        ]

    def confirm(self, visits: Iterable[str], who: Who | None) -> None:
        name, identifier = who or (None, None)
        with self.database.transaction(writing=True) as db:
            for visit in visits:
                score = "score" if _require(db, visit) == (name, identifier) else "NULL"
                change = f"name = ?, identifier = ?, score = {score}, confirmed = 1"
                db.execute(f"UPDATE visits SET {change} WHERE visit = ?", (name, identifier, visit))

    def relabel(self, changes: Iterable[tuple[Who, Who]]) -> None:
        """Each is an old name and id, and the new."""
        change = "name = :new_name, identifier = :new_id"
        with self.database.transaction(writing=True) as db:
            for old, new in changes:
                values = old._asdict() | {"new_name": new.name, "new_id": new.id}
                db.execute(f"UPDATE visits SET {change} WHERE {_PERSON}", values)

    def erase(self, people: Iterable[Who]) -> None:
        """`database.sweep` finishes this and the next."""
        with self.database.transaction(writing=True) as db:
            for who in people:
                _delete(db, _PERSON, who._asdict())

    def erase_faces(self) -> None:
        with self.database.transaction(writing=True) as db:
            if db.execute("UPDATE views SET patch = NULL, has_face = 0 WHERE has_face").rowcount:
                db.mark_unswept()


def _require(db: Connection, visit: str) -> tuple[str | None, str | None]:
    row = db.execute("SELECT name, identifier FROM visits WHERE visit = ?", (visit,)).fetchone()
    if row is None:
        raise UnknownPersonError(f"there is no visit {brief(visit)!r}; it may have been forgotten")
    return row


def _set_looks(db: Connection, visit: str, looks: Sequence[Look], with_faces: bool) -> None:
    db.execute("DELETE FROM views WHERE visit = ?", (visit,))
    for place, look in enumerate(looks):
        face, patch = look.face, look.patch if with_faces else None
        labels = visit, place, look.model, face.modality, face.quality, patch is not None
        vector = face.vector.astype("<f4").tobytes()
        db.execute("INSERT INTO views VALUES (?, ?, ?, ?, ?, ?, ?, ?)", (*labels, vector, patch))


def _delete(db: Connection, where: str, values: dict[str, object]) -> None:
    db.execute(f"DELETE FROM views WHERE visit IN (SELECT visit FROM visits WHERE {where})", values)
    if db.execute(f"DELETE FROM visits WHERE {where}", values).rowcount:
        db.mark_unswept()
