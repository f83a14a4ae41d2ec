"""A visitor's long job on the page: its place in the queue, its progress, Cancel, and how it ended."""

import threading
from collections.abc import Callable, Iterator
from functools import partial
from html import escape
from typing import Any, Generic, TypeVar

import panel as pn

from ratescape.runtime.errors import InputError
from ratescape.runtime.progress import Step
from ratescape_explorer.shell.controls import button
from ratescape_explorer.shell.jobs import POOL, Job
from ratescape_explorer.shell.layout import row, stack
from ratescape_explorer.shell.notice import Notice
from ratescape_explorer.shell.session import Session
from ratescape_explorer.shell.text import html

Result = TypeVar("Result")

_REPORT_SECONDS = 0.15


class JobProgress(Generic[Result]):
    """Runs one job at a time; put it in a layout. In a script, `start` returns when the job has ended.

    `on_step(job)` is called a few times a second, with `job.step` and `job.trace`. `on_result(result)` is
    called with the answer, or after Cancel with the best so far, and never after a failure. `on_end()` is
    called however a job ends: done, cancelled, failed, or refused a place in the queue.
    """

    def __init__(
        self,
        session: Session,
        on_result: Callable[[Result], None],
        on_step: Callable[[Job[Result]], None] = lambda job: None,
        on_end: Callable[[], None] = lambda: None,
    ) -> None:
        self._session, self._on_result, self._on_step, self._on_end = session, on_result, on_step, on_end
        self._visit = session.visit
        self.job: Job[Result] | None = None
        self.notice = Notice()
        self._report_due = False
        self._delivered: Job[Result] | None = None
        self._status = html(styles={"flex": "1 1 120px"}, align="center")
        self.bar = row(self._status, button("Cancel", self.cancel), gap=10, visible=False)

    @property
    def running(self) -> bool:
        return self.job is not None and not self.job.ended

    def start(self, work: Callable[[], Iterator[Step[Result]]]) -> None:
        """Queue `work`, in place of any job under way. It runs on another thread, so give it values."""
        self.discard()
        job = self.job = Job(work, self._changed, self._visit.account if self._visit else None)
        if not self._session.live:
            job.run()
            return
        try:
            POOL.submit(job)
        except InputError as refusal:
            self.job = None
            self.notice.fail(refusal)
            self._on_end()
        else:
            self._session.soon(partial(self._report, job))

    def cancel(self) -> None:
        """Stop, and keep the best result so far."""
        if self.job:
            POOL.cancel(self.job)

    def discard(self) -> None:
        """Stop, and deliver nothing."""
        job, self.job = self.job, None
        if job:
            POOL.cancel(job)
        self.bar.visible = self._report_due = False
        self.notice.clear()

    def _changed(self, job: Job[Result]) -> None:
        if job.ended:
            if job.account and job is self.job and job.result is not None:
                job.account.keep(self, job.result)
            self._session.soon(partial(self._report, job))
        elif self._is_abandoned():
            POOL.cancel(job)
        elif self._session.live and job is self.job and not self._report_due:
            self._report_due = True
            self._session.soon(partial(self._report, job), delay=_REPORT_SECONDS)

    def _is_abandoned(self) -> bool:
        """A tab that has lost its connection may come back, so its job goes on unless another is waiting."""
        visit = self._visit
        gone = visit is not None and (visit.closed or (visit.absent and POOL.has_queue))
        return gone or not threading.main_thread().is_alive()

    def _report(self, job: Job[Result]) -> None:
        self._report_due = False
        if job is not self.job or job is self._delivered:
            return
        ended = job.ended
        self.bar.visible = not ended
        if ended:
            self._delivered = job
        else:
            self._status.object = _status_html(job)
        try:
            if job.step and not job.error:
                self._on_step(job)
            if ended:
                self._deliver(job)
        except Exception as error:
            self.notice.fail(error)
        if ended:
            self._on_end()

    def _deliver(self, job: Job[Result]) -> None:
        if job.error:
            raise job.error
        if job.status == "cancelled":
            kept = "" if job.result is None else " This is the best result so far."
            self.notice.show(f"Cancelled.{kept}", "info")
        if job.result is not None:
            self._on_result(job.result)

    def __panel__(self) -> pn.Column:
        return stack(self.bar, self.notice)


def _status_html(job: Job[Any]) -> str:
    step, place = job.step, POOL.place(job)
    waiting = "Waiting for memory" if job.memory else "Waiting"
    text = f"{waiting}: number {place} in the queue" if place else step.stage if step else "Starting"
    value = "" if step is None or step.fraction is None else f' value="{step.fraction:.3f}"'
    bar = f'<progress aria-label="Progress"{value}></progress>'
    return f'<p class="caption" role="status">{escape(text)}</p>{bar}'
