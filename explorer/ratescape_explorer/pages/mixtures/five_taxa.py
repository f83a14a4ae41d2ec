"""Five taxa: two peaks, a valley, and a chain that gets stuck."""

from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import panel as pn

from ratescape.mixtures import five_taxon_landscape
from ratescape.mixtures.distributions import TRUE_QUINTET
from ratescape.mixtures.five_taxa import Landscape
from ratescape.runtime.arrays import Ints
from ratescape_explorer.pages.mixtures.settings import CHAIN_STEPS, MixtureSettings as Settings
from ratescape_explorer.plots.mixtures_five import GAP_SITES, chain_plot, gap_plot, landscape_plot
from ratescape_explorer.plots.sketch import LivePlot
from ratescape_explorer.shell.controls import button
from ratescape_explorer.shell.layout import column, group, row, workbench
from ratescape_explorer.shell.part import Downloads, Part
from ratescape_explorer.shell.text import note

_STEPS_A_FRAME, _FRAME_SECONDS = 50, 0.15
_landscape = lru_cache(maxsize=256)(five_taxon_landscape)


class Chain(NamedTuple):
    landscape: Landscape
    sites: int
    path: Ints


class FiveTaxaPart(Part[Settings, Chain]):
    key, title = "five", "Five taxa"

    def build(self) -> pn.Row:
        view = self.view
        self._graph, self._trace, self._gap = LivePlot("graph"), LivePlot("trace"), LivePlot("gap")
        self._drawn: tuple[Landscape, int] | None = None
        self._runs = 0
        buttons = row(button("Run chain", self.run, variant="contained"), button("Pause", self._pause), gap=8)
        sliders = [view.param[name] for name in ("chain_sites", "seed", "steps")]
        controls = [
            group("True mixture, on 12|5|34", *view.mirror_controls()),
            group("Metropolis chain", view.param.start, *sliders, buttons),
            note(
                "Leaf 5 has the branch C, and both internal branches are α: our own example, not Figure 6 of "
                "Štefankovič and Vigoda. The chain’s target is exp(nL), with L expected and "
                "maximised over branches. That idealises a posterior, which would average over branches."
            ),
        ]
        graph = column(
            self._graph,
            note(
                "Lines are nearest-neighbour interchanges. Darker trees are less likely, and the numbers "
                "are log units below the best. ▲ marks a peak, and the ring is the chain."
            ),
            basis=480,
            grow=2,
        )
        return workbench(controls, self.lead, row(graph, column(self._trace, self._gap, basis=300)))

    def run(self) -> None:
        """Play the chain on from where it paused, or from the start."""
        self._pause()
        view = self.view
        if view.session.served:
            view.steps %= CHAIN_STEPS
            self._advance(self._runs)
        else:
            view.steps = CHAIN_STEPS

    def _pause(self) -> None:
        self._runs += 1

    def _advance(self, run: int) -> None:
        view = self.view
        if run == self._runs and view.current is self and view.steps < CHAIN_STEPS:
            view.steps = min(view.steps + _STEPS_A_FRAME, CHAIN_STEPS)
            view.session.soon(partial(self._advance, run), delay=_FRAME_SECONDS)

    def compute(self, settings: Settings, coarse: bool) -> Chain:
        landscape = _landscape(settings.model, c=settings.c, x=settings.x, alpha=settings.alpha)
        path = landscape.chain(settings.chain_sites, settings.steps, start=settings.start, seed=settings.seed)
        return Chain(landscape, settings.chain_sites, path)

    def draw(self, settings: Settings, chain: Chain) -> None:
        landscape, sites, path = chain
        self._graph.show(landscape_plot.sketch(landscape, sites=sites, at=path[-1]))
        self._trace.show(chain_plot.sketch(landscape, path, steps=CHAIN_STEPS))
        if self._drawn != (landscape, sites):
            self._drawn = landscape, sites
            self._gap.show(gap_plot.sketch(landscape, sites=sites))
        peaks, true = landscape.peaks, landscape.trees.index(TRUE_QUINTET)
        if len(peaks) > 1:
            depth = sites * landscape.barrier
            headline = f"{' and '.join(peaks)} are peaks, across a valley {depth:,.1f} log units deep."
        else:
            headline = f"One peak, at {peaks[0]}." if peaks else "No tree beats all of its neighbours."
        steps = len(path) - 1
        visited = f", and has spent {np.mean(path == true):.0%} of {steps:,} steps there" if steps else ""
        gap = landscape.spectral_gap(sites)
        self.say(
            headline,
            f"The chain should spend {landscape.target(sites)[true]:.0%} of its time on the true tree"
            f"{visited}. Its spectral gap is {f'{gap:.2g}' if gap else 'below 1e-300'}, and it needs about "
            "1/gap steps to forget its start.",
        )

    def python(self, settings: Settings, chain: Chain) -> str:
        mixture = f"{settings.model!r}, c={settings.c!r}, x={settings.x!r}, alpha={settings.alpha!r}"
        return f"""\
from ratescape import mixtures
from ratescape_explorer.plots.mixtures_five import chain_plot, gap_plot, landscape_plot

landscape = mixtures.five_taxon_landscape({mixture})
sites = {settings.chain_sites}
path = landscape.chain(sites, steps={settings.steps}, start={settings.start!r}, seed={settings.seed})
true = landscape.trees.index({TRUE_QUINTET!r})
print("Peaks:", *landscape.peaks)
print("Depth of the valley, in log units:", sites * landscape.barrier)
print("The true tree's share of the target:", landscape.target(sites)[true])
print(f"Its share of {{len(path) - 1}} steps:", (path == true).mean())
print("Spectral gap:", landscape.spectral_gap(sites))

graph = landscape_plot(landscape, sites=sites, at=path[-1])
graph + chain_plot(landscape, path) + gap_plot(landscape, sites=sites)
"""

    def shown(self, settings: Settings, chain: Chain) -> dict[str, Any]:
        return {"landscape.log_likelihoods": chain.landscape.log_likelihoods, "path": chain.path}

    def downloads(self, settings: Settings, chain: Chain) -> Downloads:
        landscape, path = chain.landscape, chain.path
        trees = {"tree": landscape.trees, "log_likelihood": landscape.log_likelihoods}
        return {
            "five-taxon-trees.csv": lambda: trees,
            "chain.csv": lambda: {"step": range(len(path)), "tree": np.take(landscape.trees, path)},
            "spectral-gap.csv": lambda: {
                "sites": GAP_SITES.astype(int),
                "gap": map(landscape.spectral_gap, GAP_SITES),
            },
        }
