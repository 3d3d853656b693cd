"""Tell pictures from videos by their content, as recorders use any suffix."""

import os
import re
from pathlib import Path
from typing import Literal

from nirvis.media.address import is_live

Kind = Literal["picture", "video"]

PICTURE_SUFFIXES = frozenset(
    ".png .jpg .jpeg .jpe .jfif .bmp .tif .tiff .pgm .ppm .pnm .webp .heic .heif .avif .gif".split()  # noqa: SIM905
)
VIDEO_SUFFIXES = frozenset(
    ".mp4 .m4v .mov .avi .mkv .webm .mpg .mpeg .mjpeg .mjpg .wmv .mts .h264".split()  # noqa: SIM905
)
MEDIA_SUFFIXES = PICTURE_SUFFIXES | VIDEO_SUFFIXES

_JPEG = b"\xff\xd8\xff"
_PICTURE = re.compile(
    rb"\xff\xd8\xff|\x89PNG|BM....\0\0\0\0|GIF8[79]a|II[*+]\0|MM\0[*+]|P[1-6]\s+[#\d]|RIFF....WEBP"
    rb"|....ftyp(hei[cxms]|mif1|avif)",
    re.DOTALL,
)
_MOST_JPEGS_IN_A_PHOTO = 4  # Phones append depth and gain maps.


def kind_of(path: Path) -> Kind | None:
    """None for any other file. One that only its suffix speaks for fails later, with the cause."""
    suffix = path.suffix.lower()
    claimed: Kind | None = "video" if suffix in VIDEO_SUFFIXES else None
    claimed = "picture" if suffix in PICTURE_SUFFIXES else claimed
    if not os.path.isfile(path):
        return None if os.path.exists(path) else claimed  # Reading a pipe could wait for ever.
    try:
        with path.open("rb") as file:
            head = file.read(32)
            if claimed != "picture" and head.startswith(_JPEG):
                jpegs = file.read(2**24).count(b"\xff\xd9" + _JPEG)
                return "video" if claimed or jpegs > _MOST_JPEGS_IN_A_PHOTO else "picture"
    except OSError:
        return claimed
    if _PICTURE.match(head):
        return "picture"
    from nirvis.media.container import holds_video

    return "video" if holds_video(path) else claimed


def is_video(item: object) -> bool:
    if not isinstance(item, str | os.PathLike | int):
        return False
    return is_live(item) or kind_of(Path(str(item))) == "video"
