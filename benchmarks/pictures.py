"""From frames to embeddings and names, through the command line and Python."""

import sys
from functools import partial
from importlib.util import find_spec
from itertools import cycle
from pathlib import Path

import numpy as np

import nirvis
from benchmarks import inputs, peers
from benchmarks.measure import NIRVIS, calls, compare, in_turns, note, process
from nirvis.errors import attempt
from nirvis.networks import weights

_PLAIN = "the plain recipe"
_IMPORTS = "import numpy, cv2, onnxruntime"


def plain_files(scratch: Path) -> tuple[str, str]:
    nirvis.export("edgeface-xs", scratch / "edgeface.onnx")
    return str(weights.fetch("yunet")), str(scratch / "edgeface.onnx")


def _named(data: Path, embed: peers.Embed, npz: Path, truth: dict[str, str]) -> str:
    photos = {s.subject: embed(str(s.source.content)) for s in inputs.protocol(data).gallery}
    people = [person for person, vector in photos.items() if vector is not None]
    with np.load(npz) as found:
        best = (found["embeddings"] @ np.array([photos[p] for p in people]).T).argmax(axis=1)
        right = sum(truth[path] == people[i] for path, i in zip(found["paths"], best, strict=True))
    return f"found {len(best)} faces and ranked the right person first for {right}"


def embed(data: Path, scratch: Path) -> None:
    files, model = plain_files(scratch), nirvis.load_model()
    ours, theirs = scratch / "ours.npz", scratch / "theirs.npz"
    inputs.enrolled(data, scratch / "g").close()
    for count, width, height in [(1, 640, 480), (600, 640, 480), (100, 1920, 1080)]:
        folder, work = scratch / f"{count}", f"{count} of {width}x{height}, whole process"
        truth = inputs.frames(data, folder, count, width, height)
        embedding, identifying, plain = in_turns(
            partial(process, *NIRVIS, "embed", folder, "--out", ours),
            partial(process, *NIRVIS, "identify", scratch / "g", folder),
            partial(process, sys.executable, peers.__file__, folder, theirs, "plain", *files),
            rounds=3,
        )
        compare(f"nirvis embed, {work}", embedding, _PLAIN, plain)
        compare(f"nirvis identify, {work}", identifying, f"{_PLAIN}, embedding only", plain)
        if count > 1:
            note(f"nirvis {_named(data, model.embed, ours, truth)}")
            note(f"{_PLAIN} {_named(data, peers.plain(*files), theirs, truth)}")
        if count == 600 and find_spec("dlib"):
            inputs.frames(data, scratch / "few", 100)
            dlib = process(sys.executable, peers.__file__, scratch / "few", theirs, "dlib")
            compare("nirvis embed, a frame of 600", embedding.per(600), "dlib", dlib.per(100))


def api(data: Path, scratch: Path) -> None:
    plain, model = peers.plain(*plain_files(scratch)), nirvis.load_model()
    for count, width, height in [(200, 640, 480), (20, 1920, 1080), (4, 4032, 3024)]:
        paths = list(inputs.frames(data, scratch / f"{width}", count, width, height))
        costs = calls(
            lambda paths=paths: list(model.embed_many(paths)),
            lambda paths=paths: [attempt(model.embed, path) for path in paths],
            lambda paths=paths: [plain(path) for path in paths],
            rounds=3,
        )
        many, single, theirs = (cost.per(count) for cost in costs)
        compare(f"Model.embed_many, a frame of {width}x{height}", many, _PLAIN, theirs)
        compare(f"Model.embed, a frame of {width}x{height}", single, _PLAIN, theirs)


def start(data: Path, scratch: Path) -> None:
    ours, theirs = in_turns(
        partial(process, *NIRVIS, "--help"),
        partial(process, "env", "ORT_DISABLE_TELEMETRY=1", sys.executable, "-c", _IMPORTS),
        rounds=11,
    )
    compare("nirvis --help", ours, _IMPORTS, theirs)


def memory(data: Path, scratch: Path) -> None:
    frames = cycle(inputs.frames(data, scratch / "frames", 1000))
    for count in (1000, 10_000):
        folder = scratch / f"{count}"
        for number, frame in zip(range(count), frames, strict=False):
            (person := folder / f"person-{number // 5}").mkdir(parents=True, exist_ok=True)
            (person / Path(frame).name).symlink_to(frame)
        embedding = process(*NIRVIS, "embed", folder, "--out", scratch / "out.npz")
        note(f"embed, {count:,} frames: {embedding}, of which results {count / 512:.0f} MiB")
        enrolling = process(*NIRVIS, "enroll", f"{folder}.g", folder, "--force")
        note(f"enroll, {count:,} frames: {enrolling}")
