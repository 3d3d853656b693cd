"""Frames from a video file or a camera's stream, through PyAV."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from nirvis.arrays import Array
from nirvis.errors import InputError
from nirvis.faces.decode import MAX_PIXELS, require_within_limit
from nirvis.faces.source import Source
from nirvis.media.address import Video, scheme_of, video_name
from nirvis.media.frame import Frame

_OPEN_SECONDS, _READ_SECONDS = 10.0, 5.0
_USUAL_RATE = 25
_REORDERED_SECONDS = 0.5
_GREY_CHROMA = 2
_READ_FLAGS = os.O_RDONLY | getattr(os, "O_BINARY", 0)
# What each kind of address may open in turn. A file may open nothing.
_PROTOCOLS: dict[str | None, str] = {
    None: "none",
    **dict.fromkeys(["rtsp", "rtsps"], "rtsp,rtsps,rtp,srtp,udp,tcp,tls"),
    **dict.fromkeys(["rtmp", "rtmps"], "rtmp,rtmps,tcp,tls"),
    **dict.fromkeys(["http", "https"], "http,https,tcp,tls,crypto"),
    **{scheme: scheme for scheme in ("udp", "tcp", "srt")},
}
_NOT_FILMED = ("tty", "bin", "xbin", "adf", "idf")  # FFmpeg would draw these texts as video.


@contextmanager
def _opened(video: Video) -> Iterator[InputContainer]:
    """FFmpeg never learns a file's name, so it goes by content and can't find its neighbours."""
    name, scheme = video_name(video), scheme_of(video)
    if scheme not in _PROTOCOLS:
        known = ", ".join(filter(None, _PROTOCOLS))
        raise InputError(name, "unreadable", f"an address begins with one of {known}")
    options = {"protocol_whitelist": _PROTOCOLS[scheme], "max_pixels": str(MAX_PIXELS)}
    with ExitStack() as stack:
        try:
            if scheme:
                options |= {"rtsp_flags": "prefer_tcp", "analyzeduration": "300000"}
                address = scheme + str(video)[len(scheme) :]
                opened = av.open(address, options=options, timeout=(_OPEN_SECONDS, _READ_SECONDS))
            elif os.path.isfile(video):
                file = stack.enter_context(open(os.open(str(video), _READ_FLAGS), "rb"))
                opened = av.open(file, "r", options=options)
            else:
                raise InputError(name, "unreadable", "no such file")
        except (av.FFmpegError, OSError) as error:  # Its own words would repeat a password.
            cause = "no answer in time" if isinstance(error, av.ExitError) else error.strerror
            raise InputError(name, "unreadable", f"no video could be read ({cause})") from None
        yield stack.enter_context(opened)


def _film_in(container: InputContainer) -> av.VideoStream | None:
    """The largest moving picture: not a song's cover, nor a recorder's preview."""
    if container.format.name in _NOT_FILMED:
        return None
    cover = av.stream.Disposition.attached_pic
    films = [s for s in container.streams.video if s.cctx and not s.disposition & cover]
    return max(films, key=lambda film: film.cctx.width * film.cctx.height, default=None)


def holds_video(path: Path) -> bool:
    try:
        with _opened(path) as container:
            film, layout = _film_in(container), container.format.name
            is_still = layout.endswith("_pipe") and layout != "jpeg_pipe"
            return bool(film and film.cctx.width) and not is_still
    except InputError:
        return False


def container_frames(video: Video) -> Iterator[Frame]:
    """Every frame that can be decoded. InputError follows them if the source breaks off."""
    source = Source(video_name(video), b"")
    with _opened(video) as container:
        if (film := _film_in(container)) is None:
            raise source.failure("unreadable", "no video could be read (it has no picture)")
        require_within_limit(source, film.cctx.width, film.cctx.height)
        is_live = bool(scheme_of(video)) and not container.duration
        # Decoding on several threads holds frames back.
        film.cctx.thread_type, film.cctx.thread_count = ("SLICE", 1) if is_live else ("AUTO", 0)
        step = 1 / float(film.guessed_rate or _USUAL_RATE)
        convert = partial(_pixels, VideoReformatter(), float(film.sample_aspect_ratio or 1))
        reader, clock, count = _Reader(container, film, is_live), _Clock(step), 0
        for frame in reader:
            seconds = clock.at(time.monotonic() if is_live else frame.time)
            yield Frame(count, seconds, partial(convert, frame), is_live)
            count += 1
        if count == 0:
            raise source.failure("unreadable", "no video could be read from it")
        if is_live:
            raise source.failure("unreadable", f"it stopped sending after {seconds:.1f} s")
        if reader.fell_short():
            raise source.failure("unreadable", f"the video breaks off after {seconds:.1f} s")


class _Clock:
    """Rising seconds from stamps that may be missing, out of order, or start again at a join."""

    def __init__(self, step: float) -> None:
        self._step, self._seconds = step, -step
        self._origin: float | None = None

    def at(self, stamp: float | None) -> float:
        if stamp is None:
            self._seconds += self._step
            return self._seconds
        if self._origin is None or stamp - self._origin < self._seconds - _REORDERED_SECONDS:
            self._origin = stamp - self._seconds - self._step
        self._seconds = max(stamp - self._origin, self._seconds + 1e-4, 0)
        return self._seconds


class _Reader:
    """Decodes past bad packets, and notes how far the packets reach."""

    def __init__(self, container: InputContainer, film: av.VideoStream, is_live: bool) -> None:
        self._container, self._film, self._is_live = container, film, is_live
        self._reached: float | None = None

    def __iter__(self) -> Iterator[av.VideoFrame]:
        due = time.monotonic() + 3 * _OPEN_SECONDS  # The first key frame may be far off.
        try:
            # Sound counts too, as it may outlast the picture.
            for packet in self._container.demux():
                stamp = packet.dts if packet.pts is None else packet.pts
                if stamp is not None and packet.time_base:
                    end = float((stamp + (packet.duration or 0)) * packet.time_base)
                    self._reached = max(end, self._reached or 0)
                if packet.stream is self._film and packet.size:
                    for frame in self._decoded(packet):
                        yield frame
                        due = time.monotonic() + _READ_SECONDS
                if self._is_live and time.monotonic() > due:  # Sound or garbage still comes.
                    break
        except av.FFmpegError:
            pass  # Whether that was early is for `fell_short` to say.
        yield from self._decoded(None)

    def _decoded(self, packet: av.Packet | None) -> list[av.VideoFrame]:  # type: ignore[type-arg]
        try:
            frames = self._film.cctx.decode(packet)
        except av.FFmpegError:
            return []
        for frame in frames:
            frame.time_base = self._film.time_base
        return frames

    def fell_short(self) -> bool:
        container, film = self._container, self._film
        if self._reached is None or container.format.flags & av.format.Flags.no_timestamps.value:
            return False
        promised = (container.duration or 0) / av.time_base
        if container.format.name == "avi":  # FFmpeg shortens a cut file's duration, but not this.
            promised = max(promised, float(film.frames * (film.time_base or 0)))
        return self._reached < 0.95 * promised - 0.5


def _pixels(reformatter: VideoReformatter, shape: float, frame: av.VideoFrame) -> Array:
    pixels = _luma_if_grey(frame)
    if pixels is None:
        parts = frame.format.components
        is_grey = len(parts) < 3 and not (frame.format.has_palette or frame.format.is_bayer)
        layouts = ("gray", "gray16le") if is_grey else ("rgb24", "rgb48le")
        layout = layouts[max(part.bits for part in parts) > 8]
        pixels = np.asarray(reformatter.reformat(frame, format=layout).to_ndarray())
    if shape != 1 and 1 / 8 <= shape <= 8:
        across, down = max(shape, 1), max(1 / shape, 1)
        pixels = cv2.resize(pixels, None, fx=across, fy=down, interpolation=cv2.INTER_CUBIC)
    if turns := round(frame.rotation / 90) % 4:
        pixels = np.ascontiguousarray(np.rot90(pixels, turns))
    return pixels


def _luma_if_grey(frame: av.VideoFrame) -> Array | None:
    """NIR video is grey in a colour format. Its luma needs no copy, and loses no dark level."""
    layout = frame.format
    if not layout.name.startswith("yuv") or len(frame.planes) < 3 or layout.is_big_endian:
        return None
    kind = np.uint8 if layout.components[0].bits <= 8 else np.uint16
    luma, *chroma = (
        np.frombuffer(plane, kind).reshape(plane.height, -1)[:, : plane.width]  # type: ignore[call-overload]
        for plane in frame.planes[:3]
    )
    allowed = _GREY_CHROMA << max(layout.components[0].bits - 8, 0)
    return luma if all(np.ptp(plane[::4, ::4]) <= allowed for plane in chroma) else None
