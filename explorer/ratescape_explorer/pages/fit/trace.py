"""Jobs under way on the fit page, and a live trace of a fit's log-likelihood."""

from collections.abc import Callable, Iterator

import numpy as np
import panel as pn
from bokeh.models import ColumnDataSource, NumeralTickFormatter
from bokeh.plotting import figure

from ratescape.runtime.progress import Step
from ratescape_explorer.pages.fit.request import Answer
from ratescape_explorer.plots.style import ESTIMATE, tame_theme
from ratescape_explorer.shell.jobs import Job
from ratescape_explorer.shell.layout import stack
from ratescape_explorer.shell.progress import JobProgress, Result
from ratescape_explorer.shell.session import Session

_MOST_POINTS = 400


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
        self._trace = stack(visible=False, styles={"flex": "1 1 100%"})
        self._bar.append(self._trace)

    def _draw(self, job: Job[Answer]) -> None:
        values = np.array(job.trace.copy())
        self._trace.visible = len(values) > 0 and not job.ended
        if not self._trace.visible:
            return
        if not self._trace.objects:
            self._build()
        steps = np.arange(len(values))[:: -1 - len(values) // _MOST_POINTS]
        self._source.data = {"step": steps + 1, "value": values[steps]}
        self._figure.title.text = f"Log-likelihood at step {len(values):,}: {values[-1]:,.2f}"

    def _build(self) -> None:
        self._source = ColumnDataSource({"step": [], "value": []}, name="fit_trace", syncable=False)
        self._figure = figure(
            height=150, sizing_mode="stretch_width", tools="", toolbar_location=None, title=""
        )
        self._figure.line("step", "value", source=self._source, **ESTIMATE.line)
        self._figure.yaxis.formatter = NumeralTickFormatter(format="0,0.[0]")
        self._figure.yaxis.ticker.desired_num_ticks = 3
        tame_theme(self._figure)
        self._trace.objects = [pn.pane.Bokeh(self._figure, sizing_mode="stretch_width", margin=0)]
