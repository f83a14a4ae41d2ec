"""Pictures of a recovery study, from the table that `ratescape.simulation.recover` returns."""

from itertools import cycle
from typing import TYPE_CHECKING

import holoviews as hv
import numpy as np

from ratescape.likelihood.surfaces import Surface
from ratescape.runtime.arrays import Floats
from ratescape.runtime.errors import InputError
from ratescape.simulation import Study, summarise_runs
from ratescape.simulation.surfaces import REACH, study_surface
from ratescape_explorer.plots.sketch import Layer, Sketch, sketched
from ratescape_explorer.plots.style import ESTIMATE, LEGEND_ABOVE, SERIES, START, TRUTH, frame
from ratescape_explorer.plots.surface import cloud, mark, surface_plot

if TYPE_CHECKING:
    import pandas as pd

PARAMETER_LABELS = {"rate1": "Rate γ₁", "rate2": "Rate γ₂", "weight1": "Weight f", "mean_rate": "Mean rate"}
_METHOD_LABELS = {"free": "Converged, γ₁ free", "pinned": "Converged, γ₁ = 0"}
_DOTS = {**ESTIMATE.points, "size": 8, "fill_alpha": 0.7, "line_alpha": 0.15}
_MARKERS = ("circle", "square", "triangle", "inverted_triangle", "hex")
_LEAST_ERROR = 1e-5


def fit_label(method: str, start: str) -> str:
    return _METHOD_LABELS.get(method) or f"EM from {start.rpartition(',')[0].replace(' / ', ', ')}"


def drawn_starts(study: Study, fits: "pd.DataFrame") -> Floats:
    """(starts, 2): the rates from which EM set out, if any of `fits` are EM's."""
    starts = study.starts if (fits["method"] == "em").any() else ()
    return np.reshape([sorted(start.rates) for start in starts], (-1, 2))


@sketched
def cloud_plot(
    study: Study, fits: "pd.DataFrame", *, surface: Surface | None = None, height: int | None = None
) -> Sketch:
    """Each fit as a point on the study's surface, or on its edge. Select rows of `fits` to show one method.

    `surface` is `study_surface(study)`, which is computed here if it is not given.
    """
    surface = surface or study_surface(study)
    return surface_plot.sketch(surface, height=height).adding(
        cloud(ESTIMATE, *surface.clipped(fits["rate1"].to_numpy(), fits["rate2"].to_numpy())),
        mark(START, *surface.clipped(*drawn_starts(study, fits).T)),
        mark(TRUTH, *surface.clipped(*sorted(study.truth.rates))),
    )


@sketched
def spread_plot(fits: "pd.DataFrame", parameter: str = "weight1", *, height: int = 340) -> Sketch:
    """Every estimate of one parameter, in a row for each method and start. Far ones sit at the right edge."""
    fastest = fits.filter(like="true_rate").max(axis=None) or 1
    top = 1.0 if parameter.startswith("weight") else REACH * fastest
    labels = list(map(fit_label, fits["method"], fits["start"]))
    rows = {label: -row for row, label in enumerate(dict.fromkeys(labels))}
    # The golden ratio spreads replicates evenly over a row, and keeps each in place as more arrive.
    heights = [rows[label] for label in labels] + 0.6 * ((0.618034 * fits["replicate"] + 0.5) % 1 - 0.5)
    truth, span = fits[f"true_{parameter}"].iloc[0], (0.5 - len(rows), 1.0)
    layers = [
        Layer(hv.Curve, [truth, truth], span, color=TRUTH.colour, line_width=1.5),
        Layer(hv.Scatter, np.minimum(fits[parameter], top), heights, label=ESTIMATE.label, **_DOTS),
        Layer(hv.Scatter, [truth], [0.7], label=TRUTH.label, **TRUTH.points),
    ]
    ticks = [(row, label.replace("from ", "from\n").replace(", γ", ",\nγ")) for label, row in rows.items()]
    axis = PARAMETER_LABELS.get(parameter, parameter) + " (larger ones at the edge)" * ("rate" in parameter)
    options = frame(height, yticks=ticks, labelled=["x"], show_legend=False)
    return Sketch(layers, (axis, "Fit"), (-0.04 * top, 1.04 * top), span, options)


@sketched
def error_plot(fits: "pd.DataFrame", against: str = "sites", *, height: int = 380) -> Sketch:
    """A sweep's median error and quartiles, against "sites" or "taxa", with a line for each of the other."""
    if against not in ("sites", "taxa"):
        raise InputError(f"Plot the error against 'sites' or 'taxa', not {against!r}.")
    other = "taxa" if against == "sites" else "sites"
    runs = summarise_runs(fits)
    if runs.duplicated(["sites", "taxa"]).any():
        raise InputError("Select the fits of one method and one start, as in fits[fits.method == 'free'].")
    errors = ["error_q25", "error", "error_q75"]
    runs[errors] = runs[errors].clip(lower=_LEAST_ERROR)
    in_a_line = runs.duplicated(other, keep=False)
    runs = (runs[in_a_line] if in_a_line.any() else runs).sort_values(against)
    layers = []
    for (value, line), colour, marker in zip(runs.groupby(other), cycle(SERIES), cycle(_MARKERS)):
        x, y = line[against], line["error"]
        bars = np.column_stack([np.full(len(line), np.nan), line["error_q25"], line["error_q75"]])
        layers += [
            Layer(hv.Curve, np.append(x, np.repeat(x, 3)), np.append(y, bars), color=colour, line_width=1.5),
            Layer(hv.Scatter, x, y, label=f"{value:,} {other}", color=colour, marker=marker, size=10),
        ]
    options = frame(height, logx=True, logy=True, **LEGEND_ABOVE)
    if against == "taxa":
        options["xticks"] = [(int(taxa), str(taxa)) for taxa in runs["taxa"].unique()]
    xlim = runs[against].min() / 1.3, runs[against].max() * 1.3
    ylim = runs["error_q25"].min() / 1.5, runs["error_q75"].max() * 1.5
    return Sketch(layers, (against.capitalize(), "Error of the rate distribution"), xlim, ylim, options)
