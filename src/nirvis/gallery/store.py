"""The questions and changes that one transaction can put to a gallery's file."""

import os
import sqlite3
import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from nirvis.arrays import Floats
from nirvis.decision import Embedded, Templates, Who
from nirvis.faces import Modality
from nirvis.gallery import codes
from nirvis.gallery.names import name_key
from nirvis.storage.database import Connection

_JOINED = "FROM templates AS t JOIN people AS p ON p.id = t.person"
_OWN_TEMPLATES = "FROM templates WHERE person = p.id"
_HAS_PATCH = "EXISTS (SELECT 1 FROM patches WHERE template = t.id)"


@dataclass(frozen=True)
class Person:
    name: str
    templates: int
    id: str | None = None


@dataclass(frozen=True, slots=True)
class Template:
    face: Embedded
    digest: bytes
    path: Path | None = None
    frame: int | None = None
    patch: bytes | None = None


@dataclass(frozen=True, slots=True)
class TemplateInfo:
    template: int
    name: str
    id: str | None
    source: str | None
    """The file that it came from, if any."""
    frame: int | None
    modality: Modality | None
    quality: float | None
    has_face: bool
    digest: bytes = field(repr=False)

    @property
    def who(self) -> Who:
        return Who(self.name, self.id)

    def as_json(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in self.__slots__ if key != "digest"}


