"""Real counterparts on loopback: RTSP cameras, an MQTT broker, and a webhook."""

import json
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path

import av
from paho.mqtt.client import CallbackAPIVersion, Client

from benchmarks.clips import RATE

PASSWORD = "s3cr3t-word"
_PLACES = os.pathsep.join([os.environ["PATH"], "/usr/sbin", str(Path(sys.prefix, "servers/bin"))])
_MEDIAMTX = """
logLevel: error
rtspAddress: 127.0.0.1:{port}
rtspTransports: [tcp]
rtmp: false
hls: false
webrtc: false
srt: false
authInternalUsers:
  - {{user: door, pass: {password}, permissions: [{{action: publish}}, {{action: read}}]}}
paths:
  all_others:
"""


def program(name: str) -> str | None:
    return shutil.which(name, path=_PLACES)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition: Callable[[], object], seconds: float = 90) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.02)


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def _server(name: str, port: int, *arguments: object, cwd: Path) -> Iterator[None]:
    command = [program(name), *map(str, arguments)]
    with subprocess.Popen(command, cwd=cwd, stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: _is_listening(port), 10)
            yield
        finally:
            process.kill()


@contextmanager
def mediamtx(folder: Path, port: int) -> Iterator[str]:
    """Gives the address, with its password, to which a camera's name is added."""
    (config := folder / "mediamtx.yml").write_text(_MEDIAMTX.format(port=port, password=PASSWORD))
    with _server("mediamtx", port, config, cwd=folder):
        yield f"rtsp://door:{PASSWORD}@127.0.0.1:{port}/"


@contextmanager
def mosquitto(folder: Path, port: int) -> Iterator[str]:
    lines = f"listener {port} 127.0.0.1\nallow_anonymous true\nset_tcp_nodelay true\n"
    (config := folder / "mosquitto.conf").write_text(lines)
    with _server("mosquitto", port, "-c", config, cwd=folder):
        yield f"mqtt://127.0.0.1:{port}"


@contextmanager
def publishing(clip: Path, address: str, first: int = 0) -> Iterator[list[float]]:
    """Send a clip without B-frames round and round, in real time, from frame `first` on.

    Gives the times at which its frames have been sent.
    """
    sent, stop = [], threading.Event()

    def send() -> None:
        options = {"rtsp_transport": "tcp"}
        with (
            suppress(av.FFmpegError),
            av.open(str(clip)) as source,
            av.open(address, "w", "rtsp", options=options) as out,
        ):
            film = out.add_stream_from_template(source.streams.video[0])
            frames = [(bytes(p), p.is_keyframe) for p in source.demux() if p.size]
            began = time.monotonic()
            for number in count():
                if stop.wait(began + number / RATE - time.monotonic()):
                    return
                data, is_keyframe = frames[(first + number) % len(frames)]
                packet = av.Packet(data)
                packet.stream, packet.time_base = film, Fraction(1, RATE)
                packet.pts = packet.dts = number
                packet.is_keyframe = is_keyframe
                out.mux(packet)
                sent.append(time.time())

    thread = threading.Thread(target=send, daemon=True)
    thread.start()
    try:
        wait_until(lambda: sent, 10)
        yield sent
    finally:
        stop.set()
        thread.join()


@contextmanager
def subscribed(port: int) -> Iterator[list[tuple[float, str, str, bool]]]:
    """Gives each message's time, topic, text, and whether it was retained."""
    messages, ready = [], threading.Event()
    client = Client(CallbackAPIVersion.VERSION2)
    client.on_connect = lambda *_: client.subscribe("#")
    client.on_subscribe = lambda *_: ready.set()
    client.on_message = lambda _, __, m: messages.append(
        (time.time(), m.topic, m.payload.decode(), bool(m.retain))
    )
    client.connect("127.0.0.1", port)
    client.loop_start()
    try:
        assert ready.wait(10)
        yield messages
    finally:
        client.disconnect()
        client.loop_stop()


@contextmanager
def webhook(port: int, delay: float = 0, status: int = 204) -> Iterator[list[dict]]:
    """Gives the events that it receives, each with its request's `path` and `login`."""
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            event = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            received.append(event | {"path": self.path, "login": self.headers["Authorization"]})
            time.sleep(delay)
            with suppress(OSError):
                self.send_response(status)
                self.end_headers()

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield received
        finally:
            server.shutdown()
