"""The frame round every page: navigation, light and dark, and a message while kernels compile."""

from urllib.parse import quote

import panel as pn
from panel.io.resources import LOCAL_DIST

from ratescape_explorer.pages import HOME, LESSON_PAGES, PAGES, Page
from ratescape_explorer.shell.connection import Connection
from ratescape_explorer.shell.layout import stack
from ratescape_explorer.shell.notice import Notice
from ratescape_explorer.shell.session import Session
from ratescape_explorer.shell.text import asset
from ratescape_explorer.warm_up import MESSAGE, warm_up

_NOT_SETTINGS = "theme", "bokeh-session-id"  # the second is asked for by a page that has lost its connection


def frame(page: Page) -> pn.viewable.Viewable:
    """The page, for the visitor whose request is being served."""
    pn.extension("katex", theme="default")  # page.css alone makes a page dark, plots included
    icon = "data:image/svg+xml," + quote(asset("icon.svg"))
    pn.state.curdoc.template = asset("page.html")
    pn.state.curdoc.template_variables.update(
        links=[(HOME.slug, "ratescape"), *((other.slug, other.title) for other in LESSON_PAGES)],
        current=page.slug,
        style=asset("page.css"),
        script=asset("page.js"),
        app_favicon=icon,
        apple_icon=icon,
        # A session that expires before a slow browser connects is rebuilt, and would use Panel's CDN.
        dist_url=LOCAL_DIST,
    )
    arguments = pn.state.session_args.items()
    link = {
        name: values[-1].decode(errors="replace") for name, values in arguments if name not in _NOT_SETTINGS
    }
    return _content(page, link)


def _content(page: Page, link: dict[str, str]) -> pn.Column:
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
        return stack(notice)


def serve_page(slug: str) -> None:
    """All that a script in `apps/` has to do."""
    (page,) = (page for page in PAGES if page.slug == slug)
    frame(page).servable(title=page.window_title)
