"""One thread pool for serial `nogil` kernels. numba's own `parallel=True` aborts when two callers meet."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import TypeVar

from ratescape.runtime.cores import usable_cores
from ratescape.runtime.errors import whole_number
from ratescape.runtime.limits import MEMORY_BYTES

Item = TypeVar("Item")
Output = TypeVar("Output")

_CORES = usable_cores()
_threads = _CORES
_pool: ThreadPoolExecutor


def _start_pool() -> None:
    global _pool
    _pool = ThreadPoolExecutor(max(_CORES, 4), thread_name_prefix="ratescape")


_start_pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_pool)  # a forked child inherits the pool but not its threads


def set_threads(threads: int | None) -> None:
    """Limit the threads of this process. Results do not depend on it.

    Parameters
    ----------
    threads : int or None
        At most this many. None means one for each core that CPU quotas and SLURM allow.

    Returns
    -------
    None

    Examples
    --------
    >>> import ratescape
    >>> ratescape.set_threads(None)
    """
    global _threads
    _threads = _CORES if threads is None else min(whole_number(threads, "The number of threads"), _CORES)


def thread_count() -> int:
    return _threads


def threads_within_memory(needed: float, bytes_each: float) -> int:
    """How many threads the memory limit allows, if one needs `needed` and each other `bytes_each` more.

    Work is refused only if it is too large for one thread, so that more cores never cause a refusal.
    """
    spare = max(MEMORY_BYTES.value - needed, 0)
    return min(_threads, 1 + int(spare // max(bytes_each, 1)))


class Stopped(BaseException):
    """Raised in the middle of a long step once `stop_when` says so. Like Ctrl-C, it is not an error."""


_should_stop: ContextVar[Callable[[], bool]] = ContextVar("should_stop", default=lambda: False)


@contextmanager
def stop_when(condition: Callable[[], bool]) -> Iterator[None]:
    """Leave the block at the next kernel call after `condition` turns true. One step can take seconds."""
    token = _should_stop.set(condition)
    try:
        with suppress(Stopped):
            yield
    finally:
        _should_stop.reset(token)


def parallel_map(
    function: Callable[[Item], Output], items: Sequence[Item], *, threads: int | None = None
) -> list[Output]:
    """`function` of each item, in order. The caller works too, so a busy pool never blocks it."""
    outputs: dict[int, Output] = {}
    waiting, should_stop = iter(range(len(items))), _should_stop.get()

    def work() -> None:
        for index in waiting:
            if should_stop():
                raise Stopped
            outputs[index] = function(items[index])

    assistants = [_pool.submit(work) for _ in range(min(threads or _threads, len(items)) - 1)]
    try:
        work()
    finally:
        for _ in waiting:  # after a failure or Ctrl-C, leave the assistants nothing more to start
            pass
        for assistant in assistants:
            if not assistant.cancel():
                assistant.result()
    return [outputs[index] for index in range(len(items))]
