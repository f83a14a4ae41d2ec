"""Importing each page and compiling its kernels, once for the process and off the server's event loop."""

import gc
import logging
import subprocess
import sys
import threading
from concurrent.futures import Future, ThreadPoolExecutor

from ratescape.runtime.jit import is_first_use
from ratescape_explorer.pages import FIT, PAGES, RECOVERY, Page

MESSAGE = "Preparing the pages. The first start after installing compiles them, which can take 20 seconds."

_FIT_TREES = (RECOVERY, FIT)
_COMPILE_FITS = "import ratescape; ratescape.fit(ratescape.example('primates')[0], model='GTR+R4')"

_thread = ThreadPoolExecutor(1, thread_name_prefix="ratescape-warm-up")
_lock = threading.Lock()
_futures: dict[str, Future[None]] = {}


def warm_up(first: Page) -> Future[None]:
    """Start preparing every page, beginning with `first`, whose future this returns."""
    with _lock:
        if not _futures:
            # A compiler holds the GIL, so only another process can use a second core.
            assistant = (
                subprocess.Popen([sys.executable, "-P", "-c", _COMPILE_FITS]) if is_first_use() else None
            )
            for page in sorted(PAGES, key=lambda page: (page != first, page in _FIT_TREES)):
                _futures[page.slug] = _thread.submit(
                    _prepare, page, assistant if page in _FIT_TREES else None
                )
        return _futures[first.slug]


def _prepare(page: Page, assistant: "subprocess.Popen[bytes] | None") -> None:
    try:
        if assistant:
            assistant.wait()
        page.view_class().warm_up()
    except Exception:
        logging.getLogger("ratescape").exception("Could not prepare /%s", page.slug)
        raise
    # Panel collects garbage whenever a visitor leaves. Setting the libraries aside keeps that pause short.
    gc.collect()
    gc.freeze()
