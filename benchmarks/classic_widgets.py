"""Our controls against Panel's classic widgets, on the surface page: opening it, and a drag."""

import shutil
import statistics
import tempfile
from collections import defaultdict
from pathlib import Path

from browser import HERE, REPAINT, free_port, panel_serve, running, visit
from playwright.sync_api import sync_playwright

ROUNDS = 7
MOVES = 10
PAGES = {"ours": "/classic_widgets_app", "classic": "/classic_widgets_app?classic=1"}
OPENED = "window.Bokeh?.documents[0]?.is_idle && performance.now()"


def drag_ms(page):
    """From each move of the held slider for γ₂ until the surface has been painted again."""
    box = page.get_by_role("slider").locator("visible=true").nth(1).bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(x, y)
    page.mouse.down()
    page.wait_for_timeout(700)
    for move in range(MOVES):
        page.evaluate(REPAINT.replace("keydown", "pointermove"))
        page.mouse.move(x - 3 * (move + 1), y)
        yield page.evaluate("Promise.race([repaint, new Promise((_, no) => setTimeout(no, 20000))])")
    page.mouse.up()


def measure(page):
    """The two take turns, so that a busy machine slows both alike."""
    times = defaultdict(lambda: defaultdict(list))
    for path in PAGES.values():
        visit(page, path)
    for _ in range(ROUNDS):
        for name, path in PAGES.items():
            page.goto("about:blank")
            page.goto(path, wait_until="commit")
            times["open"][name].append(page.wait_for_function(OPENED, polling=20).json_value())
            page.wait_for_timeout(700)
            times["drag"][name] += drag_ms(page)
    return times


if __name__ == "__main__":
    port = free_port()
    with (
        tempfile.TemporaryDirectory() as folder,
        running(panel_serve(port, HERE / "classic_widgets_app.py"), port, Path(folder) / "log"),
        sync_playwright() as playwright,
    ):
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for work, times in measure(chromium.new_page(base_url=f"http://127.0.0.1:{port}")).items():
            ours, classic = (statistics.median(times[name]) for name in PAGES)
            print(f"{work}: ours {ours:.0f} ms, classic {classic:.0f} ms, ratio {classic / ours:.2f}")
