"""Finite data: how often each method finds the true tree."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import panel as pn

from ratescape.mixtures import critical_alpha, tree_recovery_steps
from ratescape.mixtures.edges import states_of
from ratescape.mixtures.finite_data import TreeRecovery
from ratescape.runtime.progress import Step
from ratescape.runtime.tables import html_table
from ratescape_explorer.pages.mixtures.settings import MixtureSettings as Settings
from ratescape_explorer.plots.mixtures import recovery_key, recovery_plot
from ratescape_explorer.plots.sketch import LivePlot
from ratescape_explorer.shell.controls import button
from ratescape_explorer.shell.layout import column, group, row, workbench
from ratescape_explorer.shell.part import Downloads, JobPart
from ratescape_explorer.shell.text import html, note

SITES = (1000, 10_000, 100_000)


class FiniteDataPart(JobPart[Settings, TreeRecovery]):
    key, title = "finite", "Finite data"
    design = ("model", "c", "x", "replicates", "seed")

    def build(self) -> pn.Row:
        view = self.view
        self._plots = [LivePlot(f"{sites} sites") for sites in SITES]
        self._key, self._table = html(), html(margin=(8, 0))
        plots = row(*(column(each, basis=240) for each in self._plots), gap=8)
        self.results.extend([self.lead, self._key, plots, self._table])
        run = button("Run", self.run, variant="contained", align="start")
        controls = [
            group("True mixture", *view.mirror_controls(alpha=False)),
            group("Experiment", view.param.replicates, view.param.seed, run, self.progress),
            note(
                "All methods see the same samples, and a tie shares the credit, so guessing scores 1/3. "
                "The upright line is the critical α. Under CFN there is no linear test."
            ),
        ]
        question = "<b>How often does each method find the true tree?</b> The plots fill in as samples come."
        waiting = html(f'<p class="lead">{question}</p>', visible=self.results.param.visible.rx.not_())
        return workbench(controls, waiting, self.results)

    def steps(self, settings: Settings) -> Iterator[Step[TreeRecovery]]:
        model, c, x = settings.model, settings.c, settings.x
        samples = {"sites": SITES, "replicates": settings.replicates, "seed": settings.seed}
        return tree_recovery_steps(model, c=c, x=x, alphas=_alphas(model, c, x), **samples)

    def draw(self, settings: Settings, study: TreeRecovery) -> None:
        for live, sites in zip(self._plots, study.sites, strict=True):
            live.show(recovery_plot.sketch(study, sites, legend=False))
        self._key.object = recovery_key(study)
        table = study.table().rename(columns={"alpha": "α"})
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

    def python(self, settings: Settings, study: TreeRecovery) -> str:
        model, c, x, replicates, seed = study.model, study.c, study.x, study.replicates, study.seed
        return f"""\
import holoviews as hv
from ratescape import mixtures
from ratescape_explorer.pages.mixtures.settings import MixtureSettings as Settings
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

    def shown(self, settings: Settings, study: TreeRecovery) -> dict[str, Any]:
        return {"study.found": study.found}

    def downloads(self, settings: Settings, study: TreeRecovery) -> Downloads:
        return {"tree-recovery.csv": study.table}


def _alphas(model: str, c: float, x: float) -> list[float]:
    """Six values on both sides of the critical one."""
    top = 1 / states_of(model)
    reach = min(1.5 * critical_alpha(model, c, x), 0.99 * top) or top / 4
    return [float(f"{alpha:.3g}") for alpha in np.linspace(reach / 6, reach, 6)]
