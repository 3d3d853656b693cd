"""Progress bars and messages. Both go to standard error, and bars only to a terminal."""

import logging
import sys
from collections.abc import Iterable
from typing import TypeVar

log = logging.getLogger("nirvis")

T = TypeVar("T")


def track(items: Iterable[T], label: str, total: int | None = None) -> Iterable[T]:
    if total == 1 or not (sys.stderr and sys.stderr.isatty()):
        return items
    from tqdm import tqdm

    return tqdm(items, desc=label, total=total, leave=False, delay=1)
