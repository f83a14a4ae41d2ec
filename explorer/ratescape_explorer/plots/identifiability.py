"""Pictures of a truth beside a rival. Each `*_plot` is a HoloViews overlay of the matching `*_chart`."""

import math
from dataclasses import replace

import holoviews as hv
import numpy as np
from numpy.typing import ArrayLike

from ratescape.identifiability import Comparison, Profile, Ridge, moment_curve
from ratescape.models.rates import RateDistribution
from ratescape.runtime.arrays import Bools, Floats
from ratescape_explorer.plots.charts import Axis, Chart, Layer, upright_lines
from ratescape_explorer.plots.style import MUTED, SERIES, TRUTH, TWIN

RIVAL = replace(TWIN, label="Rival")
LOOK_ALIKE = replace(TWIN, label="Look-alikes", colour=SERIES[3])

_GUIDE = {"color": MUTED, "line_width": 1.5}
_DASHED = {**_GUIDE, "line_dash": "dashed"}
# Powers of ten. Zero and infinity each get a lane of their own, beyond the end of the scale.
_NO_GAP, _LEAST_GAP = -11, -9
_MOST_SITES, _NEVER = 15, 18
_GAP_TICKS = {0: "1", -3: "10⁻³", -6: "10⁻⁶", _LEAST_GAP: "≤ 10⁻⁹", _NO_GAP: "none"}
_SITES_TICKS = {0: "1", 3: "thousand", 6: "million", 9: "billion", 12: "trillion", _MOST_SITES: "≥ 10¹⁵"}
_S_LABEL = "s (a mark is eigenvalue × distance)"


def distributions_plot(comparison: Comparison) -> hv.Overlay:
    """Both distributions, as a stem at each rate."""
    top = max(*comparison.truth.rates, *comparison.rival.rates) or 1.0
    return distributions_chart(comparison, top).overlay(220)


def moments_plot(comparison: Comparison, marks: ArrayLike) -> hv.Overlay:
    """Both curves M(s), with the marks at which the data see them. `check_pair(...).marks` gives those."""
    return moments_chart(comparison, np.ravel(marks)).overlay()


def gap_plot(comparison: Comparison, marks: ArrayLike, sites: float = 50_000) -> hv.Overlay:
    """The gap between the two curves on a logarithmic scale, beside the noise in `sites` sites."""
    return gap_chart(comparison, np.ravel(marks), sites).overlay()


def sites_plot(ridge: Ridge, sites: float = 50_000) -> hv.Overlay:
    """The sites needed to reject each rival along a ridge, beside the `sites` at hand."""
    return sites_chart(ridge, sites).overlay()


def profile_plot(profile: Profile, sites: float = 50_000) -> hv.Overlay:
    """A profile on a fixed scale, so that a flat one looks flat. Above the dashes is a 95% interval."""
    low, high = float(profile.values.min()), float(profile.values.max())
    layers = {
        "threshold": Layer([low, high], [-1.92, -1.92], _DASHED, "95% threshold"),
        "profile": Layer(profile.values, profile.log_likelihood(sites), LOOK_ALIKE.line, "Profile"),
    }
    depth = Axis("Log-likelihood below the truth's", -10, 0.5)
    return Chart(Axis(profile.parameter, low, high), depth, layers).overlay()


def distributions_chart(comparison: Comparison, top: float) -> Chart:
    """A rate above `top` is drawn just beyond it."""
    layers = {}
    for role, distribution in (TRUTH, comparison.truth), (RIVAL, comparison.rival):
        rates = np.minimum(distribution.rates, 1.03 * top)
        layers[f"{role.label} stems"] = Layer(*upright_lines(rates, 0, distribution.weights), role.line)
        layers[role.label] = Layer(rates, distribution.weights, role.points)
    return Chart(Axis("Rate γ", -0.04 * top, 1.06 * top), Axis("Weight f", 0, 1.15, {0: "0", 1: "1"}), layers)


def moments_chart(comparison: Comparison, marks: Floats) -> Chart:
    s = _s_grid(marks)
    layers = {"marks": Layer(*upright_lines(marks, -1, 2), _GUIDE, "Marks")}
    # The truth is wider, so that it still shows where the two coincide.
    for role, distribution, width in (TRUTH, comparison.truth, 5), (RIVAL, comparison.rival, 2):
        line = {**role.line, "line_width": width}
        layers[f"{role.label} curve"] = Layer(s, moment_curve(distribution, s), line, role.label)
    for role, distribution in (TRUTH, comparison.truth), (RIVAL, comparison.rival):
        points = {**role.points, "size": role.size if role is TRUTH else 9}
        layers[role.label] = Layer(marks, moment_curve(distribution, marks), points)
    return Chart(Axis(_S_LABEL, s[0], 0), Axis("M(s) = Σ f exp(sγ)", 0, 1.05), layers)


