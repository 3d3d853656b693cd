"""Read a list of people and their photos, as a personnel system exports it."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from nirvis.decision import Who
from nirvis.errors import InputError, NirvisError
from nirvis.gallery.names import clean_who, name_key
from nirvis.storage.table import Row, read_table, require_once

LIST_SUFFIXES = (".csv", ".tsv", ".txt")

_OF_A_PERSON = r"((employee|staff|person|personnel|badge)_?)"
_COLUMNS = {
    "name": rf"{_OF_A_PERSON}?((full|display)_?)?name",
    "path": r"(photo|picture|image|file|photo_file|image_file)(_?(path|name))?|path",
    "id": rf"{_OF_A_PERSON}(id|no|nr|number|#)|user_?id",
    "first": r"(first|given|fore)_?name",
    "last": r"(last|family|sur)_?name",
}


def _candidates(columns: list[str] | set[str], meaning: str) -> list[str]:
    if meaning in columns:
        return [meaning]
    return [column for column in columns if re.fullmatch(_COLUMNS[meaning], column)]


def _is_header(columns: set[str]) -> bool:
    has = {meaning for meaning in _COLUMNS if _candidates(columns, meaning)}
    return has >= {"name", "path"} or has >= {"first", "last", "path"}


def read_staff_list(path: Path) -> Iterator[tuple[Who, str] | InputError]:
    """Each row's person and file. A person without a photo fails alone; a muddled list, whole."""
    columns, rows = read_table(path, _is_header, "name and path, and optionally id")
    chosen = {}
    for meaning in _COLUMNS:
        if len(found := sorted(set(_candidates(columns, meaning)))) > 1:
            raise NirvisError(
                f"{path}: {' or '.join(found)} may be the {meaning}; call the right one {meaning}"
            )
        chosen[meaning] = found[0] if found else None
        require_once(path, columns, tuple(found))
    names: dict[str, str] = {}
    if not (listed := list(rows)):
        raise NirvisError(f"{path}: lists nobody")
    for line, cells in listed:
        row = {
            meaning: cells.get(column, "") if column else "" for meaning, column in chosen.items()
        }
        try:
            who = _who(row)
            if who.id and name_key(names.setdefault(who.id, who.name)) != name_key(who.name):
                raise NirvisError(f"the id {who.id} is also {names[who.id]}'s")
        except NirvisError as error:
            raise NirvisError(f"{path}, line {line}: {error}") from error
        if row["path"]:
            # Joined to the folder, a cell can't be taken for a camera or an address.
            file = row["path"].replace("\\", "/")
            yield who, os.path.join(path.parent, os.path.normpath(file))
        else:
            yield InputError(f"{path}, line {line}", "unreadable", f"{who} has no photo")


def _who(row: Row) -> Who:
    name = " ".join((row["name"] or f"{row['first']} {row['last']}").split())
    # These are spreadsheets' ways to keep the zeros of 007.
    identifier = re.sub(r"""^(?:="(.*)"|'(\d+))$""", r"\1\2", row["id"])
    if re.fullmatch(r"\d([.,]\d+)?E\+\d+|\d+[.,]0+", identifier, re.IGNORECASE):
        raise NirvisError(
            f"the id {identifier} has been changed into a number; save that column as text"
        )
    return clean_who(name, identifier)
