"""The server's half of noticing a lost connection, and of coming back from it. See connection.js."""

import secrets
from collections.abc import Iterator
from functools import partial
from typing import Any

import panel as pn
import param
from panel.custom import JSComponent

from ratescape_explorer.shell.controls import Control
from ratescape_explorer.shell.notice import Notice
from ratescape_explorer.shell.text import asset
from ratescape_explorer.shell.visit import VISITOR_COOKIE, current_visit


class Connection(JSComponent):
    """Bokeh's own reconnection misses a silent loss and gives up after five tries, so it is turned off.

    Put it first in the layout that it is to dim.
    `content` holds the controls, and `notice` says which uploads are gone. A page being prepared has neither.
    """

    session_id = param.String()
    token = param.String(doc="Differs if the server had to make a new session under the same id.")
    cookie = param.String(doc="Tells the queue which tabs belong to one visitor.")
    has_view = param.Boolean()
    reload = param.Boolean(doc="Set it to load the page afresh, in a new session.")

    _esm = asset("element.js", "connection.js")

    def __init__(self, content: pn.Column | None = None, notice: Notice | None = None) -> None:
        visit = current_visit()
        assert visit is not None
        super().__init__(
            session_id=visit.session_id,
            token=secrets.token_hex(8),
            cookie=f"{VISITOR_COOKIE}={visit.account.visitor}",
            has_view=content is not None,
            margin=0,
        )
        self._visit, self._notice = visit, notice or Notice()
        self._content = pn.Column() if content is None else content
        pn.state.curdoc.config.update(reconnect_session=False, notify_connection_status=False)

    def _handle_msg(self, message: dict[str, Any]) -> None:
        match message:
            case {"ping": number}:
                self._send_msg({"pong": number})
            case {"resumed": resumed, "moves": moves}:
                self._visit.closed = False
                if resumed:
                    self._visit.soon(self._show_values)
                self._visit.soon(partial(self._repeat, moves))
            case {"gone": names}:
                self._visit.soon(partial(self._notice.show, _gone_text(names)))
            case {"closing": True}:
                self._visit.close()

    def _show_values(self) -> None:
        """A control is drawn with the last value that the server set, not the last that the visitor chose."""
        for control in self._content.select(Control):
            if control.sent[1] != control.value:
                control.sent = [control.sent[0] + 1, control.value]

    def _repeat(self, moves: list[list[Any]]) -> None:
        """Make the moves that the browser sent into the dead connection."""
        for kind, label, value in moves:
            for control in _visible_controls(self._content):
                if (control.kind, control.label) == (kind, label):
                    control.choose(value)
                    break


def _visible_controls(layout: Any) -> Iterator[Control]:
    if isinstance(layout, Control):
        yield layout
    for item in getattr(layout, "objects", ()):
        if item.visible:
            yield from _visible_controls(item)


def _gone_text(names: list[str]) -> str:
    if not names:
        return ""
    files, them = ("This upload is", "it") if len(names) == 1 else ("These uploads are", "them")
    return f"{files} gone from the server: {', '.join(names)}. Choose {them} again to go on."
