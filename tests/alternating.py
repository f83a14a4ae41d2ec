"""Alternating between two inputs with opposite answers, to catch a result that never reaches the page."""

import subprocess
import sys
from contextlib import contextmanager

from playwright.sync_api import TimeoutError as NeverCame

from browsing import ROOT, set_slider, upload, visit

VERDICTS = {0.1: "Likelihood picks the true tree.", 0.03: "Likelihood picks the wrong tree."}
SITES_USED = {"tests/inputs/clean.fasta": 108, "engine/ratescape/data/bundled/primates.nex": 892}
# The connection's pulse would carry a stranded result along, and hide the fault. A hidden tab has none.
_WITHOUT_PULSE = "Object.defineProperty(document, 'hidden', {value: true})"


@contextmanager
def busy_core():
    process = subprocess.Popen([sys.executable, "-c", "while True: pass"])
    try:
        yield
    finally:
        process.kill()
        process.wait()


def _missed(page, text, seconds):
    try:
        page.get_by_text(text).wait_for(timeout=1000 * seconds)
    except NeverCame:
        return True
    return False


def visit_mixtures(page):
    page.add_init_script(_WITHOUT_PULSE)
    visit(page, "/mixtures?source=yours")


def stale_moves(page, moves, seconds=30):
    """How many moves of α in a `MixturesView` had not ended on their verdict after this many seconds."""
    stale = 0
    for move in range(moves):
        alpha, verdict = list(VERDICTS.items())[move % 2]
        set_slider(page, "Internal α", alpha)
        stale += _missed(page, verdict, seconds)
    return stale


def stale_uploads(page, uploads, seconds=30):
    """The same for two alignments in turn, on its linear tests. Their results count different sites."""
    page.get_by_role("button", name="Linear tests").click()
    stale = 0
    for turn in range(uploads):
        path, sites = list(SITES_USED.items())[turn % 2]
        upload(page, "Choose an alignment", ROOT / path)
        stale += _missed(page, f"It used {sites} sites", seconds)
    return stale
