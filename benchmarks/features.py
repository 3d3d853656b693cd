"""What has no peer, at a usual size and at ten times that."""

import time
from pathlib import Path

import numpy as np

import nirvis
from benchmarks import inputs
from benchmarks.measure import NIRVIS, call, calls, note, process
from nirvis.arrays import unit
from nirvis.decision import Embedded
from nirvis.visits.log import Entry, Look


def _gallery_and_visits(path: Path, size: int) -> None:
    rng = np.random.default_rng(0)
    vectors, strangers = (unit(rng.normal(size=(count, 512))) for count in (size, size // 5))
    with nirvis.Gallery(path) as gallery:
        gallery.enroll_embeddings([f"Person {n}" for n in range(size)], vectors, modality="vis")
        (deciding,) = calls(lambda: [gallery.search(vector) for vector in vectors[:100]], rounds=3)
        note(f"{size:,} people: a decision {deciding.per(100)}; check {call(gallery.check)}")

        def visit(number: int) -> Entry:
            seen = unit(strangers[number % len(strangers)] + 0.02 * rng.normal(size=512))
            look = Look(Embedded(seen, None, quality=0.9), gallery.model.fingerprint, None)
            start = time.time() - number
            return Entry(f"v{number}", "door", start, start, None, None, [look], True)

        gallery.core.visit_log(create=True).record(map(visit, range(size)), with_faces=False)
        visits = nirvis.Visits(gallery)
        note(f"{size:,} visits: listing {call(visits.find)}; grouping {call(visits.groups)}")


def features(data: Path, scratch: Path) -> None:
    for size in (1000, 10_000):
        _gallery_and_visits(scratch / f"{size}.gallery", size)
    inputs.enrolled(data, scratch / "g").close()
    for count in (60, 600):
        inputs.frames(data, scratch / f"{count}", count)
        command = *NIRVIS, "identify", scratch / "g", scratch / f"{count}"
        plain, with_sheet = process(*command), process(*command, "--sheet", scratch / "a.html")
        note(f"identify, {count} frames: {plain}; with --sheet: {with_sheet}")
