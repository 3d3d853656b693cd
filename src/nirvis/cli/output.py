"""Results to standard output, complaints to standard error, and the exit status."""

import json
import logging
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from click.exceptions import Exit

from nirvis.errors import InputError


def printable(text: str) -> str:
    """Names and paths are shown, never obeyed: a terminal would act on control characters."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


class PlainFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return "warning: " * (record.levelno >= logging.WARNING) + printable(record.getMessage())


def say(text: str = "") -> None:
    print(printable(text))


def complain(text: str) -> None:
    print(printable(text), file=sys.stderr)


def show_table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for place, column in enumerate(columns):
        table.add_column(column, justify="right" if place else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 200).print(table)


class Outcomes:
    """Prints what became of each input, and counts."""

    def __init__(self, as_json: bool) -> None:
        self.as_json = as_json
        self.done = self.failed = 0

    def result(self, record: dict[str, Any], line: str) -> None:
        self.done += 1
        say(json.dumps(record) if self.as_json else line)

    def failure(self, error: InputError) -> None:
        self.failed += 1
        if self.as_json:
            say(json.dumps(error.as_json()))
        else:
            complain(f"error: {error}")

    def exit(self) -> None:
        raise Exit(0 if not self.failed else 1 if self.done else 2)


def exit_after(unreadable: int) -> None:
    """In a data set, a picture without a face is a result. One that can't be read is a failure."""
    if unreadable:
        complain(f"error: {unreadable} of the pictures could not be read")
        raise Exit(1)
