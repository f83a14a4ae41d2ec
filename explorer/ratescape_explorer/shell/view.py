"""The base of every page's view."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, TypeVar

import panel as pn

from ratescape_explorer.shell.follow import Follower
from ratescape_explorer.shell.layout import row
from ratescape_explorer.shell.lessons import Lesson, LessonStrip
from ratescape_explorer.shell.links import apply_query, to_query
from ratescape_explorer.shell.notice import Notice
from ratescape_explorer.shell.session import Session
from ratescape_explorer.shell.share import Downloads, ShareBar
from ratescape_explorer.shell.text import glossary, html
from ratescape_explorer.shell.theme import NOTEBOOK_STYLES

Picture = TypeVar("Picture")


class View(pn.viewable.Viewer):
    """One visitor's page, with its state in Parameters. In a notebook cell, it displays itself.

    A subclass sets `question`, `linked`, `symbols` and `lessons`, and writes `build`, `python`, `shown` and
    `downloads`. Only the Parameters named in `linked` can be set by a link, or are reset by a lesson.
    """

    question: ClassVar[str]
    linked: ClassVar[tuple[str, ...]]
    symbols: ClassVar[Mapping[str, str]]
    lessons: ClassVar[Sequence[Lesson]]

    def __init__(self, *, link: Mapping[str, str] | None = None, **settings: Any) -> None:
        super().__init__(**settings)
        self.session = Session()
        self.notice = Notice()
        self.link_notice = Notice()
        self.link_notice.show("\n".join(apply_query(self, self.linked, link or {})[:10]))
        body = self.build()
        self._share = ShareBar(self.session, self.notice, self.python, self.downloads)
        if self.session.served:
            self._share.query = self.query()
        self.param.watch(self._settings_changed, list(self.linked))
        self._layout = pn.Column(
            row(html(f"<h1>{self.question}</h1>", styles={"flex": "1 1 420px"}, align="center"), self._share),
            LessonStrip(self.lessons, self.try_lesson),
            self.link_notice,
            self.notice,
            body,
            glossary(self.symbols),
            sizing_mode="stretch_width",
            margin=0,
        )
        self.session.layout = self._layout

    @classmethod
    def warm_up(cls) -> None:
        """Run once when the server starts. Extend it to reach any kernel that opening the page does not."""
        cls()

    def build(self) -> Any:
        """The controls and results, usually a `layout.workbench`. Called once, then updated in place."""
        raise NotImplementedError

    def python(self) -> str:
        """A script that reproduces what is on show."""
        raise NotImplementedError

    def shown(self) -> Mapping[str, Any]:
        """Expressions in the variables of `python()`, each with the value that the view shows for it."""
        raise NotImplementedError

    def downloads(self) -> Downloads:
        """File names, each with a function that gives bytes, text or a pandas table."""
        raise NotImplementedError

    def follow(
        self, names: Iterable[str], compute: Callable[[bool], Picture], draw: Callable[[Picture], None]
    ) -> Follower[Picture]:
        """Call `draw(compute(coarse))` now, and whenever one of the named Parameters changes."""
        follower = Follower(self.session, self.notice, compute, draw)
        self.param.watch(follower.refresh, list(names))
        return follower

    def query(self) -> str:
        return to_query(self, self.linked)

    def try_lesson(self, lesson: Lesson) -> None:
        defaults = {name: type(self).param[name].default for name in self.linked}
        self.param.update({**defaults, **lesson.settings})
        if lesson.action:
            lesson.action(self)

    def _settings_changed(self, *_events: object) -> None:
        if self.link_notice.text:
            self.link_notice.clear()
        if self.session.served:
            self._share.query = self.query()

    def __panel__(self) -> pn.Column:
        return self._layout

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> Any:
        pn.extension("katex", inline=True)
        # Nothing of panel_material_ui here: once imported, it makes every plot in a notebook need its CDN.
        cell = pn.Column(self._layout, styles=NOTEBOOK_STYLES, sizing_mode="stretch_width", margin=0)
        self.session.display_in_notebook()
        return cell._repr_mimebundle_(include, exclude)
