import base64
import re
import shutil

import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from support import records, run

from benchmarks.clips import write
from benchmarks.faces import pixels_of
from nirvis.media.feed import every_frame
from nirvis.reports.words import against


def test_the_sheet_stands_alone_and_names_stay_text(door, cast, film, tmp_path):
    door.rename("Bo", "<script>Bo")
    clip = write(tmp_path / "c.mp4", film((1,), (1, "Bo", "stranger")))
    run(
        "identify",
        door.path,
        cast["Ana"][1][0],
        clip,
        "absent.png",
        "--sheet",
        tmp_path / "s.html",
        status=1,
    )
    page = (tmp_path / "s.html").read_text()
    assert "Ana (id 007)" in page and "&lt;script&gt;Bo" in page and "<script" not in page
    assert page.count("needed") == 3 and page.count("0:01.") >= 2 and "absent.png" in page
    sources = re.findall(r'(?:src|href)="([^"]*)"', page)
    crops = [base64.b64decode(source.removeprefix("data:image/jpeg;base64,")) for source in sources]
    assert sorted(str(door.identify(crop)[0].match) for crop in crops) == [
        "<script>Bo",
        "Ana",
        "None",
    ]


def green(pixels):
    return (np.abs(np.atleast_3d(pixels).astype(int) - (0x5B, 0xD1, 0x8B)).max(axis=2) < 45).sum()


def test_annotating_marks_faces_and_overwrites_nothing(door, data, cast, film, tmp_path):
    for folder in "ab":
        (tmp_path / folder).mkdir()
        cv2.imwrite(tmp_path / folder / "x.png", pixels_of(cast["Ana"][1][0]).astype("u2") * 4)
    shutil.move(write(tmp_path / "c.mp4", film((1,), (2, "Ana"), (1,))), tmp_path / "a/x.mp4")
    before = (tmp_path / "a/x.mp4").read_bytes()
    assert len(records("identify", door.path, "a", "b", "--annotate", "a", cwd=tmp_path)) == 3
    assert (tmp_path / "a/x.mp4").read_bytes() == before
    for name in ("x.annotated.jpg", "x-2.annotated.jpg"):
        assert green(pixels := pixels_of(tmp_path / "a" / name)) > 300 and pixels.mean() > 20
    frames = list(every_frame(tmp_path / "a/x.annotated.mp4"))
    assert len(frames) == 60 and abs(frames[-1].seconds - 59 / 15) < 0.01
    assert [green(frames[n].pixels) > 300 for n in (5, 20, 35, 55)] == [False, True, True, False]


@given(st.floats(0, 1), st.floats(1e-4, 0.1))
def test_a_near_miss_never_looks_like_a_tie(score, short_by):
    shown, _, needed, _ = against(score, score + short_by).split()
    assert float(shown) < float(needed)
