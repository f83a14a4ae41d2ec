"""One bounded pool for the long work of all visitors."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Generic, Literal, TypeVar

from ratescape.runtime import limits
from ratescape.runtime.progress import Step
from ratescape.runtime.threads import stop_when, thread_count

Result = TypeVar("Result")
Status = Literal["waiting", "running", "done", "cancelled", "failed"]


class Job(Generic[Result]):
    """Steps being taken on another thread, which calls `changed` after each one.

    `trace` holds the log-likelihoods so far. Once the job has `ended`, `result` is the answer or, if it was
    cancelled, the best so far (None if there was none).
    """

    def __init__(
        self,
        work: Callable[[], Iterator[Step[Result]]],
        changed: Callable[["Job[Result]"], None] = lambda job: None,
    ) -> None:
        self._work, self._changed = work, changed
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
        self.status = status or self.status
        self._changed(self)

    def run(self) -> None:
        self.announce("running")
        try:
            status = self._take_steps()
        except Exception as error:
            self.error, status = error, "failed"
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


class JobPool:
    """Runs a few jobs at a time, in the order given."""

    def __init__(self, workers: int) -> None:
        self.workers = workers
        self._threads = ThreadPoolExecutor(workers, thread_name_prefix="ratescape-job")
        self._lock = threading.Lock()
        self._waiting: list[Job[Any]] = []

    def submit(self, job: Job[Any]) -> None:
        with self._lock:
            limits.QUEUED_JOBS.check(len(self._waiting) + 1, "The server is busy")
            self._waiting.append(job)
        self._threads.submit(self._run_next)

    def place(self, job: Job[Any]) -> int:
        """1 for the next to run; 0 for a job that is not waiting."""
        with self._lock:
            return self._waiting.index(job) + 1 if job in self._waiting else 0

    def cancel(self, job: Job[Any]) -> None:
        job.cancelling = True
        with self._lock:
            if job not in self._waiting:
                return
            self._waiting.remove(job)
        job.announce("cancelled")
        self._announce_places()

    def _run_next(self) -> None:
        with self._lock:
            if not self._waiting:
                return
            job = self._waiting.pop(0)
        self._announce_places()
        job.run()

    def _announce_places(self) -> None:
        for job in self._waiting.copy():
            job.announce()


# Each job spreads over the cores by itself. A second one keeps a short job from waiting behind a long one.
POOL = JobPool(max(2, thread_count() // 2))
