"""The published networks, ready to run.

Building one takes longer than a picture does, so the optimised graph is kept in the cache.
"""

import hashlib
import tempfile
import zipfile
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from nirvis.errors import NirvisError
from nirvis.networks import runtime, weights
from nirvis.networks.runtime import Network
from nirvis.storage.files import atomic_write, cache_folder

_GRAPHS = Path(__file__).with_name("graphs")
_MEMBER = "graph.onnx"


def published_network(name: str, file: Path | None = None) -> Network:
    """`file` is a copy of its weights whose checksum is known to be right."""
    build = partial(_build, name, file or weights.fetch(name))
    if runtime.offers_cuda():
        return Network(build)
    path = cache_folder() / "optimised" / f"{name}.{_mark(name)}.zip"
    with suppress(Exception), zipfile.ZipFile(path) as archive:
        return Network(build, archive.read(_MEMBER))  # Its checksum shows any damage.
    graph = build()
    try:
        return Network(graph, _keep_optimised(graph, path))
    except (OSError, NirvisError):  # A cache that can't be written only costs time.
        return Network(graph)


def _mark(name: str) -> str:
    """Changes with anything that the optimised graph depends on."""
    sources = [
        (file.stat().st_size, file.stat().st_mtime_ns) for file in sorted(_GRAPHS.glob("*.*"))
    ]
    cpu = np.show_config("dicts").get("SIMD Extensions")
    facts = weights.PUBLISHED[name].sha256, runtime.VERSION, cpu, sources
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def _build(name: str, file: Path) -> bytes:
    from nirvis.networks import graphs
    from nirvis.networks.checkpoint import read_checkpoint

    if name == "yunet":
        return graphs.with_free_size(file.read_bytes())
    if name == "face-mesh":
        return graphs.face_mesh(file.read_bytes())
    return graphs.recogniser(name, read_checkpoint(file)).SerializeToString()


def _keep_optimised(graph: bytes, path: Path) -> bytes:
    with atomic_write(path) as file, tempfile.TemporaryDirectory() as folder:
        try:
            runtime.save_optimised(graph, Path(folder, _MEMBER), portable=False)
        except Exception as error:  # Its word for a full disk.
            raise OSError(error) from error
        optimised = Path(folder, _MEMBER).read_bytes()
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr(_MEMBER, optimised)
    for older in set(path.parent.glob(f"{path.name.partition('.')[0]}.*.zip")) - {path}:
        older.unlink(missing_ok=True)
    return optimised
