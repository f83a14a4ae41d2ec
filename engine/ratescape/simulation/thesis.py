"""The simulation of Zhao (2013, section 5.6), and its Tables 5.1 and 5.2 beside a fresh run."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ratescape.fitting.model_strings import substitution_model
from ratescape.likelihood.pairs import pattern_table
from ratescape.models.rates import RateDistribution
from ratescape.runtime.arrays import Floats
from ratescape.runtime.errors import InputError
from ratescape.runtime.tables import html_table
from ratescape.simulation.study import Study, start_label
from ratescape.simulation.summaries import times_above_truth

if TYPE_CHECKING:
    import pandas as pd

THESIS = Study(
    "HKY{5}+F{0.4,0.3,0.2,0.1}",
    RateDistribution((0, 1), (0.2, 0.8)),
    distances=[0.2],
    sites=50_000,
    replicates=500,
    methods=["em"],
    starts=[
        RateDistribution((0, 1), (0.2, 0.8)),
        RateDistribution((0, 0.5), (0.5, 0.5)),
        RateDistribution((0.4, 0.5), (0.5, 0.5)),
        RateDistribution((0.2, 0.8), (0.5, 0.5)),
        RateDistribution((0.2, 0.8), (0.3, 0.7)),
    ],
)

# As printed, with one entry for each start; text keeps the number of digits. Table 5.2 lists the starts in
# reverse, and its first two columns repeat the means of Table 5.1.
_PUBLISHED = {
    ("5.1", "mean γ₁"): "0.000 0.000 0.546 0.510 0.417",
    ("5.1", "mean γ₂"): "0.96 1.01 1.011 1.04 0.935",
    ("5.1", "mean f₁"): "0.178 0.208 0.497 0.485 0.293",
    ("5.1", "mean f₂"): "0.822 0.792 0.503 0.515 0.707",
    ("5.1", "SD γ₁"): "0.000 0.000 0.176 0.179 0.260",
    ("5.1", "SD γ₂"): "0.069 0.093 0.201 0.197 0.136",
    ("5.1", "SD f₁"): "0.048 0.059 0.002 0.007 0.008",
    ("5.1", "SD f₂"): "0.048 0.059 0.002 0.007 0.008",
    ("5.2", "nllk at fit"): "88839 88825 88850 88855 88839",
    ("5.2", "nllk at truth"): "88834 88826 88852 88856 88841",
    ("5.2", "range from"): "-6.28 -6.75 -6.99 -8.70 -7.30",
    ("5.2", "range to"): "2.42 1.70 0.05 0.06 0.03",
    ("5.2", "times"): "411 421 491 492 494",
}
_STANDARD_ERRORS = 3
_CLOSE_MEAN = 0.02
_CLOSE_SD = 0.2
_TAIL = 25
RULE = (
    f"A value reproduces if it is within {_STANDARD_ERRORS} Monte Carlo standard errors of the printed one, "
    "counting the noise of both runs and the rounding. Otherwise it is close if a mean is within "
    f"{_CLOSE_MEAN} or an SD within {_CLOSE_SD:.0%}. The printed nllk is judged against its exact "
    "expectation."
)


class _Measured(NamedTuple):
    """`error` is the standard error of `value`. `exact` is its expectation, where that is known."""

    value: float
    error: float
    exact: float | None = None


@dataclass(frozen=True, eq=False)
class ThesisComparison:
    """`cells` has a row for each printed number: table, column, start, published, ours, mc_error, verdict."""

    cells: "pd.DataFrame"

    def table(self, number: str | None = None) -> "pd.DataFrame":
        """`cells`; or Table "5.1" or "5.2", with our row, the printed row and the verdict for each start."""
        if number is None:
            return self.cells
        cells = self.cells[self.cells["table"] == str(number)]
        if cells.empty:
            raise InputError(f"The tables are '5.1' and '5.2', not {number!r}.")
        long = cells.set_index(["start", "column"])[["ours", "published", "verdict"]].stack()
        return long.unstack("column", sort=False).rename_axis(index=["start", "source"], columns=None)

    @property
    def findings(self) -> dict[str, list[str]]:
        """For each verdict, the columns that earn it, and in which rows unless it is all five."""
        found: dict[str, list[str]] = {"reproduces": [], "close": [], "differs": []}
        for column, cells in self.cells.groupby("column", sort=False):
            for verdict, columns in found.items():
                rows = [str(row) for row, given in enumerate(cells["verdict"], 1) if given == verdict]
                if len(rows) == len(cells):
                    columns.append(column)
                elif rows:
                    columns.append(f"{column} (row{'s' * (len(rows) > 1)} {', '.join(rows)})")
        return found

    @property
    def sentence(self) -> str:
        count = self.cells["verdict"].value_counts()
        return (
            f"Of the {len(self.cells)} printed values, {count.get('reproduces', 0)} reproduce, "
            f"{count.get('close', 0)} are close and {count.get('differs', 0)} differ."
        )

    def _repr_html_(self) -> str:
        findings = {"verdict": self.findings, "columns": map("; ".join, self.findings.values())}
        tables = findings, *(self.table(number).reset_index() for number in ("5.1", "5.2"))
        return f"<p>{self.sentence} {RULE}</p>" + "".join(html_table(table, ".5g") for table in tables)


def is_thesis_design(study: Study) -> bool:
    """Whether it has the thesis's starts and size. The model, the seed and EM's options may differ."""
    same = all(
        getattr(study, name) == getattr(THESIS, name)
        for name in ("truth", "distances", "sites", "replicates")
    )
    return same and "em" in study.methods and set(THESIS.starts) <= set(study.starts)


def compare_with_thesis(fits: "pd.DataFrame", study: Study = THESIS) -> ThesisComparison:
    """Judge each value printed in Tables 5.1 and 5.2 of Zhao (2013) by a fresh run.

    Parameters
    ----------
    fits : DataFrame
        The whole of `recover(study)`.
    study : Study
        `THESIS`, or a copy with another model, seed or options for EM.

    Returns
    -------
    ThesisComparison

    Examples
    --------
    >>> from ratescape import simulation
    >>> len(simulation.compare_with_thesis(simulation.recover(simulation.THESIS)).table())
    65
    """
    import pandas as pd

    groups = {label: fits[fits["start"] == label] for label in map(start_label, THESIS.starts)}
    if not is_thesis_design(study) or any(len(group) != THESIS.replicates for group in groups.values()):
        raise InputError(
            "The comparison needs the thesis's truth, distance, sites, 5 starts and 500 replicates."
        )
    expected = expected_nllk(study)
    rows = []
    for index, (start, group) in enumerate(groups.items()):
        for ((table, column), printed), ours in zip(
            _PUBLISHED.items(), _measure(group, *expected), strict=True
        ):
            text = printed.split()[index]
            rows.append(
                (table, column, start, float(text), ours.value, ours.error, _verdict(column, ours, text))
            )
    columns = ["table", "column", "start", "published", "ours", "mc_error", "verdict"]
    return ThesisComparison(pd.DataFrame(rows, columns=columns))


def expected_nllk(study: Study) -> tuple[float, float]:
    """The exact mean and SD, over replicates of pairs, of minus the log-likelihood at the truth."""
    chances, fitted = (
        pattern_table(substitution_model(model), study.distances, study.truth).reshape(-1, 16)
        for model in (study.model, study.fitted_model or study.model)
    )
    logs = np.log(np.maximum(fitted, 1e-300))
    means = np.sum(chances * logs, axis=1, keepdims=True)
    return -study.sites * float(means.sum()), math.sqrt(study.sites * np.sum(chances * (logs - means) ** 2))


def _measure(fits: "pd.DataFrame", nllk: float, nllk_sd: float) -> Iterator[_Measured]:
    """Our value for each column of `_PUBLISHED`, in order."""
    count = len(fits)
    parameters = [fits[name].to_numpy() for name in ("rate1", "rate2", "weight1", "weight2")]
    for values in parameters:
        yield _Measured(values.mean(), values.std(ddof=1) / math.sqrt(count))
    for values in parameters:
        sd, squares = values.std(ddof=1), (values - values.mean()) ** 2
        yield _Measured(sd, squares.std() / math.sqrt(count) / (2 * sd) if sd else 0.0)
    at_fit, excess = -fits["log_likelihood"].to_numpy(), -fits["gain"].to_numpy()
    yield _Measured(at_fit.mean(), nllk_sd / math.sqrt(count), exact=nllk + excess.mean())
    yield _Measured((at_fit - excess).mean(), nllk_sd / math.sqrt(count), exact=nllk)
    yield _Measured(excess.min(), _error_of_maximum(-excess))
    yield _Measured(excess.max(), _error_of_maximum(excess))
    times = times_above_truth(fits)
    share = (times + 1) / (count + 2)
    yield _Measured(times, math.sqrt(count * share * (1 - share)))


def _error_of_maximum(values: Floats) -> float:
    """The SD of Gumbel's law, with its scale taken from the largest few values."""
    tail = np.sort(values)[-_TAIL - 1 :]
    return float(np.mean(tail[1:] - tail[0])) * math.pi / math.sqrt(6)


def _verdict(column: str, ours: _Measured, printed: str) -> str:
    rounding = 0.5 * 10.0 ** -len(printed.partition(".")[2])
    centre, error = (
        (ours.value, math.sqrt(2) * ours.error) if ours.exact is None else (ours.exact, ours.error)
    )
    difference = abs(centre - float(printed))
    if difference <= _STANDARD_ERRORS * error + rounding:
        return "reproduces"
    margins = {"mean": _CLOSE_MEAN, "SD": _CLOSE_SD * float(printed)}
    return "close" if difference <= margins.get(column.split()[0], 0.0) else "differs"
