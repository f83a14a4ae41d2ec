"""Speed in the browser: slider to repaint, first plots, and a class of 30."""

import asyncio
import re
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path
from urllib.request import urlopen

import psutil
from playwright.sync_api import sync_playwright

from ratescape_explorer.pages import LESSON_PAGES

HERE = Path(__file__).parent
sys.path[:0] = [str(HERE), str(HERE.parent / "tests")]

from visitors import attend  # noqa: E402

from browsing import free_port, panel_serve, running, visit  # noqa: E402

VISITORS = 30
MOVES = 15

# From the key press until the plot has painted the new image.
REPAINT = """() => {
    const sources = [...Bokeh.documents[0].all_models].filter((model) => model.type === "ColumnDataSource")
    const source = sources.find(({data}) => Object.values(data).some((column) => column[0]?.length >= 1e4))
    const draws = (view) => view.model.data_renderers?.some((renderer) => renderer.data_source === source)
    const plot = [...Bokeh.index.all_views()].find(draws)
    const before = source.data
    let pressed
    document.addEventListener("keydown", (key) => { pressed = key.timeStamp }, {once: true, capture: true})
    window.repaint = new Promise((resolve) => plot.repainted.connect(() => {
        if (source.data !== before) { resolve(performance.now() - pressed) }
    }))
}"""
# From the start of navigation until a plot has been painted.
FIRST_PLOT = """() => window.Bokeh?.documents[0]
    && [...Bokeh.index.all_views()].some((view) => view.model.type === "Figure" && view.has_finished())
    && performance.now()"""


def row(work, measured, target, met):
    return {"work": work, "measured": measured, "target": target, "met": bool(met)}


def repaint_ms(page, path, slider):
    visit(page, path)
    page.get_by_role("slider", name=slider).first.focus(timeout=120_000)
    page.locator("progress:visible").first.wait_for(state="hidden", timeout=120_000)
    times = []
    for move in range(MOVES):
        page.wait_for_timeout(500)  # slower than a drag, so that every picture is the fine one
        page.evaluate(REPAINT)
        page.keyboard.press("ArrowLeft" if move % 2 else "ArrowRight")
        times.append(page.evaluate("Promise.race([repaint, new Promise((_, no) => setTimeout(no, 20000))])"))
    return statistics.median(times)


def first_plot_seconds(page, path):
    times = []
    for _ in range(3):
        page.goto("about:blank")
        page.goto(path, wait_until="commit")
        times.append(page.wait_for_function(FIRST_PLOT, polling=50, timeout=60_000).json_value() / 1000)
        page.wait_for_timeout(1000)
    return statistics.median(times)


def in_chromium(address):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(base_url=address)
        for entry in LESSON_PAGES:
            visit(page, f"/{entry.slug}")
        ours, plain = (repaint_ms(page, path, "Rate γ₂") for path in ("/surface", "/plain_surface_app"))
        yield row("slider to repaint, 200 x 200 pair surface", f"{ours:.0f} ms", "under 100 ms", ours < 100)
        ratio = f"{plain / ours:.1f}x ({plain:.0f} ms)"
        yield row("the same, against a plain DynamicMap overlay", ratio, "2x", plain > 2 * ours)
        tree = repaint_ms(page, "/fit?data=16s-1028&model=GTR%2BF%2BR4&tab=surface", "Ratio A↔G")
        yield row("slider to repaint, 16s-1028", f"{tree:.0f} ms", "under 200 ms", tree < 200)
        for entry in LESSON_PAGES:
            seconds = first_plot_seconds(page, f"/{entry.slug}")
            yield row(f"first plot on /{entry.slug}", f"{seconds:.2f} s", "under 2 s", seconds < 2)


def classroom(port, server, log):
    """Three classes in turn. Python keeps freed memory, so a leak shows as growth after the first."""

    def start_fit():
        urlopen(f"http://127.0.0.1:{port}/tree_fit_app?seconds={MOVES + 3}").close()

    waits, megabytes = [], []
    for _ in range(3):
        waits += asyncio.run(attend(port, VISITORS, MOVES, start_fit))
        time.sleep(15)  # sessions expire, and Panel collects them
        megabytes.append(psutil.Process(server.pid).memory_info().rss / 1e6)
    slowest = 1000 * statistics.quantiles(waits, n=20)[-1]
    errors = re.findall(r"^Traceback.*\n(?:\s.*\n)*(.*)", log.read_text(), re.MULTILINE)
    work = f"{VISITORS} visitors and a tree fit"
    yield row(f"{work}: 95% of updates within", f"{slowest:.0f} ms", "300 ms", slowest < 300)
    yield row(f"{work}: errors", " ".join([str(len(errors)), *set(errors)]), "0", not errors)
    memory = ", ".join(f"{size:.0f}" for size in megabytes) + " MB"
    yield row(
        f"{work}: memory after each of 3 classes",
        memory,
        "last within 5% of the one before",
        megabytes[2] < 1.05 * megabytes[1],
    )


def measure():
    port = free_port()
    command = panel_serve(port, HERE / "plain_surface_app.py", HERE / "tree_fit_app.py")
    command += ["--check-unused-sessions", "1000", "--unused-session-lifetime", "5000"]
    with (
        tempfile.TemporaryDirectory() as folder,
        running(command, port, log := Path(folder) / "log") as server,
    ):
        yield from in_chromium(f"http://127.0.0.1:{port}")
        yield from classroom(port, server, log)


def run():
    return list(measure())


if __name__ == "__main__":
    for result in measure():
        print("{work:<62} {measured:<22} target {target:<14} met: {met}".format(**result))
