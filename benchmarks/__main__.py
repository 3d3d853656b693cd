"""python -m benchmarks DATA [NAME...], where DATA holds the folders rap3df and london."""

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
    "scale": ["casia"],
}
_ACCURACY = ["adapt", "london", "pca"]
_MODULES = {name: module for module, names in _SPEED.items() for name in names}


def _run(name: str, data: Path) -> None:
    module = import_module(f"benchmarks.{_MODULES.get(name, 'accuracy')}")
    with tempfile.TemporaryDirectory() as scratch:
        getattr(module, name)(data, Path(scratch))


def main() -> None:
    known = [*_MODULES, *_ACCURACY]
    parser = argparse.ArgumentParser("python -m benchmarks")
    parser.add_argument("data", type=Path, help="the folder that holds rap3df and london")
    parser.add_argument("names", nargs="*", help=f"of {', '.join(known)}; by default all of speed")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(known):
        parser.error(f"there is no benchmark {min(unknown)}")
    print("A ratio is the peer's time over ours.")
    failed = False
    for name in arguments.names or _MODULES:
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
