"""Whether every result reaches Chromium: 300 slider moves and 100 uploads, with one core kept busy."""

import shutil
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

sys.path[:0] = [str(Path(__file__).parents[1] / "tests")]

from alternating import busy_core, stale_moves, stale_uploads, visit_mixtures  # noqa: E402
from browsing import free_port, panel_serve, running  # noqa: E402

CHECKS = (("slider moves", stale_moves, 300), ("uploads", stale_uploads, 100))
PATIENCE_SECONDS = 10


def run():
    port = free_port()
    with (
        tempfile.TemporaryDirectory() as folder,
        running(panel_serve(port), port, Path(folder) / "log"),
        sync_playwright() as playwright,
        busy_core(),
    ):
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for name, check, turns in CHECKS:
            with browser.new_page(base_url=f"http://127.0.0.1:{port}") as page:
                visit_mixtures(page)
                stale = check(page, turns, PATIENCE_SECONDS)
            work = f"{turns} alternating {name} on /mixtures"
            yield {"work": work, "measured": f"{stale} stale", "target": "0 stale", "met": stale == 0}
