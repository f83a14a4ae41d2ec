"""Driving the dashboard: a server on loopback, and helpers for Playwright pages."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

ROOT = Path(__file__).parents[1]
PAINTED = "window.Bokeh?.documents[0]?.is_idle"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def running(command, port, log, **environment):
    """A server process, from the moment it listens until the block ends."""
    with Path(log).open("w") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, env={**os.environ, **environment})
    try:
        deadline = time.monotonic() + 240
        while True:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            assert process.poll() is None and time.monotonic() < deadline, Path(log).read_text()
            time.sleep(0.2)
        yield process
    finally:
        process.kill()
        process.wait()


def panel_serve(port, *scripts):
    """The README's `panel serve apps/*.py`, on loopback."""
    options = f"--index home --address 127.0.0.1 --port {port} --allow-websocket-origin 127.0.0.1:{port}"
    options += " --check-unused-sessions 1000"  # so that no test waits long for a closed tab to be discarded
    return [
        sys.executable,
        "-m",
        "panel",
        "serve",
        *sorted(ROOT.glob("apps/*.py")),
        *scripts,
        *options.split(),
    ]


def watch_for_faults(page):
    """A list that fills with console errors and outside requests, which are never sent."""
    faults = []

    def refuse(route):
        faults.append(f"outside request: {route.request.url}")
        route.abort()

    page.route(lambda url: urlsplit(url).hostname not in ("127.0.0.1", None), refuse)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    return faults


def visit(page, path):
    """Open a page, and wait until its view is drawn. The first visit waits for compilation."""
    page.goto(path)
    page.locator(".ready, .notice.error").first.wait_for(timeout=120_000)
    page.wait_for_function(PAINTED)


def move_slider(page, label, steps=1):
    """Press an arrow key on the slider with this label, once for each step."""
    slider = page.get_by_role("slider", name=label, exact=True)
    for _ in range(abs(steps)):
        slider.press("ArrowRight" if steps > 0 else "ArrowLeft")


def set_slider(page, label, value):
    """One jump, as a click on the slider's track makes."""
    page.get_by_role("slider", name=label, exact=True).fill(str(value))


def upload(page, label, path):
    """Choose a file with the button that has this label."""
    page.locator(f"button:visible:text-is('{label}') + input").set_input_files(path)


def _model(name):
    return f"Bokeh.documents.map(page => page.get_model_by_name({name!r})).findLast(Boolean)"


def _await_model(page, name):
    """Some plots arrive just after the page is on show."""
    page.wait_for_function(f"Boolean({_model(name)})")


def bokeh_data(page, name, column):
    """A column of the ColumnDataSource with this `name`. Images come flattened."""
    _await_model(page, name)
    return page.evaluate(
        f"[...{_model(name)}.data[{column!r}]].flatMap(value => value.length ? [...value] : value)"
    )


@contextmanager
def data_change(page, name):
    """Wait, on leaving the block, until the named ColumnDataSource has been given new data."""
    _await_model(page, name)
    data = f"{_model(name)}.data"
    page.evaluate(f"() => {{ window.dataBefore = {data} }}")
    yield
    page.wait_for_function(f"window.dataBefore !== {data}")


def click_plot(page, x, y, name="surface"):
    """Click at these data coordinates on the Bokeh figure with this `name`."""
    script = """([figure, x, y]) => {
        const view = Bokeh.index.find_one(figure)
        view.el.scrollIntoView({block: "nearest"})
        const box = view.el.getBoundingClientRect()
        return [box.left + view.frame.x_scale.compute(x), box.top + view.frame.y_scale.compute(y)]
    }"""
    page.mouse.click(*page.evaluate(script, [page.evaluate_handle(_model(name)), x, y]))


def download(page, name):
    """The bytes of one of the view's downloads."""
    page.get_by_role("button", name="Download", exact=True).click()
    with page.expect_download() as arrival:
        page.get_by_role("button", name=name, exact=True).click()
    return Path(arrival.value.path()).read_bytes()


def copied_link(page):
    page.get_by_role("button", name="Copy link").click()
    page.get_by_role("button", name="Copied").wait_for()
    return page.evaluate("navigator.clipboard.readText()")
