"""The manual's examples. `sh` and `python` blocks run; `shell` blocks wait or take long."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import pytest
from support import ROOT

from nirvis.cli import app

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)


def name_of(page):
    return page.name


@pytest.fixture
def desk(data, drawn, tmp_path):
    """The files that the examples speak of."""
    faces = data / "rap3df"
    *people, visitor = sorted(path.parent.name for path in faces.glob("VIS/*/front.png"))[:11]
    for person in people:
        (tmp_path / "photos" / person).mkdir(parents=True)
        shutil.copy(faces / "VIS" / person / "front.png", tmp_path / "photos" / person)
        for spectrum in ("VIS", "NIR"):
            shutil.copytree(
                faces / spectrum / person, tmp_path / "door-pictures" / spectrum / person
            )
    cv2.imwrite(tmp_path / "visitor.jpg", cv2.imread(faces / "VIS" / visitor / "front.png"))
    frame = cv2.imread(shutil.copy(faces / "NIR" / visitor / "front.png", tmp_path / "frame.png"))
    clip = cv2.VideoWriter(tmp_path / "clip.mp4", cv2.VideoWriter.fourcc(*"mp4v"), 10, (118, 148))
    for _ in range(10):
        clip.write(frame[:148, :118].copy())
    clip.release()
    (tmp_path / "badges").mkdir()
    shutil.copy(tmp_path / "visitor.jpg", tmp_path / "badges/Jane Doe.jpg")
    (tmp_path / "staff.csv").write_text("name,id,path\nJane Doe,007,badges/Jane Doe.jpg\n")
    (tmp_path / "CASIA").symlink_to(drawn)
    return tmp_path


@pytest.mark.parametrize(
    "page", [p for p in PAGES if {"sh", "python"} & dict(blocks(p)).keys()], ids=name_of
)
def test_the_examples_run(page, desk):
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    runners = {"sh": ["sh", "-ec"], "python": [sys.executable, "-c"]}
    for language, code in blocks(page):
        if language == "toml":  # Its first line is a comment with the file's name.
            (desk / code.split()[1]).write_text(code)
        elif language in runners:
            command = [*runners[language], code]
            result = subprocess.run(command, cwd=desk, env=env, capture_output=True, text=True)
            assert result.returncode == 0, f"{code}\n{result.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_other_commands_parse_and_the_links_lead_somewhere(page):
    for language, code in blocks(page):
        for line in re.findall(r"^nirvis ([a-z].*)", code, re.M) if language == "shell" else []:
            command, words = app, shlex.split(line, comments=True)
            while hasattr(command, "commands"):
                command = command.commands[words.pop(0)]
            assert command.make_context("nirvis", words).args == []
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