class Store:
    def __init__(self, db: Connection) -> None:
        self.db = db
        self.relabelled: list[tuple[Who, Who]] = []
        """Whose visits must go by another name or id."""
        self._changed_blocks: set[int] = set()
        self._last_template: int | None = None

    def model(self) -> tuple[str, str] | None:
        """The name and fingerprint of the model that made the templates."""
        return self.db.execute("SELECT name, fingerprint FROM model").fetchone()

    def set_model(self, name: str, fingerprint: str) -> None:
        self.db.execute("DELETE FROM model")
        self.db.execute("INSERT INTO model VALUES (?, ?)", (name, fingerprint))

    def keeps_faces(self) -> bool:
        return bool(self.db.value("SELECT keeps_faces FROM settings"))

    def set_keeps_faces(self, keep: bool) -> None:
        self.db.execute("UPDATE settings SET keeps_faces = ?", (keep,))
        if not keep and self.db.execute("DELETE FROM patches").rowcount:
            self.db.mark_unswept()

    # People. Inside the file, each goes by the number of their row.

    def people(self) -> list[Person]:
        count = f"SELECT count(*) {_OWN_TEMPLATES}"
        query = f"SELECT name, ({count}), identifier FROM people AS p ORDER BY name, identifier"
        return [Person(*row) for row in self.db.execute(query)]

    def count_people(self) -> int:
        return self.db.execute("SELECT count(*) FROM people").fetchone()[0]

    def people_with_photos(self) -> set[Who]:
        """Those of whom a face in colour is kept."""
        query = (
            f"SELECT DISTINCT name, identifier {_JOINED} WHERE modality = 'vis' AND {_HAS_PATCH}"
        )
        return {Who(*row) for row in self.db.execute(query)}

    def called(self, name: str) -> dict[int, Who]:
        query = "SELECT id, name, identifier FROM people WHERE key = ?"
        return {row[0]: Who(*row[1:]) for row in self.db.execute(query, (name_key(name),))}

    def with_id(self, identifier: str) -> dict[int, Who]:
        query = "SELECT id, name, identifier FROM people WHERE identifier = ?"
        return {row[0]: Who(*row[1:]) for row in self.db.execute(query, (identifier,))}

    def who(self, person: int) -> Who:
        query = "SELECT name, identifier FROM people WHERE id = ?"
        return Who(*self.db.execute(query, (person,)).fetchone())

    def add_person(self, who: Who) -> int:
        row = who.name, name_key(who.name), who.id
        return self.db.execute("INSERT INTO people VALUES (NULL, ?, ?, ?)", row).lastrowid or 0

    def relabel(self, person: int, who: Who) -> None:
        self.relabelled.append((self.who(person), who))
        query = "UPDATE people SET name = ?, key = ?, identifier = ? WHERE id = ?"
        self.db.execute(query, (who.name, name_key(who.name), who.id, person))

    def merge(self, person: int, into: int) -> None:
        self.relabelled.append((self.who(person), self.who(into)))
        self._changed_blocks.update(t // codes.BLOCK for t in self.templates_of(person))
        self.db.execute(
            "UPDATE OR IGNORE templates SET person = ? WHERE person = ?", (into, person)
        )
        self.delete_person(person)  # With the pictures that both had.

    def delete_person(self, person: int) -> None:
        self.delete(self.templates_of(person))
        self.db.execute("DELETE FROM people WHERE id = ?", (person,))

    # Templates

    def templates_of(self, person: int) -> list[int]:
        query = "SELECT id FROM templates WHERE person = ? ORDER BY id"
        return [template for (template,) in self.db.execute(query, (person,))]

    def owner(self, template: int) -> int | None:
        if not 0 < template <= self.last_template():
            return None
        row = self.db.execute("SELECT person FROM templates WHERE id = ?", (template,)).fetchone()
        return row and row[0]

    def infos(self, person: int | None = None) -> list[TemplateInfo]:
        columns = f"t.id, name, identifier, path, frame, modality, quality, {_HAS_PATCH}, digest"
        where, values = ("", ()) if person is None else ("WHERE person = ?", (person,))
        rows = self.db.execute(f"SELECT {columns} {_JOINED} {where} ORDER BY t.id", values)
        return [
            TemplateInfo(*r[:3], r[3] and os.fsdecode(r[3]), *r[4:7], bool(r[7]), r[8])  # type: ignore[call-arg]
            for r in rows
        ]

    def fetch(self, ids: Sequence[int]) -> tuple[list[int], list[Who], Templates]:
        """The people of these templates, by number and by name, and the templates."""
        query = (
            f"SELECT person, name, identifier, modality, quality, vector {_JOINED} WHERE t.id = ?"
        )
        rows = [self.db.execute(query, (template,)).fetchone() for template in ids]
        if not all(rows):
            raise sqlite3.DatabaseError("a template is missing")
        people, names, identifiers, modalities, qualities, blobs = zip(*rows, strict=True)
        templates = Templates(_vectors(blobs), modalities, np.array(qualities, float))
        return list(people), list(map(Who, names, identifiers)), templates

    def count(self, person: int) -> int:
        query = "SELECT count(*) FROM templates WHERE person = ?"
        return self.db.execute(query, (person,)).fetchone()[0]

    def patch(self, template: int) -> bytes | None:
        if self.owner(template) is None:
            return None
        row = self.db.execute(
            "SELECT patch FROM patches WHERE template = ?", (template,)
        ).fetchone()
        return row and row[0]

    def known(self, person: int, digest: bytes) -> int | None:
        query = "SELECT id FROM templates WHERE person = ? AND digest = ?"
        row = self.db.execute(query, (person, digest)).fetchone()
        return row and row[0]

    def last_template(self) -> int:
        if self._last_template is None:
            query = "SELECT max(last_template, (SELECT coalesce(max(id), 0) FROM templates))"
            self._last_template = self.db.execute(f"{query} FROM settings").fetchone()[0]
        return self._last_template or 0

    def insert(self, person: int, new: Template) -> bool:
        """Whether it was new. One that wasn't still brings its path and the rest up to date."""
        number, face, path = self.last_template() + 1, new.face, new.path and os.fsencode(new.path)
        vector = face.vector.astype("<f4", copy=False).tobytes()
        row = number, person, new.digest, path, new.frame, face.modality, vector, face.quality
        query = "INSERT OR IGNORE INTO templates VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
        if is_new := self.db.execute(query, row).rowcount > 0:
            self._last_template = number
            self._changed_blocks.add(number // codes.BLOCK)
            self.set_patch(number, new.patch)
        elif known := self.known(person, new.digest):
            self.db.execute(
                "UPDATE templates SET path = coalesce(?, path), modality = coalesce(?, modality) "
                "WHERE id = ?",
                (path, face.modality, known),
            )
            self.remake(known, new)
        return is_new

    def remake(self, template: int, new: Template) -> None:
        """Give a template another vector, and whatever it lacked."""
        self.db.execute(
            "UPDATE templates SET vector = ?, quality = coalesce(?, quality) WHERE id = ?",
            (new.face.vector.astype("<f4").tobytes(), new.face.quality, template),
        )
        self._changed_blocks.add(template // codes.BLOCK)
        self.set_patch(template, new.patch)

    def set_patch(self, template: int, patch: bytes | None) -> None:
        if patch:
            query = "INSERT OR IGNORE INTO patches SELECT ?, ? FROM settings WHERE keeps_faces"
            self.db.execute(query, (template, patch))

    def delete(self, templates: Iterable[int]) -> None:
        self.db.execute("UPDATE settings SET last_template = ?", (self.last_template(),))
        for template in templates:
            self.db.execute("DELETE FROM templates WHERE id = ?", (template,))
            self.db.execute("DELETE FROM patches WHERE template = ?", (template,))
            self._changed_blocks.add(template // codes.BLOCK)
        self.db.mark_unswept()

    def delete_people_without_templates(self) -> None:
        self.db.execute(f"DELETE FROM people AS p WHERE NOT EXISTS (SELECT 1 {_OWN_TEMPLATES})")

    # Blocks

    def write_blocks(self) -> None:
        """Call it last in a transaction that writes. Emptied blocks stay, for others to see."""
        for number in sorted(self._changed_blocks):
            rows = self.db.execute(
                "SELECT id, person, modality, vector FROM templates WHERE id BETWEEN ? AND ?",
                (number * codes.BLOCK, (number + 1) * codes.BLOCK - 1),
            ).fetchall()
            records = b""
            if rows:
                ids, people, modalities, blobs = zip(*rows, strict=True)
                records = codes.pack(ids, people, modalities, _vectors(blobs))
            self.db.execute(
                "INSERT OR REPLACE INTO blocks VALUES (NULL, ?, ?, ?)",
                (number, zlib.crc32(records), records),
            )

    def version(self) -> object:
        """Differs whenever the templates do."""
        return self.db.stamp, self.db.value("SELECT max(revision) FROM blocks")

    def checksums(self) -> dict[int, int]:
        return dict(self.db.execute("SELECT number, checksum FROM blocks"))

    def block(self, number: int) -> bytes:
        query = "SELECT checksum, records FROM blocks WHERE number = ?"
        checksum, records = self.db.execute(query, (number,)).fetchone()
        if not isinstance(records, bytes) or zlib.crc32(records) != checksum:
            raise sqlite3.DatabaseError("a block of templates fails its checksum")
        return records


def _vectors(blobs: Sequence[bytes]) -> Floats:
    with suppress(TypeError, ValueError), np.errstate(all="ignore"):
        vectors = np.frombuffer(b"".join(blobs), "<f4").reshape(len(blobs), -1)
        if (abs(np.einsum("ij,ij->i", vectors, vectors) - 1) < 1e-3).all():
            return vectors
    raise sqlite3.DatabaseError("a template is not a unit vector")
