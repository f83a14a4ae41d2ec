"""A page of jobs that count until they are stopped, served beside the real pages for the tests."""

import itertools
import time

import panel as pn

from ratescape.runtime.errors import InputError
from ratescape.runtime.progress import Step
from ratescape_explorer.shell.controls import button
from ratescape_explorer.shell.jobs import POOL, Job
from ratescape_explorer.shell.progress import JobProgress
from ratescape_explorer.shell.session import Session


def count(sleep=time.sleep, numbers=itertools.count, step=Step):
    for number in numbers(1):
        sleep(0.05)
        yield step("Counting", None, float(number), lambda number=number: number)


def fail():
    yield Step("Counting", None, 0.0, lambda: -1)
    raise InputError("<img src=x onerror=alert(1)> is not a taxon")


def occupy_pool():
    others.extend(Job(count) for _ in range(POOL.workers + 1))
    for job in others:
        POOL.submit(job)


others = []
result = pn.pane.Str("No result")
progress = JobProgress(Session(), lambda number: result.param.update(object=f"Reached {number}"))
pn.Column(
    button("Count", lambda: progress.start(count)),
    button("Fail", lambda: progress.start(fail)),
    button("Occupy", occupy_pool),
    button("Release", lambda: [POOL.cancel(job) for job in others]),
    progress,
    result,
    css_classes=["ready"],
).servable()
