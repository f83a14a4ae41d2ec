"""Pictures of a truth beside a rival."""

import math
from dataclasses import replace
from typing import Any

import holoviews as hv
import numpy as np
from numpy.typing import ArrayLike

from ratescape.identifiability import Comparison, Profile, Ridge, moment_curve
from ratescape.models.rates import RateDistribution
from ratescape.runtime.arrays import Bools, Floats
from ratescape_explorer.plots.sketch import Layer, Sketch, sketched
from ratescape_explorer.plots.style import DASHED, GUIDE, LEGEND_ABOVE, SERIES, TRUTH, TWIN, frame
from ratescape_explorer.plots.surface import path

RIVAL = replace(TWIN, label="Rival")
LOOK_ALIKE = replace(TWIN, label="Look-alikes", colour=SERIES[3])

# Powers of ten. A gap of 0 and infinitely many sites are drawn beyond the ends of their scales.
_NO_GAP, _LEAST_GAP = -11, -9
_MOST_SITES, _NEVER = 15, 18
_GAP_TICKS = {0: "1", -3: "10⁻³", -6: "10⁻⁶", _LEAST_GAP: "≤ 10⁻⁹", _NO_GAP: "none"}
_SITES_TICKS = {0: "1", 3: "thousand", 6: "million", 9: "billion", 12: "trillion", _MOST_SITES: "≥ 10¹⁵"}
_S_LABEL = "s (a mark is eigenvalue × distance)"


@sketched
def distributions_plot(comparison: Comparison, *, top: float | None = None) -> Sketch:
    """Both distributions, as a stem at each rate. A rate above `top` is drawn just beyond it."""
    top = top or max(*comparison.truth.rates, *comparison.rival.rates) or 1.0
    layers = []
    for role, distribution in (TRUTH, comparison.truth), (RIVAL, comparison.rival):
        rates = np.minimum(distribution.rates, 1.03 * top)
        layers += [
            _uprights(rates, 0, distribution.weights, **role.line),
            Layer(hv.Scatter, rates, distribution.weights, **role.points),
        ]
    options = frame(150, yticks=[0, 0.5, 1])
    return Sketch(layers, ("Rate γ", "Weight f"), (-0.04 * top, 1.06 * top), (0, 1.15), options)


@sketched
def moments_plot(comparison: Comparison, marks: ArrayLike) -> Sketch:
    """Both curves M(s), with the marks at which the data see them. `check_pair(...).marks` gives those."""
    s, truth, rival = _s_grid(marks), comparison.truth, comparison.rival
    # The truth is drawn larger, so that it still shows where the two coincide.
    layers = [
        _uprights(marks, -1, 2, label="Marks", **GUIDE),
        Layer(hv.Curve, s, moment_curve(truth, s), label=TRUTH.label, color=TRUTH.colour, line_width=5),
        Layer(hv.Curve, s, moment_curve(rival, s), label=RIVAL.label, color=RIVAL.colour, line_width=2),
        Layer(hv.Scatter, marks, moment_curve(truth, marks), **TRUTH.points),
        Layer(hv.Scatter, marks, moment_curve(rival, marks), **replace(RIVAL, size=9).points),
    ]
    return Sketch(layers, (_S_LABEL, "M(s) = Σ f exp(sγ)"), (s[0], 0), (0, 1.05), frame(215, **LEGEND_ABOVE))


@sketched
def gap_plot(comparison: Comparison, marks: ArrayLike, sites: float = 50_000) -> Sketch:
    """The gap between the two curves on a logarithmic scale, beside the noise in `sites` sites."""
    s = np.union1d(_s_grid(marks), marks)
    gaps = _gaps(comparison.truth, comparison.rival, s)
    # The curve must reach 0 wherever the gap changes sign, which no grid would hit.
    before = np.flatnonzero((gaps[:-1] * gaps[1:] < 0) & (np.abs(np.diff(gaps)) > 1e-14))
    roots = np.append(s[before] - gaps[before] * np.diff(s)[before] / np.diff(gaps)[before], 0.0)
    if comparison.sites == math.inf:
        roots = np.append(roots, marks if comparison.twins else s)

    def heights(at: ArrayLike) -> Floats:
        sizes = np.maximum(np.abs(_gaps(comparison.truth, comparison.rival, at)), 10.0**_LEAST_GAP)
        return np.where(np.isin(at, roots), _NO_GAP, np.log10(sizes))

    s = np.union1d(s, roots)
    layers = [
        _uprights(marks, _NO_GAP - 1, 1, **GUIDE),
        Layer(hv.Curve, s, heights(s), label="Gap between the curves", **RIVAL.line),
        Layer(hv.Curve, [s[0], 0], [-math.log10(sites) / 2] * 2, label="Noise, 1/√n", **DASHED),
        Layer(hv.Scatter, marks, heights(marks), **RIVAL.points),
    ]
    options = frame(215, yticks=list(_GAP_TICKS.items()), **LEGEND_ABOVE)
    return Sketch(layers, (_S_LABEL, "Gap"), (s[0], 0), (_NO_GAP - 1, 0.3), options)


