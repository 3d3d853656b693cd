"""A visit, a person's day, and the times that bound them. All times are this machine's."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import date, datetime, time, timedelta
from typing import Any

from nirvis.decision import Who
from nirvis.errors import NirvisError, brief

Moment = datetime | date | str
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}


def local(timestamp: float) -> datetime:
    return datetime.fromtimestamp(timestamp).astimezone()


def as_json(record: Any) -> dict[str, Any]:
    """A dataclass, with its times in ISO 8601."""
    return {
        key: value.isoformat(timespec="milliseconds") if isinstance(value, datetime) else value
        for key, value in asdict(record).items()
    }


@dataclass(frozen=True)
class Visit:
    visit: str
    camera: str
    start: datetime
    end: datetime
    match: str | None
    id: str | None
    score: float | None
    """Against the match, or else the most similar person. None once it has been corrected."""
    quality: float
    confirmed: bool
    """A person has said who this is, or with no `match`, that it is nobody to enrol."""
    has_face: bool

    @property
    def who(self) -> Who | None:
        return None if self.match is None else Who(self.match, self.id)


@dataclass(frozen=True)
class Day:
    date: str
    name: str
    id: str | None
    first: datetime
    last: datetime
    visits: int


def days_of(visits: Iterable[Visit]) -> list[Day]:
    """Each named person's first and last time of each day. A visit over midnight is in both."""
    spans: dict[tuple[date, Who], list[tuple[datetime, datetime]]] = {}
    for visit in visits:
        day = visit.start.date()
        while visit.who and day <= visit.end.date():
            dawn, dusk = (datetime.combine(day, edge).astimezone() for edge in (time.min, time.max))
            span = max(visit.start, dawn), min(visit.end, dusk)
            spans.setdefault((day, visit.who), []).append(span)
            day += timedelta(1)
    days = [
        Day(day.isoformat(), *who, min(own)[0], max(end for _, end in own), len(own))
        for (day, who), own in spans.items()
    ]
    return sorted(days, key=lambda day: day.first)


def timestamp(moment: Moment, *, is_end: bool = False) -> float:
    """A date alone stands for its start, or with `is_end`, for its end."""
    try:
        when = _parsed(moment.strip()) if isinstance(moment, str) else moment
        if not isinstance(when, datetime):
            when = datetime.combine(when, time.max if is_end else time.min)
        return when.timestamp()
    except (ValueError, OverflowError, OSError):
        raise NirvisError(
            f"{brief(moment)!r} is not a time such as 2027-01-04, '2027-01-04 08:15', 08:15, "
            "today, yesterday, 12h or 7d"
        ) from None


def _parsed(text: str) -> datetime | date:
    if text.lower() in ("today", "yesterday"):
        return date.today() - timedelta(text.lower() == "yesterday")
    if ago := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhd])", text):
        return datetime.now().astimezone() - timedelta(**{_UNITS[ago[2]]: float(ago[1])})
    if clock := re.fullmatch(r"(\d\d?):(\d\d)", text):
        return datetime.combine(date.today(), time(*map(int, clock.groups())))  # type: ignore[arg-type]
    with suppress(ValueError):
        return date.fromisoformat(text)
    return datetime.fromisoformat(text)
