import json
import signal
import socket
import sqlite3
import subprocess
import threading
import time
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support import NIRVIS, records, run, started

import nirvis
from benchmarks import clips, faces, servers
from benchmarks.clips import write
from benchmarks.faces import pixels_of
from benchmarks.servers import wait_until
from nirvis import Gallery, NirvisError, Visits, Watcher
from nirvis.visits.visit import local
from nirvis.watch import Event, outbox
from nirvis.watch.discovery import discovery, slug
from nirvis.watch.sources import named
from nirvis.watch.webhook import Webhook

KEYS = {"event", "camera", "time", "visit", "match", "id", "score"}


def story(events):
    """What each visit's events were, in the order of the visits."""
    visits = {}
    for event in events:
        visits.setdefault(event["visit"], []).append((event["event"], event["match"]))
    visits.pop(None, None)
    return list(visits.values())


def test_each_visit_is_announced_once_and_logged(door, film, tmp_path):
    front = write(tmp_path / "a.mp4", film((1,), (2, "Ana"), (2,), (3, "stranger")))
    back = write(tmp_path / "b.mp4", film((2, "Bo")))
    events = records("watch", door.path, f"front door={front}", back)
    assert all(
        event.keys() == KEYS and datetime.fromisoformat(event["time"]).tzinfo for event in events
    )
    assert story(e for e in events if e["camera"] == "front door") == [
        [("recognised", "Ana"), ("left", "Ana")],
        [("unknown", None), ("left", None)],
    ]
    visits = records("visits", door.path)
    assert {visit["visit"] for visit in visits} == {event["visit"] for event in events}
    assert [(v["camera"], v["match"], v["id"], v["has_face"]) for v in visits] == [
        (str(back), "Bo", None, True),
        ("front door", "Ana", "007", True),
        ("front door", None, None, True),
    ]
    assert [person.templates for person in door.people()] == [1, 1]


def test_a_name_comes_as_soon_as_it_is_sure_however_late(door, cast, tmp_path):
    frames = list(clips.passing(clips.room(400, 240), [pixels_of(cast["Ana"][1][0])], 16, 0.62))
    clip = write(
        tmp_path / "c.mp4", [*(clips.smeared(f, 0.07) for f in frames[:180]), *frames[180:]]
    )
    with Watcher(door, [clip]) as watcher:
        events = list(watcher)
    (named,) = (event for event in events if event.event == "recognised")
    assert events[0].event == "unknown" and events[-1].visit == named.visit
    assert (events[-1].time - named.time).total_seconds() > 3.4


def test_a_regular_is_named_once_and_then_recognised(cast, film, tmp_path):
    clip = write(
        tmp_path / "c.mp4", film(*[(1.5, "Ana"), (2,), (1.5, "stranger"), (2,)] * 2, (1.5, "Ana"))
    )
    for keeps in (True, False):
        with Gallery(tmp_path / f"{keeps}", faces=keeps) as gallery:
            run("watch", gallery.path, clip)
            regular, other = (
                group["visits"] for group in records("review", "groups", gallery.path)
            )
            visits = [visit.visit for visit in Visits(gallery).find()]
            assert (set(regular), set(other)) == (set(visits[::2]), set(visits[1::2]))
            run("review", "enroll", gallery.path, *regular, "--name", "Ana")
            assert gallery.identify(cast["Ana"][0])[0].match == "Ana"
            assert len(Visits(gallery).find(person="Ana", state="confirmed")) == 3
            assert len(Visits(gallery).groups()) == 1
            assert (b"JFIF" in (tmp_path / f"{keeps}.visits").read_bytes()) == keeps


def test_sources_and_secrets(tmp_path, monkeypatch):
    address = "rtsp://u:p1@cam/live?channel=1"
    monkeypatch.setenv("DOOR", address)
    (tmp_path / "yard").write_text(f"{address}\n")
    sources = [address, address, "env:DOOR", f"yard=@{tmp_path / 'yard'}", f"a b={address}", 0]
    assert named(sources) == dict.fromkeys(
        ["rtsp://cam/live", "rtsp://cam/live 2", "DOOR", "yard", "a b"], address
    ) | {"0": 0}
    for wrong, cause in (
        (["a=0", "a=1"], "two cameras"),
        (["env:ABSENT"], "not set"),
        (["rtsp:/u:pw@cam"], "no such file"),
    ):
        with pytest.raises(NirvisError, match=cause) as failure:
            named(wrong)
        assert "pw" not in str(failure.value)


@contextmanager
def watching(*arguments, **options):
    """Gives the process, and its events as they come."""
    command, events = (*NIRVIS, "watch", *arguments, "--json"), []
    with started(*command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options) as process:

        def read():
            for line in process.stdout:
                events.append(json.loads(line))

        reader = threading.Thread(target=read)
        reader.start()
        try:
            yield process, events
        finally:
            process.terminate()
            reader.join(20)


