"""Run the replicates of recovery studies, on this process's threads or on any executor."""

import time
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Executor, Future
from contextlib import closing
from functools import partial
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING

from ratescape.runtime import limits
from ratescape.runtime.errors import InputError
from ratescape.runtime.progress import Step, finishing
from ratescape.runtime.threads import parallel_map, thread_count
from ratescape.simulation.replicate import Row, fit_replicate
from ratescape.simulation.study import Study

if TYPE_CHECKING:
    import pandas as pd

# Often enough for a progress bar, and for Cancel to feel prompt.
_STEP_SECONDS = 0.25
# A pair's replicate takes milliseconds, which is less than sending it to a worker.
_PAIRS_PER_TASK = 20
# A generous allowance for a row: a dictionary of about twenty numbers, and its copy in pandas.
_BYTES_PER_ROW = 2000


def recovery_steps(*studies: Study, executor: Executor | None = None) -> Iterator[Step["pd.DataFrame"]]:
    """Simulate and fit every replicate of the studies.

    Parameters
    ----------
    *studies : Study
    executor : concurrent.futures.Executor, optional
        By default, this process's threads. The table does not depend on it.

    Returns
    -------
    DataFrame
        One row for each fit. `recovery_steps` yields steps instead, each with the rows so far, and closing
        it cancels the tasks that have not begun.

    Examples
    --------
    >>> from ratescape import RateDistribution, simulation
    >>> study = simulation.Study("K80{5}", RateDistribution([0.2, 2]), distances=[0.3, 1], replicates=2)
    >>> simulation.recover(study)["method"].tolist()
    ['em', 'free', 'pinned', 'em', 'free', 'pinned']
    """
    if not studies:
        raise InputError("Give at least one study.")
    total = sum(study.n_fits for study in studies)
    limits.MEMORY_BYTES.check(total * _BYTES_PER_ROW, "The table of fits")
    rows: list[Row] = []
    with closing(_on_executor(studies, executor) if executor else _on_threads(studies)) as batches:
        for batch in batches:
            rows += batch
            result = partial(_table, rows, len(rows)) if rows else None
            yield Step(f"{len(rows):,} of {total:,} fits", len(rows) / total, None, result)


recover = finishing(recovery_steps, "recover")


def _table(rows: list[Row], count: int) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(sorted(rows[:count], key=lambda row: (row["study"], row["replicate"])))


def _rows(index: int, study: Study, replicates: range) -> Iterator[Row | None]:
    for replicate in replicates:
        for row in fit_replicate(study, replicate):
            yield row and {"study": index, **row}


def _task(index: int, study: Study, replicates: range) -> list[Row]:
    return list(filter(None, _rows(index, study, replicates)))


def _shares(studies: Sequence[Study], pairs_per_share: int) -> list[tuple[int, Study, range]]:
    """The work in pieces, ordered so that all the studies fill in together."""
    shares = []
    for index, study in enumerate(studies):
        size, replicates = 1 if study.tree else pairs_per_share, range(study.replicates)
        shares += [(index, study, replicates[start : start + size]) for start in replicates[::size]]
    return sorted(shares, key=lambda share: share[2].start / share[1].replicates)


def _on_threads(studies: Sequence[Study]) -> Generator[list[Row], None, None]:
    """Each thread works for a slice of time, so that steps come evenly however long a fit takes."""
    waiting = iter(_shares(studies, 1))
    workers = [(row for share in waiting for row in _rows(*share)) for _ in range(thread_count())]

    def advance(worker: Iterator[Row | None]) -> tuple[list[Row], bool]:
        rows = []
        for row in worker:
            rows += [row] if row else []
            if time.monotonic() > deadline:
                return rows, True
        return rows, False

    while workers:
        deadline = time.monotonic() + _STEP_SECONDS
        results = parallel_map(advance, workers)
        workers = [worker for worker, (_, unfinished) in zip(workers, results, strict=True) if unfinished]
        yield [row for rows, _ in results for row in rows]


def _on_executor(studies: Sequence[Study], executor: Executor) -> Generator[list[Row], None, None]:
    done: SimpleQueue[Future[list[Row]]] = SimpleQueue()
    pending = set()
    try:
        for share in _shares(studies, _PAIRS_PER_TASK):
            future = executor.submit(_task, *share)
            pending.add(future)
            future.add_done_callback(done.put)
        while pending:
            try:
                future = done.get(timeout=_STEP_SECONDS)
            except Empty:
                yield []
            else:
                pending.remove(future)
                yield future.result()
    finally:
        for future in pending:
            future.cancel()
