"""Finite data: how often each method finds the true tree."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ratescape.mixtures import critical_alpha, tree_recovery_steps
from ratescape.mixtures.edges import states_of
from ratescape.mixtures.finite_data import TreeRecovery
from ratescape.runtime.progress import Step
from ratescape.runtime.tables import html_table
from ratescape_explorer.pages.mixtures.part import Part, caption
from ratescape_explorer.plots.mixtures import recovery_key, recovery_plot
from ratescape_explorer.plots.sketch import LivePlot
from ratescape_explorer.shell.controls import button, slider
from ratescape_explorer.shell.jobs import Job
from ratescape_explorer.shell.layout import column, group, row, stack, workbench
from ratescape_explorer.shell.notice import StaleMarker
from ratescape_explorer.shell.progress import JobProgress
from ratescape_explorer.shell.settings import NO_SCRIPT
from ratescape_explorer.shell.share import Downloads
from ratescape_explorer.shell.text import html

SITES = (1000, 10_000, 100_000)


class FiniteDataPart(Part):
    key, title = "finite", "Finite data"

    def build(self) -> Any:
        view = self.view
        self.study: TreeRecovery | None = None
        self._launched: dict[str, object] | None = None
        self._plots = [LivePlot(f"{sites} sites") for sites in SITES]
        self._key, self._table = html(), html(margin=(8, 0))
        self._stale = StaleMarker(view, view.FINITE)
        self._progress: JobProgress[TreeRecovery] = JobProgress(view.session, self._draw, self._step)
        plots = row(*(column(each.pane, basis=240) for each in self._plots), gap=8)
        self._results = stack(self._key, plots, self._table)
        self.run_if_stale()
        self.while_shown((), self.run_if_stale)
        run = button("Run", self._run, variant="contained", align="start")
        controls = [
            group("True mixture", *view.mirror_controls(alpha=False)),
            group("Experiment", slider(view.param.replicates), slider(view.param.seed), run, self._progress),
            caption(
                "All methods see the same samples, and a tie shares the credit, so guessing scores 1/3. "
                "The upright line is the critical α. Under CFN there is no linear test."
            ),
        ]
        return workbench(controls, self._stale, self.lead, self._results)

    def run_if_stale(self) -> None:
        job = self._progress.job
        if job is None or job.status == "cancelled" or self._launched != self._stale.settings():
            self._run()

    def _run(self) -> None:
        # The last study would pass for this one while it waits.
        self.study, self._results.visible = None, False
        self.say("How often does each method find the true tree?", "The plots fill in as samples are fitted.")
        self._launched = self._stale.settings()
        self._stale.fresh()
        self._progress.start(partial(_study_steps, *self._launched.values()))

    def _step(self, job: Job[TreeRecovery]) -> None:
        if job.step and job.step.result:
            self._draw(job.step.result())

    def _draw(self, study: TreeRecovery) -> None:
        if self.study and self.study.found is study.found:
            return
        self.study, self._results.visible = study, True
        for live, sites in zip(self._plots, study.sites, strict=True):
            live.show(recovery_plot.sketch(study, sites, legend=False))
        self._key.object = recovery_key(study)
        table = pd.DataFrame(study.columns()).rename(columns={"alpha": "α"})
        self._table.object = html_table(table, {"sites": ",", **dict.fromkeys(study.methods, ".0%")})
        shares = ", ".join(
            f"{method} {share:.0%}"
            for method, share in zip(study.methods, study.found[:, -1, 1], strict=True)
        )
        self.say(
            f"With {study.sites[-1]:,} sites and α = {study.alphas[1]:g}, the true tree was found by:",
            f"{shares}. Each point is {study.replicates} samples, so its standard error is up to "
            f"{50 / study.replicates**0.5:.0f} percentage points.",
        )

    def python(self) -> str:
        if not (study := self.study):
            return NO_SCRIPT
        model, c, x, replicates, seed = study.model, study.c, study.x, study.replicates, study.seed
        return f"""\
import holoviews as hv
from ratescape import mixtures
from ratescape_explorer.plots.mixtures import recovery_plot

alphas = {_alphas(model, c, x)}
study = mixtures.tree_recovery(
    {model!r}, c={c!r}, x={x!r}, alphas=alphas, sites={list(SITES)}, replicates={replicates}, seed={seed}
)
print(f"Shares of {{study.replicates}} samples of {{study.sites[-1]:,}} sites, at alpha = {{alphas[1]}}:")
for method, share in zip(study.methods, study.found[:, -1, 1]):
    print(method, share)

hv.Layout([recovery_plot(study, sites) for sites in study.sites])
"""

    def shown(self) -> Mapping[str, Any]:
        return {"study.found": self.study.found} if self.study else {}

    def downloads(self) -> Downloads:
        return {"tree-recovery.csv": partial(pd.DataFrame, self.study.columns())} if self.study else {}


def _alphas(model: Any, c: Any, x: Any) -> list[float]:
    """Six values on both sides of the critical one."""
    top = 1 / states_of(model)
    reach = min(1.5 * critical_alpha(model, c, x), 0.99 * top) or top / 4
    return [float(f"{alpha:.3g}") for alpha in np.linspace(reach / 6, reach, 6)]


def _study_steps(model: Any, c: Any, x: Any, replicates: Any, seed: Any) -> Iterator[Step[TreeRecovery]]:
    alphas = _alphas(model, c, x)
    return tree_recovery_steps(model, c=c, x=x, alphas=alphas, sites=SITES, replicates=replicates, seed=seed)
