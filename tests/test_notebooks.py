"""The notebooks run in a real kernel, and an embedded view answers in real JupyterLab."""

import re
import secrets
import shutil
import sys

import nbformat
import pytest
from jupyter_client import KernelManager
from nbclient import NotebookClient

from alternating import stale_moves, stale_uploads
from browsing import ROOT, bokeh_data, data_change, free_port, move_slider, running, watch_for_faults

NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    """One kernel for all the notebooks, since the imports take longer than most of them."""
    manager = KernelManager(client_class="jupyter_client.asynchronous.AsyncKernelClient")
    manager.start_kernel(cwd=tmp_path_factory.mktemp("notebooks"))
    yield manager
    manager.shutdown_kernel(now=True)


@each_notebook
def test_a_notebook_runs_and_ends_on_a_view(path, kernel):
    notebook = nbformat.read(path, as_version=4)
    notebook.cells.insert(0, nbformat.v4.new_code_cell("%reset -f"))
    client = NotebookClient(notebook, km=kernel, timeout=600)
    try:
        client.execute()
    finally:
        client.kc.stop_channels()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    errors = [output.text for output in outputs if output.get("name") == "stderr"]
    assert [text for text in errors if not text.startswith("Compiling ratescape")] == []
    assert "application/vnd.holoviews_exec.v0+json" in notebook.cells[-1].outputs[-1].data


@each_notebook
def test_a_notebook_is_stored_without_outputs_and_is_in_the_manual(path):
    notebook = nbformat.read(path, as_version=4)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)
    assert f"(../notebooks/{path.name})" in (ROOT / "docs/notebooks.md").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def lab(browser, tmp_path_factory):
    """The first notebook, open in JupyterLab. Console errors and outside requests fail the tests."""
    port, token, tmp_path = free_port(), secrets.token_hex(), tmp_path_factory.mktemp("lab")
    shutil.copy(NOTEBOOKS[0], tmp_path)
    options = (
        f"--no-browser --allow-root --ip=127.0.0.1 --port={port} --expose-app-in-browser "
        "--LabApp.news_url=None --LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate "
        "--LabApp.extension_manager=readonly"
    )
    command = [sys.executable, "-m", "jupyterlab", tmp_path, *options.split()]
    folders = {name: str(tmp_path / name) for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR")}
    with (
        running(command, port, tmp_path / "log", JUPYTER_TOKEN=token, **folders) as server,
        browser.new_page(viewport={"width": 1440, "height": 900}) as page,
    ):
        faults = watch_for_faults(page)
        page.set_default_timeout(120_000)  # the kernels may need compiling
        page.goto(f"http://127.0.0.1:{port}/doc/tree/{NOTEBOOKS[0].name}?token={token}")
        page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status == 'idle'"
        )
        yield page
        page.close()
        server.terminate()  # so that it stops its kernel
        server.wait()
    # HoloViews always links a plot in a cell to these stylesheets. Each refusal is also a console error.
    for fault in list(faults):
        if re.search(r"/panel/.*/(loading|listpanel|default|native)\.css", fault):
            faults.remove(fault)
            faults.remove("Failed to load resource: net::ERR_FAILED")
    assert not faults, faults


@pytest.mark.browser
def test_a_slider_moves_the_surface_in_jupyterlab(lab):
    lab.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
    lab.get_by_role("slider", name="Branch t").wait_for()
    before = bokeh_data(lab, "surface_image", "image")
    with data_change(lab, "surface_image"):
        move_slider(lab, "Branch t", 5)
    assert bokeh_data(lab, "surface_image", "image") != before


def run_cell(lab, source):
    """In a new cell, below the one that ran last."""
    script = """async (source) => {
        await jupyterapp.commands.execute("notebook:insert-cell-below")
        jupyterapp.shell.currentWidget.content.activeCell.model.sharedModel.setSource(source)
        await jupyterapp.commands.execute("notebook:run-cell")
    }"""
    lab.evaluate(script, source)


@pytest.mark.browser
def test_every_result_reaches_a_notebook(lab):
    """A slider's result is computed at once, and an upload's arrives later from a job's thread."""
    run_cell(lab, "from ratescape_explorer import MixturesView\nMixturesView(source='yours')")
    assert stale_moves(lab, 10) == 0
    assert stale_uploads(lab, 6) == 0


@pytest.mark.browser
def test_a_view_within_a_layout_follows_another_cell(lab):
    imports = "import panel as pn\nfrom ratescape_explorer import SurfaceView"
    run_cell(lab, f"{imports}\ninner = SurfaceView()\npn.Column('Within', inner, width=1000)")
    lab.get_by_text("Within", exact=True).wait_for()
    with data_change(lab, "surface_image"):
        run_cell(lab, "inner.kappa = 2")
