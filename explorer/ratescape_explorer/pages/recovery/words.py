"""A report in sentences and tables. Every label in them is made from numbers, never from a visitor's text."""

import math
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from ratescape.likelihood.surfaces import Surface
from ratescape.runtime.arrays import Floats
from ratescape.runtime.tables import Cell, from_rows, html_table
from ratescape.simulation import THESIS, Study, ThesisComparison
from ratescape.simulation.study import RUNAWAY_FACTOR
from ratescape.simulation.thesis import RULE
from ratescape_explorer.pages.recovery.design import SWEEP_SITES, SWEEP_TAXA
from ratescape_explorer.pages.recovery.report import Report
from ratescape_explorer.plots.recovery import drawn_starts, fit_label

_SYMBOLS = {"rate1": "γ₁", "rate2": "γ₂", "weight1": "f", "mean_rate": "mean rate"}
_UNDER_THE_STAR = 0.02  # of an axis
_VERDICTS = {"reproduces": ("✓", "#009e73"), "close": ("≈", "#e69f00"), "differs": ("✗", "#d55e00")}


def lead(report: Report) -> str:
    if report.comparison:
        text = f"<b>{report.comparison.sentence}</b> Ours are from 5 starts × 500 replicates × 50,000 sites."
        if (tolerance := report.plan.studies[0].tolerance) != THESIS.tolerance:
            text += f" <b>EM stopped at ε = {tolerance:g}</b>, where the standard is {THESIS.tolerance:g}."
    elif not report.complete:
        total = sum(study.n_fits for study in report.plan.studies)
        text = f"<b>Incomplete:</b> these are the first {len(report.fits):,} of {total:,} fits."
    else:
        text = _sweep_lead(report) if report.plan.experiment == "sweep" else _study_lead(report)
    return f'<p class="lead">{text}</p>'


def _study_lead(report: Report) -> str:
    study, weights = report.plan.studies[0], report.estimates.query("parameter == 'weight1'")
    em, free = weights[weights["method"] == "em"], weights[weights["method"] == "free"].iloc[0]
    ends = sorted({f"{median:.2f}" for median in em["median"]})
    typically = "" if study.replicates == 1 else "typically "
    depending = ", depending on its start" * (len(ends) > 1)
    from_em = f"EM {typically}ends at {' or '.join(ends)}{depending}. " if ends else ""
    replicates = f"{study.replicates:,} replicates"
    converged = (
        f"has f&nbsp;=&nbsp;{free['median']:.2f}"
        if study.replicates == 1
        else f"puts f between {free['q05']:.2f} and {free['q95']:.2f} in 90% of {replicates}"
    )
    return (
        f"<b>The slower class has true weight f&nbsp;=&nbsp;{free['truth']:.2f}.</b> {from_em}The "
        f"converged fit {converged}."
    )


def _sweep_lead(report: Report) -> str:
    error = report.runs.set_index(["taxa", "sites"])["error"]
    taxa, sites = SWEEP_TAXA[-1], SWEEP_SITES[1]
    pair, target = error[2].sort_index(), error[taxa, sites]
    most_in_vain = max(pair.index[pair > target], default=0)
    worse = f", and still does worse with {most_in_vain:,} sites" if most_in_vain > sites else ""
    return (
        f"<b>With {sites:,} sites, {taxa} taxa give a median error of {target:.2g}.</b> A pair gives "
        f"{pair[sites]:.2g}{worse}."
    )


def cloud_caption(study: Study, fits: pd.DataFrame, surface: Surface) -> str:
    data = "the first replicate" if study.tree else "infinite data"
    text = f"One point for each fit, on the profile over f of {data}."
    rates = fits[["rate1", "rate2"]].to_numpy()
    if beyond := _count_beyond(rates, surface):
        text += f" {beyond:,} beyond the picture {'is' if beyond == 1 else 'are'} drawn on its edge."
    if _count_beyond(drawn_starts(study, fits), surface):
        text += " A start on the edge lies beyond it."
    widths = np.ptp([surface.rates1, surface.rates2], axis=1)
    if len(rates) and (abs(rates - sorted(study.truth.rates)) / widths).max() < _UNDER_THE_STAR:
        text += " <b>All are so near the truth that its star hides them.</b>"
    return f'<p class="caption">{text}</p>'


def _count_beyond(rates: Floats, surface: Surface) -> int:
    """Of these (points, 2)."""
    return int(np.any(surface.clipped(*rates.T) != rates.T, axis=0).sum())


def tables(report: Report) -> str:
    return (
        _sweep_table(report)
        if report.plan.experiment == "sweep"
        else _estimates(report) + "<br>" + _runs(report)
    )


