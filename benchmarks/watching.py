"""The watcher: how soon and whom it names, how many cameras it keeps up with, and training."""

import json
import os
import subprocess
import time
from contextlib import ExitStack
from datetime import datetime
from itertools import chain
from pathlib import Path

import cv2
import httpx
import numpy as np
import psutil

import nirvis
from benchmarks import clips, faces, mistakes, servers
from benchmarks.faces import pixels_of
from benchmarks.measure import NIRVIS, note
from benchmarks.video import door_clip
from nirvis.parallel import threaded

_STAY, _GAP = 2, 2


def _enrolled(path: Path, photos: list[Path]) -> Path:
    with nirvis.Gallery(path) as gallery:
        mistakes.enrol(gallery, mistakes.by_person(photos))
    return path


def latency(data: Path, scratch: Path) -> None:
    """Two cameras of 720p share the people, each of whom appears at once, facing the camera."""
    gallery = _enrolled(scratch / "g", faces.rap3df(data, "VIS")[1][::4])
    shots, port, delays, errors = faces.rap3df(data, "NIR")[0], servers.free_port(), [], []
    films = [door_clip(scratch / f"{n}.mp4", shots[n::2], _STAY, _GAP, bf="0") for n in (0, 1)]
    with ExitStack() as stack:
        rtsp = stack.enter_context(servers.mediamtx(scratch, servers.free_port()))
        broker = stack.enter_context(servers.mosquitto(scratch, port))
        messages = stack.enter_context(servers.subscribed(port))
        sent = [stack.enter_context(servers.publishing(films[n], f"{rtsp}{n}")) for n in (0, 1)]
        cameras, seconds = (
            [f"{n}={rtsp}{n}" for n in (0, 1)],
            (_STAY + _GAP) * (len(shots) // 2 + 1),
        )
        command = *NIRVIS, "watch", gallery, *cameras, "--mqtt", broker, "--seconds", str(seconds)
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    for received, topic, text, _ in messages:
        if topic.endswith("/event") and (event := json.loads(text))["event"] == "recognised":
            arrivals = sent[int(event["camera"])][_GAP * clips.RATE :: (_STAY + _GAP) * clips.RATE]
            appeared = max(moment for moment in arrivals if moment < received)
            if appeared > arrivals[0]:  # The first came as the watcher was starting.
                delays.append(received - appeared)
                errors.append(datetime.fromisoformat(event["time"]).timestamp() - appeared)
    median, most = np.quantile(delays, [0.5, 0.95])
    note(
        f"{len(delays)} visits named; from the first frame's sending to MQTT, the median is "
        f"{median:.2f} s and 95% take {most:.2f} s; `time` is off by {max(map(abs, errors)):.2f} s"
    )


def _lingering(path: Path, poses: list[Path], seconds: float) -> Path:
    """In each pose by turns, swaying and nearing, and at times blurred."""
    pictures, frames = [pixels_of(pose) for pose in poses], []
    for number in range(round(seconds * clips.RATE)):
        picture, sway = (
            pictures[number // 45 % len(pictures)],
            np.sin(number / np.array([9, 31, 50])),
        )
        height, width = picture.shape[:2]
        matrix = cv2.getRotationMatrix2D((width / 2, height / 2), 12 * sway[0], 1 + 0.25 * sway[1])
        matrix[:, 2] += (96 - width / 2, 96 - height / 2)
        frame = cv2.warpAffine(picture, matrix, (192, 192), borderMode=cv2.BORDER_REPLICATE)
        frames.append(clips.smeared(frame, 0.05 * max(0, sway[2]) ** 8))
    return clips.write(path, clips.noisy(frames), preset="ultrafast")


def lingerers(data: Path, scratch: Path) -> None:
    """RAP3DF has too few people, so LFW's with several photos make up the 200."""
    photos, (firsts, later) = faces.rap3df(data, "VIS")[0], faces.lfw(data)
    nir = mistakes.by_person(chain(*faces.rap3df(data, "NIR")))
    web = mistakes.by_person(sorted([*firsts, *later]))
    strangers = sorted(web, key=lambda person: -len(web[person]))[: 200 - len(photos)]
    adults = [photo for photo in firsts if photo.parent.name not in strangers][:50]
    trials = [
        (photos[n::2], {p.parent.name: nir[p.parent.name] for p in photos[1 - n :: 2]})
        for n in (0, 1)
    ]
    trials.append((adults, {person: web[person] for person in strangers}))
    named = []
    for number, (enrolled, poses) in enumerate(trials):
        with nirvis.Gallery(_enrolled(scratch / f"{number}", enrolled)) as gallery:

            def gets_a_name(
                person: str, poses: dict = poses, gallery: nirvis.Gallery = gallery
            ) -> bool:
                clip = _lingering(scratch / f"{person}.mp4", poses[person], 30)
                with nirvis.Watcher(gallery, [clip]) as watcher:
                    return any(event.event == "recognised" for event in watcher)

            named.append(list(threaded(gets_a_name, poses)))
    note(
        f"Strangers who stay 30 s and get a name: {sum(named[0] + named[1])} of {len(photos)} "
        f"from RAP3DF, and {sum(named[2])} of {len(strangers)} from LFW"
    )


def cameras(data: Path, scratch: Path) -> None:
    """CAMERAS of 720p for MINUTES. Their sending and mediamtx share the same cores."""
    count, minutes = int(os.environ.get("CAMERAS", 10)), float(os.environ.get("MINUTES", 20))
    gallery = _enrolled(scratch / "g", faces.rap3df(data, "VIS")[1][::8])
    clip = door_clip(scratch / "door.mp4", faces.rap3df(data, "NIR")[0][:10], 2, 4, bf="0")
    with ExitStack() as stack:
        rtsp, port = (
            stack.enter_context(servers.mediamtx(scratch, servers.free_port())),
            servers.free_port(),
        )
        for number in range(count):
            stack.enter_context(servers.publishing(clip, f"{rtsp}{number}", 105 * number))
        command = [*NIRVIS, "serve", gallery, "--port", str(port)]
        command += [f"--camera={number}={rtsp}{number}" for number in range(count)]
        env = os.environ | {"NIRVIS_TOKEN": "token"}
        server = stack.enter_context(psutil.Popen(command, stdout=subprocess.DEVNULL, env=env))
        stack.callback(server.terminate)
        headers = {"Authorization": "Bearer token"}
        client = httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=headers, trust_env=False)

        def metric(name: str) -> list[float]:
            lines = client.get("/metrics").text.splitlines()
            return [float(line.split()[-1]) for line in lines if line.startswith(name)]

        time.sleep(10)
        began, lags = time.monotonic(), []
        for part in range(1, 5):
            server.cpu_percent()
            looks, lags = sum(metric("nirvis_camera_looks_total")), []
            while time.monotonic() - began < 15 * minutes * part:
                time.sleep(1)
                lags += metric("nirvis_camera_lag_seconds")
            rate = (sum(metric("nirvis_camera_looks_total")) - looks) / (15 * minutes * count)
            note(
                f"{count} cameras, to minute {minutes * part / 4:g}: "
                f"{rate:.1f} looks a second each; 95% of lags {np.quantile(lags, 0.95):.2f} s; "
                f"{server.cpu_percent():.0f}% of a core; "
                f"{server.memory_info().rss >> 20} MiB; {server.num_threads()} threads"
            )
        visits = len(client.get("/v1/visits").json()["visits"])
        note(f"{visits} visits logged, of about {count * (time.monotonic() - began + 8) / 6:.0f}")


def learning(data: Path, scratch: Path) -> None:
    """The other half's visits are watched and confirmed. Nobody of this half's ever is."""
    other = slice(1 - faces.HALF.start, None, 2)
    photos, probes = faces.rap3df(data, "VIS", slice(None))[0], faces.rap3df(data, "NIR")[1]
    scene, films = clips.room(400, 240), {}
    for person, poses in mistakes.by_person(chain(*faces.rap3df(data, "NIR", other))).items():
        visits = (
            [*clips.passing(scene, [pixels_of(p)], 1, 0.62), *clips.empty(scene, 2)] for p in poses
        )
        films[person] = clips.write(scratch / f"{person}.mp4", chain.from_iterable(visits))
    with nirvis.Gallery(_enrolled(scratch / "g", photos)) as gallery:
        with nirvis.Watcher(gallery, films) as watcher:
            list(watcher)
        log = nirvis.Visits(gallery)
        for visit in (visits := log.find()):
            log.confirm([visit.visit], visit.camera)
        before = mistakes.named(gallery, probes)
        model = nirvis.train(gallery, out=scratch / "door.nirvis")
        gallery.rebuild(model)
        after = mistakes.named(gallery, probes)
    note(f"{len(visits)} visits of {len(films)} people were confirmed")
    note(model.provenance["check"]["verdict"])
    note(f"Right names for the others: {before:.1f} before, {after:.1f} after")
