"""The front page: what this is, and a path through the other pages."""

from collections.abc import Mapping
from functools import cache

import panel as pn

from ratescape.likelihood.pairs import PairCurves
from ratescape.likelihood.surfaces import SurfaceGrid
from ratescape.models.rates import RateDistribution
from ratescape.models.substitution import SubstitutionModel
from ratescape.version import __version__
from ratescape_explorer.pages import HOME, LESSON_PAGES
from ratescape_explorer.plots.surface import surface_svg
from ratescape_explorer.shell.text import asset, html


class HomeView(pn.viewable.Viewer):
    """It has no settings, so it is not a `View`."""

    def __init__(self, *, link: Mapping[str, str] | None = None) -> None:
        super().__init__()

    @classmethod
    def warm_up(cls) -> None:
        _picture()

    def __panel__(self) -> pn.pane.HTML:
        steps = "".join(
            f'<li><a href="{page.slug}"><h3>{number} · {page.title}</h3><h2>{page.question}</h2>'
            f"<p>{page.summary}</p></a></li>"
            for number, page in enumerate(LESSON_PAGES, 1)
        )
        pane = html(
            f"<header><div><h1>{HOME.question}</h1><p>{HOME.summary}</p>"
            "<p>Take the pages in order, or go straight to <a href='fit'>Fit</a> with your own alignment. "
            "Each opens on a worked example, with questions to predict and then try.</p></div>"
            f"{_picture()}</header>"
            f"<ol>{steps}</ol>"
            f'<p class="caption">ratescape {__version__}. The methods follow Tingting Zhao’s '
            "<i>Inference of Rates across Sites via an Expectation Maximization Algorithm</i> (2013), and "
            "Daniel Štefankovič and Eric Vigoda’s <i>Pitfalls of Heterogeneous Processes for Phylogenetic "
            "Reconstruction</i> (2006).</p>"
        )
        pane.stylesheets = [*pane.stylesheets, asset("home.css")]
        return pane


@cache
def _picture() -> str:
    """The surface of a pair of sequences."""
    model = SubstitutionModel("HKY", (5,), (0.4, 0.3, 0.2, 0.1))
    curves = PairCurves.expected(model, [1.0], RateDistribution((0.3, 1.3)), 20_000)
    return surface_svg(SurfaceGrid(curves, (0, 2), size=120).slice(0.5))
