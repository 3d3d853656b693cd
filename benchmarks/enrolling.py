"""Enrolment beside another checkout, whose src folder BEFORE names."""

import os
import sys
from pathlib import Path

from benchmarks.measure import NIRVIS, compare, note, process

_VECTORS = """
import sys, time, numpy as np, nirvis
vectors = np.random.default_rng(0).standard_normal((100_000, 512), np.float32)
with nirvis.Gallery(sys.argv[1]) as gallery:
    for start in range(0, 10**6, len(vectors)):
        names = [f"Person {start + n}" for n in range(len(vectors))]
        gallery.enroll_embeddings(names, vectors, modality="vis")
"""


def enrolling(data: Path, scratch: Path) -> None:
    """10,000 different people, so that every one must be searched for among the rest."""
    photos = [*sorted(data.glob("lfw/*/1.jpg")), *sorted(data.glob("fairface/*.jpg"))][:10_000]
    for number, photo in enumerate(photos):
        (folder := scratch / "people" / str(number)).mkdir(parents=True)
        (folder / photo.name).symlink_to(photo)
    versions = {"ours": ("env",), "before": ("env", f"PYTHONPATH={os.environ['BEFORE']}")}

    def run(version: str, *command: object) -> object:
        (scratch / "g").unlink(missing_ok=True)
        cost = process(*versions[version], *command)
        note(f"{version}: the file has {(scratch / 'g').stat().st_size >> 20:,} MiB")
        return cost

    for work, command in {
        "10,000 pictures": (*NIRVIS, "enroll", scratch / "g", scratch / "people", "--json"),
        "A million vectors": (sys.executable, "-c", _VECTORS, scratch / "g"),
    }.items():
        ours, before = (run(version, *command) for version in versions)
        compare(work, ours, "before", before)
