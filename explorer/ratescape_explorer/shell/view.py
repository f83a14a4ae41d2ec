"""The base of every page's view."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import panel as pn
import param

from ratescape_explorer.shell.layout import row, stack
from ratescape_explorer.shell.lessons import Lesson, LessonStrip
from ratescape_explorer.shell.links import apply_query, linked_names, to_query
from ratescape_explorer.shell.notice import Notice
from ratescape_explorer.shell.part import Downloads, Part
from ratescape_explorer.shell.session import Session
from ratescape_explorer.shell.settings import snapshot
from ratescape_explorer.shell.share import ShareBar
from ratescape_explorer.shell.text import glossary, html

# Plots in a notebook are light whatever its theme, so the view round them is too.
_NOTEBOOK_STYLES = {"background": "#ffffff", "color": "#1b2430", "color-scheme": "light", "padding": "16px"}
_FADED = {"opacity": "0.4", "transition": "opacity 0.2s 0.3s"}
_CLEAR = {"opacity": "1", "transition": "none"}


def tab_selector(parts: Sequence[type[Part[Any, Any]]], label: str) -> param.Selector:
    """The Parameter that a view names as its `chooser`."""
    return param.Selector(objects={part.title: part.key for part in parts}, label=label)


class View(pn.viewable.Viewer):
    """One visitor's page, with its state in Parameters. In a notebook cell, it displays itself.

    A subclass also inherits its `settings_class`, and sets the other names below. Several `parts` are tabs,
    and `chooser` names the Parameter that holds the open one's key. The `current` part is the one chosen.
    The last stays `on_show`, faded, until that has been drawn.
    """

    question: ClassVar[str]
    symbols: ClassVar[Mapping[str, str]]
    lessons: ClassVar[Sequence[Lesson]]
    settings_class: ClassVar[type[param.Parameterized]]
    parts: ClassVar[Sequence[type[Part[Any, Any]]]]
    chooser: ClassVar[str] = ""

    def __init__(self, *, link: Mapping[str, str] | None = None, **settings: Any) -> None:
        super().__init__(**settings)
        self.session = Session()
        self.notice = Notice()
        self.link_notice = Notice()
        self.linked = linked_names(type(self))
        self.link_notice.show("\n".join(apply_query(self, self.linked, link or {})[:10]))
        self.stage = stack()
        self._built: dict[str, Part[Any, Any]] = {}
        body = self.build()
        self.current = self.on_show = self._chosen_part()
        for part in self.current, *self.current.sections:
            part.refresh(wait=True)
        self._share = ShareBar(self.session, self.notice, self.python, self.downloads)
        if self.session.served:
            self._share.query = self.query()
        self.param.watch(self._settings_changed, list(self.param))
        self._layout = self.session.layout = stack(
            row(html(f"<h1>{self.question}</h1>", styles={"flex": "1 1 420px"}, align="center"), self._share),
            LessonStrip(self.lessons, self.try_lesson),
            self.link_notice,
            self.notice,
            body,
            glossary(self.symbols),
        )

    @classmethod
    def warm_up(cls) -> None:
        """Run once when the server starts. Extend it to reach any kernel that opening the page does not."""
        cls()

    def build(self) -> pn.viewable.Viewable:
        """The page's body: the `stage` on which parts appear, and anything that they share."""
        return stack(self.param[self.chooser], self.stage) if self.chooser else self.stage

    def snapshot(self) -> Any:
        return snapshot(self, self.settings_class)

    def defaults(self, *names: str) -> dict[str, Any]:
        return {name: type(self).param[name].default for name in names}

    @property
    def result(self) -> Any:
        return self.on_show.result

    def python(self) -> str:
        """A script that reproduces what is on show."""
        return self.on_show.script()

    def shown(self) -> dict[str, Any]:
        """Expressions in the variables of `python()`, each with the value that the view shows for it."""
        return self._gathered("shown")

    def downloads(self) -> Downloads:
        return self._gathered("downloads")

    def query(self) -> str:
        return to_query(self, self.linked)

    def run(self) -> None:
        self.current.run()

    def try_lesson(self, lesson: Lesson) -> None:
        self.param.update(self.defaults(*self.linked) | dict(lesson.settings))
        self.run()

    def reveal(self, part: Part[Any, Any]) -> None:
        """A part has been drawn, or has failed to be."""
        if part is self.current:
            self.on_show, self.stage.styles = part, _CLEAR
            if part.layout not in self.stage.objects:
                self.stage.append(part.layout)
            for layout in self.stage.objects:
                layout.visible = layout is part.layout

    def _gathered(self, method: str) -> dict[str, Any]:
        gathered: dict[str, Any] = {}
        for part in self.on_show, *self.on_show.sections:
            if outcome := part.outcome:
                gathered |= getattr(part, method)(*outcome)
        return gathered

    def _chosen_part(self) -> Part[Any, Any]:
        key = getattr(self, self.chooser) if self.chooser else self.parts[0].key
        if key not in self._built:
            self._built[key] = next(part for part in self.parts if part.key == key)(self)
        return self._built[key]

    def _settings_changed(self, *events: param.parameterized.Event) -> None:
        names = {event.name for event in events}
        if switched := self.chooser in names:
            self.notice.clear()
            self.current, self.stage.styles = self._chosen_part(), _FADED
        for part in self.current, *self.current.sections:
            if switched or part.follows is None or names.intersection(part.follows):
                part.refresh()
        if self.link_notice.text and names.intersection(self.linked):
            self.link_notice.clear()
        if self.session.served:
            self._share.query = self.query()

    def __panel__(self) -> pn.Column:
        return self._layout

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> Any:
        pn.extension("katex", inline=True)
        cell = stack(self._layout, styles=_NOTEBOOK_STYLES)
        self.session.display_in_notebook()
        return cell._repr_mimebundle_(include, exclude)
