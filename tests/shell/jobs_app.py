"""A page of jobs that count until they are stopped, served beside the real pages for the tests."""

import itertools
import time

import panel as pn

from ratescape.runtime.errors import InputError
from ratescape.runtime.progress import Step
from ratescape_explorer.shell.connection import Connection
from ratescape_explorer.shell.controls import button
from ratescape_explorer.shell.jobs import POOL, Job
from ratescape_explorer.shell.picker import FilePicker
from ratescape_explorer.shell.progress import JobProgress
from ratescape_explorer.shell.session import Session


def count(sleep=time.sleep, numbers=itertools.count, step=Step):
    """Its arguments outlive this script's globals, which vanish with the visitor."""
    for number in numbers(1):
        sleep(0.05)
        yield step("Counting", None, float(number), lambda number=number: number)


def fail():
    yield Step("Counting", None, 0.0, lambda: -1)
    raise InputError("<img src=x onerror=alert(1)> is not a taxon")


def occupy(jobs):
    for _ in range(jobs):
        others.append(Job(count))
        POOL.submit(others[-1])


others = []
result = pn.pane.Str("No result")
progress = JobProgress(Session(), lambda number: result.param.update(object=f"Reached {number}"))
layout = pn.Column(
    button("Count", lambda: progress.start(count)),
    button("Fail", lambda: progress.start(fail)),
    button("Occupy", lambda: occupy(POOL.workers + 1)),
    button("Fill the rest", lambda: occupy(POOL.workers - 1)),
    button("Release", lambda: [POOL.cancel(job) for job in others]),
    FilePicker(lambda upload: None, progress.notice.fail, label="Upload"),
    button("Audit", lambda: result.param.update(object=f"Holding {POOL.budget.used() // 10**6} MB")),
    progress,
    result,
    css_classes=["ready"],
)
layout.insert(0, Connection(layout))
layout.servable()
