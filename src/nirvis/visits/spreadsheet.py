"""Visits as CSV, with times that spreadsheets read: local, and without the zone."""

from collections.abc import Sequence
from datetime import datetime

from nirvis.storage.table import csv_text
from nirvis.visits.visit import Visit, days_of

_DAY_COLUMNS = ("date", "name", "id", "first", "last", "visits")
_VISIT_COLUMNS = (
    "visit", "camera", "start", "end", "name", "id", "score", "confirmed",
    "first_of_day", "last_of_day",
)  # fmt: skip


def _cell(value: object) -> str:
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M:%S}"
    return "" if value is None else str(value)


def spreadsheet(visits: Sequence[Visit], daily: bool) -> str:
    """A row for each visit, or if `daily`, for each person and day."""
    days = {(day.date, day.name, day.id): day for day in days_of(visits)}
    if daily:
        return csv_text([_DAY_COLUMNS, *(map(_cell, vars(day).values()) for day in days.values())])
    rows = []
    for visit in visits:
        day = days.get((visit.start.date().isoformat(), visit.match or "", visit.id))
        score = visit.score if visit.match else None
        seen = visit.visit, visit.camera, visit.start, visit.end, visit.match, visit.id, score
        checked = "yes" if visit.confirmed else "no"
        rows.append(map(_cell, (*seen, checked, day and day.first, day and day.last)))
    return csv_text([_VISIT_COLUMNS, *rows])
