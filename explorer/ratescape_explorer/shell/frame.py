"""The frame round every page: navigation, light and dark, and a message while kernels compile."""

from typing import Any
from urllib.parse import quote

import panel as pn
import panel_material_ui as pmui
import param
from panel.custom import JSComponent
from panel.io.resources import LOCAL_DIST

from ratescape_explorer.pages import HOME, LESSON_PAGES, PAGES, Page
from ratescape_explorer.shell.connection import Connection
from ratescape_explorer.shell.layout import stack
from ratescape_explorer.shell.notice import Notice
from ratescape_explorer.shell.session import Session
from ratescape_explorer.shell.text import asset
from ratescape_explorer.shell.theme import THEME
from ratescape_explorer.shell.upstream import stop_sharing_busy
from ratescape_explorer.shell.warm_up import MESSAGE, warm_up

_LOOK = {
    "& .MuiAppBar-root": {"background": "#1c2f4a", "color": "#fff", "boxShadow": "none"},
    "& .MuiToolbar-root": {"minHeight": "44px !important", "height": "44px"},
    "& .main": {"padding": 0},
    "& .main-content": {"padding": "10px 24px 0", "boxSizing": "border-box"},
}


class Navigation(JSComponent):
    """Links to the pages. They carry the choice of light or dark with them."""

    pages = param.List()
    current = param.String()
    dark = param.Boolean()

    _esm = asset("navigation.js")
    _stylesheets = [asset("navigation.css")]  # noqa: RUF012


def frame(page: Page) -> pmui.Page:
    """The page, for the visitor whose request is being served."""
    pn.extension("katex")
    # A session that expires before a slow browser connects is rebuilt, and would use Panel's CDN.
    pn.state.curdoc.template_variables["dist_url"] = LOCAL_DIST
    link = {name: values[-1].decode(errors="replace") for name, values in pn.state.session_args.items()}
    link.pop("bokeh-session-id", None)  # asked for by a page that has lost its connection
    dark = link.pop("theme", "") == "dark"
    pn.config.theme = "dark" if dark else "default"
    links = [[HOME.slug, "ratescape"], *([other.slug, other.title] for other in LESSON_PAGES)]
    navigation = Navigation(pages=links, current=page.slug, dark=dark, margin=0, sizing_mode="stretch_width")
    framed: Any = pmui.Page(
        header=[navigation],
        main=[_content(page, link)],
        main_width=1500,
        header_width=1500,
        dark_theme=dark,
        theme_config=THEME,
        sx=_LOOK,
        busy_indicator=None,
        favicon="data:image/svg+xml," + quote(asset("icon.svg")),
    )
    framed.param.watch(lambda event: navigation.param.update(dark=event.new), "dark_theme")
    stop_sharing_busy(framed)
    return framed


def _content(page: Page, link: dict[str, str]) -> Any:
    notice = Notice()
    prepared = warm_up(page)
    if not prepared.done():
        notice.show(MESSAGE, "info")
        # A browser learns the kinds of component only on loading, so it cannot take the view later.
        session, connection = Session(), Connection()
        prepared.add_done_callback(lambda _: session.soon(lambda: connection.param.update(reload=True)))
        return stack(connection, notice)
    try:
        prepared.result()
        view = stack(page.view_class()(link=link))
        return stack(Connection(view, notice), notice, view, css_classes=["ready"])
    except Exception as error:
        notice.fail(error)
        return notice


def serve_page(slug: str) -> None:
    """All that a script in `apps/` has to do."""
    (page,) = (page for page in PAGES if page.slug == slug)
    frame(page).servable(title=page.window_title)
