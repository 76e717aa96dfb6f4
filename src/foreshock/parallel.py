"""Run one function over blocks of work, on threads or on a Dask cluster."""

import os
import sys
import threading
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sized
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache, partial
from numbers import Integral
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from threadpoolctl import ThreadpoolController

from foreshock.errors import InputError

if TYPE_CHECKING:
    from distributed import Client
    from rich.progress import Progress

Jobs: TypeAlias = "int | Client | None"
Block = TypeVar("Block")
Answer = TypeVar("Answer")

progress: ContextVar["Progress | None"] = ContextVar("progress", default=None)
"""Where long work shows how far it is. The command line sets it on a terminal."""

_inside_block = ContextVar("inside_block", default=False)


def run_blocks(
    function: Callable[[Block], Answer], blocks: Iterable[Block], *, jobs: Jobs = None, label: str | None = None
) -> Generator[Answer, None, None]:
    """Yield `function(block)` for each block, in order.

    `jobs` is a number of threads, None for every core that the process may use, or a Dask client. Only a few
    blocks run ahead of the consumer, so memory stays bounded and stopping early wastes little. A call made from
    inside a block runs on that block's thread.
    """
    total = len(blocks) if isinstance(blocks, Sized) else None
    if is_cluster(jobs):
        answers = _on_cluster(function, blocks, jobs)
    else:
        answers = _on_threads(function, blocks, min(thread_count(jobs), total or sys.maxsize))
    yield from tracked(answers, label, total)


def is_cluster(jobs: Jobs) -> bool:
    return hasattr(jobs, "submit")


def thread_count(jobs: Jobs) -> int:
    """How many threads `jobs` allows in this process."""
    if _inside_block.get():
        return 1
    if jobs is None or is_cluster(jobs):
        return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    if not isinstance(jobs, Integral) or jobs < 1:
        raise InputError(f"jobs must be at least 1, or a Dask client, not {jobs!r}. Leave it out to use every core.")
    return int(jobs)


def tracked(steps: Iterable[Answer], label: str | None, total: int | None = None) -> Iterator[Answer]:
    """Pass `steps` through, with a progress bar if one is being shown."""
    bars = progress.get()
    if bars is None or label is None or _inside_block.get():
        yield from steps
        return
    bar = bars.add_task(label, total=total)
    try:
        for step in steps:
            bars.advance(bar)
            yield step
    finally:
        bars.remove_task(bar)


def _on_threads(function: Callable[[Block], Answer], blocks: Iterable[Block], threads: int) -> Iterator[Answer]:
    with _single_threaded_blas():
        if threads == 1:
            yield from map(partial(_run, function), blocks)
        else:
            with ThreadPoolExecutor(threads) as pool:
                yield from _in_order(lambda block: pool.submit(_run, function, block), blocks, ahead=2 * threads)


def _on_cluster(function: Callable[[Block], Answer], blocks: Iterable[Block], client: Any) -> Iterator[Answer]:
    # The function and its shared arrays travel once. Unlike scattered data, a task outlives the death of a worker.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        shared = client.submit(_unchanged, function, pure=False)
    submit = partial(client.submit, _run_on_worker, shared, pure=False)
    yield from _in_order(submit, blocks, ahead=2 * max(sum(client.nthreads().values()), 2))


def _in_order(submit: Callable[[Block], Any], blocks: Iterable[Block], ahead: int) -> Iterator[Any]:
    running: deque[Any] = deque()
    try:
        for block in blocks:
            running.append(submit(block))
            if len(running) > ahead:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        for future in running:
            future.cancel()


def _run(function: Callable[[Block], Answer], block: Block) -> Answer:
    token = _inside_block.set(True)
    try:
        return function(block)
    finally:
        _inside_block.reset(token)


def _run_on_worker(function: Callable[[Block], Answer], block: Block) -> Answer:
    with _single_threaded_blas():
        return _run(function, block)


def _unchanged(value: Answer) -> Answer:
    return value


class _BlasLimit:
    """BLAS has one thread count for the whole process: the first caller lowers it and the last restores it."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.holders = 0
        self.limit: Any = None

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self.lock:
            if not self.holders:
                self.limit = _thread_pools(len(sys.modules)).limit(limits=1, user_api="blas")
            self.holders += 1
        try:
            yield
        finally:
            with self.lock:
                self.holders -= 1
                if not self.holders:
                    self.limit.restore_original_limits()


@lru_cache(maxsize=1)
def _thread_pools(modules_loaded: int) -> ThreadpoolController:
    """Finding the loaded libraries takes milliseconds, and only an import can add one."""
    return ThreadpoolController()


_single_threaded_blas = _BlasLimit()
