"""Run the replicates of recovery studies, on this process's threads or on any executor."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING

from ratescape.runtime import limits
from ratescape.runtime.errors import InputError
from ratescape.runtime.progress import Step, finishing
from ratescape.runtime.tasks import Task, finished_tasks
from ratescape.runtime.threads import parallel_map
from ratescape.simulation.replicate import Row, fit_replicate
from ratescape.simulation.study import Study

if TYPE_CHECKING:
    import pandas as pd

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
    with closing(finished_tasks(_tasks(studies), executor)) as reports:
        for finished in reports:
            rows += finished[1].result() if finished else []
            result = partial(_table, rows, len(rows)) if rows else None
            yield Step(f"{len(rows):,} of {total:,} fits", len(rows) / total, None, result)


recover = finishing(recovery_steps, "recover")


def _table(rows: list[Row], count: int) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(sorted(rows[:count], key=lambda row: (row["study"], row["replicate"])))


def _rows(index: int, study: Study, replicates: range) -> list[Row]:
    """One at a time, but through `parallel_map`, so that a cancelled study stops between replicates."""
    fits = parallel_map(lambda replicate: list(fit_replicate(study, replicate)), replicates, threads=1)
    return [{"study": index, **row} for rows in fits for row in rows]


def _tasks(studies: Sequence[Study]) -> list[Task]:
    """The work in pieces, ordered so that all the studies fill in together."""
    shares = []
    for index, study in enumerate(studies):
        size, replicates = 1 if study.tree else _PAIRS_PER_TASK, range(study.replicates)
        shares += [(index, study, replicates[start : start + size]) for start in replicates[::size]]
    shares.sort(key=lambda share: share[2].start / share[1].replicates)
    return [Task(partial(_rows, *share)) for share in shares]
