from itertools import count

import numpy as np
import pytest
from support import records, run

from benchmarks import clips, faces, tracks
from benchmarks.clips import write
from benchmarks.faces import pixels_of
from nirvis import Gallery, InputError, Model
from nirvis.media.feed import paced
from nirvis.media.frame import Frame


def strobed(frames, gains):
    for number, frame in enumerate(frames):
        yield np.clip(frame * float(gains[number % len(gains)]), 0, 255).astype(np.uint8)


@pytest.mark.parametrize("gains", [[1], [0.08, 1], [1, 4], [4, 0.05, 1]], ids=str)
def test_each_face_gets_one_record_with_its_times(door, film, tmp_path, gains):
    frames = strobed(film((1,), (2, "Ana", "stranger"), (2, "Bo")), gains)
    found = records("identify", door.path, write(tmp_path / "door 1.mp4", frames))
    spans = {}
    for track in sorted(found, key=lambda track: track["end"]):
        spans[track["match"]] = min(track["start"], spans.get(track["match"], [9])[0]), track["end"]
    assert spans == {
        name: pytest.approx(span, abs=0.7)
        for name, span in {"Ana": (1, 3), None: (1, 3), "Bo": (3, 5)}.items()
    }
    # The stranger cuts between strong poses, and a burnt frame can stand between two of them.
    assert sorted(track["track"] for track in found) in ([1, 2, 3], [1, 2, 3, 4] * (4 in gains))
    for track in found:
        assert track["start"] <= track["best"] <= track["end"] and track["quality"] > 0.6
        assert gains[round(track["best"] * clips.RATE) % len(gains)] == 1
        assert track["id"] == ("007" if track["match"] == "Ana" else None)


@pytest.mark.parametrize("rate", [10, 15, 25, 30, 60])
@pytest.mark.parametrize("period", [2, 3])
def test_every_phase_of_a_strobe_is_looked_at(rate, period):
    looks = list(paced(Frame(n, n / rate, list) for n in range(10 * rate)))
    assert 70 <= len(looks) <= 101
    for second in range(9):
        phases = {f.number % period for f in looks if second <= f.seconds < second + 2}
        assert len(phases) == period


def test_a_long_clip_gives_a_stranger_no_more_chances(door, film, tmp_path):
    (short,), (long,) = (
        door.identify_video(write(tmp_path / f"{seconds}.mp4", film((seconds, "stranger"))))
        for seconds in (1.5, 12)
    )
    assert long.frames > 6 * short.frames and long.match is None
    assert long.candidates[0].score < short.candidates[0].score + 0.04


def test_a_name_does_not_pass_through_a_blur(data, tmp_path):
    people = sorted(data.glob("london/*/"))[faces.HALF][:20]
    photos, shots = ([p / f"{mood}_front.jpg" for p in people] for mood in ("smiling", "neutral"))
    assert tracks.run_on(tmp_path, photos, shots, 10) == (0, 0, 10)


def test_work_goes_only_where_something_happens(door, cast, tmp_path, monkeypatch):
    scene, embedded, embed = clips.room(640, 360), count(), Model.embed_face
    monkeypatch.setattr(Model, "embed_face", lambda *given: next(embedded) * 0 or embed(*given))
    frames = [*clips.empty(scene, 3), *clips.passing(scene, [pixels_of(cast["Ana"][1][0])], 6)]
    (track,) = door.identify_video(write(tmp_path / "c.mp4", clips.noisy(frames)))
    assert track.match == "Ana" and track.end > 8.5 and next(embedded) <= 30


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_camera_that_is_mounted_askew(door, film, tmp_path, turns):
    frames = (np.rot90(frame, turns) for frame in film((1,), (2, "Ana"), (2,), (2, "Bo")))
    assert [t.match for t in door.identify_video(write(tmp_path / "c.mp4", frames))] == [
        "Ana",
        "Bo",
    ]


def test_a_dim_face_that_fades_in_beside_a_window_is_found(door, film, tmp_path):
    def lit(number, frame):
        frame = (frame * min(number / 300, 0.12)).astype(np.uint8)
        frame[:, 250:] = 255
        return frame

    clip = write(tmp_path / "c.mp4", map(lit, count(), film((6, "Ana"))), crf="5")
    assert "Ana" in [track.match for track in door.identify_video(clip)]


def test_empty_scenes_give_no_track(data, tmp_path):
    assert tracks.ghost_tracks(data, tmp_path, 20) == []


def test_enrolment_keeps_a_few_different_frames_and_can_be_rebuilt(cast, film, tmp_path):
    clip = write(tmp_path / "ana.avi", strobed(film((3, "Ana")), [0.08, 1]), "mjpeg")
    command = "enroll", tmp_path / "g", clip, "--name", "Ana", "--no-faces"
    (first,), (second,) = records(*command), records(*command)
    assert 1 <= first["added"] <= 5 and second["added"] == 0
    run("gallery", "rebuild", tmp_path / "g", "--model", "edgeface-xxs")
    assert Gallery(tmp_path / "g").identify(cast["Ana"][0])[0].match == "Ana"


def test_enrolment_keeps_no_poor_frame_and_refuses_a_poor_clip(film, tmp_path):
    frames = list(film((3, "Bo")))
    blurred = [clips.smeared(frame, 0.035) for frame in frames]
    with Gallery(tmp_path / "g") as gallery:
        gallery.enroll("Bo", write(tmp_path / "part.mp4", blurred[:12] + frames[12:]))
        assert all(t.frame >= 12 and t.quality >= 0.6 for t in gallery.templates())
        with pytest.raises(InputError, match="blurred") as refusal:
            gallery.enroll("Cy", write(tmp_path / "all.mp4", blurred))
    assert refusal.value.kind == "poor_face"


@pytest.mark.parametrize("scenes", [[(2, "Ana", "Bo")], [(2, "Ana"), (2, "Bo")]])
def test_enrolment_refuses_two_people(film, tmp_path, scenes):
    with pytest.raises(InputError, match="more than one person"):
        Gallery(tmp_path / "g").enroll("Cy", write(tmp_path / "two.mp4", film(*scenes)))


def test_a_look_alike_who_takes_the_same_place_is_not_enrolled_too(data, tmp_path):
    scene, parts = np.zeros((240, 320), np.uint8), []
    for person, seconds in (("9L29SWS", 3), ("KPMCARJ", 1.5)):
        poses = [pixels_of(path) for path in sorted(data.glob(f"rap3df/NIR/{person}/*"))]
        parts += clips.passing(scene, poses, seconds, 0.62)
    with Gallery(tmp_path / "g") as gallery:
        try:
            gallery.enroll("Cy", write(tmp_path / "two.mp4", parts))
        except InputError as error:
            assert error.kind == "several_faces" and not gallery.templates()
        else:
            assert max(template.frame for template in gallery.templates()) < 45


def test_the_operator_who_starts_the_clip_is_not_the_one_enrolled(data, tmp_path):
    operator, subject = (data / f"london/{person}/neutral_front.jpg" for person in (140, 144))
    with Gallery(tmp_path / "g") as gallery:
        gallery.enroll("subject", tracks.operator_clip(tmp_path / "c.mp4", operator, subject))
        assert all(template.frame > 3 for template in gallery.templates())
        assert gallery.identify(subject)[0].match == "subject"
