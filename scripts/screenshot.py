"""Take docs/console.png: the console at work on drawn faces.

python -m scripts.screenshot    # needs chromium and mediamtx
"""

import re
import shutil
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import cv2
import numpy as np
from playwright.sync_api import sync_playwright

import nirvis
from benchmarks import clips, servers
from benchmarks.measure import NIRVIS
from nirvis.datasets.drawing import DrawnPerson

OUT = Path(__file__).parent.parent / "docs" / "console.png"
_ENROLLED = 6


def scene(people: list[np.ndarray]) -> np.ndarray:
    frame = clips.room(640, 360, len(people)).astype(np.float32) / 2
    for place, person in enumerate(people, 1):
        face = cv2.resize(person, None, fx=1.4, fy=1.4)
        edge = np.zeros(face.shape, np.float32)
        edge[12:-12, 12:-12] = 1
        left = 640 * place // (len(people) + 1) - face.shape[1] // 2
        part = frame[55 : 55 + len(face), left : left + face.shape[1]]
        part += cv2.blur(edge, (21, 21)) * (face - part)
    return frame.astype(np.uint8)


def main() -> None:
    rng = np.random.default_rng(3)
    # The picture shows the console, not accuracy: the cameras see the very pictures enrolled.
    people = [DrawnPerson(rng).picture("nir", rng)[0] for _ in range(_ENROLLED + 1)]
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        folder = Path(scratch)
        with nirvis.Gallery(folder / "g") as gallery:
            for number, person in enumerate(people[:_ENROLLED], 1):
                gallery.enroll(f"Drawn {number}", person, force=True)
        rtsp = stack.enter_context(servers.mediamtx(folder, servers.free_port()))
        shown = {"door": people[:2], "yard": people[-1:]}
        for name, present in shown.items():
            clip = clips.write(folder / f"{name}.mp4", [scene(present)] * 15, bf="0")
            stack.enter_context(servers.publishing(clip, rtsp + name))
        command = [*NIRVIS, "serve", folder / "g", "--port=0"]
        command += [f"--camera={name}={rtsp}{name}" for name in shown]
        server = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        stack.callback(server.terminate)
        quiet = ["--disable-background-networking", "--disable-component-update"]
        chromium = stack.enter_context(sync_playwright()).chromium
        browser = chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        page = browser.new_page(viewport={"width": 1160, "height": 470})
        page.goto(re.search(r"http://\S+", server.stdout.readline())[0])
        page.wait_for_timeout(8000)
        page.screenshot(path=OUT)


if __name__ == "__main__":
    main()
