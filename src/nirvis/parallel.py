"""Spread a job over this machine's cores or a Dask cluster, through one function."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from itertools import chain, islice
from typing import Any, TypeVar

from nirvis.errors import NirvisError, missing_extra

Item = TypeVar("Item")
Middle = TypeVar("Middle")
Result = TypeVar("Result")

_PICTURES_PER_TASK = 32
_client: ContextVar[Any] = ContextVar("dask_client", default=None)


def cores() -> int:
    """The cores that this process may use, which a container can hold below the machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def cluster(scheduler: str | None) -> Iterator[None]:
    """Within this block, pictures and folds go to the workers of the Dask `scheduler`, if any."""
    if scheduler is None:
        yield
        return
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise missing_extra("cluster", "--scheduler") from error
    try:
        client = Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise NirvisError(f"no Dask scheduler answers at {scheduler} ({error})") from error
    token = _client.set(client)
    try:
        yield
    except KilledWorker as error:
        raise NirvisError("the same task ended several workers; do they lack memory?") from error
    finally:
        _client.reset(token)
        client.close()


def batched(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    rest = iter(items)
    return iter(lambda: list(islice(rest, size)), [])


def _in_order(submit: Callable[[Any], Any], items: Iterable[Any], ahead: int) -> Iterator[Any]:
    """Results in order, with few enough in flight that memory doesn't grow with the job."""
    pending: deque[Any] = deque()
    try:
        for item in items:
            pending.append(submit(item))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def threaded(
    function: Callable[[Item], Result], items: Iterable[Item], *, threads: int = 0
) -> Iterator[Result]:
    """`map` on `threads`, by default one a core, for work that releases the interpreter's lock."""
    rest = iter(items)
    first = list(islice(rest, 2))
    if len(first) < 2:
        yield from map(function, first)
        return
    threads = threads or cores()
    with ThreadPoolExecutor(threads) as pool:
        yield from _in_order(
            lambda item: pool.submit(function, item), chain(first, rest), 4 * threads
        )


def _apply(function: Callable[[Item], Result], items: list[Item]) -> list[Result]:
    return [function(item) for item in items]


def _itself(function: Any) -> Any:
    return function


def spread(
    function: Callable[[Item], Result], items: Iterable[Item], *, heavy: bool = False
) -> Iterator[Result]:
    """`map` on the cluster if there is one, else here. A `heavy` item uses every core itself."""
    client = _client.get()
    if client is None:
        return map(function, items) if heavy else threaded(function, items)
    # The function carries a model, so it travels once. As a task, and unlike scattered data,
    # it is made again if the worker that holds it dies.
    shared = client.submit(partial(_itself, function), key=f"job-{os.urandom(8).hex()}")
    tasks = batched(items, 1 if heavy else _PICTURES_PER_TASK)
    ahead = 4 * max(1, sum(client.nthreads().values()))
    submit = partial(client.submit, _apply, shared, pure=False)
    return chain.from_iterable(_in_order(submit, tasks, ahead))


def _both(first: Callable[[Any], Any], second: Callable[[list[Any]], Any], items: list[Any]) -> Any:
    return second(_apply(first, items))


def staged(
    first: Callable[[Item], Middle],
    second: Callable[[list[Middle]], list[Result]],
    items: Iterable[Item],
    batch: int,
) -> Iterator[Result]:
    """`first` takes the items one by one, while `second` takes its results in batches.

    So the cores go on finding faces while a GPU encodes. A cluster's worker does both in turn.
    """
    if _client.get() is None:
        return chain.from_iterable(threaded(second, batched(threaded(first, items), batch)))
    tasks = batched(items, _PICTURES_PER_TASK)
    return chain.from_iterable(spread(partial(_both, first, second), tasks, heavy=True))


def is_leader() -> bool:
    """False in all but the first of torchrun's processes: only that one writes files."""
    return "WORLD_SIZE" not in os.environ or os.environ.get("RANK", "0") == "0"
