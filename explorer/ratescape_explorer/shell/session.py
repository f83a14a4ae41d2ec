"""The way back to one visitor's page from other threads."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import Context, copy_context
from typing import Any, TypeVar

import panel as pn

from ratescape_explorer.shell.visit import current_visit

Value = TypeVar("Value")

# Short computations leave the server's event loop, so that one visitor never holds up another.
_helpers = ThreadPoolExecutor(4, thread_name_prefix="ratescape-view")


class Session:
    """A browser tab, a notebook cell or, in a script, nothing: there all work happens at once, in order.

    In a notebook, changes to the plots within `layout` are sent after each callback.
    """

    def __init__(self) -> None:
        self.visit = current_visit()
        self.served = self.visit is not None
        self.layout: Any = None
        self._notebook: tuple[asyncio.AbstractEventLoop, Context] | None = None

    @property
    def live(self) -> bool:
        """Whether a page is on show, so that results can arrive later."""
        return self.served or self._notebook is not None

    def display_in_notebook(self) -> None:
        self._notebook = asyncio.get_running_loop(), copy_context()

    def soon(self, callback: Callable[[], None], *, delay: float = 0.0) -> None:
        """From any thread, run `callback` where it may change the page. Scripts never wait."""
        if self.visit:
            self.visit.soon(callback, delay)
        elif self._notebook:
            loop, context = self._notebook
            loop.call_soon_threadsafe(loop.call_later, delay, self._now, callback, context=context.copy())
        else:
            self._now(callback)

    def offload(self, work: Callable[[], Value], then: Callable[[Future[Value]], None]) -> None:
        """Do a second of `work` at most, then hand its outcome to `then` on the page."""
        if self.served:
            _helpers.submit(work).add_done_callback(lambda future: self.soon(lambda: then(future)))
        else:
            self._now(lambda: then(attempt(work)))

    def _now(self, callback: Callable[[], None]) -> None:
        try:
            callback()
        finally:
            if self.layout is not None:
                pn.io.push_notebook(self.layout)


def attempt(work: Callable[[], Value]) -> Future[Value]:
    """Do `work` in this thread, and keep its result or its error."""
    future: Future[Value] = Future()
    try:
        future.set_result(work())
    except Exception as error:
        future.set_exception(error)
    return future
