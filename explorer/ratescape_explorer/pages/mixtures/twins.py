"""Twins on different topologies: Theorem 5, and a twin under K3."""

from typing import Any

import panel as pn

from ratescape.mixtures import cfn_twin, k3_twin
from ratescape.mixtures.twins import K3_FLIPS, Twin
from ratescape_explorer.pages.mixtures.settings import MixtureSettings as Settings
from ratescape_explorer.plots.mixtures import mixture_plot, twin_plot
from ratescape_explorer.plots.sketch import LivePlot
from ratescape_explorer.plots.style import TWIN
from ratescape_explorer.shell.layout import column, group, row, stack, workbench
from ratescape_explorer.shell.part import Downloads, Part
from ratescape_explorer.shell.text import html, maths

_STORIES = {
    "CFN": r"<p>Pendant branches are $\frac12 - a$ and $\frac12 - b$. With $\eta = \frac{ab}{2(a^2+b^2)}$, "
    r"the internal ones are $\frac12 - \eta/p$ and $\frac12 - \eta/(1-p)$. They must be positive, which "
    "limits $a$.</p><p>In the twin, leaves 1 and 3 trade places and take their branches with them.</p>",
    "K3": "<p>A K3 branch makes three independent flips: A↔G with C↔T, A↔C with G↔T, and A↔T with C↔G. "
    "Give each flip its own CFN twin, and mix all $2^3$ combinations.</p><br>"
    "<p>The 64 patterns that begin with A are drawn. The other 192 repeat them.</p>",
}


class TwinsPart(Part[Settings, Twin]):
    key, title = "twins", "Twins"

    def build(self) -> pn.Row:
        view = self.view
        self._first, self._second, self._patterns = map(LivePlot, ("first", "second", "patterns"))
        self._sliders = {"CFN": stack(*view.twin_controls()), "K3": stack(view.param.spread)}
        self._story = maths(margin=(8, 0))
        trees = row(
            column(html("<h3>A mixture on 12|34</h3>"), self._first),
            column(html("<h3>Its twin on 14|23</h3>"), self._second),
        )
        controls = [group("Twin", view.param.family, *self._sliders.values()), self._story]
        return workbench(controls, self.lead, trees, self._patterns)

    def compute(self, settings: Settings, coarse: bool) -> Twin:
        if settings.family == "CFN":
            return cfn_twin(settings.a, settings.b, weight=settings.weight)
        return k3_twin(_flips(settings.spread))

    def draw(self, settings: Settings, twin: Twin) -> None:
        self._first.show(mixture_plot.sketch(twin.first))
        self._second.show(mixture_plot.sketch(twin.second, colour=TWIN.colour))
        self._patterns.show(twin_plot.sketch(twin))
        self._story.object = _STORIES[settings.family]
        for name, sliders in self._sliders.items():
            sliders.visible = name == settings.family
        self.say(
            "No method can tell these two topologies apart.",
            f"The largest difference over all {twin.first.probabilities.size} pattern probabilities is "
            f"{twin.largest_difference:.1e}, which is rounding error.",
        )

    def python(self, settings: Settings, twin: Twin) -> str:
        cfn = f"cfn_twin({settings.a!r}, {settings.b!r}, weight={settings.weight!r})"
        k3 = f"k3_twin({_flips(settings.spread)})"
        return f"""\
from ratescape import mixtures
from ratescape_explorer.plots.mixtures import mixture_plot, twin_plot

twin = mixtures.{cfn if settings.family == "CFN" else k3}
print(f"Largest difference over {{twin.first.probabilities.size}} patterns:", twin.largest_difference)

mixture_plot(twin.first) + mixture_plot(twin.second) + twin_plot(twin)
"""

    def shown(self, settings: Settings, twin: Twin) -> dict[str, Any]:
        return {"twin.second.probabilities": twin.second.probabilities}

    def downloads(self, settings: Settings, twin: Twin) -> Downloads:
        return twin_downloads(twin)


def _flips(spread: float) -> list[tuple[float, float]]:
    return [(c, round(x * spread, 9)) for c, x in K3_FLIPS]


def twin_downloads(twin: Twin, prefix: str = "") -> Downloads:
    both = twin.first, twin.second
    patterns = {
        "pattern": twin.first.patterns,
        **{each.topology: each.probabilities.ravel() for each in both},
    }
    # The first row of each matrix and the frequencies determine it, in every model that has a twin here.
    rows = [
        {
            "topology": each.topology,
            "component": component + 1,
            "weight": weight,
            "branch": branch,
            **{f"freq_{state}": freq for state, freq in enumerate(freqs)},
            **{f"p_0_to_{state}": chance for state, chance in enumerate(matrix[0])},
        }
        for each in both
        for component, (weight, freqs, matrices) in enumerate(
            zip(each.weights, each.freqs, each.matrices, strict=True)
        )
        for branch, matrix in zip([*"1234", "internal"], matrices, strict=True)
    ]
    return {
        f"{prefix}twin-patterns.csv": lambda: patterns,
        f"{prefix}twin-branches.csv": lambda: rows,
    }
