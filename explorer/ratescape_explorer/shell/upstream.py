"""Repairs to Panel's and Bokeh's servers, and every use of their private parts."""

import logging
import threading
import weakref
from collections import UserList
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bokeh.io.doc as bokeh_doc
import panel.io.document as panel_document
from panel.io.state import state
from tornado.websocket import WebSocketClosedError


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


def ignore_closed_tabs() -> None:
    """A message to a tab that has just closed is no fault, but it is logged, at times with a traceback."""

    def matters(record: logging.LogRecord) -> bool:
        closed = record.exc_info and isinstance(record.exc_info[1], WebSocketClosedError)
        return not closed and "as connection was closed" not in str(record.msg)

    for name in "asyncio", "tornado.application", "bokeh.server.views.ws", "panel.io.document":
        logging.getLogger(name).addFilter(matters)


def send_changes_while_plots_are_drawn(document: Any) -> None:
    """Panel drops changes until the browser has drawn the whole page, though the controls work before that.

    The first event of any kind shows that the browser has the document, and so needs to hear of changes.
    """
    document.on_message("bokeh_event", lambda _event: state._connected.update({document: True}))


def allow_return(session: Any) -> None:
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

    session.subscribe = replace_connection
