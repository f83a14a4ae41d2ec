"""Pictures of a recovery study, from the table that `ratescape.simulation.recover` returns."""

from dataclasses import replace
from typing import TYPE_CHECKING, Literal

import holoviews as hv
import numpy as np

from ratescape.likelihood.surfaces import Surface, SurfaceGrid
from ratescape.likelihood.table import CurveTable
from ratescape.runtime.arrays import Floats
from ratescape.runtime.errors import InputError
from ratescape.simulation import Study, summarise_runs
from ratescape_explorer.plots.style import ESTIMATE, SERIES, TRUTH, frame
from ratescape_explorer.plots.surface import surface_plot

if TYPE_CHECKING:
    import pandas as pd

PARAMETER_LABELS = {"rate1": "Rate γ₁", "rate2": "Rate γ₂", "weight1": "Weight f", "mean_rate": "Mean rate"}
_METHOD_LABELS = {"free": "Converged, γ₁ free", "pinned": "Converged, γ₁ = 0"}
_DOTS = {**ESTIMATE.points, "size": 7, "fill_alpha": 0.5, "line_alpha": 0.15}
_MARKERS = ("circle", "square", "triangle", "inverted_triangle", "hex")
_LEAST_ERROR = 1e-5


def fit_label(method: str, start: str) -> str:
    return _METHOD_LABELS.get(method) or f"EM from {start.rpartition(',')[0].replace(' / ', ', ')}"


def study_surface(study: Study) -> Surface:
    """The profile over f behind a cloud: of infinite data for pairs, and of the first replicate on a tree."""
    if study.truth.classes != 2:
        raise InputError(f"A surface needs a truth with two classes, not {study.truth.classes}.")
    curves = CurveTable(study.data(0)).coarsened() if study.tree else replace(study, infinite=True).data(0)
    fastest = max(study.truth.rates) or 1.0
    return SurfaceGrid(curves, (0, 1.25 * fastest), (0, 2.5 * fastest), size=160).profile()


def on_surface(fits: "pd.DataFrame", surface: Surface) -> tuple[Floats, Floats]:
    """The two rates of each fit, with those beyond the surface moved to its edge."""
    return (
        np.minimum(fits["rate1"].to_numpy(), surface.rates1[-1]),
        np.minimum(fits["rate2"].to_numpy(), surface.rates2[-1]),
    )


def cloud_plot(study: Study, fits: "pd.DataFrame") -> hv.Overlay:
    """Each fit as a point on the study's surface. Select rows of `fits` to show one method."""
    surface = study_surface(study)
    *background, truth = surface_plot(surface, {TRUTH: sorted(study.truth.rates)})
    cloud = hv.Points(on_surface(fits, surface), truth.kdims, label=ESTIMATE.label).opts(**_DOTS)
    return hv.Overlay([*background, cloud, truth]).opts(legend_position="top")


def spread_plot(fits: "pd.DataFrame", parameter: str = "weight1", *, height: int = 340) -> hv.Overlay:
    """Every estimate of one parameter, in a row for each method and start. Far ones sit at the right edge."""
    fastest = fits.filter(like="true_rate").max(axis=None) or 1.0
    top = 1.0 if parameter.startswith("weight") else 2.5 * fastest
    groups = fits.groupby(["method", "start"], sort=False)
    # The golden ratio spreads replicates evenly over a row, and keeps each in place as more arrive.
    rows = groups.ngroup() + 0.6 * ((0.618034 * fits["replicate"] + 0.5) % 1 - 0.5)
    axes = [hv.Dimension(parameter, label=PARAMETER_LABELS.get(parameter, parameter)), "fit"]
    keys = list(dict.fromkeys(zip(fits["method"], fits["start"], strict=True)))
    truth = fits[f"true_{parameter}"].iloc[0]
    layers = [
        hv.VLine(truth).opts(color=TRUTH.colour, line_width=1.5),
        hv.Points((np.minimum(fits[parameter], top), rows), axes, label=ESTIMATE.label).opts(**_DOTS),
        hv.Points([(truth, -0.7)], axes, label=TRUTH.label).opts(**TRUTH.points),
    ]
    return hv.Overlay(layers).opts(
        **frame(height, xlim=(-0.04 * top, 1.04 * top), ylim=(-1.1, len(keys) - 0.5), invert_yaxis=True),
        yticks=[
            (row, fit_label(*key).replace(" from ", " from\n").replace(", γ", ",\nγ"))
            for row, key in enumerate(keys)
        ],
        xlabel=axes[0].label,
        ylabel="",
        show_legend=False,
    )


def error_plot(
    fits: "pd.DataFrame", against: Literal["sites", "taxa"] = "sites", *, height: int = 380
) -> hv.Overlay:
    """A sweep's median error and its quartiles, against one of sites and taxa, for each of the other."""
    other = "taxa" if against == "sites" else "sites"
    runs = summarise_runs(fits)
    if runs.duplicated(["sites", "taxa"]).any():
        raise InputError("Select the fits of one method and one start, as in fits[fits.method == 'free'].")
    runs[["error_q25", "error", "error_q75"]] = runs[["error_q25", "error", "error_q75"]].clip(
        lower=_LEAST_ERROR
    )
    lines = [(value, line.sort_values(against)) for value, line in runs.groupby(other)]
    layers = []
    for index, (value, line) in enumerate([entry for entry in lines if len(entry[1]) > 1] or lines):
        colour, label = SERIES[index % len(SERIES)], f"{value:,} {other}"
        quartiles = hv.Segments(
            (line[against], line["error_q25"], line[against], line["error_q75"]), [against, "error", "x", "y"]
        )
        points = hv.Scatter(line, against, ["error", other, "fits"], label=label)
        layers += [
            hv.Curve(line, against, "error").opts(color=colour),
            quartiles.opts(color=colour, alpha=0.35, line_width=4),
            points.opts(color=colour, marker=_MARKERS[index % len(_MARKERS)], size=9, tools=["hover"]),
        ]
    ticks = (
        {"xticks": [(int(taxa), str(taxa)) for taxa in runs["taxa"].unique()]} if against == "taxa" else {}
    )
    return hv.Overlay(layers).opts(
        **frame(height, logx=True, logy=True, legend_position="top", legend_cols=3, **ticks),
        xlim=(runs[against].min() / 1.3, runs[against].max() * 1.3),
        ylim=(runs["error_q25"].min() / 1.5, runs["error_q75"].max() * 1.5),
        xlabel=against.capitalize(),
        ylabel="Error of the rate distribution",
    )
