"""python -m benchmarks DATA [NAME...], where DATA holds the folders of faces."""

import argparse
import multiprocessing
import sys
import tempfile
from importlib import import_module
from pathlib import Path

_SPEED = {
    "pictures": ["embed", "api", "start", "memory"],
    "kernels": ["dsift", "fcbf", "metrics"],
    "networks": ["lightcnn", "training"],
    "search": ["search"],
    "service": ["service", "overload"],
    "features": ["features"],
    "video": ["video"],
    "scale": ["casia"],
}
_ON_REQUEST = {
    "accuracy": ["adapt", "london", "pca"],
    "decisions": ["groups", "spoilt", "names", "rates"],
    "mistakes": ["conflicts", "rebuild"],
    "tracks": ["changes", "operators", "found", "ghosts"],
    "watching": ["latency", "lingerers", "cameras", "learning"],
    "enrolling": ["enrolling"],
    "scale": ["fold", "protocol"],
}
_MODULES = {
    name: module for part in (_SPEED, _ON_REQUEST) for module in part for name in part[module]
}


def _run(name: str, data: Path) -> None:
    module = import_module(f"benchmarks.{_MODULES[name]}")
    with tempfile.TemporaryDirectory() as scratch:
        getattr(module, name)(data, Path(scratch))


def main() -> None:
    known = list(_MODULES)
    parser = argparse.ArgumentParser("python -m benchmarks")
    parser.add_argument("data", type=Path, help="the folder that holds rap3df, lfw and the rest")
    parser.add_argument("names", nargs="*", help=f"of {', '.join(known)}; by default all of speed")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(known):
        parser.error(f"there is no benchmark {min(unknown)}")
    print("A ratio is the peer's time over ours.")
    failed = False
    for name in arguments.names or [name for names in _SPEED.values() for name in names]:
        print(name, flush=True)
        # A process each, so that none inherits another's threads or allocator.
        job = multiprocessing.get_context("fork").Process(
            target=_run, args=(name, arguments.data.absolute())
        )
        job.start()
        job.join()
        failed |= job.exitcode != 0
    sys.exit(failed)


if __name__ == "__main__":
    main()
