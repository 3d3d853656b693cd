"""Settings of the whole process. They are for the command line to make, never for the library."""

import gc
import io
import logging
import os
import sys
import threading
import warnings
from contextlib import suppress
from typing import NoReturn

from nirvis.cli.output import PlainFormatter
from nirvis.errors import NirvisError


def _is_quick() -> bool:
    """These commands may be over in a fifth of a second, so starting and ending count."""
    return sys.argv[1:2] in (["embed"], ["enroll"], ["identify"], ["verify"])


def prepare() -> None:
    # Each picture has a thread of its own. OpenCV's helper threads would only spin beside them.
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    if _is_quick():  # So would OpenBLAS's, which also take time to start.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        keep_freed_memory()
    gc.set_threshold(50_000)  # Imports make many objects, and none of them is garbage.
    handler = logging.StreamHandler()
    handler.setFormatter(PlainFormatter())
    log = logging.getLogger("nirvis")
    log.handlers, log.propagate = [handler], False
    log.setLevel(logging.INFO)
    # The limit on pictures lies between Pillow's warning and its error.
    warnings.filterwarnings("ignore", "Image size .* could be decompression bomb")
    if isinstance(sys.stdout, io.TextIOWrapper):  # Not every terminal can show every name.
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)


def load_face_finder() -> None:
    """Meanwhile, so that its networks are ready when the recogniser is. It downloads nothing."""
    from nirvis.faces.find import load_networks
    from nirvis.networks.weights import local_copy

    def load() -> None:
        with suppress(NirvisError):  # The first picture will meet it again.
            load_networks()

    if local_copy("yunet") and local_copy("face-mesh"):
        threading.Thread(target=load).start()


def end(status: int) -> NoReturn:
    if _is_quick() and threading.active_count() == 1:
        with suppress(OSError, AttributeError):
            sys.stdout.flush()
        os._exit(status)  # Its files are closed, and taking the libraries apart would take longer.
    sys.exit(status)


def keep_freed_memory() -> None:
    """glibc gives large arrays back to the kernel, and each step or picture faults them in anew."""
    import ctypes
    import platform

    if platform.libc_ver()[0] == "glibc":
        mallopt, trim_threshold, mmap_max = ctypes.CDLL(None).mallopt, -1, -4
        mallopt(mmap_max, 0)
        mallopt(trim_threshold, 2**30)
