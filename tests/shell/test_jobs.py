import itertools
import threading
import weakref
from types import SimpleNamespace

import numpy as np
import pytest
from playwright.sync_api import expect

from browsing import upload, visit
from ratescape.runtime import limits
from ratescape.runtime.errors import InputError
from ratescape.runtime.progress import Step
from ratescape_explorer.shell.jobs import POOL, Job, JobPool
from ratescape_explorer.shell.memory import Account, size_of
from ratescape_explorer.shell.progress import JobProgress
from ratescape_explorer.shell.session import Session


class Endless:
    """A job that counts until it is cancelled."""

    def __init__(self, account=None, estimate=0):
        self.started, self.postponed, self.ended = threading.Event(), threading.Event(), threading.Event()
        self.job, self._estimate = Job(self.steps, self.changed, account), estimate

    def changed(self, job):
        if job.ended:
            self.ended.set()
        elif job.memory and job.status == "waiting":
            self.postponed.set()

    def steps(self):
        limits.MEMORY_BYTES.check(self._estimate, "genes.fasta")
        for number in itertools.count(1):
            yield Step("Counting", None, float(number), lambda number=number: number)
            self.started.set()
            self.ended.wait(0.005)


def test_jobs_queue_in_order_up_to_the_limit_and_cancelling_keeps_the_best(monkeypatch):
    monkeypatch.setenv("RATESCAPE_MAX_QUEUED_JOBS", "2")
    pool, (first, second, third) = JobPool(1), (Endless(), Endless(), Endless())
    try:
        pool.submit(first.job)
        assert first.started.wait(30)
        pool.submit(second.job)
        pool.submit(third.job)
        assert [pool.place(each.job) for each in (first, second, third)] == [0, 1, 2]
        with pytest.raises(InputError, match="busy"):
            pool.submit(Endless().job)

        pool.cancel(second.job)
        assert (second.job.status, second.job.result, pool.place(third.job)) == ("cancelled", None, 1)
        pool.cancel(first.job)
        assert first.ended.wait(30) and third.started.wait(30)
        assert first.job.status == "cancelled"
        assert first.job.result == first.job.trace[-1] == len(first.job.trace)
    finally:
        for each in first, second, third:
            pool.cancel(each.job)


@pytest.fixture
def pool(monkeypatch):
    """Three workers and 100 MB. `launch(account, estimate)` submits an endless job."""
    monkeypatch.setenv("RATESCAPE_MAX_SERVER_MEMORY_BYTES", "100e6")
    pool, launched = JobPool(3), []

    def launch(account, estimate=0):
        launched.append(Endless(account, estimate))
        pool.submit(launched[-1].job)
        return launched[-1]

    pool.launch = launch
    yield pool
    for each in launched:
        pool.cancel(each.job)


def test_one_visitor_with_many_tabs_neither_takes_every_worker_nor_keeps_others_behind(pool):
    greedy = [pool.launch(Account(pool.budget, "ann")) for _ in range(4)]
    assert [pool.place(each.job) for each in greedy] == [0, 0, 1, 2]
    second, third = (pool.launch(Account(pool.budget, name)) for name in ("bo", "cy"))
    assert second.started.wait(30)
    assert pool.place(third.job) == 1
    pool.cancel_all(greedy[0].job.account)
    assert third.started.wait(30)
    assert [pool.place(each.job) for each in greedy[2:]] == [1, 2]


def test_a_job_that_does_not_fit_waits_without_a_worker_and_one_that_never_will_is_refused(pool):
    ann, bo, cy, idle = (Account(pool.budget, name) for name in ("ann", "bo", "cy", "idle"))
    idle.keep("result", np.zeros(45_000_000, np.uint8))
    first = pool.launch(ann, 50e6)
    assert first.started.wait(30)
    large = pool.launch(bo, 60e6)
    assert large.postponed.wait(30)
    for small in [pool.launch(cy, 1e6), pool.launch(cy, 1e6)]:
        assert small.started.wait(30)

    pool.cancel(first.job)
    too_large = pool.launch(idle, 60e6)  # beside what its own tab holds
    assert too_large.ended.wait(30)
    assert str(too_large.job.error).startswith("genes.fasta: the memory needed on this server")
    assert not large.started.is_set()
    idle.close()
    assert large.started.wait(30)
    assert pool.budget.used() == 62e6


