"""Running a plan, and keeping recent results, since a class asks for the same few again and again."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from ratescape.likelihood.surfaces import Surface
from ratescape.runtime.progress import Step
from ratescape.simulation import (
    ThesisComparison,
    compare_with_thesis,
    recovery_steps,
    summarise_estimates,
    summarise_runs,
)
from ratescape.simulation.surfaces import study_surface
from ratescape_explorer.pages.recovery.design import Plan

_KEPT = 16
_lock = threading.Lock()
_recent: dict[str, "Report"] = {}


@dataclass(frozen=True, eq=False)
class Report:
    """The fits so far. A sweep has no surface."""

    plan: Plan
    fits: pd.DataFrame
    surface: Surface | None

    @property
    def complete(self) -> bool:
        return len(self.fits) == sum(study.n_fits for study in self.plan.studies)

    @property
    def script(self) -> str:
        unfinished = f"# The page shows only the first {len(self.fits):,} fits. This script runs them all.\n"
        return self.plan.script if self.complete else unfinished + self.plan.script

    @cached_property
    def estimates(self) -> pd.DataFrame:
        return summarise_estimates(self.fits)

    @cached_property
    def runs(self) -> pd.DataFrame:
        return summarise_runs(self.fits)

    @cached_property
    def comparison(self) -> ThesisComparison | None:
        wanted = self.plan.experiment == "thesis" and self.complete
        return compare_with_thesis(self.fits, self.plan.studies[0]) if wanted else None


def recall(plan: Plan) -> Report | None:
    with _lock:
        if report := _recent.pop(plan.script, None):
            _recent[plan.script] = report
        return report


def report_steps(plan: Plan) -> Iterator[Step[Report]]:
    if known := recall(plan):  # another visitor finished it while this job waited
        yield Step.holding(known, "Done")
        return
    surface = None if plan.experiment == "sweep" else study_surface(plan.studies[0])
    for step in recovery_steps(*plan.studies):
        yield step.map(lambda fits: Report(plan, fits, surface))
    finished = Report(plan, step.answer(), surface)
    with _lock:
        _recent[plan.script] = finished
        if len(_recent) > _KEPT:
            del _recent[next(iter(_recent))]
