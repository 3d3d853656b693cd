"""One probe against a large gallery."""

import time
from pathlib import Path

import faiss
import numpy as np

import nirvis
from benchmarks import inputs
from benchmarks.measure import NIRVIS, calls, compare, note, process
from nirvis.arrays import unit

_STEP, _PROBES = 100_000, 20


def search(data: Path, scratch: Path) -> None:
    rng, path = np.random.default_rng(0), scratch / "g"
    exact, enrolling = faiss.IndexFlatIP(512), 0.0
    with nirvis.Gallery(path) as gallery:
        for size in (_STEP, 10 * _STEP):
            for start in range(exact.ntotal, size, _STEP):
                vectors = unit(rng.standard_normal((_STEP, 512), np.float32))
                names, began = list(map(str, range(start, start + _STEP))), time.perf_counter()
                gallery.enroll_embeddings(names, vectors, modality="vis")
                enrolling += time.perf_counter() - began
                exact.add(vectors)
            # Half are enrolled people, and half strangers, whose best scores lie close together.
            probes = unit(rng.standard_normal((_PROBES, 512), np.float32))
            probes[::2] = unit(probes[::2] + vectors[: _PROBES // 2])

            def ours(probes: np.ndarray = probes) -> list[int]:
                found = (gallery.search(probe, modality="nir") for probe in probes)
                return [int(face.candidates[0].name) for face in found]

            def theirs(probes: np.ndarray = probes) -> list[int]:
                return [int(exact.search(probe[None], 3)[1][0, 0]) for probe in probes]

            costs = [cost.per(_PROBES) for cost in calls(ours, theirs, rounds=3)]
            compare(f"One probe against {size:,} templates", costs[0], "FAISS flat", costs[1])
            note(f"same top answer for {np.equal(ours(), theirs()).sum()} of {_PROBES} probes")
            whole = process(
                *NIRVIS, "identify", path, inputs.protocol(data).probes[0].source.content
            )
            note(f"nirvis identify, whole process: {whole}; FAISS holds {size / 512:,.0f} MiB")
            note(
                f"enrolling took {enrolling:.0f} s; the file has {path.stat().st_size >> 20:,} MiB"
            )
