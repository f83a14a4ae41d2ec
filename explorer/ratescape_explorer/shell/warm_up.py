"""Importing each page and compiling its kernels, once for the process and off the server's event loop."""

import gc
import logging
import threading
from concurrent.futures import Future, ThreadPoolExecutor

from ratescape_explorer.pages import PAGES, Page

MESSAGE = "Preparing the pages. The first start after installing compiles them, which can take 20 seconds."

_thread = ThreadPoolExecutor(1, thread_name_prefix="ratescape-warm-up")
_lock = threading.Lock()
_futures: dict[str, Future[None]] = {}


def warm_up(first: Page) -> Future[None]:
    """Start preparing every page, beginning with `first`, whose future this returns."""
    with _lock:
        for page in first, *PAGES:
            if page.slug not in _futures:
                _futures[page.slug] = _thread.submit(_prepare, page)
        return _futures[first.slug]


def _prepare(page: Page) -> None:
    try:
        page.view_class().warm_up()
    except Exception:
        logging.getLogger("ratescape").exception("Could not prepare /%s", page.slug)
        raise
    # Panel collects garbage whenever a visitor leaves. Setting the libraries aside keeps that pause short.
    gc.collect()
    gc.freeze()