def _estimates(report: Report) -> str:
    def cell(row: Any) -> str:
        if math.isnan(row.mean):
            median, low, high = (f"{x:.{0 if x >= 100 else 3}f}" for x in (row.median, row.q05, row.q95))
            return f"{median} [{low}, {high}]"
        return f"{row.mean:.3f}" + ("" if math.isnan(row.sd) else f" ± {row.mc_error:.3f} ({row.sd:.3f})")

    columns = {"": ["Truth", *_labels(report)]}
    for name, symbol in _SYMBOLS.items():
        rows = report.estimates[report.estimates["parameter"] == name]
        columns[symbol] = [f"{rows['truth'].iloc[0]:.3f}", *map(cell, rows.round(9).itertuples())]
    return (
        f"<h2>Estimates</h2>{html_table(columns, css_class='unwrapped')}"
        '<p class="caption">Mean ± its Monte Carlo error (SD over replicates), with classes matched in order '
        "of rate. Where a rate ran away an average means nothing, so the row gives the median [5%, 95%].</p>"
    )


def _runs(report: Report) -> str:
    runs = report.runs
    shares = {"γ₁ at 0": "zero_rate", "One rate": "merged", "Ran away": "runaway"}
    columns = {
        "": _labels(report),
        "Fits": runs["fits"],
        "Unconverged": runs["unconverged"],
        "Iterations": runs["median_iterations"],
        "Error": runs["error"],
        "Gain": runs["mean_gain"].round(4) + 0.0,  # adding 0 turns a rounded -0 into 0
        "Beat truth": runs["beat_truth"],
        **{title: runs[name] for title, name in shares.items()},
    }
    formats = {"Iterations": ",.0f", "Error": ".3f", "Gain": ".4f", **dict.fromkeys(shares, ".0%")}
    return (
        f"<h2>How the fits went</h2>{html_table(columns, formats, css_class='unwrapped')}"
        '<p class="caption">Iterations and error are medians. Gain is the mean log-likelihood above the '
        "truth’s. Each fit counts in at most one of the last three columns, and a rate has run away beyond "
        f"{RUNAWAY_FACTOR} times the fastest true one. For EM, converged means only that its stopping rule "
        f"was met within {report.plan.studies[0].max_iterations:,} iterations.</p>"
    )


def _sweep_table(report: Report) -> str:
    errors = report.runs.pivot(index="taxa", columns="sites", values="error")
    errors.columns = [
        f"{sites:,}" if sites < 10**6 else f"{sites:.0e}".replace("e+0", "e").replace("e+", "e")
        for sites in errors
    ]
    table = html_table({"": [f"{taxa} taxa" for taxa in errors.index], **errors}, ".2g", row_titles=True)
    return (
        f"<h2>Median error, by number of sites</h2>{table}"
        f'<p class="caption">Converged fits with both rates free; {report.runs["unconverged"].sum():,} of '
        f"{len(report.fits):,} did not converge. Bars in the plots span the middle half of the replicates. "
        "Each tree is random, and its branches average t/2.</p>"
    )


def _labels(report: Report) -> list[str]:
    return list(map(fit_label, report.runs["method"], report.runs["start"]))


def thesis(comparison: ThesisComparison) -> str:
    titles = {"5.1": "estimates", "5.2": "minus the log-likelihood (nllk)"}
    findings = "".join(
        f"<p>{_mark(verdict)} <b>{verdict.capitalize()}:</b> {'; '.join(columns) or 'none'}.</p>"
        for verdict, columns in comparison.findings.items()
    )
    tables = "".join(
        f"<h2>Table {number}: {titles[number]}</h2>{_thesis_table(cells)}<br>"
        for number, cells in comparison.cells.groupby("table")
    )
    return (
        f'{findings}<br>{tables}<p class="caption">“Range” spans nllk at the fit minus nllk at the truth, '
        "and “times” counts the replicates where that is negative; extremes such as the range are very "
        f"noisy. {RULE}</p>"
        '<p class="caption">EM started at the truth cannot end on a worse fit, so row 1 of the printed Table '
        "5.2 cannot be right. The cause of the other differences is not known.</p>"
    )


def _thesis_table(cells: pd.DataFrame) -> str:
    def entry(cell: Any) -> Cell:
        digits = 3 if cell.table == "5.1" else 2 if cell.column.startswith("range") else 0
        ours = f"{round(cell.ours, digits) + 0.0:.{digits}f}"
        both = _above(f"{_mark(cell.verdict)}&nbsp;{ours}", f"{cell.published:g}")
        return Cell(both, tooltip=f"{cell.verdict}; Monte Carlo error {cell.mc_error:.2g}")

    rows = [
        (f"{number}.\N{EM SPACE}{start}", _above("ours", "thesis"), *map(entry, group.itertuples()))
        for number, (start, group) in enumerate(cells.groupby("start", sort=False), 1)
    ]
    titles = ["Start γ / f", "", *cells["column"].unique()]
    return html_table(from_rows(titles, rows), css_class="ruled", row_titles=True)


def _above(ours: str, published: str) -> Markup:
    return Markup(f'{ours}<br><span class="muted">{published}</span>')


def _mark(verdict: str) -> str:
    sign, colour = _VERDICTS[verdict]
    return f'<b style="color: {colour}" role="img" aria-label="{verdict}">{sign}</b>'