def test_uploads_stop_at_half_of_the_budget_until_a_tab_closes(pool):
    first, second = Account(pool.budget, "ann"), Account(pool.budget, "bo")
    first.expect("picker", 30_000_000, "a.fasta")
    with pytest.raises(InputError, match=r"b\.fasta: the server has no memory to spare"):
        second.expect("picker", 30_000_000, "b.fasta")
    with pytest.raises(InputError, match="RATESCAPE_MAX_SERVER_MEMORY_BYTES"):
        second.expect("picker", 51_000_000, "b.fasta")
    first.close()
    first.keep("job", b"a result that came too late")
    second.expect("picker", 30_000_000, "b.fasta")
    second.keep("picker", bytes(30_000_000))
    assert pool.budget.used() == pytest.approx(30e6, abs=1000)


def test_a_result_is_measured_once_with_the_arrays_that_it_views():
    whole = np.zeros(1_000_000)
    result = [Step(whole[:10]), {"again": whole[5:], "function": size_of}]
    assert size_of(result) == pytest.approx(8e6, rel=0.01)


def test_an_ended_job_lets_go_of_its_working_arrays():
    watched = []

    def steps():
        working = np.ones(10)
        watched.append(weakref.ref(working))
        yield Step("Done", result=lambda: working.sum())

    job = Job(steps)
    job.run()
    assert (job.result, job.step.result(), watched[0]()) == (10, 10, None)


def test_a_script_gets_the_result_at_once_and_a_failure_keeps_it():
    def failing():
        yield Step("Trying", result=lambda: "partial")
        raise InputError("No.")

    seen = SimpleNamespace(results=[], traces=[])
    progress = JobProgress(Session(), seen.results.append, lambda job: seen.traces.append(job.trace))
    progress.start(lambda: iter([Step("One", None, -2.0), Step("Two", None, -1.0, lambda: "answer")]))
    progress.start(failing)
    assert (seen.results, seen.traces, progress.notice.text) == (["answer"], [[-2.0, -1.0]], "No.")


def press(page, name):
    page.get_by_role("button", name=name).click()


@pytest.mark.browser
def test_queue_cancel_failure_and_a_closed_tab(new_page):
    page, other = new_page(), new_page()
    for tab in page, other:
        visit(tab, "/jobs_app")
    press(page, "Occupy")
    press(page, "Count")
    expect(page.get_by_role("status")).to_have_text("Waiting: number 2 in the queue")
    press(page, "Release")
    expect(page.get_by_role("status")).to_have_text("Counting")
    press(page, "Cancel")
    expect(page.get_by_role("alert")).to_contain_text("best result so far")
    reached = page.get_by_text("Reached").inner_text()

    press(page, "Fail")
    expect(page.get_by_role("alert")).to_have_text("<img src=x onerror=alert(1)> is not a taxon")
    expect(page.get_by_text("Reached")).to_have_text(reached)
    expect(other.get_by_text("No result")).to_be_visible()

    # Every worker but one is taken, and the last is freed only by the other visitor's leaving.
    press(other, "Count")
    expect(other.get_by_role("status")).to_have_text("Counting")
    press(page, "Fill the rest")
    press(page, "Count")
    expect(page.get_by_role("status")).to_have_text("Waiting: number 1 in the queue")
    other.close()
    expect(page.get_by_role("status")).to_have_text("Counting")
    press(page, "Release")
    press(page, "Cancel")


@pytest.mark.browser
def test_tabs_of_one_browser_are_one_visitor_and_closing_them_frees_their_memory(new_page, tmp_path):
    first, other = new_page(), new_page()
    for tab in first, other:
        visit(tab, "/jobs_app")
    tabs = [first, *(new_page(beside=first) for _ in range(POOL.workers - 1))]
    for tab in tabs:
        visit(tab, "/jobs_app")
        press(tab, "Count")
        expect(tab.get_by_role("status")).to_contain_text("Waiting" if tab is tabs[-1] else "Counting")
    press(other, "Count")
    expect(other.get_by_role("status")).to_have_text("Counting")
    press(other, "Cancel")

    def await_holding(condition):
        script = f"""(button) => {{
            button.click()
            const texts = [...Bokeh.documents[0].all_models].map((model) => model.text)
            const held = texts.join().match(/Holding (\\d+)/)?.[1]
            return held {condition}
        }}"""
        other.wait_for_function(script, arg=audit, polling=200, timeout=60_000)

    audit = other.get_by_role("button", name="Audit").element_handle()
    (tmp_path / "large").write_bytes(bytes(20_000_000))
    upload(first, "Upload", tmp_path / "large")
    await_holding(">= 20")
    for tab in tabs:
        tab.close(run_before_unload=True)
    await_holding("< 20")
