import csv
import os
import shutil
import subprocess

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import SHARED, mutations, records, run

from benchmarks import servers
from benchmarks.clips import write
from nirvis import InputError
from nirvis.media.address import video_name
from nirvis.media.container import _Clock
from nirvis.media.feed import every_frame
from nirvis.media.kinds import kind_of

RAMP = np.add.outer(np.arange(48) * 2, np.arange(64) * 2).astype(np.uint8)


def troubles():
    if not (table := SHARED / "data/troubles/expected.csv").exists():
        return [("", "")]
    with table.open(encoding="utf-8") as file:
        return [(row["path"], row["expected"]) for row in csv.DictReader(file)]


@pytest.fixture(scope="module")
def answers(data, tmp_path_factory):
    gallery = tmp_path_factory.mktemp("troubles") / "g"
    run("enroll", gallery, data / "troubles/enrol")
    return records("identify", gallery, "probes", status=1, cwd=data / "troubles")


@pytest.mark.parametrize(("path", "expected"), troubles())
def test_each_trouble(answers, path, expected):
    own = [answer for answer in answers if answer["path"] == path]
    if expected == "no_face":
        assert [answer["error"] for answer in own] == ["no_face"]
        return
    (clean,) = (answer for answer in answers if answer["path"].endswith("clean.png"))
    (named,) = (answer for answer in own if answer["match"])
    assert named["match"] == expected and len(own) == 1 + ("beside" in path)
    assert named["candidates"][0]["score"] == pytest.approx(
        clean["candidates"][0]["score"], abs=0.1
    )


@pytest.fixture
def ffmpeg(tmp_path):
    """Converts a clip of 30 frames."""
    if not servers.program("ffmpeg"):
        pytest.skip("needs ffmpeg on the PATH")
    source = write(tmp_path / "source.mp4", [RAMP] * 30, crf="1")

    def ffmpeg(name, options):
        command = ["ffmpeg", "-v", "error", "-i", source, *options.split(), tmp_path / name]
        subprocess.run(command, check=True)
        return tmp_path / name

    return ffmpeg


@pytest.mark.parametrize(
    "options",
    [
        "-f h264",
        "-f mjpeg",
        "-f flv",
        "-f vob -r 25",
        "-f hevc -x265-params log-level=none",
        "-f nut -c:v rawvideo -pix_fmt gray12le",
        "-f matroska -c:v ffv1 -pix_fmt yuv444p10le",
        "-f matroska -c:v ffv1 -pix_fmt gbrp16le",
        "-f avi -c:v rawvideo -pix_fmt yuyv422",
        "-f mp4 -movflags frag_keyframe+empty_moov",
        "-f mp4 -vf scale=32:48,setsar=2",
        "-f mp4 -vf scale=64:24,setsar=1/2",
        "-f mpegts -output_ts_offset 9000",
    ],
)
def test_any_form_under_any_suffix_gives_the_same_frames(ffmpeg, options):
    clip = ffmpeg("recording.dat", options)
    frames = list(every_frame(clip))
    assert kind_of(clip) == "video" and len(frames) >= 30
    assert frames[0].seconds == 0 and 1.1 < frames[-1].seconds < 2.1
    grey = np.atleast_3d(frames[0].pixels)[..., 0]
    assert grey.shape == RAMP.shape and np.corrcoef(grey.ravel(), RAMP.ravel())[0, 1] > 0.99
    assert (grey.dtype == np.uint16) == options.endswith("le")


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_rotation_is_followed_as_ffmpeg_follows_it(ffmpeg, degrees, tmp_path):
    tagged = ffmpeg("tagged.mp4", f"-c copy -metadata:s:v rotate={degrees}")
    subprocess.run(["ffmpeg", "-v", "error", "-i", tagged, tmp_path / "upright.mp4"], check=True)
    ours, theirs = (next(every_frame(clip)).pixels for clip in (tagged, tmp_path / "upright.mp4"))
    assert np.abs(ours.astype(int) - theirs).mean() < 2 and np.abs(ours[0, 0] - RAMP[0, 0]) > 50


@pytest.mark.parametrize("suffix", ["avi", "mkv"])
def test_a_cut_file_gives_its_faces_and_then_an_error(door, film, tmp_path, suffix):
    whole = write(tmp_path / f"cut.{suffix}", film((6, "Ana")), "mjpeg").read_bytes()
    (tmp_path / f"cut.{suffix}").write_bytes(whole[: len(whole) // 3])
    track, failure = records("identify", door.path, f"cut.{suffix}", status=1, cwd=tmp_path)
    assert track["match"] == "Ana" and "breaks off" in failure["message"]


def test_videos_that_give_nothing(door, film, tmp_path):
    (tmp_path / "text.mp4").write_text("not a video")
    clips = write(tmp_path / "empty.mp4", film((1,))), "text.mp4", "absent.mp4", "ftp://a:b@c/d"
    results = records("identify", door.path, *clips, status=2, cwd=tmp_path)
    assert [result["error"] for result in results] == ["no_face"] + ["unreadable"] * 3


def test_damage_gives_frames_or_a_clear_error(tmp_path):
    refused = 0
    for data in mutations(write(tmp_path / "a.mkv", [RAMP] * 5).read_bytes(), 150):
        (tmp_path / "b.mkv").write_bytes(data)
        try:
            assert all(frame.pixels.size for frame in every_frame(tmp_path / "b.mkv"))
        except InputError:
            refused += 1
    assert refused


def test_a_playlist_in_a_file_opens_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "other.ts", [RAMP] * 5)
    hls = "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{}\n#EXT-X-ENDLIST\n"
    with servers.socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/other.ts"
        lists = ["ffconcat version 1.0\nfile other.ts\n", *map(hls.format, ["other.ts", address])]
        for text in lists:
            for name in ("list.mp4", "list.m3u8"):
                (tmp_path / name).write_text(text)
                with pytest.raises(InputError):
                    next(every_frame(name))
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_a_folder_is_read_by_content_and_says_what_it_passes_over(door, cast, film, tmp_path):
    (folder := tmp_path / "in").mkdir()
    shutil.copy(cast["Ana"][1][0], folder / "snapshot")
    write(tmp_path / "c.mkv", film((1, "Bo"))).rename(folder / "video.jpg")
    (folder / "notes.txt").write_text("notes\n" * 999)
    os.mkfifo(folder / "pipe.png")
    with av.open(str(folder / "sound.wav"), "w") as out:
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 800), "i2"), "s16", "mono")
        silence.sample_rate = 8000
        out.mux(out.add_stream("pcm_s16le", 8000).encode(silence))
    result = run("identify", door.path, folder, timeout=60)
    assert "snapshot: Ana" in result.stdout and " s: Bo" in result.stdout
    assert "passed over 3 files that are neither picture nor video" in result.stderr


@given(st.lists(st.none() | st.floats(0, 1e5)))
def test_the_clock_rises_from_zero_whatever_the_stamps(stamps):
    times = list(map(_Clock(0.04).at, stamps))
    assert times[:1] in ([], [pytest.approx(0, abs=1e-6)]) and times == sorted(set(times))


@given(st.text("abc/?@:#&=%\n", min_size=1, max_size=8))
def test_no_name_holds_a_password(noise):
    secret = f"X{noise}X"
    for form in (
        "rtsp://u:{}@cam/1",
        "http://cam/a?pwd={}",
        "rtsp://cam/user=u&psw={}",
        "rtsp//u:{}@cam",
        "u:{}@cam/1",
    ):
        assert "X" not in video_name(form.format(secret))
