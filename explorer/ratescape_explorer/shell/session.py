"""The way back to one visitor's page from other threads."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

import panel as pn
from panel.io.state import set_curdoc

Value = TypeVar("Value")

_GRACE_MILLISECONDS = 3000
# Short computations leave the server's event loop, so that one visitor never holds up another.
_helpers = ThreadPoolExecutor(4, thread_name_prefix="ratescape-view")


class Session:
    """A browser tab, a notebook cell or, in a script, nothing: there all work happens at once, in order."""

    def __init__(self) -> None:
        document = pn.state.curdoc
        self.served = bool(document and document.session_context)
        self._document = document if self.served else None
        self._notebook: tuple[asyncio.AbstractEventLoop, Any] | None = None
        self._loaded: Future[None] = Future()
        if self.served:
            pn.state.on_session_destroyed(self._close)
            pn.state.onload(lambda: self._loaded.set_result(None))

    @property
    def live(self) -> bool:
        """Whether a page is on show, so that results can arrive later."""
        return self.served or self._notebook is not None

    @property
    def closed(self) -> bool:
        """Whether the tab has been gone for longer than a hiccup in the network would explain."""
        context = getattr(self._document, "session_context", None)
        if context is None:
            return self.served
        session = context.session
        gone = self._loaded.done() and session.connection_count == 0
        return gone and session.milliseconds_since_last_unsubscribe > _GRACE_MILLISECONDS

    def display_in_notebook(self, layout: Any) -> None:
        self._notebook = asyncio.get_running_loop(), layout

    def soon(self, callback: Callable[[], None], *, delay: float = 0.0) -> None:
        """From any thread, run `callback` where it may change the page. Scripts never wait."""
        document = self._document
        if document is not None and not self._loaded.done():
            # Changes made while the browser is still loading the page would never reach it.
            self._loaded.add_done_callback(lambda _: self.soon(callback))
        elif document is not None:

            def change_page() -> None:
                with set_curdoc(document), pn.io.hold(document):
                    callback()

            with suppress(AttributeError):  # Bokeh strips a document whose tab has just closed
                if delay:
                    document.add_timeout_callback(change_page, round(1000 * delay))
                else:
                    document.add_next_tick_callback(change_page)
        elif self._notebook:
            self._notebook[0].call_soon_threadsafe(self._now, callback)
        elif not self.served:
            callback()

    def offload(self, work: Callable[[], Value], then: Callable[[Future[Value]], None]) -> None:
        """Do a second of `work` at most, then hand its outcome to `then` on the page."""
        if self.served:
            _helpers.submit(work).add_done_callback(lambda future: self.soon(lambda: then(future)))
        else:
            self._now(lambda: then(outcome(work)))

    def _now(self, callback: Callable[[], None]) -> None:
        callback()
        if self._notebook:
            pn.io.push_notebook(self._notebook[1])

    def _close(self, _context: object) -> None:
        self._document = None


def outcome(work: Callable[[], Value]) -> Future[Value]:
    """Do `work` in this thread, and keep its result or its error."""
    future: Future[Value] = Future()
    try:
        future.set_result(work())
    except Exception as error:
        future.set_exception(error)
    return future
