"""Repairs to Panel and Bokeh, and every use of their private parts."""

import logging
import threading
import weakref
from collections import UserList
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import bokeh.io.doc as bokeh_doc
import panel.io.document as panel_document
from bokeh.core.property.bases import Property
from bokeh.core.property.validation import validate
from bokeh.document.events import DocumentPatchedEvent, MessageSentEvent
from panel.pane import HTML
from tornado.websocket import WebSocketClosedError


class TextOnlyHTML(HTML):
    """Updates its text alone. Panel would set the stylesheets again, and Bokeh then walks the whole page."""

    def _update(self, ref: str, model: Any) -> None:
        model.text = self._transform_object(self.object)["object"]


def send_every_queued_message() -> None:
    """Panel 1.9 can leave a message in its queue until the next one comes, which may be never.

    When a write ends, Panel clears the flag that says "messages are queued", even if one was queued during
    that write. The task that should send it then does nothing. So set the flag again before each task.
    """
    if not hasattr(panel_document, "_WRITE_MSGS"):  # Panel 1.12 has another queue, without this fault
        return
    dispatch = panel_document._dispatch_msgs

    async def dispatch_all(document: Any) -> None:
        if document in panel_document._WRITE_MSGS:
            panel_document._WRITE_BLOCK[document] = True
        await dispatch(document)

    panel_document._dispatch_msgs = dispatch_all


def send_changes_while_plots_are_drawn() -> None:
    """Panel 1.9 drops changes until the browser has drawn every plot, though controls work before that."""
    if hasattr(panel_document, "_client_has_document"):  # Panel 1.12 keeps them
        return
    drain = panel_document._drain_unconnected_events

    def drain_and_send(document: Any, lock: Any) -> list[Any]:
        session = getattr(document.session_context, "session", None)
        held = document.callbacks._held_events if session and session.connection_count else []
        changes = [event for event in held if isinstance(event, DocumentPatchedEvent)]
        # Panel keeps the messages itself.
        return [event for event in changes if not isinstance(event, MessageSentEvent)] + drain(document, lock)

    panel_document._drain_unconnected_events = drain_and_send


class _ListPerThread(UserList[Any], threading.local):
    pass


def keep_documents_apart() -> None:
    """Bokeh 3.9 keeps one stack of current documents for all threads, and an exception leaves its top there.

    HoloViews would then draw one visitor's plot in another's document, or fail once that tab has closed.
    """
    if not isinstance(bokeh_doc._PATCHED_CURDOCS, list):  # Bokeh 3.10 has mended both
        return
    stack = _ListPerThread()
    stack.extend(bokeh_doc._PATCHED_CURDOCS)  # `panel serve` imports us while a visitor's script runs

    @contextmanager
    def patch_curdoc(document: Any) -> Iterator[None]:
        stack.append(weakref.ref(document))
        try:
            yield
        finally:
            stack.pop()

    bokeh_doc._PATCHED_CURDOCS, bokeh_doc.patch_curdoc = stack, patch_curdoc


class _SwitchPerThread(threading.local):
    on = True

    def __bool__(self) -> bool:
        return self.on


def keep_validation_apart() -> None:
    """Bokeh and HoloViews turn validation off for a moment, by a switch that all threads share.

    Bokeh also relies on validation to serialise a glyph, so a plot or a report that another thread was
    writing just then would be malformed, and stay blank in the browser.
    """
    if not hasattr(Property, "_should_validate"):  # Bokeh 3.10 has a switch for each context
        return
    switch = _SwitchPerThread()

    def enter(context: Any, value: bool) -> None:
        context.old, switch.on = switch.on, value

    def leave(context: Any, *_error: object) -> None:
        switch.on = context.old

    patches = (
        (Property, "_should_validate", switch),
        (validate, "__init__", enter),
        (validate, "__exit__", leave),
    )
    for owner, name, value in patches:
        setattr(owner, name, value)


def ignore_closed_tabs() -> None:
    """A message to a tab that has just closed is no fault, but it is logged, at times with a traceback."""

    def matters(record: logging.LogRecord) -> bool:
        closed = record.exc_info and isinstance(record.exc_info[1], WebSocketClosedError)
        return not closed and "as connection was closed" not in str(record.msg)

    for name in "asyncio", "tornado.application", "bokeh.server.views.ws", "panel.io.document":
        logging.getLogger(name).addFilter(matters)


def allow_return(session: Any, on_return: Callable[[], None]) -> None:
    """Let a browser load this Bokeh session again, however old it is, in place of its earlier connection.

    Bokeh would hand out the session's first token, which expires after five minutes. It would also go on
    writing to a connection that died silently, and Panel 1.9 defines a new model to only one connection.
    """
    session._token = None
    subscribe = session.subscribe

    def replace_connection(connection: Any) -> None:
        for earlier in list(session._subscribed_connections):
            session.unsubscribe(earlier)
            if socket := earlier._socket.ws_connection:
                socket.stream.close()
        subscribe(connection)
        on_return()

    session.subscribe = replace_connection