@sketched
def sites_plot(ridge: Ridge, sites: float = 50_000, *, chosen: Comparison | None = None) -> Sketch:
    """The sites needed to reject each rival along a ridge, beside the `sites` at hand."""
    rates = ridge.first_rates
    low, high = float(rates.min()), float(rates.max())
    exact = np.isinf(ridge.sites)  # twins, and the truth itself, so that their line is unbroken
    costs = np.where(exact, np.nan, np.minimum(np.log10(ridge.sites), _MOST_SITES))
    never = np.where(exact, _NEVER, np.nan)
    layers = [
        Layer(hv.Curve, [low, high], [(_MOST_SITES + _NEVER) / 2] * 2, **GUIDE),
        Layer(hv.Curve, [low, high], [math.log10(sites)] * 2, label="Sites at hand", **DASHED),
        Layer(hv.Curve, rates, costs, label=LOOK_ALIKE.label, **LOOK_ALIKE.line),
        Layer(hv.Curve, rates, never, label=_exact_label(ridge), color=TWIN.colour, line_width=5),
    ]
    if chosen:
        cost = _NEVER if chosen.sites == math.inf else min(math.log10(chosen.sites), _MOST_SITES)
        layers.append(Layer(hv.Scatter, chosen.rival.rates[:1], [float(cost)], **RIVAL.points))
    margin = 0.02 * (high - low) or 0.1
    options = frame(290, yticks=[*_SITES_TICKS.items(), (_NEVER, "impossible")], **LEGEND_ABOVE)
    labels = "The rival’s rate γ₁*", "Sites needed"
    return Sketch(layers, labels, (low - margin, high + margin), (0, _NEVER + 1.5), options)


@sketched
def profile_plot(profile: Profile, sites: float = 50_000) -> Sketch:
    """A profile on a fixed scale, so that a flat one looks flat. Above the dashes is a 95% interval."""
    values = profile.values
    layers = [
        Layer(hv.Curve, values, np.full(len(values), -1.92), label="95% threshold", **DASHED),
        Layer(hv.Curve, values, profile.log_likelihood(sites), label="Profile", **LOOK_ALIKE.line),
    ]
    labels = profile.parameter, "Log-likelihood − the truth’s"
    return Sketch(layers, labels, None, (-10, 0.5), frame(260, **LEGEND_ABOVE))


def _exact_label(ridge: Ridge) -> str:
    """A name for the rivals that match exactly. By emptying a class, any can equal a one-rate truth."""
    exact = np.isinf(ridge.sites)
    only_the_truth = np.any(exact[1:] & exact[:-1]) and not ridge.twins.any()
    return "The truth itself" if only_the_truth else "Twins"


def ridge_layers(ridge: Ridge, top: float) -> tuple[Layer, Layer]:
    """The twins and the look-alikes, to draw on a surface whose axes end at `top`."""
    exact = np.isinf(ridge.sites)
    twins = path(TWIN, *_ridge_path(ridge, exact & ridge.twins.any(), top), label="Twins")
    return twins, path(LOOK_ALIKE, *_ridge_path(ridge, ~exact, top))


def _ridge_path(ridge: Ridge, members: Bools, top: float) -> tuple[Floats, Floats]:
    """The chosen rivals as a line: empty, or broken by NaN."""
    seconds = np.where(members & (ridge.second_rates < 3 * top), ridge.second_rates, np.nan)
    if not np.any(np.diff(seconds) < np.inf):
        return np.empty(0), np.empty(0)
    # The best second rate can leap from one end of the axis to the other, which is no part of the ridge.
    leaps = np.flatnonzero(np.diff(seconds) > top / 4) + 1
    return np.insert(ridge.first_rates, leaps, np.nan), np.insert(seconds, leaps, np.nan)


def _gaps(truth: RateDistribution, rival: RateDistribution, s: ArrayLike) -> Floats:
    return moment_curve(rival, s) - moment_curve(truth, s)


def _s_grid(marks: ArrayLike) -> Floats:
    """From beyond the farthest mark to 0. The end moves in doublings, so it holds still in a drag."""
    reach = 1.5 * np.abs(marks).max(initial=0.5)
    return np.linspace(-(2.0 ** math.ceil(math.log2(reach))), 0, 161)


def _uprights(x: ArrayLike, low: ArrayLike, high: ArrayLike, **style: Any) -> Layer:
    """One broken line that rises from `low` to `high` at each `x`."""
    heights = np.column_stack(np.broadcast_arrays(low, high, np.nan, x)[:3]).ravel()
    return Layer(hv.Curve, np.repeat(x, 3), heights, **style)
