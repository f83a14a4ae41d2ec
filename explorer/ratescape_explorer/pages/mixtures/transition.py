"""The phase transition: Figures 2 and 3."""

from typing import Any

import numpy as np
import pandas as pd
import panel as pn

from ratescape.mixtures import critical_alpha, inconsistent_region, mirror_mixture, phase_transition
from ratescape.mixtures.edges import states_of
from ratescape.mixtures.transition import InconsistentRegion, PhaseTransition
from ratescape_explorer.pages.mixtures.settings import MixtureSettings as Settings
from ratescape_explorer.plots.mixtures import mixture_plot, region_plot, transition_plot
from ratescape_explorer.plots.sketch import LivePlot
from ratescape_explorer.shell.layout import column, group, row, workbench
from ratescape_explorer.shell.part import Downloads, Part
from ratescape_explorer.shell.text import maths, note

_POINTS = 33
_SITES = 10_000
_STORY = (
    "<p>Half the sites evolve on each tree. Both have the topology 12|34, which pairs leaf 1 with 2 and 3 "
    r"with 4, and internal branch $\alpha$. In one, leaves 1 and 4 have the branch $C + x$, and 2 and 3 have "
    "$C - x$. The other is its mirror image.</p><p>We then fit a <i>single</i> set of branches to infinite "
    "data, on each of the three topologies.</p><p>CFN is the JC model with two states in place of four.</p>"
)


class TransitionPart(Part[Settings, PhaseTransition]):
    key, title = "transition", "Phase transition"

    def build(self) -> pn.Row:
        self._curves, self._trees = LivePlot("curves"), LivePlot("trees", self.view.session.soon)
        self.sections = (region,) = (RegionPart(self.view),)
        caption = note("Above 0 a wrong tree beats the true one. The upright line is the critical α.")
        curves = column(self._curves, caption, basis=380, grow=2)
        controls = [group("True mixture", *self.view.mirror_controls()), maths(_STORY, margin=(8, 0))]
        return workbench(controls, self.lead, self._trees, row(curves, region.layout))

    def compute(self, settings: Settings, coarse: bool) -> PhaseTransition:
        model, c, x, alpha = settings.model, settings.c, settings.x, settings.alpha
        top = 1 / states_of(model)
        reach = min(max(2 * critical_alpha(model, c, x), 1.1 * alpha), top) or top
        return phase_transition(model, c=c, x=x, alphas=np.union1d(np.linspace(0, reach, _POINTS), alpha))

    def draw(self, settings: Settings, curves: PhaseTransition) -> None:
        alpha = settings.alpha
        self._curves.show(transition_plot.sketch(curves, alpha=alpha))
        self._trees.show(
            mixture_plot.sketch(mirror_mixture(curves.model, c=curves.c, x=curves.x, alpha=alpha))
        )
        (advantage,) = curves.differences[curves.alphas == alpha, 2]
        critical = f"the critical value {curves.critical_alpha:.4g}"
        margin = f"by {abs(advantage) * _SITES:,.3g} log units in every {_SITES:,} sites"
        if abs(advantage) < 1e-15:
            self.say("Likelihood cannot choose.", f"α is at {critical}, where 12|34 and 14|23 tie.")
        elif advantage > 0:
            beaten = f"α is below {critical}, so 14|23 beats the true 12|34 {margin}."
            self.say("Likelihood picks the wrong tree.", f"{beaten} More data make it worse.")
        else:
            self.say(
                "Likelihood picks the true tree.", f"α is above {critical}, so 12|34 beats 14|23 {margin}."
            )

    def python(self, settings: Settings, curves: PhaseTransition) -> str:
        setting = f"{curves.model!r}, c={curves.c!r}, x={curves.x!r}"
        return f"""\
import numpy as np
from ratescape import mixtures
from ratescape_explorer.plots.mixtures import mixture_plot, region_plot, transition_plot

alpha = {settings.alpha!r}
mixture = mixtures.mirror_mixture({setting}, alpha=alpha)
alphas = np.union1d(np.linspace(0, {float(curves.alphas[-1])!r}, {_POINTS}), alpha)
curves = mixtures.phase_transition({setting}, alphas=alphas)
region = mixtures.inconsistent_region({curves.model!r}, c={curves.c!r})
(advantage,) = curves.differences[curves.alphas == alpha, 2]
print("Critical alpha:", curves.critical_alpha)
print("Log units by which 14|23 beats the true 12|34 in {_SITES:,} sites:", {_SITES} * advantage)

mixture_plot(mixture) + transition_plot(curves, alpha=alpha) + region_plot(region, at=(curves.x, alpha))
"""

    def shown(self, settings: Settings, curves: PhaseTransition) -> dict[str, Any]:
        return {"curves.differences": curves.differences, "curves.critical_alpha": curves.critical_alpha}

    def downloads(self, settings: Settings, curves: PhaseTransition) -> Downloads:
        values = np.column_stack([curves.alphas, curves.differences[:, 1:], curves.limit[:, 1:]])
        columns = ["alpha", "T2_minus_T1", "T3_minus_T1", "small_x_T2_minus_T1", "small_x_T3_minus_T1"]
        return {"transition.csv": lambda: pd.DataFrame(values, columns=columns)}


class RegionPart(Part[Settings, InconsistentRegion]):
    def build(self) -> pn.Column:
        self._map = LivePlot("map", self.view.session.soon)
        return column(self._map, note("Shaded: infinite data give the wrong tree."), basis=300)

    def compute(self, settings: Settings, coarse: bool) -> InconsistentRegion | None:
        last = self.result
        if coarse and last and (settings.model, settings.c) != (last.model, last.c):
            return None  # a new boundary takes 17 roots, so it waits for the drag to end
        return inconsistent_region(settings.model, c=settings.c)

    def draw(self, settings: Settings, region: InconsistentRegion) -> None:
        self._map.show(region_plot.sketch(region, at=(settings.x, settings.alpha)))

    def shown(self, settings: Settings, region: InconsistentRegion) -> dict[str, Any]:
        return {"region.critical_alphas": region.critical_alphas}

    def downloads(self, settings: Settings, region: InconsistentRegion) -> Downloads:
        boundary = {"x": region.xs, "critical_alpha": region.critical_alphas, "small_x_limit": region.limit}
        return {"critical-alpha.csv": lambda: boundary}
