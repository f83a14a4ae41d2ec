"""The local processes on which the command line runs the genes of a batch."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from typing import Any

from ratescape.runtime.threads import set_threads


class LocalWorkers(ThreadPoolExecutor):
    """Worker processes, since small genes spend their time in Python, where threads would take turns.

    Each has a pool to itself: in a shared pool, one worker killed for its memory fails every waiting task.
    """

    def __init__(self, workers: int) -> None:
        super().__init__(workers)
        self._own = threading.local()
        self._pools: list[ProcessPoolExecutor] = []
        self._other_children = set(multiprocessing.active_children())
        self._starting, self._is_stopped = threading.Lock(), False

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Future[Any]:
        return super().submit(self._run, partial(function, *arguments, **options))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Stop at once. Whatever still runs has been given up."""
        super().shutdown(wait=False, cancel_futures=True)
        with self._starting:  # or a worker could start just after the others are killed
            self._is_stopped = True
        for process in set(multiprocessing.active_children()) - self._other_children:
            process.kill()
        for pool in self._pools:
            pool.shutdown(cancel_futures=True)

    def _run(self, task: Callable[[], Any]) -> Any:
        try:
            return self._start(task).result()
        except BrokenExecutor:
            del self._own.pool
            raise RuntimeError("its worker process was killed, perhaps for lack of memory") from None

    def _start(self, task: Callable[[], Any]) -> Future[Any]:
        with self._starting:
            if self._is_stopped:
                raise RuntimeError("the workers were stopped")
            if not hasattr(self._own, "pool"):
                self._own.pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _start_worker)
                self._pools.append(self._own.pool)
            return self._own.pool.submit(task)


def _start_worker() -> None:
    set_threads(1)
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, signal.SIG_IGN)  # stopping is for the parent to handle
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """A parent that is killed outright cannot stop its workers."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
