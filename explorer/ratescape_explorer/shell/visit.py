"""One browser tab on the server: whose it is, what it holds, and whether it is still there."""

import asyncio
import gc
import math
import secrets
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import Context
from typing import Any

import panel as pn
from bokeh.models import DataRange1d
from panel.io.state import set_curdoc

from ratescape_explorer.shell import upstream
from ratescape_explorer.shell.jobs import POOL
from ratescape_explorer.shell.memory import Account

VISITOR_COOKIE = "ratescape_visitor"
_GRACE_MILLISECONDS = 3000
_WORTH_COLLECTING_BYTES = 5_000_000
_visits: dict[Any, "Visit"] = {}

upstream.send_every_queued_message()
upstream.send_changes_while_plots_are_drawn()
upstream.keep_documents_apart()
upstream.keep_validation_apart()
upstream.ignore_closed_tabs()


def current_visit() -> "Visit | None":
    """The tab being served; None in a notebook or a script."""
    document = pn.state.curdoc
    if not (document and document.session_context):
        return None
    if document not in _visits:
        _visits[document] = Visit(document)
    return _visits[document]


class Visit:
    """It lasts as long as Bokeh's session, and so outlives a dropped connection."""

    def __init__(self, document: Any) -> None:
        self.closed = False
        self.account = Account(POOL.budget, pn.state.cookies.get(VISITOR_COOKIE) or secrets.token_hex(16))
        self._document, self._context = document, document.session_context
        self._loaded: Future[None] = Future()
        document.on_session_destroyed(self._end)
        pn.state.onload(self._load)

    @property
    def absent(self) -> bool:
        """Whether the connection has been down for longer than it takes to load the page again."""
        session = self._context.session
        gone = self._loaded.done() and session.connection_count == 0
        return gone and session.milliseconds_since_last_unsubscribe > _GRACE_MILLISECONDS

    @property
    def session_id(self) -> str:
        return self._context.id or ""

    @property
    def _loop(self) -> asyncio.AbstractEventLoop:
        return self._context.server_context.application_context.io_loop.asyncio_loop

    def soon(self, callback: Callable[[], None], delay: float = 0.0) -> None:
        """From any thread. Only the server's event loop touches the document, and only under its lock."""

        def change_page() -> None:
            with set_curdoc(self._document), pn.io.hold(self._document):
                callback()

        async def schedule() -> None:
            await asyncio.sleep(delay)
            await self._context.with_locked_document(lambda page: page.add_next_tick_callback(change_page))

        def hand_over(_loaded: object) -> None:
            # A job's own context would make its Cancel, and its claims on memory, apply to the callback.
            Context().run(asyncio.run_coroutine_threadsafe, schedule(), self._loop)

        # Waiting until the page is drawn lets it open sooner.
        self._loaded.add_done_callback(hand_over)

    def close(self) -> None:
        """The tab is closing: stop its jobs now, and let Bokeh discard it at its next round."""
        self.closed = True
        POOL.cancel_all(self.account)
        self._context.session.request_expiration()

    def _load(self) -> None:
        if self._context.session:  # `panel serve --warm` opens each page for no browser
            upstream.allow_return(self._context.session, lambda: self.soon(self._free_axes))
            self._loaded.set_result(None)

    def _free_axes(self) -> None:
        """The browser reported each automatic axis's limits, and on its return would take them as fixed."""
        for axis in self._document.select({"type": DataRange1d}):
            axis.update(start=math.nan, end=math.nan)

    def _end(self, _context: object) -> None:
        self.closed = True
        _visits.pop(self._document, None)
        POOL.cancel_all(self.account)
        if self.account.held > _WORTH_COLLECTING_BYTES:
            # A page refers to itself, so only a collection frees it. Panel's own can come much later.
            loop = self._loop
            loop.call_soon_threadsafe(lambda: loop.call_later(1, gc.collect))
        self.account.close()
