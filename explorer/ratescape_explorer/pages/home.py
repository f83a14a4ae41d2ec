"""The front page: what this is, and a path through the other pages."""

from collections.abc import Mapping

import panel as pn

from ratescape.version import __version__
from ratescape_explorer.pages import HOME, LESSON_PAGES
from ratescape_explorer.shell.text import asset, html


class HomeView(pn.viewable.Viewer):
    """It has no settings, so it is not a `View`."""

    def __init__(self, *, link: Mapping[str, str] | None = None) -> None:
        super().__init__()

    @classmethod
    def warm_up(cls) -> None:
        """There is nothing to compile."""

    def __panel__(self) -> pn.pane.HTML:
        steps = "".join(
            f'<li><a href="{page.slug}"><h3>{number} · {page.title}</h3><h2>{page.question}</h2>'
            f"<p>{page.summary}</p></a></li>"
            for number, page in enumerate(LESSON_PAGES, 1)
        )
        pane = html(
            f"<header><div><h1>{HOME.question}</h1><p>{HOME.summary}</p>"
            "<p>Take the pages in order, or go straight to <a href='fit'>Fit</a> with your own alignment. "
            "Each opens on a worked example, with questions to predict and then try.</p></div></header>"
            f"<ol>{steps}</ol>"
            f'<p class="caption">ratescape {__version__}. The methods follow Zhao’s 2013 thesis on rate '
            "variation, and Štefankovič and Vigoda on mixtures of trees.</p>"
        )
        pane.stylesheets = [*pane.stylesheets, asset("home.css")]
        return pane
