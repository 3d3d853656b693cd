"""Cameras' names, and addresses that hold passwords."""

import os
import re
from collections.abc import Iterable, Mapping
from itertools import chain, count
from pathlib import Path

from nirvis.errors import NirvisError
from nirvis.faces.source import each
from nirvis.gallery.names import clean_name
from nirvis.media.address import Video, is_live, video_name
from nirvis.storage.files import read_text

Cameras = Mapping[str, Video] | Iterable[Video] | Video

_NAMED = re.compile(r"([^=/\\:@?]+)=(.+)", re.DOTALL)


def revealed(text: str) -> str:
    """The address that `env:VARIABLE` or `@FILE` stands for. Any other stands for itself."""
    if text.startswith("env:"):
        address = os.environ.get(text[4:], "").strip()
    elif text.startswith("@") and not os.path.exists(text):
        address = read_text(Path(text[1:])).strip()
    else:
        return text
    if not (address and is_live(address)):
        raise NirvisError(f"{text}: {'holds no address' if address else 'is empty, or not set'}")
    return address


def named(cameras: Cameras) -> dict[str, Video]:
    """From `NAME=SOURCE`, `SOURCE` or a mapping, to each camera's source under its name."""
    given = cameras.items() if isinstance(cameras, Mapping) else map(_split, each(cameras))  # type: ignore[arg-type]
    found: dict[str, Video] = {}
    for name, source in given:
        if name is None:
            plain = video_name(source).removeprefix("env:").removeprefix("@")[-190:]
            spare = chain([plain], (f"{plain} {number}" for number in count(2)))
            name = next(name for name in spare if name not in found)
        if (name := clean_name(name)) in found:
            raise NirvisError(f"two cameras are called {name!r}")
        found[name] = video = revealed(source) if isinstance(source, str) else source
        if not (is_live(video) or os.path.isfile(video)):
            raise NirvisError(f"{video_name(source)}: no such file, and not a camera's address")
    if not found:
        raise NirvisError("there is no camera to watch")
    return found


def _split(source: Video) -> tuple[str | None, Video]:
    parts = _NAMED.fullmatch(source) if isinstance(source, str) else None
    return (parts[1], parts[2]) if parts and not os.path.exists(source) else (None, source)
