import itertools
import threading
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from browsing import visit
from ratescape.runtime.errors import InputError
from ratescape.runtime.progress import Step
from ratescape_explorer.shell.jobs import Job, JobPool
from ratescape_explorer.shell.progress import JobProgress
from ratescape_explorer.shell.session import Session


class Endless:
    """A job that counts until it is cancelled."""

    def __init__(self):
        self.started, self.ended = threading.Event(), threading.Event()
        self.job = Job(self.steps, lambda job: job.ended and self.ended.set())

    def steps(self):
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
