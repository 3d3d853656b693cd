"""The HTTP service on loopback: its throughput, and a minute under overload."""

import http.client
import json
import os
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path

import psutil
from urllib3 import encode_multipart_formdata

from benchmarks import inputs
from benchmarks.measure import NIRVIS, calls, compare, note
from nirvis.parallel import cores

_TOKEN = os.urandom(16).hex()
_CLIENTS, _SECONDS = 32, 60

Form = tuple[bytes, str]


@contextmanager
def _serving(gallery: Path) -> Iterator[tuple[int, psutil.Process]]:
    command, env = [*NIRVIS, "serve", gallery, "--port", "0"], os.environ | {"NIRVIS_TOKEN": _TOKEN}
    with psutil.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield int(server.stdout.readline().rpartition(":")[2].strip("/\n")), server
        finally:
            server.terminate()


def _form(path: object, **fields: str) -> Form:
    return encode_multipart_formdata({"image": ("frame", Path(str(path)).read_bytes()), **fields})


class _Client(http.client.HTTPConnection):
    """The lightest of clients, because it shares the cores with the service."""

    def __init__(self, port: int) -> None:
        super().__init__("127.0.0.1", port, timeout=60)

    def ask(self, route: str, form: Form | None = None) -> tuple[int, bytes]:
        body, kind = form or (None, "text/plain")
        headers = {"Authorization": f"Bearer {_TOKEN}", "Content-Type": kind}
        self.request("POST" if form else "GET", route, body, headers)
        response = self.getresponse()
        return response.status, response.read()


def service(data: Path, scratch: Path) -> None:
    clients = 2 * cores()
    with inputs.enrolled(data, scratch / "g") as gallery, _serving(scratch / "g") as (port, _):

        def send(forms: list[Form]) -> None:
            with closing(_Client(port)) as client:
                assert all(client.ask("/v1/identify", form)[0] == 200 for form in forms)

        for frames, width, height in [(400, 640, 480), (60, 1920, 1080)]:
            paths = list(inputs.frames(data, scratch / f"{width}", frames, width, height))
            shares = [list(map(_form, paths[first::clients])) for first in range(clients)]
            with ThreadPoolExecutor(clients) as pool:
                served, direct = calls(
                    lambda shares=shares: list(pool.map(send, shares)),
                    lambda paths=paths: list(gallery.identify_many(paths)),
                )
            work = f"POST /v1/identify, a frame of {width}x{height}"
            compare(work, served.per(frames), "Gallery.identify_many", direct.per(frames))


def overload(data: Path, scratch: Path) -> None:
    frames = list(map(_form, inputs.frames(data, scratch / "frames", 50)))
    photo = inputs.protocol(data).gallery[0].source.content
    statuses: list[int] = []
    acknowledged = set()
    with _serving(scratch / "g") as (port, server), ThreadPoolExecutor(_CLIENTS) as pool:
        end = time.monotonic() + _SECONDS

        def mix(number: int) -> None:
            with closing(_Client(port)) as client:
                for turn in count(number):
                    if time.monotonic() > end:
                        return
                    if turn % 4:
                        status, _ = client.ask("/v1/identify", frames[turn % len(frames)])
                    else:
                        status, _ = client.ask(
                            "/v1/people", _form(photo, name=f"{number}-{turn}", force="true")
                        )
                        acknowledged.update([f"{number}-{turn}"] * (status == 200))
                    statuses.append(status)
                    time.sleep(0.1 * (status == 503))

        done, resident = pool.map(mix, range(_CLIENTS)), []
        for _ in range(6):
            time.sleep(_SECONDS / 6)
            resident.append(server.memory_info().rss >> 20)
        list(done)
        with closing(_Client(port)) as client:
            listed = {
                person["name"] for person in json.loads(client.ask("/v1/people")[1])["people"]
            }
    note(f"{_CLIENTS} clients for {_SECONDS} s got the statuses {dict(Counter(statuses))}")
    note(f"{len(acknowledged - listed)} of {len(acknowledged):,} enrolments were lost")
    note(f"the service's memory every {_SECONDS // 6} s: {resident} MiB")
