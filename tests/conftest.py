import os
import shutil

import pytest

from browsing import ROOT, free_port, panel_serve, running, watch_for_faults


def _program(*names):
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not installed")
    return path


@pytest.fixture(scope="session")
def chromium():
    """The path of Chromium."""
    return _program("chromium", "chromium-browser", "google-chrome")


@pytest.fixture(scope="session")
def iqtree():
    """The path of IQ-TREE."""
    return _program("iqtree2", "iqtree3", "iqtree")


@pytest.fixture(scope="session")
def nginx():
    """The path of nginx."""
    return _program("nginx", "/usr/sbin/nginx")


@pytest.fixture(scope="session")
def server_log(tmp_path_factory):
    return tmp_path_factory.mktemp("server") / "log"


@pytest.fixture(scope="session")
def server(chromium, server_log):
    """The address of one server for all browser tests."""
    port = free_port()
    with running(panel_serve(port, ROOT / "tests/shell/jobs_app.py"), port, server_log):
        yield f"http://127.0.0.1:{port}"


@pytest.fixture(scope="session")
def browser(chromium):
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def new_page(browser, server):
    """Opens a tab for a new visitor, or `beside` another. Console errors and outside requests fail."""
    contexts, faults = [], []

    def open_tab(beside=None):
        size = {"width": 1280, "height": 720}
        if beside is None:
            contexts.append(
                browser.new_context(base_url=server, viewport=size, permissions=["clipboard-read"])
            )
        page = (beside.context if beside else contexts[-1]).new_page()
        faults.append(watch_for_faults(page))
        return page

    yield open_tab
    for context in contexts:
        context.close()
    assert not any(faults), faults


@pytest.fixture
def page(new_page):
    return new_page()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """With several workers, one takes all the browser tests, so that there is one server and one Chromium."""
    for item in items:
        if item.get_closest_marker("browser"):
            item.add_marker(pytest.mark.xdist_group("browser"))
