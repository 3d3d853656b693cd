"""Read CSV as spreadsheets save it, and write it so that they read it as text."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from nirvis.errors import NirvisError
from nirvis.storage.files import read_text

_TITLE_LINES = 20

Row = dict[str, str]


def csv_line(cells: Iterable[str]) -> str:
    """No cell can be taken for a formula."""
    text = io.StringIO()
    csv.writer(text).writerow(f"'{c}" if c.lstrip().startswith(tuple("=+-@")) else c for c in cells)
    return text.getvalue().removesuffix("\r\n")


def csv_text(rows: Iterable[Iterable[str]]) -> str:
    """With a byte-order mark, without which spreadsheets misread all but ASCII."""
    return "\ufeff" + "".join(f"{csv_line(row)}\n" for row in rows)


def column_name(cell: str) -> str:
    return re.sub(r"[\s_.:-]+", "_", cell.strip().strip('"').lower()).strip("_")


def read_table(
    path: Path, is_header: Callable[[set[str]], bool], expected: str
) -> tuple[list[str], Iterator[tuple[int, Row]]]:
    """The columns, in lower case with underscores, and each row with its line's number.

    The header may follow a title, and shows which separator is in use.
    """
    lines = io.StringIO(read_text(path)).readlines()
    for start, line in enumerate(lines[:_TITLE_LINES]):
        for separator in ",;\t|":
            if is_header(set(map(column_name, line.split(separator)))):
                rows = _records(path, lines, start, separator)
                columns = list(map(column_name, next(rows)[1]))
                return columns, _rows(path, columns, rows, separator)
    raise NirvisError(f"{path}: no header with the columns {expected}")


def require_once(path: Path, columns: list[str], used: tuple[str, ...]) -> None:
    for column in used:
        if columns.count(column) > 1:
            raise NirvisError(f"{path}: the column {column} appears twice")


def _records(
    path: Path, lines: list[str], start: int, separator: str
) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for record in reader:
            yield start + reader.line_num, [cell.strip() for cell in record]
    except csv.Error as error:
        raise NirvisError(f"{path}, line {start + reader.line_num}: {error}") from error


def _rows(
    path: Path, columns: list[str], records: Iterator[tuple[int, list[str]]], separator: str
) -> Iterator[tuple[int, Row]]:
    for line, cells in records:
        if any(cells[len(columns) :]):
            raise NirvisError(
                f"{path}, line {line}: more cells than columns; quote any that holds {separator!r}"
            )
        if any(cells) and list(map(column_name, cells)) != columns:
            yield line, dict(zip(columns, cells, strict=False))
