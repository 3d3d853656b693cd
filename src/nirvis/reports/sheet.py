"""A contact sheet: one page that needs no other file, with each face and its answer."""

from importlib import resources
from pathlib import Path

import jinja2

from nirvis.decision import Identification
from nirvis.errors import InputError
from nirvis.reports.display import data_address
from nirvis.reports.words import against, verdict
from nirvis.storage.files import atomic_write, require_writable
from nirvis.tracking import Track


class Sheet:
    def __init__(self, path: Path) -> None:
        require_writable(path, ".html")
        self._path = path
        self._faces: list[tuple[Identification, bytes]] = []
        self.failures: list[InputError] = []

    def add(self, found: Identification, picture: bytes) -> None:
        self._faces.append((found, picture))

    def write(self) -> None:
        source = resources.files(__package__).joinpath("sheet.html").read_text("utf-8")
        page = jinja2.Environment(autoescape=True).from_string(source)
        cards = (
            {
                "found": found,
                "picture": data_address(picture),
                "verdict": verdict(found),
                "score": found.leader and against(found.leader.score, found.leader.threshold),
                "time": isinstance(found, Track) and f"{clock(found.start)}–{clock(found.end)}",
            }
            for found, picture in self._faces
        )
        named = sum(found.match is not None for found, _ in self._faces)
        text = page.generate(cards=cards, count=len(self._faces), named=named, failed=self.failures)
        with atomic_write(self._path) as file:
            file.writelines(part.encode(errors="backslashreplace") for part in text)


def clock(seconds: float) -> str:
    minutes, tenths = divmod(round(10 * seconds), 600)
    return f"{minutes}:{tenths / 10:04.1f}"