def count(events, kind, camera="door"):
    return sum((event["event"], event["camera"]) == (kind, camera) for event in list(events))


def wait_for_another(events, kind):
    before = count(events, kind)
    wait_until(lambda: count(events, kind) > before, 30)


def test_it_outlasts_the_camera_the_broker_and_the_webhook(door, film, broker_port, tmp_path):
    if not servers.program("mediamtx"):
        pytest.skip("needs mediamtx on the PATH")
    clip = write(tmp_path / "c.mp4", film((1, "Ana"), (2,)), bf="0")
    camera_port, hook_port = servers.free_port(), servers.free_port()
    camera, broker, hook = ExitStack(), ExitStack(), ExitStack()

    def start_camera():
        address = camera.enter_context(servers.mediamtx(tmp_path, camera_port)) + "door"
        camera.enter_context(servers.publishing(clip, address))
        return address

    def start_broker():
        broker.enter_context(servers.mosquitto(tmp_path, broker_port))
        return broker.enter_context(servers.subscribed(broker_port))

    def published(messages):
        return [
            json.loads(text) for _, topic, text, _ in list(messages) if topic == "nirvis/door/event"
        ]

    with camera, broker, hook, socket.create_server(("127.0.0.1", 0)) as silent:
        address, messages = start_camera(), start_broker()
        posts = hook.enter_context(servers.webhook(hook_port))
        arguments = (
            door.path, f"mute=rtsp://127.0.0.1:{silent.getsockname()[1]}/", "door=env:DOOR",
            "--mqtt", f"mqtt://127.0.0.1:{broker_port}",
            "--webhook", f"http://u:{servers.PASSWORD}@127.0.0.1:{hook_port}/in?k=1",
        )  # fmt: skip
        with watching(*arguments, env={"DOOR": address}) as (process, events):
            wait_until(
                lambda: count(published(messages), "recognised") and count(posts, "recognised"), 30
            )
            assert count(events, "camera_down", "mute") == 0  # It is still waiting for that one.
            camera.close()
            wait_until(lambda: count(events, "camera_down"), 30)
            wait_until(
                lambda: ("nirvis/door/availability", "offline") in [m[1:3] for m in messages], 5
            )
            start_camera()
            wait_for_another(events, "recognised")

            for server in (broker, hook):
                server.close()
                wait_for_another(events, "recognised")
                wait_for_another(events, "left")
            restarted, messages = time.time(), start_broker()
            posts = hook.enter_context(servers.webhook(hook_port))
            wait_until(
                lambda: count(published(messages), "recognised") and count(posts, "recognised"), 30
            )
            for event in (*published(messages), *posts):
                age = restarted - datetime.fromisoformat(event["time"]).timestamp()
                assert event["event"] != "recognised" or age < outbox.FRESH_SECONDS
            assert (posts[0]["path"], posts[0]["login"][:6]) == ("/in?k=1", "Basic ")

            with servers.subscribed(broker_port) as late:
                wait_until(lambda: len(late) >= 7, 5)
                retained = {topic: text for _, topic, text, is_retained in late if is_retained}
            assert "Ana" not in str(retained) and retained["nirvis/door/availability"] == "online"
            config = json.loads(retained["homeassistant/sensor/nirvis_door/person/config"])
            assert all(retained[entry["topic"]] == "online" for entry in config["availability"])
            assert (config["state_topic"], "Ana") in [message[1:3] for message in messages]

            wait_for_another(events, "recognised")
            process.send_signal(signal.SIGKILL)
            said = process.stderr.read() + json.dumps(events)
    logged = records("visits", door.path)
    assert {event["visit"] for event in events} - {None} == {visit["visit"] for visit in logged}
    assert (count(events, "camera_up"), count(events, "camera_down")) == (2, 1)
    assert (
        servers.PASSWORD.encode()
        not in said.encode() + (tmp_path / "door.gallery.visits").read_bytes()
    )


def event(kind, visit="v"):
    return Event(kind, "door", local(time.time()), visit)


def test_a_name_is_sent_fresh_or_never(monkeypatch):
    monkeypatch.setattr(outbox, "FRESH_SECONDS", 0.3)
    sender = Webhook(f"http://127.0.0.1:{(port := servers.free_port())}/")
    for kind in ("recognised", "left"):
        sender.post(event(kind))
    wait_until(lambda: sender.outbox.dropped == 1, 5)
    with servers.webhook(port) as posts:
        wait_until(lambda: posts, 10)
        sender.close()
    assert [post["event"] for post in posts] == ["left"]


def test_a_name_goes_ahead_of_a_slow_receivers_backlog():
    with servers.webhook(port := servers.free_port(), delay=0.3) as posts:
        sender = Webhook(f"http://127.0.0.1:{port}/")
        for number in range(20):
            sender.post(event("left", str(number)))
        sender.post(event("recognised"))
        wait_until(lambda: len(posts) > 1, 10)
    assert "recognised" in [post["event"] for post in posts[:2]]


