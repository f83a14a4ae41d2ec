"""The result's sentence, and the tab that is open beneath it."""

from functools import partial
from typing import Any

from ratescape_explorer.pages.fit.sites_tab import SitesTab
from ratescape_explorer.pages.fit.surface_tab import SurfaceTab
from ratescape_explorer.pages.fit.tabs import DetailsTab, Draw, ModelsTab, RatesTab, Tab, TreeTab
from ratescape_explorer.shell.controls import toggle
from ratescape_explorer.shell.layout import stack
from ratescape_explorer.shell.text import html
from ratescape_explorer.words import fit as words

TABS: dict[str, tuple[str, type[Tab]]] = {
    "rates": ("Rates", RatesTab),
    "models": ("Models and ceiling", ModelsTab),
    "sites": ("Sites", SitesTab),
    "tree": ("Tree", TreeTab),
    "surface": ("Surface and sliders", SurfaceTab),
    "details": ("Details", DetailsTab),
}
_FOLLOWED = ("diagnostics", "tab", "site", "trial", "first_class", "second_class", "mode")
_FADED = {"opacity": "0.4", "transition": "opacity 0.2s 0.3s"}
_CLEAR = {"opacity": "1", "transition": "none"}


class Results:
    def __init__(self, view: Any) -> None:
        self._view = view
        self._tabs: dict[str, Tab] = {}
        self.headline, self._body = html(margin=(4, 0)), stack()
        self.layout = stack(self.headline, toggle(view.param.tab), self._body, visible=False)
        view.param.watch(self._open, "tab", precedence=0)
        self._open()
        view.follow(_FOLLOWED, self._prepare, _call)

    def _open(self, *_events: object) -> None:
        name = self._view.tab
        if name not in self._tabs:
            self._tabs[name] = TABS[name][1](self._view)
        self.open_tab = self._tabs[name]
        self._body.styles = _FADED

    def _prepare(self, coarse: bool) -> Draw:
        found, tab = self._view.diagnostics, self.open_tab
        if found is None:
            return lambda: None
        return partial(self._draw, words.headline(found.fit), tab, tab.prepare(found, coarse))

    def _draw(self, headline: str, tab: Tab, draw_tab: Draw) -> None:
        self.headline.object, self.layout.visible = headline, True
        draw_tab()
        if tab.layout not in self._body.objects:
            self._body.append(tab.layout)
        for layout in self._body.objects:
            layout.visible = layout is tab.layout
        self._body.styles = _CLEAR if tab is self.open_tab else _FADED


def _call(draw: Draw) -> None:
    draw()
