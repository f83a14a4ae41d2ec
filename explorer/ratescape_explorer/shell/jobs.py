"""One bounded pool for the long work of all visitors."""

import threading
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any, Generic, Literal, TypeVar

from ratescape.runtime import limits
from ratescape.runtime.progress import Step
from ratescape.runtime.threads import stop_when, thread_count
from ratescape_explorer.shell.memory import Account, Budget

Result = TypeVar("Result")
Status = Literal["waiting", "running", "done", "cancelled", "failed"]


class Job(Generic[Result]):
    """Steps being taken on another thread, which calls `changed` after each one.

    `trace` holds the log-likelihoods so far. Once the job has `ended`, `result` is the answer or, if it was
    cancelled, the best so far (None if there was none). A job with an `account` belongs to a visitor to
    the server, and `memory` is the largest estimate that it has made.
    """

    def __init__(
        self,
        work: Callable[[], Iterator[Step[Result]]],
        changed: Callable[["Job[Result]"], None] = lambda job: None,
        account: Account | None = None,
    ) -> None:
        self._work, self._changed, self.account = work, changed, account
        self.visitor: object = account.visitor if account else self
        self.memory = 0
        self.status: Status = "waiting"
        self.cancelling = False
        self.step: Step[Result] | None = None
        self.trace: list[float] = []
        self.result: Result | None = None
        self.error: Exception | None = None

    @property
    def ended(self) -> bool:
        return self.status not in ("waiting", "running")

    def announce(self, status: Status | None = None) -> None:
        if status:
            self.status = status
        self._changed(self)

    def run(self, claim: limits.Claim = lambda estimate, place: None) -> None:
        self.announce("running")
        try:
            with limits.claiming(claim):
                status = self._take_steps()
        except Exception as error:
            self.error, status = error, "failed"
            traceback.clear_frames(error.__traceback__)
        if (
            self.step and self.step.result
        ):  # it refers to the working arrays, which the budget is about to free
            result = self.result
            self.step = replace(self.step, result=None if result is None else lambda: result)
        self.announce(status)

    def _take_steps(self) -> Status:
        status: Status = "cancelled"
        best = None
        with stop_when(lambda: self.cancelling):
            for step in () if self.cancelling else self._work():
                self.step, best = step, step.result or best
                if step.log_likelihood is not None:
                    self.trace.append(step.log_likelihood)
                self.announce()
                if self.cancelling:
                    break
            else:
                status = "cancelled" if self.cancelling and not self.step else "done"
        self.result = best() if best else None
        return status


class _NoRoom(BaseException):
    """Ends a job's turn when its estimate does not fit in memory just now. It is not an error."""


class JobPool:
    """Runs a few jobs at a time, within a memory budget. One visitor's jobs never take the last worker.

    The next job is the oldest of the visitor who has fewest running. A job's needs are known only once it has
    read its data. If they do not fit then, it returns to the queue holding nothing, and later starts afresh.
    """

    def __init__(self, workers: int) -> None:
        self.workers = workers
        self.budget = Budget()
        self.budget.on_change = self._start_what_fits
        self._threads = ThreadPoolExecutor(workers, thread_name_prefix="ratescape-job")
        self._lock = self.budget.lock
        self._waiting: list[Job[Any]] = []
        self._running: list[Job[Any]] = []

    def submit(self, job: Job[Any]) -> None:
        with self._lock:
            limits.QUEUED_JOBS.check(len(self._waiting) + 1, "The server is busy")
            self._waiting.append(job)
            self._start_what_fits()

    def place(self, job: Job[Any]) -> int:
        """1 for the next to run; 0 for a job that is not waiting."""
        with self._lock:
            return self._queue().index(job) + 1 if job in self._waiting else 0

    @property
    def has_queue(self) -> bool:
        return bool(self._waiting)

    def cancel(self, job: Job[Any]) -> None:
        job.cancelling = True
        with self._lock:
            if job not in self._waiting:
                return
            self._waiting.remove(job)
        job.announce("cancelled")
        self._announce_places()

    def cancel_all(self, account: Account) -> None:
        with self._lock:
            jobs = [job for job in self._waiting + self._running if job.account is account]
        for job in jobs:
            self.cancel(job)

    def _running_beside(self, job: Job[Any]) -> int:
        return sum(other.visitor == job.visitor for other in self._running)

    def _queue(self) -> list[Job[Any]]:
        return sorted(self._waiting, key=self._running_beside)

    def _start_what_fits(self) -> None:
        """Call it with the lock held. Nothing starts once Python has begun to exit."""
        while len(self._running) < self.workers and threading.main_thread().is_alive():
            for job in self._queue():
                if self._running_beside(job) < max(self.workers - 1, 1) and self.budget.take(job, job.memory):
                    self._waiting.remove(job)
                    self._running.append(job)
                    self._threads.submit(self._run, job)
                    break
            else:
                return

    def _run(self, job: Job[Any]) -> None:
        self._announce_places()
        postponed = False
        try:
            job.run(partial(self._claim, job))
        except _NoRoom:
            job.status, job.step, job.trace, postponed = "waiting", None, [], True
        finally:
            with self._lock:
                self._running.remove(job)
                if postponed:
                    self._waiting.insert(0, job)
                self.budget.record(job, 0)
        if job.cancelling:
            self.cancel(job)  # in case Cancel came while it was on its way back to the queue
        self._announce_places()

    def _claim(self, job: Job[Any], estimate: int, place: str) -> None:
        if job.account and estimate > job.memory:
            limits.SERVER_MEMORY_BYTES.check(estimate + job.account.held, place)
            job.memory = estimate
            if not self.budget.take(job, estimate):
                raise _NoRoom

    def _announce_places(self) -> None:
        for job in self._waiting.copy():
            job.announce()


# Each job spreads over the cores by itself. A second one keeps a short job from waiting behind a long one,
# and one more worker is there for another visitor.
POOL = JobPool(max(2, thread_count() // 2) + 1)
