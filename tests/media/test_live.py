import http.server
import json
import signal
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from itertools import cycle, islice

import av
import cv2
import numpy as np
import pytest
from support import NIRVIS, run, started

from benchmarks import servers
from benchmarks.clips import write
from nirvis import InputError
from nirvis.media.feed import looks_at


@contextmanager
def mjpeg(frames, rate):
    class Camera(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace;boundary=frame")
            self.end_headers()
            with suppress(OSError):
                for frame in frames:
                    jpeg = cv2.imencode(".jpg", frame)[1].tobytes()
                    head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n"
                    self.wfile.write(head % len(jpeg) + jpeg + b"\r\n")
                    time.sleep(1 / rate)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Camera) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/live"
        finally:
            server.shutdown()


def test_a_slow_stream_runs_on_the_real_clock(door, film):
    frames = iter(range(75))
    with mjpeg((frame for _, frame in zip(frames, cycle(film((2, "Ana"))))), 5) as address:
        tracks = list(door.identify_video(address, seconds=2))
    assert [(track.match, track.final) for track in tracks] == [("Ana", False), ("Ana", True)]
    assert 1 < tracks[-1].end < 2 and next(frames) < 30  # At 25 frames a second it would take 50.


def test_late_frames_are_dropped(film):
    with mjpeg(film((10,)), 30) as address:
        frames = looks_at(address)
        first = next(frames)
        time.sleep(1.5)
        assert next(frames).seconds - first.seconds > 1
        frames.close()


def test_a_stream_that_stops_gives_its_tracks_and_a_status(door, film):
    with mjpeg(film((2, "Ana")), 15) as address:
        secret = address.replace("//", "//door:secret@") + "?pwd=secret"
        result = run("identify", door.path, secret, "--seconds", 30, status=1)
    assert f"{address} 0." in result.stdout and f"{address}: it stopped sending" in result.stderr
    assert "secret" not in result.stdout + result.stderr


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_still_reports_the_open_track(door, film, number):
    with mjpeg(islice(cycle(film((2, "Ana"))), 900), 15) as address:
        command = *NIRVIS, "identify", door.path, address, "--json"
        with started(*command, stdout=subprocess.PIPE) as process:
            assert json.loads(process.stdout.readline())["final"] is False
            process.send_signal(number)
            last = json.loads(process.stdout.readline())
            assert (last["match"], last["final"], process.wait()) == ("Ana", True, 0)


def test_rtsp_with_a_password_that_appears_in_no_output(door, film, rtsp, tmp_path):
    clip = write(tmp_path / "c.mp4", film((2, "Ana")), bf="0")
    with servers.publishing(clip, rtsp + "door"):
        sheet = tmp_path / "sheet.html"
        good = run("identify", door.path, rtsp + "door", "--seconds", 2, "--sheet", sheet)
        wrong = run("identify", door.path, rtsp.replace("@", "x@") + "door", "--json", status=2)
    absent = run("enroll", door.path, rtsp + "none", "--name", "Cy", status=2)
    assert "s: Ana" in good.stdout and "Unauthorized" in wrong.stdout
    said = [text for result in (good, wrong, absent) for text in (result.stdout, result.stderr)]
    assert servers.PASSWORD not in "".join(said) + sheet.read_text()


class StandInCamera:
    """OpenCV's capture as its V4L2 backend behaves. Left to convert, it keeps the top 8 bits."""

    def __init__(self, layout, frames):
        self.layout, self.frames, self.converts = layout, frames, True

    def get(self, key):
        code = cv2.VideoWriter.fourcc(*self.layout)
        return {cv2.CAP_PROP_FOURCC: code, cv2.CAP_PROP_FRAME_WIDTH: 400}.get(key, 240)

    def set(self, key, value):
        self.converts = bool(value)
        return key == cv2.CAP_PROP_CONVERT_RGB

    def read(self):
        time.sleep(0.03)
        if (frame := next(self.frames, None)) is None:
            return False, None
        if self.converts:
            return True, np.dstack([frame if self.layout == "GREY" else 0 * frame] * 3)
        return True, np.frombuffer(frame.astype("<u2").tobytes(), np.uint8)[None]

    def release(self):
        pass


@pytest.mark.parametrize("layout", ["GREY", "Y10 ", "Y16 "])
def test_a_camera_is_opened_by_its_index_at_its_own_depth(door, film, monkeypatch, layout):
    cameras = {2: StandInCamera(layout, film((2, "Bo")))}
    monkeypatch.setattr(cv2, "VideoCapture", cameras.get)
    tracks = door.identify_video("2")
    assert [next(tracks).match, next(tracks).final] == ["Bo", True]
    with pytest.raises(InputError, match="stopped sending"):
        next(tracks)


def test_a_stream_that_goes_on_without_its_picture_has_stopped(monkeypatch):
    def send(listener):
        with (
            suppress(OSError, av.FFmpegError),
            listener.accept()[0].makefile("wb", 0) as file,
            av.open(file, "w", "mpegts", options={"max_interleave_delta": "1"}) as out,
        ):
            out.flags |= av.container.Flags.flush_packets.value
            film = out.add_stream("mpeg2video", 25, width=64, height=48)
            sound = out.add_stream("mp2", 32000)
            for number in range(1000):
                if number < 30:
                    out.mux(film.encode(av.VideoFrame(64, 48)))
                silence = av.AudioFrame.from_ndarray(np.zeros((1, 2560), "i2"), "s16", "stereo")
                silence.sample_rate, silence.pts = 32000, 1280 * number
                out.mux(sound.encode(silence))
                sent.append(time.sleep(0.02))

    sent = []
    monkeypatch.setattr("nirvis.media.container._READ_SECONDS", 2.0)
    with servers.socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=send, args=[listener], daemon=True).start()
        with pytest.raises(InputError, match="stopped sending"):
            list(looks_at(f"tcp://127.0.0.1:{listener.getsockname()[1]}"))
    assert len(sent) < 900
