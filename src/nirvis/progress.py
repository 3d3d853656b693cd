"""Progress bars and messages. Both go to standard error, and bars only to a terminal."""

import logging
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

log = logging.getLogger("nirvis")

T = TypeVar("T")


def track(items: Iterable[T], label: str, total: int | None = None) -> Iterable[T]:
    return tqdm(items, desc=label, total=total, disable=None, leave=False, delay=1)
