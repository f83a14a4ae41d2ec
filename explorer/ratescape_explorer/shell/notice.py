"""Messages to the visitor. Whatever they quote stays text."""

import logging
from collections.abc import Callable
from html import escape
from typing import Any, Literal

import panel as pn
import param

from ratescape.runtime.errors import InputError
from ratescape_explorer.shell.text import html

_log = logging.getLogger("ratescape")


class Notice(pn.viewable.Viewer):
    """A line that takes no room until there is something to say. `text` is what it says."""

    def __init__(self) -> None:
        super().__init__()
        self.text = ""
        self._pane = html(visible=False, margin=(4, 0))

    def show(self, text: str, kind: Literal["info", "warning", "error"] = "warning") -> None:
        self.text = text
        markup = f'<div class="notice {kind}" role="alert">{escape(text)}</div>'
        self._pane.param.update(object=markup, visible=bool(text))

    def fail(self, error: BaseException) -> None:
        """Show a refusal as it is. Anything else is our fault, and goes to the log too."""
        if isinstance(error, InputError):
            self.show(str(error), "error")
        else:
            _log.error("Unexpected failure", exc_info=error)
            self.show(f"This failed unexpectedly ({type(error).__name__}: {error}).", "error")

    def clear(self) -> None:
        self.show("")

    def __panel__(self) -> pn.pane.HTML:
        return self._pane


class StaleMarker(Notice):
    """Says so while the settings differ from those that a result was computed for."""

    def __init__(
        self, view: param.Parameterized, design: Callable[[Any], object], button: str = "Run"
    ) -> None:
        """`design(settings)` is what a result depends on."""
        super().__init__()
        self._view, self._design, self._button = view, design, button
        self._computed_for: object = None
        view.param.watch(self._compare, list(view.param))

    def fresh(self, settings: object) -> None:
        """The result is now that of this snapshot."""
        self._computed_for = self._design(settings)
        self._compare()

    def _compare(self, *_events: object) -> None:
        stale = self._computed_for not in (None, self._design(self._view))
        message = f"Stale: the result below is for earlier settings. Press {self._button} to replace it."
        self.show(message if stale else "")
