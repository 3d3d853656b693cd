"""Settings of the whole process. They are for the command line to make, never for the library."""

import io
import logging
import os
import sys
import warnings

from nirvis.cli.output import PlainFormatter


def prepare() -> None:
    # Each picture has a thread of its own. OpenCV's helper threads would only spin beside them.
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    handler = logging.StreamHandler()
    handler.setFormatter(PlainFormatter())
    log = logging.getLogger("nirvis")
    log.handlers, log.propagate = [handler], False
    log.setLevel(logging.INFO)
    # The limit on pictures lies between Pillow's warning and its error.
    warnings.filterwarnings("ignore", "Image size .* could be decompression bomb")
    if isinstance(sys.stdout, io.TextIOWrapper):  # Not every terminal can show every name.
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)


def keep_freed_memory() -> None:
    """glibc hands large tensors back to the kernel, and each step then faults them in again."""
    import ctypes
    import platform

    if platform.libc_ver()[0] == "glibc":
        mallopt, trim_threshold, mmap_max = ctypes.CDLL(None).mallopt, -1, -4
        mallopt(mmap_max, 0)
        mallopt(trim_threshold, 2**30)