@pytest.mark.parametrize(("status", "is_retried"), [(500, True), (404, False), (302, False)])
def test_retries_are_bounded(monkeypatch, status, is_retried):
    monkeypatch.setattr(outbox, "_PATIENCE_SECONDS", 1)
    with servers.webhook(port := servers.free_port(), status=status) as posts:
        sender = Webhook(f"http://127.0.0.1:{port}/")
        sender.post(event("left"))
        wait_until(lambda: sender.outbox.dropped, 10)
    assert (
        (len(posts) > 1) == is_retried and len(posts) < 6 and str(status) in sender.outbox.problem
    )


def test_any_cameras_name_makes_valid_topics():
    names = ["door", "Door 1", "Door/1", "#", "+", "门", "rtsp://cam/live"]
    assert len(set(map(slug, names))) == len(names)
    for name in names:
        for topic, config in discovery(name, "nirvis/watcher/1").items():
            prefix, _, node, _, leaf = topic.split("/")
            assert (prefix, leaf) == ("homeassistant", "config") and config["device"][
                "name"
            ] == name
            assert node.isascii() and node.replace("_", "").isalnum()
            assert config["state_topic"].count("/") == 2 and not set("#+") & set(
                config["state_topic"]
            )


def test_the_whole_loop(data, rtsp, tmp_path):
    """Enrol from photos, watch, confirm, train, rebuild; and the watcher goes on."""
    photos, shots, scene = (
        faces.rap3df(data, "VIS")[0][:9],
        faces.rap3df(data, "NIR")[1],
        clips.room(400, 240),
    )
    people = [photo.parent.name for photo in photos]

    def visit_of(person):
        poses = [pixels_of(shot) for shot in shots if shot.parent.name == person]
        return [*clips.passing(scene, poses, 2, 0.62), *clips.empty(scene, 2)]

    with Gallery(path := tmp_path / "g") as gallery:
        for photo in photos:
            gallery.enroll(photo.parent.name, photo)
    assert (
        "training needs 6 people"
        in run("train", path, "--out", tmp_path / "m.nirvis", status=2).stderr
    )
    recordings = [f"{p}={write(tmp_path / f'{p}.mp4', visit_of(p))}" for p in people[1:]]
    live = write(tmp_path / "live.mp4", visit_of(people[0]), bf="0")
    with (
        servers.publishing(live, rtsp + "door"),
        watching(path, f"door={rtsp}door") as (process, events),
    ):
        run("watch", path, *recordings)
        with Gallery(path) as gallery:
            for visit in Visits(gallery).find():
                if visit.camera != "door":
                    Visits(gallery).confirm([visit.visit], visit.camera)
            trained = run("train", path, "--out", tmp_path / "m.nirvis")
            assert (
                "On 4 people who were set aside" in trained.stdout
                and "Right names" in trained.stdout
            )
            model = nirvis.load_model(tmp_path / "m.nirvis")
            assert model.provenance["people"] == 8 and model.thresholds.crowd
            for name in (model.name, "edgeface-xxs"):  # Training may have kept the weights.
                run("gallery", "rebuild", path, "--model", name)
                time.sleep(1.5)
                wait_for_another(events, "recognised")
            assert Visits(gallery).looks(events[-1]["visit"])[0].model == gallery.model.fingerprint
        process.terminate()
        assert process.wait(20) == 0
    assert {event["match"] for event in events} - {None} == {people[0]}
    assert count(events, "camera_down") == 0 and events[-1]["event"] == "left"


def test_a_rename_or_a_cleared_log_disturbs_no_visit(door, film, rtsp, tmp_path):
    clip = write(tmp_path / "c.mp4", film((2, "Ana")), bf="0")
    with (
        servers.publishing(clip, rtsp + "door"),
        Watcher(door, {"door": rtsp + "door"}, keep_days=2) as watcher,
    ):
        wait_until(lambda: Visits(door).find(), 20)
        door.rename("007", "Anna")
        camera = watcher.cameras["door"]
        wait_until(lambda: [face.match for _, face in camera.snapshot.faces] == ["Anna"], 20)
        assert [visit.match for visit in Visits(door).find()] == ["Anna"]
        (log := tmp_path / "door.gallery.visits").unlink()
        watcher.stop()
        events = [(event.event, event.match) for event in watcher]
    assert events == [("camera_up", None), ("recognised", "Ana"), ("left", "Anna")]
    with closing(sqlite3.connect(log)) as db:
        assert db.execute("SELECT days FROM settings").fetchall() == [(2,)]


def test_a_recording_at_an_address_is_read_once(door, film, tmp_path):
    write(tmp_path / "c.mkv", film((1, "Ana")))
    files = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), files) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            events = records(
                "watch", door.path, f"http://127.0.0.1:{server.server_port}/c.mkv", "--seconds", 20
            )
        finally:
            server.shutdown()
    assert [event["event"] for event in events] == ["recognised", "left"]
