"""Mixtures on a quartet: their trees, the phase transition, twins, tests, hulls and recovery."""

import math
from typing import Any

import holoviews as hv
import numpy as np

from ratescape.mixtures.distributions import Mixture
from ratescape.mixtures.edges import states_of
from ratescape.mixtures.finite_data import TreeRecovery
from ratescape.mixtures.geometry import Projection
from ratescape.mixtures.linear_tests import LinearTest
from ratescape.mixtures.topologies import QUARTETS, T1, T2, T3, leaf_order
from ratescape.mixtures.transition import InconsistentRegion, PhaseTransition
from ratescape.mixtures.twins import Twin
from ratescape.runtime.errors import InputError
from ratescape_explorer.plots.sketch import Layer, Sketch, sketched
from ratescape_explorer.plots.style import (
    BARE,
    DASHED,
    ESTIMATE,
    GUIDE,
    LEGEND_ABOVE,
    MUTED,
    OUTLINE,
    SERIES,
    TRUTH,
    TWIN,
    frame,
)

COLOURS = {T1: TRUTH.colour, T2: SERIES[0], T3: ESTIMATE.colour}
_ALPHA = "Internal branch α"
# Colour, marker and the marker as a character, in the order of the methods.
_METHOD_LOOKS = (
    (ESTIMATE.colour, "diamond", "◆"),
    (SERIES[1], "square", "■"),
    (SERIES[0], "circle", "●"),
    (SERIES[2], "triangle", "▲"),
)
_TREES_ACROSS = 4


