"""The phase transition: Figures 2 and 3."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ratescape.mixtures import Mixture, critical_alpha, inconsistent_region, mirror_mixture, phase_transition
from ratescape.mixtures.edges import states_of
from ratescape.mixtures.transition import InconsistentRegion, PhaseTransition
from ratescape_explorer.pages.mixtures.part import Part, caption
from ratescape_explorer.pages.mixtures.settings import MixtureSettings
from ratescape_explorer.plots.mixtures import mixture_plot, region_plot, transition_plot
from ratescape_explorer.plots.sketch import LivePlot
from ratescape_explorer.shell.layout import column, group, row, workbench
from ratescape_explorer.shell.share import Downloads
from ratescape_explorer.shell.text import maths

_POINTS = 33
_SITES = 10_000
_STORY = (
    "<p>Half the sites evolve on each tree. Both have the topology 12|34, which pairs leaf 1 with 2 and 3 "
    r"with 4, and internal branch $\alpha$. In one, leaves 1 and 4 have the branch $C + x$, and 2 and 3 have "
    "$C - x$. The other is its mirror image.</p><p>We then fit a <i>single</i> set of branches to infinite "
    "data, on each of the three topologies.</p><p>CFN is the JC model with two states in place of four.</p>"
)


class TransitionPart(Part):
    key, title = "transition", "Phase transition"

    region: InconsistentRegion

    def build(self) -> Any:
        self._curves = LivePlot("curves")
        self._trees, self._map = (LivePlot(name, self.view.session.soon) for name in ("trees", "map"))
        self.follow(self.view.MIRROR, self._compute, self._draw)
        self.follow(self.view.MIRROR, self._compute_map, self._draw_map)
        curves = column(
            self._curves.pane,
            caption("Above 0 a wrong tree beats the true one. The upright line is the critical α."),
            basis=380,
            grow=2,
        )
        region = column(self._map.pane, caption("Shaded: infinite data give the wrong tree."), basis=300)
        controls = [group("True mixture", *self.view.mirror_controls()), maths(_STORY, margin=(8, 0))]
        return workbench(controls, self.lead, self._trees.pane, row(curves, region))

    def _compute(self, settings: MixtureSettings, _coarse: bool) -> tuple[Mixture, PhaseTransition]:
        model, c, x, alpha = settings.model, settings.c, settings.x, settings.alpha
        top = 1 / states_of(model)
        reach = min(max(2 * critical_alpha(model, c, x), 1.1 * alpha), top) or top
        curves = phase_transition(model, c=c, x=x, alphas=np.union1d(np.linspace(0, reach, _POINTS), alpha))
        return mirror_mixture(model, c=c, x=x, alpha=alpha), curves

    def _draw(self, settings: MixtureSettings, picture: tuple[Mixture, PhaseTransition]) -> None:
        (mixture, self.curves), self.alpha = picture, settings.alpha
        self._curves.show(transition_plot.sketch(self.curves, alpha=self.alpha))
        self._trees.show(mixture_plot.sketch(mixture))
        (self.advantage,) = self.curves.differences[self.curves.alphas == self.alpha, 2]
        critical = f"the critical value {self.curves.critical_alpha:.4g}"
        margin = f"by {abs(self.advantage) * _SITES:,.3g} log units in every {_SITES:,} sites"
        if abs(self.advantage) < 1e-15:
            self.say("Likelihood cannot choose.", f"α is at {critical}, where 12|34 and 14|23 tie.")
        elif self.advantage > 0:
            detail = (
                f"α is below {critical}, so 14|23 beats the true 12|34 {margin}. More data make it worse."
            )
            self.say("Likelihood picks the wrong tree.", detail)
        else:
            self.say(
                "Likelihood picks the true tree.", f"α is above {critical}, so 12|34 beats 14|23 {margin}."
            )

    def _compute_map(self, settings: MixtureSettings, coarse: bool) -> InconsistentRegion | None:
        if coarse and (settings.model, settings.c) != (self.region.model, self.region.c):
            return None  # a new boundary takes 17 roots, so it waits for the drag to end
        return inconsistent_region(settings.model, c=settings.c)

    def _draw_map(self, settings: MixtureSettings, region: InconsistentRegion | None) -> None:
        if region:
            self.region = region
            self._map.show(region_plot.sketch(region, at=(settings.x, settings.alpha)))

    def python(self) -> str:
        curves = self.curves
        setting = f"{curves.model!r}, c={curves.c!r}, x={curves.x!r}"
        return f"""\
import numpy as np
from ratescape import mixtures
from ratescape_explorer.plots.mixtures import mixture_plot, region_plot, transition_plot

alpha = {self.alpha!r}
mixture = mixtures.mirror_mixture({setting}, alpha=alpha)
alphas = np.union1d(np.linspace(0, {float(curves.alphas[-1])!r}, {_POINTS}), alpha)
curves = mixtures.phase_transition({setting}, alphas=alphas)
region = mixtures.inconsistent_region({curves.model!r}, c={curves.c!r})
(advantage,) = curves.differences[curves.alphas == alpha, 2]
print("Critical alpha:", curves.critical_alpha)
print("Log units by which 14|23 beats the true 12|34 in {_SITES:,} sites:", {_SITES} * advantage)

mixture_plot(mixture) + transition_plot(curves, alpha=alpha) + region_plot(region, at=(curves.x, alpha))
"""

    def shown(self) -> Mapping[str, Any]:
        return {
            "curves.differences": self.curves.differences,
            "curves.critical_alpha": self.curves.critical_alpha,
            "region.critical_alphas": self.region.critical_alphas,
        }

    def downloads(self) -> Downloads:
        curves, region = self.curves, self.region
        values = np.column_stack([curves.alphas, curves.differences[:, 1:], curves.limit[:, 1:]])
        columns = ["alpha", "T2_minus_T1", "T3_minus_T1", "small_x_T2_minus_T1", "small_x_T3_minus_T1"]
        boundary = {"x": region.xs, "critical_alpha": region.critical_alphas, "small_x_limit": region.limit}
        return {
            "transition.csv": lambda: pd.DataFrame(values, columns=columns),
            "critical-alpha.csv": lambda: pd.DataFrame(boundary),
        }
