"""The five-taxon landscape: its graph, a chain's trace, and the spectral gap."""

from itertools import combinations
from typing import Any

import holoviews as hv
import numpy as np

from ratescape.mixtures.five_taxa import Landscape
from ratescape.mixtures.topologies import are_neighbours
from ratescape.runtime.arrays import Ints
from ratescape_explorer.plots.sketch import Layer, Sketch, sketched
from ratescape_explorer.plots.style import BARE, DEPTHS, ESTIMATE, GUIDE, MUTED, OUTLINE, TRUTH, frame

# The true tree, its neighbours, the trees next to neither peak, the decoy's neighbours, and the decoy.
_PLACES = {
    "12|5|34": (0, 0),
    "25|1|34": (1, 2.6),
    "15|2|34": (1.2, 1),
    "12|3|45": (1.2, -1),
    "12|4|35": (1, -2.6),
    "13|4|25": (2.1, 3.5),
    "15|3|24": (2.9, 1.8),
    "13|5|24": (2.5, 0),
    "13|2|45": (2.1, -1.8),
    "24|1|35": (2.9, -3.5),
    "14|3|25": (4.2, 2.6),
    "15|4|23": (3.7, 1),
    "23|1|45": (3.7, -1),
    "14|2|35": (4.2, -2.6),
    "14|5|23": (5.1, 0),
}
_BANDS = {0: "12|5|34", 1: "next to it", 2: "the rest", 3: "next to it ", 4: "14|5|23"}
_BAND_OF = dict(zip(_PLACES, np.repeat(list(_BANDS), [1, 4, 5, 4, 1]), strict=True))
GAP_SITES = np.geomspace(100, 100_000, 31).round()
_LEAST_GAP = 1e-12


@sketched
def landscape_plot(landscape: Landscape, *, sites: int = 3000, at: int | None = None) -> Sketch:
    """The 15 trees, joined by nearest-neighbour interchanges, and darker where less likely.

    Each shows its log-likelihood on `sites` sites against the best. `at` rings the tree with that index.
    """
    places = np.array([_PLACES[tree] for tree in landscape.trees], dtype=float)
    drops = (landscape.log_likelihoods.max() - landscape.log_likelihoods).round(13)
    shades = drops / (drops.max() or 1)
    pairs = [(s, t) for s, t in combinations(_PLACES, 2) if are_neighbours(s, t)]
    edges = np.array([point for s, t in pairs for point in (_PLACES[s], _PLACES[t], (np.nan, np.nan))])
    peaks = landscape.peaks
    texts = [
        f"{tree}\n{'▲ ' * (tree in peaks)}{'−' * bool(drop)}{drop:,.{int(drop < 100)}f}"
        for tree, drop in zip(landscape.trees, (sites * drops).tolist(), strict=True)
    ]
    names = {"text": texts, "text_color": np.where(shades < 0.45, OUTLINE, "white")}
    scale: dict[str, Any] = {"cmap": list(DEPTHS), "clim": (0, 1)}
    layers = [
        Layer(hv.Curve, *edges.T, **GUIDE, alpha=0.6),
        Layer(hv.Scatter, *places[[] if at is None else [at]].T, size=64, color=ESTIMATE.colour),
        Layer(
            hv.Scatter,
            *places.T,
            columns={"color": shades},
            size=54,
            color="color",
            line_color=MUTED,
            **scale,
        ),
        Layer(hv.Labels, *places.T, columns=names, text_color="text_color", text_font_size="11px"),
    ]
    return Sketch(layers, ("Across", "Up"), (-0.45, 5.55), (-4.2, 4.2), frame(420, **BARE, show_legend=False))


@sketched
def chain_plot(landscape: Landscape, path: Ints, *, steps: int | None = None) -> Sketch:
    """Where a chain is at each step. `steps` fixes the width of the axis."""
    bands = np.array([_BAND_OF[tree] for tree in landscape.trees], dtype=np.int32)[path]
    layers = [
        Layer(hv.Curve, np.arange(len(path), dtype=np.int32), bands, color=ESTIMATE.colour, line_width=1.5),
        Layer(hv.Scatter, [len(path) - 1], bands[-1:], **ESTIMATE.points),
    ]
    options = frame(205, yticks=list(_BANDS.items()))
    return Sketch(
        layers, ("Step of the chain", "Tree"), (0, 1.04 * (steps or len(path))), (-0.5, 4.5), options
    )


@sketched
def gap_plot(landscape: Landscape, *, sites: int | None = None) -> Sketch:
    """The spectral gap against the number of sites. `sites` marks one."""
    marked = [sites] if sites else []
    gaps = np.array([landscape.spectral_gap(size) for size in (*GAP_SITES, *marked)])
    layers = [
        Layer(hv.Curve, GAP_SITES, gaps[: len(GAP_SITES)].clip(1e-300), **TRUTH.line),
        Layer(hv.Scatter, marked, gaps[len(GAP_SITES) :].clip(_LEAST_GAP), **ESTIMATE.points),
    ]
    options = frame(
        205, logx=True, logy=True, xticks=[(10**power, f"{10**power:,}") for power in range(2, 6)]
    )
    return Sketch(layers, ("Sites n", "Spectral gap"), (80, 160_000), (_LEAST_GAP / 5, 3), options)