@sketched
def mixture_plot(mixture: Mixture, *, colour: str = TRUTH.colour) -> Sketch:
    """Each component's tree. A branch's horizontal length is the chance that its two ends differ."""
    if mixture.topology not in QUARTETS:
        raise InputError("Only mixtures on four taxa can be drawn.")
    order, changes = leaf_order(mixture.topology), mixture.changes
    across = min(len(changes), _TREES_ACROSS)
    down = math.ceil(len(changes) / across)
    saturated = 1 - 1 / mixture.freqs.shape[1]
    cell = (1.2 + 0.08 * across) * max(2 * changes[:, :4].max() + changes[:, 4].max(), 1.6 * saturated)
    lines, labels = [], []
    for index, (weight, lengths) in enumerate(zip(mixture.weights, changes, strict=True)):
        x, y = (index % across + 0.5) * cell, -(index // across)
        half = lengths[4] / 2
        lines += [(x - half, y), (x + half, y), (np.nan, np.nan)]
        for side, (upper, lower) in zip((-1, 1), (order[:2], order[2:]), strict=True):
            fork = x + side * half
            tips = [(fork + side * lengths[upper], y + 0.2), (fork + side * lengths[lower], y - 0.2)]
            lines += [tips[0], (fork, y + 0.2), (fork, y - 0.2), tips[1], (np.nan, np.nan)]
            for leaf, (left, height) in zip((upper, lower), tips, strict=True):
                labels.append((left + side * 0.02 * cell * across, height, str(leaf + 1)))
        labels.append((x, y - 0.43, f"weight {weight:.3g}"))
    xs, ys, texts = zip(*labels, strict=True)
    look: dict[str, Any] = {"text_color": MUTED, "text_font_size": "13px", "text_font_style": "bold"}
    layers = [
        Layer(hv.Curve, *np.array(lines).T, color=colour, line_width=3),
        Layer(hv.Labels, xs, ys, columns={"text": texts}, **look),
    ]
    options = frame(110 if down == 1 else 85 * down, **BARE)
    return Sketch(layers, ("Chance of change", "Leaves"), (0, across * cell), (0.42 - down, 0.35), options)


@sketched
def transition_plot(curves: PhaseTransition, *, alpha: float | None = None) -> Sketch:
    """Figure 3, with the small-x limit dashed. `alpha` marks one internal branch."""
    alphas, (_, second, third) = curves.alphas, curves.differences.T
    margin = max(np.abs(curves.differences).max(), 1e-12) / 12
    low, high = curves.differences.min() - margin, curves.differences.max() + margin
    guides = [alphas[0], alphas[-1], np.nan, *[curves.critical_alpha] * 2], [0, 0, np.nan, low, high]
    limits = np.tile([*alphas, np.nan], 2), np.column_stack([curves.limit.T[1:], [np.nan] * 2]).ravel()
    marked = [] if alpha is None else [alpha]
    layers = [
        Layer(hv.Curve, *guides, **GUIDE),
        Layer(hv.Curve, alphas, third, label=f"T₃ = {T3}", color=COLOURS[T3], line_width=2.5),
        Layer(hv.Curve, alphas, second, label=f"T₂ = {T2}", color=COLOURS[T2], line_width=2.5),
        Layer(hv.Curve, *limits, label="Small-x limit", **DASHED),
        Layer(hv.Scatter, marked, np.interp(marked, alphas, third), label="Truth", **TRUTH.points),
    ]
    labels, options = (_ALPHA, "L(T) − L(T₁), per site"), frame(330, **LEGEND_ABOVE, yformatter="%.3g")
    return Sketch(layers, labels, (alphas[0], alphas[-1]), (low, high), options)


@sketched
def region_plot(region: InconsistentRegion, *, at: tuple[float, float] | None = None) -> Sketch:
    """Where in the plane of x and alpha likelihood is inconsistent. `at` marks one (x, alpha)."""
    outline = [*region.xs, region.xs[-1]], [*region.critical_alphas, 0]
    layers = [
        Layer(
            hv.Area, *outline, label=f"{T3} wins", color=COLOURS[T3], fill_alpha=0.3, line_color=COLOURS[T3]
        ),
        Layer(hv.Curve, region.xs, region.limit, label="Small-x limit", **DASHED),
        Layer(hv.Scatter, *np.reshape(at or (), (2, -1)), **TRUTH.points),
    ]
    limits = (0, region.xs[-1]), (0, 1 / states_of(region.model))
    return Sketch(layers, ("Spread x", _ALPHA), *limits, frame(330, **LEGEND_ABOVE))


@sketched
def twin_plot(twin: Twin) -> Sketch:
    """Both distributions, overlaid. Of four-state patterns only those that begin with A are drawn."""
    names = twin.first.patterns[:64]
    first, second = (each.probabilities.ravel()[:64] for each in (twin.first, twin.second))
    few = len(names) < 64
    markers: dict[str, Any] = {**TWIN.points, "size": TWIN.size if few else 8}
    layers = [
        Layer(hv.Bars, names, first, label=f"Mixture on {T1}", color=TRUTH.colour, line_alpha=0),
        Layer(hv.Scatter, names, second, label=f"Mixture on {T3}", **markers),
    ]
    ticks = {"xrotation": 0 if few else 90, "fontsize": {"xticks": "11px" if few else "9px"}}
    options = frame(270, show_grid=False, **LEGEND_ABOVE, **ticks)
    return Sketch(layers, ("Site pattern", "Probability"), None, (0, 1.12 * first.max()), options)


@sketched
def scores_plot(result: LinearTest) -> Sketch:
    """Each split's mean score with its 95% interval. Splits are named by the taxa's positions."""
    scores, errors = result.scores.round(14), 1.96 * result.standard_errors
    reach = max((np.abs(scores) + errors).max(), 1e-6) * 1.15
    intervals = np.column_stack([scores - errors, scores + errors, [np.nan] * 3]).ravel()
    layers = [
        Layer(hv.Curve, [-0.5, 2.5], [0, 0], **GUIDE),
        Layer(hv.Curve, np.repeat(range(3), 3), intervals, **ESTIMATE.line),
        Layer(hv.Scatter, range(3), scores, **ESTIMATE.points),
    ]
    options = frame(250, yformatter="%.3g", xticks=list(enumerate(QUARTETS)))
    return Sketch(layers, ("Split", "Mean score per site"), (-0.5, 2.5), (-reach, reach), options)


def hulls_plot(projection: Projection) -> hv.Overlay:
    """Figure 5: dots are single trees, and mixtures fill the hulls."""
    axes = [hv.Dimension(name, label=label) for name, label in zip("uv", projection.axes, strict=True)]
    layers = []
    for topology, hull in projection.hulls.items():
        colour = COLOURS[topology]
        layers += [
            hv.Polygons([hull], axes).opts(fill_color=colour, fill_alpha=0.2, line_color=colour),
            hv.Points(projection.points[topology], axes, label=topology).opts(color=colour, size=3),
        ]
    if projection.result.twin:
        layers.append(hv.Points([(0, 0)], axes, label="Twin").opts(**TWIN.points))
    else:
        top = np.abs(projection.hulls[T1][:, 1]).max()
        layers.append(hv.Curve([(0, -top), (0, top)], *axes, label="Test").opts(**DASHED))
    return hv.Overlay(layers).opts(**frame(330), **LEGEND_ABOVE, padding=0.05)


@sketched
def recovery_plot(study: TreeRecovery, sites: int, *, legend: bool = True) -> Sketch:
    """How often each method finds the true tree with this many sites. A line marks the critical alpha."""
    layers = [Layer(hv.Curve, [study.critical_alpha] * 2, [-1, 2], **GUIDE)]
    for method, shares, (colour, marker, _) in zip(study.methods, study.found, _METHOD_LOOKS, strict=False):
        points, label = (study.alphas, shares[study.sites.index(sites)]), method.capitalize()
        layers += [
            Layer(hv.Curve, *points, label=label, color=colour, line_width=2),
            Layer(hv.Scatter, *points, label=label, marker=marker, size=9, color=colour, line_color=OUTLINE),
        ]
    options = frame(290, show_legend=legend, legend_position="bottom", legend_cols=2)
    labels = _ALPHA, "Share that finds the true tree"
    return Sketch(layers, labels, (0, 1.05 * max(study.alphas)), (-0.04, 1.04), options, f"{sites:,} sites")


def recovery_key(study: TreeRecovery) -> str:
    """One legend, as HTML, for several recovery plots."""
    entries = (
        f'<span style="color:{colour}">{sign}</span>&nbsp;{method.capitalize()}'
        for method, (colour, _, sign) in zip(study.methods, _METHOD_LOOKS, strict=False)
    )
    return f"<p>{' &emsp;'.join(entries)}</p>"