def gap_chart(comparison: Comparison, marks: Floats, sites: float) -> Chart:
    def heights(s: Floats) -> Floats:
        if comparison.sites == math.inf and not comparison.twins:
            return np.full(len(s), _NO_GAP)
        return np.log10(np.maximum(np.abs(_gaps(comparison.truth, comparison.rival, s)), 10.0**_LEAST_GAP))

    s = np.union1d(_s_grid(marks), marks)
    gaps = _gaps(comparison.truth, comparison.rival, s)
    # The curve must reach 0 wherever the gap changes sign, which no grid would hit.
    before = np.flatnonzero((gaps[:-1] * gaps[1:] < 0) & (np.abs(np.diff(gaps)) > 1e-14))
    roots = np.append(s[before] - gaps[before] * np.diff(s)[before] / np.diff(gaps)[before], 0.0)
    if comparison.twins:
        roots = np.append(roots, marks)
    s = np.union1d(s, roots)
    noise = -math.log10(sites) / 2
    at_marks = np.full(len(marks), _NO_GAP) if comparison.twins else heights(marks)
    layers = {
        "marks": Layer(*upright_lines(marks, _NO_GAP - 1, 1), _GUIDE),
        "curve": Layer(
            s, np.where(np.isin(s, roots), _NO_GAP, heights(s)), RIVAL.line, "Gap between the curves"
        ),
        "noise": Layer([s[0], 0], [noise, noise], _DASHED, "Noise, 1/√n"),
        "seen": Layer(marks, at_marks, RIVAL.points),
    }
    return Chart(Axis(_S_LABEL, s[0], 0), Axis("Gap", _NO_GAP - 1, 0.3, _GAP_TICKS), layers)


def sites_chart(ridge: Ridge, sites: float, chosen: Comparison | None = None) -> Chart:
    rates = ridge.first_rates
    span = [float(rates.min()), float(rates.max())]
    costs = np.minimum(np.log10(ridge.sites), _MOST_SITES)
    exact = np.isinf(ridge.sites)  # the truth itself must leave no hole among its twins
    shown = [chosen] if chosen else []
    layers = {
        "divide": Layer(span, [(_MOST_SITES + _NEVER) / 2] * 2, _GUIDE),
        "at hand": Layer(span, [math.log10(sites)] * 2, _DASHED, "Sites at hand"),
        "look-alikes": Layer(rates, np.where(exact, np.nan, costs), LOOK_ALIKE.line, LOOK_ALIKE.label),
        "twins": Layer(rates, np.where(exact, _NEVER, np.nan), {**TWIN.line, "line_width": 5}, "Twins"),
        "rival": Layer(
            [each.rival.rates[0] for each in shown],
            [_NEVER if each.twins else min(math.log10(each.sites), _MOST_SITES) for each in shown],
            RIVAL.points,
        ),
    }
    margin = 0.02 * (span[1] - span[0])
    across = Axis("The rival’s rate γ₁*", span[0] - margin, span[1] + margin)
    return Chart(across, Axis("Sites needed", 0, _NEVER + 1.5, _SITES_TICKS | {_NEVER: "impossible"}), layers)


def ridge_path(ridge: Ridge, members: Bools, top: float) -> tuple[Floats, Floats]:
    """The chosen rivals as a line across a surface whose axes end at `top`: empty, or broken by NaN."""
    seconds = np.where(members & (ridge.second_rates < 3 * top), ridge.second_rates, np.nan)
    if not np.any(np.diff(seconds) < np.inf):
        return np.empty(0), np.empty(0)
    # The best second rate can leap from one end of the axis to the other, which is no part of the ridge.
    leaps = np.flatnonzero(np.diff(seconds) > top / 4) + 1
    return np.insert(ridge.first_rates, leaps, np.nan), np.insert(seconds, leaps, np.nan)


def _gaps(truth: RateDistribution, rival: RateDistribution, s: Floats) -> Floats:
    return moment_curve(rival, s) - moment_curve(truth, s)


def _s_grid(marks: Floats) -> Floats:
    """From beyond the farthest mark to 0. The end moves in doublings, so it holds still in a drag."""
    reach = 1.5 * np.abs(marks).max(initial=0.5)
    return np.linspace(-(2.0 ** math.ceil(math.log2(reach))), 0, 161)
