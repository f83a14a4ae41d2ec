"""The recovery page's lessons and symbols."""

from typing import Any

from ratescape_explorer.pages.recovery.report import Report
from ratescape_explorer.shell.lessons import Lesson

SYMBOLS = {
    r"\gamma_1, \gamma_2": r"The rates of the two classes. Results call the slower one $\gamma_1$.",
    "f": "The weight of the first class: the share of sites that evolve at its rate.",
    "t": "The branch length between a pair. With more taxa the tree is random, and its branches average "
    "$t/2$. Fits know the lengths and the model.",
    "n": "The number of sites in each replicate. Infinite data have exactly the expected counts, so no "
    "noise.",
    r"\varepsilon": r"Plain EM stops when one iteration moves the rates by at most $\varepsilon$. "
    "A converged fit goes on to the maximum of the likelihood.",
    r"\gamma_1 = 0": "Pinning: the fit is told that one class never changes, which leaves two unknowns.",
    r"\text{error}": r"The earth mover’s distance $\int |F_{\text{fit}} - F_{\text{true}}|\,d\gamma$: the "
    "mean change of rate that turns the estimate into the truth.",
    r"\pm": "The Monte Carlo error of a mean: the SD over the square root of the number of replicates. More "
    "replicates shrink it, and leave the SD as it is.",
}


def _weight(report: Report, method: str) -> Any:
    """The summary of f, for the method's last start."""
    table = report.estimates
    return table[(table["method"] == method) & (table["parameter"] == "weight1")].iloc[-1]


def _start_decides(report: Report) -> bool:
    weight = _weight(report, "em")
    return bool(round(weight["mean"], 1) == 0.7 and weight["sd"] < 0.02)


def _stopping_hides_noise(report: Report) -> bool:
    em, pinned = _weight(report, "em"), _weight(report, "pinned")
    few = report.runs["median_iterations"][0] == 2
    return bool(few and em["sd"] < 0.001 and round(pinned["sd"], 1) == 0.1)


def _maximum_runs_away(report: Report) -> bool:
    runs = report.runs.set_index("method")
    free, pinned = runs.loc["free"], runs.loc["pinned"]
    ends = 0.25 < free["runaway"] < 0.42 and 0.4 < free["zero_rate"] < 0.6 and free["interior"] < 0.15
    return bool(ends and pinned["runaway"] == 0 and abs(_weight(report, "pinned")["mean"] - 0.2) < 0.03)


def _only_em_misses(report: Report) -> bool:
    _, em, free, _ = report.fits.itertuples()
    return bool(round(em.weight1, 2) == 0.5 and round(em.gain, 4) == -0.0003 and free.error < 1e-3)


def _tree_succeeds(report: Report) -> bool:
    weight = _weight(report, "free")
    return bool(weight["q05"] > 0.18 and weight["q95"] < 0.22 and not report.runs["runaway"].any())


LESSONS = (
    Lesson(
        "Precise but wrong",
        "The true $f$ is 0.2. Start EM at $f = 0.7$ on 100 fresh data sets. Where do its estimates fall?",
        {"starts": "0.4, 1.2, 0.7"},
        "Close to 0.7, with an SD under 0.02. The replicates agree because they share a start, "
        "so a small spread is no sign of a right answer.",
        _start_decides,
    ),
    Lesson(
        "Stop sooner",
        r"Start EM at the truth, and stop it at $\varepsilon = 10^{-3}$ instead of $10^{-5}$. "
        "Does recovery look better or worse?",
        {"starts": "0, 1, 0.2", "tolerance": 1e-3},
        "It looks perfect: the SD of $f$ is under 0.001. But EM typically stopped after 2 iterations, still "
        "at "
        r"its start. The converged fit with $\gamma_1 = 0$ shows what the data know: an SD of about 0.1.",
        _stopping_hides_noise,
    ),
    Lesson(
        "Climb to the top",
        "EM stops early, so take every replicate all the way to its maximum. Does the cloud gather at the "
        "truth?",
        {"with_em": False, "cloud": "free", "replicates": 200},
        r"No, it goes to the ends of the ridge: nearly half have $\gamma_1 = 0$, and in about a third "
        r"$\gamma_2$ runs away. Pinning $\gamma_1 = 0$ stops that and centres $f$ near 0.2, but only because "
        "the pin is true.",
        _maximum_runs_away,
    ),
    Lesson(
        "No noise",
        "Give both methods infinite data. Does either find the truth?",
        {"data": "infinite"},
        "The converged fit does, so this model is identifiable and the scatter was noise. EM from "
        "$(0.4, 0.5)$ still stops at $f = 0.50$, only 0.0003 log units short: that miss is the optimiser’s.",
        _only_em_misses,
    ),
    Lesson(
        "Sixteen taxa",
        "A pair with 50,000 sites leaves $f$ almost anywhere. Do 16 taxa with only 5,000 sites do better?",
        {"taxa": 16, "sites": 5000, "with_em": False, "cloud": "free", "replicates": 50},
        "Far better, from fewer bases: nine in ten estimates of $f$ lie between 0.18 and 0.22, and none runs "
        "away. A pair sees each site on one branch; a tree sees the same rate at work on many.",
        _tree_succeeds,
    ),
)
