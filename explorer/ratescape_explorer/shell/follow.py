"""Keeping a picture up with a slider."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Generic, TypeVar

from ratescape_explorer.shell.notice import Notice
from ratescape_explorer.shell.session import Session, attempt

Picture = TypeVar("Picture")

_DRAG_SECONDS = 0.25  # changes closer together than this are a drag


class Follower(Generic[Picture]):
    """Computes off the page and draws on it, one picture at a time and always for the newest values.

    `compute(coarse)` must not touch the page. `coarse` is true during a drag, and a fine picture follows.
    `done` is called after each attempt, drawn or failed.
    """

    def __init__(
        self,
        session: Session,
        notice: Notice,
        compute: Callable[[bool], Picture],
        draw: Callable[[Picture], None],
        done: Callable[[], None],
    ) -> None:
        self._session, self._notice, self._compute, self._draw = session, notice, compute, draw
        self._done = done
        self._busy = self._failed = self._dragging = False
        self._changes = 0
        self._changed_at = -_DRAG_SECONDS

    def refresh(self, *, wait: bool = False) -> None:
        if wait:
            self._arrive(self._changes, False, attempt(partial(self._compute, False)))
            return
        now = time.monotonic()
        self._dragging = self._session.served and now - self._changed_at < _DRAG_SECONDS
        self._changes, self._changed_at = self._changes + 1, now
        if not self._busy:
            self._start(coarse=self._dragging)

    def _start(self, *, coarse: bool) -> None:
        self._busy = True
        self._session.offload(partial(self._compute, coarse), partial(self._arrive, self._changes, coarse))

    def _arrive(self, change: int, coarse: bool, future: Future[Picture]) -> None:
        self._busy = False
        newest = change == self._changes
        if not newest:
            self._start(coarse=self._dragging)
        elif coarse:
            self._session.soon(partial(self._settle, change), delay=_DRAG_SECONDS)
        try:
            self._draw(future.result())
        except Exception as error:
            if newest:
                self._failed = True
                self._notice.fail(error)
        else:
            if self._failed:
                self._failed = False
                self._notice.clear()
        self._done()

    def _settle(self, change: int) -> None:
        if change == self._changes and not self._busy:
            self._start(coarse=False)
