"""Independent tasks on any `concurrent.futures` executor: a batch's genes, or a study's replicates."""

import logging
import threading
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

from ratescape.runtime.errors import InputError
from ratescape.runtime.threads import stop_when, thread_count

# Data travel with their tasks, so workers need no shared disk. This much may be under way at once.
_BYTES_IN_FLIGHT, _TASKS_IN_FLIGHT = 200_000_000, 2000
# Often enough for a progress bar, and for Cancel to feel prompt.
_STEP_SECONDS = 0.25


class Task(NamedTuple):
    """`size` is the bytes that `work` carries."""

    work: Callable[[], Any]
    name: str = ""
    size: int = 0


def finished_tasks(
    tasks: Iterable[Task], executor: Executor | None, advice: str = ""
) -> Generator[tuple[Task, Future[Any]] | None, None, None]:
    """Each task as it ends, and None whenever one has been submitted or a moment has passed.

    With no executor they run on threads. Closing this cancels the rest. `advice` is for a lost cluster.
    """
    pool, closed = executor or ThreadPoolExecutor(thread_count()), threading.Event()
    running: dict[Future[Any], Task] = {}
    done: SimpleQueue[Future[Any]] = SimpleQueue()
    waiting, in_flight, had_workers = iter(tasks), 0, True
    lost = f"The cluster or pool of workers was lost or shut down. {advice}".strip()
    try:
        while True:
            has_room = len(running) < _TASKS_IN_FLIGHT and in_flight <= _BYTES_IN_FLIGHT
            if has_room and (task := next(waiting, None)):
                try:
                    future = pool.submit(task.work if executor else stop_when(closed.is_set)(task.work))
                except Exception as error:  # each executor has its own way to say that it is gone
                    raise InputError(f"{lost} ({error})") from error
                running[future], in_flight = task, in_flight + task.size
                future.add_done_callback(done.put)
                yield None
                continue
            if not running:
                return
            try:
                future = done.get(timeout=_STEP_SECONDS)
            except Empty:
                had_workers = _has_workers(pool, warn=had_workers)
                yield None
                continue
            if future.cancelled():
                raise InputError(lost)
            in_flight -= running[future].size
            yield running.pop(future), future
    finally:
        closed.set()
        for future in running:
            future.cancel()
        if not executor:
            pool.shutdown()


def _has_workers(executor: Executor, *, warn: bool) -> bool:
    """A Dask cluster with none is no error: they may be waiting in a job queue."""
    # Dask has no public way from an executor to its client.
    client = vars(executor)["_client"] if type(executor).__module__.startswith("distributed.") else None
    if client is None or client.status != "running" or client.scheduler_info(n_workers=0)["n_workers"]:
        return True
    if warn:
        logging.getLogger("ratescape").warning("The Dask cluster has no workers. Waiting for one to join.")
    return False
