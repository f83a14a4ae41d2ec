"""A fit or a scan as one HTML file, which needs neither a server nor the internet."""

from html import escape
from typing import Any

from bokeh.embed import components
from bokeh.resources import Resources

from ratescape import __version__
from ratescape.analysis.diagnostics import Diagnostics, diagnostics_steps
from ratescape.analysis.result import Fit, Result
from ratescape.runtime.progress import finish
from ratescape_explorer.plots import fit as plots
from ratescape_explorer.plots.fit.sites import MOST_DOTS, POSTERIOR_RATE
from ratescape_explorer.plots.sketch import bokeh_figure
from ratescape_explorer.shell.text import asset
from ratescape_explorer.words import fit as words
from ratescape_explorer.words.markup import caption

_STYLE = """
body { max-width: 1040px; margin: 32px auto; padding: 0 20px; }
body { color: #1b2430; font-family: system-ui, sans-serif; }
h1 { font-size: 26px; margin-bottom: 12px; overflow-wrap: anywhere; }
h2 { font-size: 17px; margin: 32px 0 8px; padding-top: 12px; border-top: 1px solid var(--rule); }
p, .notice, .scroll { margin: 8px 0; }
.plots { display: flex; flex-wrap: wrap; gap: 8px 24px; break-inside: avoid; }
.plots > div { flex: 1 1 380px; min-width: 0; }
pre { max-height: 120px; overflow: auto; white-space: pre-wrap; overflow-wrap: anywhere; user-select: all; }
"""


class _Figures:
    """Gives each plot a place in the text, and at the end the scripts that draw them all."""

    def __init__(self) -> None:
        self._scripts = list(Resources(mode="inline", components=["bokeh"]).js_raw)

    def row(self, *pictures: Any) -> str:
        figures = [bokeh_figure(picture) for picture in pictures]
        script, places = components(figures, wrap_script=False)
        self._scripts.append(script)
        return '<div class="plots">' + "".join(f"<div>{place}</div>" for place in places) + "</div>"

    def scripts(self) -> str:
        return "".join(f"<script>{script}</script>\n" for script in self._scripts)


def report_html(result: Result | Diagnostics) -> str:
    """The whole result, with its intervals and ceiling. Plots keep their hover values and zoom."""
    found = finish(diagnostics_steps(result))
    fit, figures = found.fit, _Figures()
    unfinished = "" if fit.finished else " (unfinished)"
    title = escape(f"Rates across sites in {words.file_name(fit.inputs.alignment.source)}{unfinished}")
    body = [
        f"<h1>{title}</h1>",
        words.headline(found),
        words.credit(fit),
        *_rates(found, figures),
        *_models(found, figures),
        *_sites(fit, figures),
        "<h2>Tree</h2>",
        words.tree_caption(fit),
        figures.row(plots.tree_plot(fit)),
        f"<details><summary>Newick</summary><pre>{escape(fit.tree)}</pre></details>",
        f"<details><summary>iqtree.nwk</summary><pre>{escape(fit.iqtree['tree'])}</pre></details>",
        "<h2>Details</h2>",
        words.details(fit),
        caption(f"ratescape {__version__}. SHA-256 of the data: {fit.inputs.checksums['alignment']}"),
    ]
    style = asset("colours.css", "text.css").replace(":host > div", ".unused").replace(":host", "body")
    return (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1"><link rel="icon" href="data:,">'
        f"<title>{title}</title><style>{style}{_STYLE}</style></head>\n"
        f"<body>{''.join(body)}\n{figures.scripts()}</body></html>\n"
    )


def _rates(found: Diagnostics, figures: _Figures) -> list[str]:
    fit, against = found.fit, [found.alternative] if found.alternative else None
    return [
        "<h2>Distribution of rates</h2>",
        figures.row(plots.distribution_plot(fit, found.uncertainty, against=against, height=340)),
        words.band_caption(found),
        words.verdict(found),
        figures.row(plots.classes_plot(fit, found.uncertainty)),
        words.estimates_table(found),
        words.uncertainty_caption(found),
    ]


def _models(found: Diagnostics, figures: _Figures) -> list[str]:
    parts, scan = [], found.fit.scan
    if scan:
        parts += [
            f"<h2>Models</h2><p>{escape(scan.reason)}</p>",
            figures.row(plots.criteria_plot(scan), plots.ladder_plot(scan)),
            caption(words.LADDER_CAPTION),
            words.models_table(scan),
            words.ladder_table(scan),
        ]
    if found.ceiling:
        parts += [
            words.ceiling(found),
            figures.row(plots.gradient_plot(found.fit, found.ceiling)),
            caption(words.GRADIENT_CAPTION),
        ]
    return parts


def _sites(fit: Fit, figures: _Figures) -> list[str]:
    sites = fit.sites()
    sampled = f"The dots are a sample of {MOST_DOTS:,} sites. The line averages all of them."
    return [
        "<h2>Sites</h2>",
        figures.row(plots.sites_plot(fit, sites=sites)),
        caption(sampled) if sites[POSTERIOR_RATE.name].count() > MOST_DOTS else "",
        figures.row(plots.site_rates_histogram(fit, sites=sites), plots.missing_data_plot(fit)),
        caption(words.HISTOGRAM_CAPTION),
    ]
