"""Write pictures and videos again, with a box and a name on each face."""

from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from fractions import Fraction
from functools import cache
from importlib.util import find_spec
from itertools import chain, count
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from nirvis.arrays import Array
from nirvis.decision import Identification
from nirvis.errors import InputError
from nirvis.media.feed import every_frame
from nirvis.media.frame import Frame
from nirvis.reports.display import jpeg, shown
from nirvis.reports.words import verdict
from nirvis.storage.files import atomic_write, require_writable
from nirvis.tracking import Trail

_NAMED, _UNKNOWN = "#5bd18b", "#ffc24b"
_TICKS = 1000
_LINGER_SECONDS = 0.1

_Label = tuple[Sequence[float], Identification]


class Annotator:
    def __init__(self, folder: Path) -> None:
        require_writable(folder / "annotated.jpg")
        self._folder, self._written = folder, set[str]()
        self._paths: dict[Trail, list[tuple[float, ...]]] = {}

    def _file_for(self, source: str, suffix: str) -> Path:
        """Never the name of its source, nor of another result."""
        marks = chain([""], (f"-{number}" for number in count(2)))
        names = (f"{Path(source).stem}{mark}.annotated{suffix}" for mark in marks)
        name = next(name for name in names if name.casefold() not in self._written)
        self._written.add(name.casefold())
        return self._folder / name

    def picture(self, source: str, pixels: Array, faces: list[Identification]) -> None:
        with atomic_write(self._file_for(source, ".jpg")) as file:
            file.write(jpeg(np.asarray(_drawn(pixels, [(face.box, face) for face in faces]))))

    def observe(self, frame: Frame, trails: list[Trail]) -> None:
        """Note where each face is, for `video`."""
        for trail in trails:
            if trail.end == frame.seconds:
                self._paths.setdefault(trail, []).append((trail.end, *trail.box))

    def video(self, source: str, seconds: float | None) -> None:
        """Each track has its final name from its first frame on. Sound is left out."""
        import av

        paths = [(t, np.array(path).T) for t, path in self._paths.items() if t.number]
        coming, present, self._paths = deque(sorted(paths, key=lambda p: p[0].start)), [], {}
        with (
            atomic_write(self._file_for(source, ".mp4")) as file,
            av.open(file, "w", "mp4") as out,
            closing(every_frame(source)) as frames,
        ):
            film = out.add_stream("h264", options={"preset": "veryfast", "bf": "0"})
            film.time_base = film.cctx.time_base = Fraction(1, _TICKS)
            tick = -1
            with suppress(InputError):  # A break has been reported already.
                for frame in frames:
                    now = frame.seconds
                    if seconds is not None and now >= seconds:
                        break
                    while coming and coming[0][0].start <= now:
                        present.append(coming.popleft())
                    present = [p for p in present if now <= p[0].end + _LINGER_SECONDS]
                    labels = (
                        ([np.interp(now, path[0], side) for side in path[1:]], trail.verdict)
                        for trail, path in present
                        if trail.verdict
                    )
                    image = _drawn(frame.pixels, labels)
                    if tick < 0:
                        film.cctx.width, film.cctx.height = (side + side % 2 for side in image.size)
                    drawn = av.VideoFrame.from_ndarray(np.asarray(image), "rgb24")
                    drawn.pts = tick = max(tick + 1, round(now * _TICKS))
                    drawn.time_base = Fraction(1, _TICKS)
                    out.mux(film.encode(drawn))
            out.mux(film.encode(None))


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    """Matplotlib's has far more alphabets than Pillow's."""
    package = find_spec("matplotlib")
    assert package and package.origin
    fonts = Path(package.origin).with_name("mpl-data") / "fonts" / "ttf"
    return ImageFont.truetype(fonts / "DejaVuSans.ttf", size)


def _drawn(pixels: Array, labels: Iterable[_Label]) -> Image.Image:
    image = Image.fromarray(shown(pixels)).convert("RGB")
    pen, size = ImageDraw.Draw(image), max(11, max(image.size) // 55)
    for (left, top, width, height), found in labels:
        colour, text, tall = _NAMED if found.match else _UNKNOWN, verdict(found), 1.4 * size
        pen.rectangle((left, top, left + width, top + height), None, colour, max(1, size // 7))
        wide = pen.textlength(text, _font(size)) + size / 2
        x, y = max(0, min(left, image.width - wide)), min(top + height, image.height - tall)
        pen.rectangle((x, y, x + wide, y + tall), colour)
        pen.text((x + size / 4, y + tall / 2), text, "black", _font(size), "lm")
    return image
