"""Jobs under way on the fit page, and a live trace of a fit's log-likelihood."""

from collections.abc import Callable, Iterator

from ratescape.runtime.progress import Step
from ratescape_explorer.pages.fit.request import Answer
from ratescape_explorer.plots.sketch import LivePlot
from ratescape_explorer.plots.traces import fit_trace_plot
from ratescape_explorer.shell.jobs import Job
from ratescape_explorer.shell.layout import stack
from ratescape_explorer.shell.progress import JobProgress, Result
from ratescape_explorer.shell.session import Session


class WatchedProgress(JobProgress[Result]):
    """Calls `on_end` however a job ends: done, cancelled, failed, or refused a place in the queue."""

    def __init__(
        self,
        session: Session,
        on_result: Callable[[Result], None],
        on_step: Callable[[Job[Result]], None],
        on_end: Callable[[], None],
    ) -> None:
        super().__init__(session, on_result, on_step)
        self._on_end = on_end

    def start(self, work: Callable[[], Iterator[Step[Result]]]) -> None:
        super().start(work)
        if self.job is None:
            self._on_end()

    def _deliver(self, job: Job[Result]) -> None:
        try:
            super()._deliver(job)
        finally:
            self._on_end()


class TracedProgress(WatchedProgress[Answer]):
    """The trace comes and goes with the progress bar. It is built once a fit lasts long enough to show it."""

    def __init__(
        self, session: Session, on_result: Callable[[Answer], None], on_end: Callable[[], None]
    ) -> None:
        super().__init__(session, on_result, self._draw, on_end)
        self._plot = LivePlot("trace")
        self._trace = stack(self._plot.pane, visible=False, styles={"flex": "1 1 100%"})
        self._bar.append(self._trace)

    def _draw(self, job: Job[Answer]) -> None:
        values = job.trace.copy()
        self._trace.visible = len(values) > 0 and not job.ended
        if self._trace.visible:
            self._plot.show(fit_trace_plot.sketch(values))
