"""Speed of /fit on 16s-1028, in Chromium. Run `python benchmarks/fit_page.py`."""

import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import urlencode

from playwright.sync_api import sync_playwright

import ratescape
from ratescape_explorer.pages import LESSON_PAGES

HERE = Path(__file__).parent
sys.path[:0] = [str(HERE), str(HERE.parent / "tests")]

from browser import repaint_ms, row  # noqa: E402

from browsing import free_port, panel_serve, running, visit  # noqa: E402

EXAMPLE, MODEL = "16s-1028", "GTR+F+R4"
LINK = {"data": EXAMPLE, "model": MODEL, "tab": "surface"}
REPEATS = 3
SLIDERS = {"a rate": "Rate γ₂", "a value in Q": "Ratio A↔G"}
ALLOWANCE_SECONDS, BAND_SECONDS, INTERVAL_SECONDS = 1.0, 2.0, 15.0


def python_seconds():
    start = time.perf_counter()
    ratescape.fit(*ratescape.example(EXAMPLE), MODEL)
    return time.perf_counter() - start


def page_seconds(page):
    """From the click to the result's sentence, to the band, and to the ceiling, which is last."""
    visit(page, "/fit")
    page.get_by_role("combobox", name="Alignment").select_option(label=EXAMPLE)
    page.get_by_role("textbox", name="Model string").fill(MODEL)
    page.keyboard.press("Enter")
    page.get_by_text("Stale").wait_for()
    start, times = time.perf_counter(), []
    page.get_by_role("button", name="Fit", exact=True).click()
    for text in "in 1,028 sequences", "the band spans", "could gain more than 3,":
        while not page.get_by_text(text).count():  # Playwright's own waiting backs off to half a second
            page.wait_for_timeout(30)
            if time.perf_counter() > start + 120:
                raise TimeoutError(f"The page never said {text!r}.")
        times.append(time.perf_counter() - start)
    return times


def in_chromium(address):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(base_url=address)
        for entry in LESSON_PAGES:  # until the server has prepared them all, it is not idle
            visit(page, f"/{entry.slug}")
        python_seconds()
        direct = statistics.median(python_seconds() for _ in range(REPEATS))
        runs = [page_seconds(page) for _ in range(REPEATS)]
        shown, band, complete = map(statistics.median, zip(*runs, strict=True))
        yield row(
            f"Fit to result on /fit, {EXAMPLE} {MODEL}",
            f"{shown:.2f} s (Python: {direct:.2f} s)",
            f"within {ALLOWANCE_SECONDS:g} s of Python",
            shown < direct + ALLOWANCE_SECONDS,
        )
        for what, at, target in (
            ("band", band, BAND_SECONDS),
            ("intervals and ceiling", complete, INTERVAL_SECONDS),
        ):
            wait = at - shown
            yield row(
                f"result to {what} on /fit, {EXAMPLE}", f"{wait:.2f} s", f"within {target:g} s", wait < target
            )
        for what, slider in SLIDERS.items():
            wait = repaint_ms(page, f"/fit?{urlencode(LINK)}", slider)
            yield row(f"slider to repaint, {EXAMPLE}, {what}", f"{wait:.0f} ms", "under 200 ms", wait < 200)


def run():
    port = free_port()
    with tempfile.TemporaryDirectory() as folder, running(panel_serve(port), port, Path(folder) / "log"):
        return list(in_chromium(f"http://127.0.0.1:{port}"))


if __name__ == "__main__":
    for result in run():
        print("{work:<46} {measured:<22} target {target:<14} met: {met}".format(**result))
