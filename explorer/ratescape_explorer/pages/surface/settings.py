"""The surface page's settings, and the script that they stand for."""

import param

from ratescape.fitting.em import MAX_ITERATIONS, TOLERANCE
from ratescape.models.rates import RateDistribution
from ratescape_explorer.shell.controls import Count, Stepped
from ratescape_explorer.shell.settings import PairSettings

_SITES = [digit * 10**power for power in range(2, 6) for digit in (1, 2, 5)] + [10**6]


class SurfaceSettings(PairSettings):
    sites = Count(default=50_000, stops=_SITES, label="Sites n")
    mode = param.Selector(
        objects={"Slice at true f": "true", "Slice at chosen f": "chosen", "Profile": "profile"}
    )
    chosen_weight = param.Number(default=0.5, bounds=(0.01, 0.99), step=0.01, label="Chosen f")
    start1 = param.Number(default=1.5, bounds=(0, 5), step=0.01, label="Start γ₁")
    start2 = param.Number(default=1.7, bounds=(0, 5), step=0.01, label="Start γ₂")
    iterations = param.Integer(default=0, bounds=(0, MAX_ITERATIONS), doc="How far EM may go.")
    penalty = param.Number(default=0.0, bounds=(0, 10), step=0.1, label="Penalty w")
    tolerance = Stepped(default=TOLERANCE, stops=[1e-7, 1e-6, 1e-5, 1e-4, 1e-3], label="Stop at ε")
    beside = param.Selector(objects={"EM": "em", "Q and patterns": "tables", "3-D": "3d"})

    def start(self) -> RateDistribution:
        weight = self.weight1 if self.mode == "true" else self.chosen_weight
        return RateDistribution((self.start1, self.start2), (weight, 1 - weight))

    def held_weight(self) -> float | None:
        """None on a profile."""
        return None if self.mode == "profile" else self.start().weights[0]

    def script(self, top: float) -> str:
        """For a surface whose axes end at `top`."""
        start = self.start()
        weight = start.weights[0]
        cut = "profile()" if self.mode == "profile" else f"slice({weight!r})"
        options = f"penalty={self.penalty!r}, tolerance={self.tolerance!r}, max_iterations={self.iterations}"
        return f"""\
import holoviews as hv

from ratescape.fitting.em import fit_em
from ratescape.identifiability import pair_maximum
from ratescape.likelihood.curves import log_likelihood
from ratescape.likelihood.surfaces import SurfaceGrid
from ratescape_explorer.plots.style import ESTIMATE, TRUTH
from ratescape_explorer.plots.surface import surface_plot
{self.pairs_python()}
at_truth = log_likelihood(curves, truth)

maximum = pair_maximum(curves, weight={self.held_weight()!r}, truth=truth)
print("Maximum:", *maximum.points or ["a whole region ties"])
print("Log units above the truth:", maximum.log_likelihood - at_truth)

start = RateDistribution({list(start.rates)}, [{weight!r}, 1 - {weight!r}])
em = fit_em(curves, start, {options})
print(f"EM at iteration {{em.iteration}}:", em.distribution)
print("Log units above the truth:", em.log_likelihood - at_truth)

hv.extension("bokeh")
surface = SurfaceGrid(curves, (0, {top})).{cut}
surface_plot(surface, {{TRUTH: truth.rates, ESTIMATE: em.distribution.rates}}, peak=maximum.log_likelihood)
"""
