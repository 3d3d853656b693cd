"""The gallery's tables, and the way from format 1 to them."""

from nirvis.gallery.names import name_key
from nirvis.storage.database import Connection, Layout

FORMAT = 2

_PEOPLE = """(
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    key TEXT NOT NULL,      -- the name without its case and spacing
    identifier TEXT)        -- the user's own id"""
_ADDED_IN_2 = (
    "CREATE INDEX people_by_key ON people (key)",
    "CREATE UNIQUE INDEX people_by_identifier ON people (identifier) WHERE identifier NOT NULL",
    "CREATE INDEX block_checksums ON blocks (number, checksum)",
    "CREATE TABLE patches (template INTEGER PRIMARY KEY REFERENCES templates, patch BLOB NOT NULL)",
    # The id of a removed template is not given again.
    "CREATE TABLE settings (keeps_faces INTEGER NOT NULL, last_template INTEGER NOT NULL)",
    "INSERT INTO settings VALUES (0, 0)",
)
LAYOUT = Layout(
    "gallery",
    b"NVIS",
    FORMAT,
    (
        "CREATE TABLE model (name TEXT NOT NULL, fingerprint TEXT NOT NULL)",
        f"CREATE TABLE people {_PEOPLE}",
        """CREATE TABLE templates (
            id INTEGER PRIMARY KEY,
            person INTEGER NOT NULL REFERENCES people,
            digest BLOB NOT NULL,   -- of the picture, so that it is enrolled once
            path BLOB,              -- where it came from
            frame INTEGER,          -- if that is a video
            modality TEXT,          -- NULL if it may be either
            vector BLOB NOT NULL,   -- little-endian float32
            quality REAL,           -- NULL for a ready vector, and from format 1
            UNIQUE (person, digest))""",
        # The templates again, coarsely and in blocks, so that a million load in one pass.
        # A rewritten block gets a new revision, which tells other processes to look again.
        """CREATE TABLE blocks (
            revision INTEGER PRIMARY KEY AUTOINCREMENT,
            number INTEGER NOT NULL UNIQUE,
            checksum INTEGER NOT NULL,
            records BLOB NOT NULL)""",
        *_ADDED_IN_2,
    ),
)

_OLD_PEOPLE = "SELECT id, name, name_key(name) AS key, NULL AS identifier FROM main.people"
_OLD_FINGERPRINT = "substr(fingerprint, 1, length(fingerprint) - length('/1'))"
_MIGRATION = (
    f"CREATE TABLE new_people {_PEOPLE}",
    f"INSERT INTO new_people {_OLD_PEOPLE}",
    "DROP TABLE people",
    "ALTER TABLE new_people RENAME TO people",
    "ALTER TABLE templates ADD COLUMN quality REAL",
    f"UPDATE model SET fingerprint = {_OLD_FINGERPRINT}",
    *_ADDED_IN_2,
    f"PRAGMA user_version = {FORMAT}",
)
_VIEWS = (
    f"CREATE TEMP VIEW people AS {_OLD_PEOPLE}",
    "CREATE TEMP VIEW templates AS SELECT *, NULL AS quality FROM main.templates",
    f"CREATE TEMP VIEW model AS SELECT name, {_OLD_FINGERPRINT} AS fingerprint FROM main.model",
    "CREATE TEMP VIEW patches AS SELECT 0 AS template, NULL AS patch WHERE 0",
    "CREATE TEMP VIEW settings AS SELECT 0 AS keeps_faces, 0 AS last_template",
)


def bring_up_to_date(db: Connection, writing: bool) -> None:
    """Call it first in each transaction.

    The first write migrates a file of format 1, and stands or falls with the migration. Until
    then it is read through views, which needs neither room nor the right to write.
    """
    if db.value("PRAGMA user_version") == 1:
        db.create_function("name_key", 1, name_key, deterministic=True)
        for statement in _MIGRATION if writing else _VIEWS:
            db.execute(statement)
