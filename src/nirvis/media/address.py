"""What kind of source a path, number or address is, and what to call it."""

import os
import re

from nirvis.errors import brief
from nirvis.storage.files import PathLike

Video = PathLike | int
"""A file, a camera's index, or a stream's address."""

_ADDRESS = re.compile(r"([a-z][a-z0-9+]+)://", re.IGNORECASE)


def scheme_of(video: Video) -> str | None:
    found = _ADDRESS.match(str(video))
    return found[1].lower() if found else None


def is_camera(video: Video) -> bool:
    text = str(video)
    is_index = isinstance(video, int) or (text.isdecimal() and not os.path.exists(text))
    return is_index or text.startswith(("/dev/video", "/dev/v4l/"))


def is_live(video: Video) -> bool:
    return is_camera(video) or scheme_of(video) is not None


def video_name(video: Video) -> str:
    """As it was given, but without the parts of a stream's address that may hold a password."""
    name = str(video)
    if os.path.exists(name):
        return name
    parts = re.fullmatch(r"(.*?\w\w:/+)?(.*)", name, re.DOTALL)
    scheme, rest = (parts[1] or "", parts[2]) if parts else ("", name)
    login, _, place = rest.rpartition("@")
    if not (scheme or ":" in login):
        return brief(name)
    if "=" in login:  # The @ may be part of a password further on.
        return f"{scheme}…"
    return brief(scheme + "".join(place.partition("?")[0].partition("=")[:2]))
