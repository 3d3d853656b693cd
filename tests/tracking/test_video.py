import http.server
import threading

import cv2
import numpy as np
import pytest
from nirvis.faces.video import Frame, lit_frames
from support import records, run

from nirvis import Gallery, InputError

RATE = 20


@pytest.fixture(scope="module")
def cast(data):
    """Ana and Bo, who get enrolled, and a stranger: each as a photo, and as NIR frames."""
    folders = dict(zip(["Ana", "Bo", "stranger"], ["1F6XI0Y", "1NDPQ4Y", "2XUNTVA"], strict=True))
    return {
        name: (
            data / "rap3df/VIS" / folder / "front.png",
            sorted(data.glob(f"rap3df/NIR/{folder}/free*")),
        )
        for name, folder in folders.items()
    }


@pytest.fixture(scope="module")
def gallery(cast, tmp_path_factory):
    gallery = Gallery(tmp_path_factory.mktemp("video") / "g")
    for name in ("Ana", "Bo"):
        gallery.enroll(name, cast[name][0])
    return gallery


def frames(cast, *scenes, strobe=False):
    """Each scene is a number of seconds, then who is there, from left to right."""
    for seconds, *names in scenes:
        for number in range(int(seconds * RATE)):
            frame = np.full((240, 400, 3), 12, np.uint8)
            for place, name in enumerate(names):
                shots, left = cast[name][1], 10 + 200 * place + number % 40
                frame[40:189, left : left + 119] = cv2.imread(str(shots[number // 6 % len(shots)]))
            yield frame // 12 if strobe and number % 2 == 0 else frame


def film(path, *arguments, **options):
    codec = "MJPG" if path.suffix == ".avi" else "mp4v"
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*codec), RATE, (400, 240))
    for frame in frames(*arguments, **options):
        writer.write(frame)
    writer.release()
    return path


@pytest.mark.parametrize("strobe", [False, True])
def test_each_face_gets_one_record_with_its_times(gallery, cast, tmp_path, strobe):
    clip = film(
        tmp_path / "door 1.mp4", cast, (1,), (2, "Ana", "stranger"), (2, "Bo"), strobe=strobe
    )
    tracks = {track["match"]: track for track in records("identify", gallery.path, clip)}
    times = {name: (track["start"], track["end"]) for name, track in tracks.items()}
    assert sorted(track["track"] for track in tracks.values()) == [1, 2, 3]
    assert times == {
        name: pytest.approx(span, abs=0.4)
        for name, span in {"Ana": (1, 3), None: (1, 3), "Bo": (3, 5)}.items()
    }


def test_a_long_clip_gives_a_stranger_no_more_chances(gallery, cast, tmp_path):
    (short,), (long,) = (
        gallery.identify_video(film(tmp_path / f"{seconds}.avi", cast, (seconds, "stranger")))
        for seconds in (1.5, 12)
    )
    assert long.frames > 7 * short.frames and long.match is None
    assert long.candidates[0].score == pytest.approx(short.candidates[0].score, abs=0.03)


def test_unlit_frames_are_skipped_whichever_comes_first():
    for pattern in ([100, 9], [9, 100], [30, 30, 100], [50]):
        levels = pattern * 60
        given = (Frame(n, n / 30, np.full((8, 8, 3), level)) for n, level in enumerate(levels))
        kept = [levels[frame.number] for frame in lit_frames(given)]
        assert set(kept) == {max(pattern)} and len(levels) / 4.5 < len(kept) <= len(levels) / 3


def test_enrolment_keeps_a_few_different_frames_and_can_be_rebuilt(cast, tmp_path):
    clip = film(tmp_path / "ana.avi", cast, (3, "Ana"), strobe=True)
    command = "enroll", tmp_path / "g", clip, "--name", "Ana"
    (first,), (second,) = records(*command), records(*command)
    assert 2 <= first["added"] <= len(cast["Ana"][1]) and second["added"] == 0
    run("gallery", "rebuild", tmp_path / "g", "--model", "edgeface-xxs")
    assert Gallery(tmp_path / "g").identify(cast["Ana"][0])[0].match == "Ana"


@pytest.mark.parametrize("scenes", [[(2, "Ana", "Bo")], [(2, "Ana"), (2, "Bo")]])
def test_enrolment_refuses_two_people(gallery, cast, tmp_path, scenes):
    with pytest.raises(InputError, match="more than one person"):
        gallery.enroll("Cy", film(tmp_path / "two.avi", cast, *scenes))


def test_a_look_alike_who_takes_the_same_place_is_not_enrolled_too(data, tmp_path):
    alike = {n: (None, sorted(data.glob(f"rap3df/NIR/{n}/*"))) for n in ("9L29SWS", "KPMCARJ")}
    clip = film(tmp_path / "two.avi", alike, (3, "9L29SWS"), (1.5, "KPMCARJ"))
    with pytest.raises(InputError, match="more than one person"):
        Gallery(tmp_path / "g").enroll("Cy", clip)


def test_videos_that_give_nothing(gallery, cast, tmp_path):
    (tmp_path / "text.mp4").write_text("not a video")
    whole = film(tmp_path / "cut.avi", cast, (4, "Ana")).read_bytes()
    (tmp_path / "cut.avi").write_bytes(whole[: len(whole) // 3])
    clips = film(tmp_path / "empty.avi", cast, (1,)), "text.mp4", "absent.mp4", "cut.avi"
    results = records("identify", gallery.path, *clips, status=1, cwd=tmp_path)
    assert [r.get("error") or r["match"] for r in results] == [
        "no_face",
        "unreadable",
        "unreadable",
        "Ana",
        "unreadable",
    ]


def test_a_stream_answers_while_the_face_is_there_and_hides_its_password(gallery, cast, caplog):
    class Camera(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace;boundary=frame")
            self.end_headers()
            for frame in frames(cast, (3, "Ana")):
                jpeg = cv2.imencode(".jpg", frame)[1].tobytes()
                head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(
                    jpeg
                )
                self.wfile.write(head + jpeg + b"\r\n")

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Camera) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        address = f"127.0.0.1:{server.server_port}/live"
        tracks = list(gallery.identify_video(f"http://door:secret@{address}?pwd=secret"))
        server.shutdown()
    assert "stopped sending" in caplog.text and "secret" not in caplog.text
    assert [(t.path, t.match, t.final) for t in tracks] == [
        (f"http://{address}", "Ana", f) for f in (False, True)
    ]


def test_a_camera_is_opened_by_its_index(gallery, cast, tmp_path, monkeypatch):
    clip, real = film(tmp_path / "camera.avi", cast, (1, "Bo")), cv2.VideoCapture
    monkeypatch.setattr(cv2, "VideoCapture", lambda index: real({2: str(clip)}[index]))
    assert [track.match for track in gallery.identify_video("2")][-1] == "Bo"
