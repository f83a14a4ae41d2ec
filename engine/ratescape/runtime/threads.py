"""One thread pool for serial `nogil` kernels. numba's own `parallel=True` aborts when two callers meet."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from ratescape.runtime.errors import InputError

Item = TypeVar("Item")
Output = TypeVar("Output")

_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_threads = _CORES


def _start_pool() -> None:
    global _pool
    _pool = ThreadPoolExecutor(max(_CORES, 4), thread_name_prefix="ratescape")


_start_pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_pool)  # a forked child inherits the pool but not its threads


def set_threads(threads: int | None) -> None:
    """Use this many threads in this process; None means every core. Results do not depend on it."""
    global _threads
    if threads is not None and threads < 1:
        raise InputError(f"The number of threads must be at least 1, not {threads}.")
    _threads = threads or _CORES


def thread_count() -> int:
    return _threads


def parallel_map(function: Callable[[Item], Output], items: Sequence[Item]) -> list[Output]:
    """`function` of each item, in order. The caller works too, so a busy pool never blocks it."""
    outputs: dict[int, Output] = {}
    waiting = iter(range(len(items)))

    def work() -> None:
        for index in waiting:
            outputs[index] = function(items[index])

    assistants = [_pool.submit(work) for _ in range(min(_threads, len(items)) - 1)]
    try:
        work()
    finally:
        for _ in waiting:  # after a failure or Ctrl-C, leave the assistants nothing more to start
            pass
        for assistant in assistants:
            if not assistant.cancel():
                assistant.result()
    return [outputs[index] for index in range(len(items))]
