"""The surface page's lessons and symbols."""

import numpy as np

from ratescape.fitting.em import MAX_ITERATIONS
from ratescape_explorer.pages.surface.survey import PairSurface
from ratescape_explorer.plots.surface import depths
from ratescape_explorer.shell.lessons import Lesson

SYMBOLS = {
    r"\gamma_1, \gamma_2": "The rates of the two classes of sites. A rate multiplies the branch length.",
    "f": r"The weight of the first class: a site has rate $\gamma_1$ with probability $f$, else $\gamma_2$.",
    "t": "The branch length between the two sequences, in substitutions per site at rate 1. It is known.",
    "Q": r"The rate matrix, also known. $\kappa$ favours transitions, and $\pi$ gives the base frequencies.",
    "p_{ab}": "The chance of bases $a$ and $b$ at a site: "
    r"$\pi_a [f e^{\gamma_1 tQ} + (1-f) e^{\gamma_2 tQ}]_{ab}$.",
    r"\ell": r"The log-likelihood $\sum_{ab} n_{ab} \log p_{ab}$. The innermost contour, 3 below the "
    "maximum, bounds a nominal 95% region.",
    "n": r"The number of sites. Infinite data put exactly $n p_{ab}$ sites in each pattern: no noise.",
    "w": r"The penalty. EM climbs $\ell - w(\gamma_1^2 + \gamma_2^2)$; the surface always shows $\ell$.",
    r"\varepsilon": r"EM stops when one iteration moves the rates by at most $\varepsilon$.",
}


def _plausible(pair: PairSurface) -> np.ndarray:
    """(points, 2): the rates inside the innermost contour."""
    surface = pair.surface
    rows, columns = np.nonzero(depths(surface, pair.peak) < 3)
    return np.column_stack([surface.rates1[columns], surface.rates2[rows]])


def _ridge_survives(pair: PairSurface) -> bool:
    rates1 = _plausible(pair)[:, 0]
    return bool(rates1.min() < 0.35 and rates1.max() > 1.6)


def _wrong_weight_fits(pair: PairSurface) -> bool:
    moved = np.abs(np.sort(pair.maximum.points[0].rates) - pair.truth.rates).max()
    return bool(0 <= pair.truth_log_likelihood - pair.peak < 0.001 and moved > 0.1)


def _em_stalls(pair: PairSurface) -> bool:
    last = pair.path[-1]
    stopped_at = (*last.distribution.rates, last.distribution.weights[0])
    gap = pair.truth_log_likelihood - last.log_likelihood
    return bool(
        last.converged and np.allclose(stopped_at, (0.38, 1.22, 0.5), atol=0.005) and round(gap, 4) == 0.0003
    )


def _ridge_closes(pair: PairSurface) -> bool:
    rates = np.sort(_plausible(pair), axis=1)
    return bool(np.allclose([rates.min(axis=0), rates.max(axis=0)], [(0.04, 0.8), (0.14, 1.3)], atol=0.01))


def _ridge_returns(pair: PairSurface) -> bool:
    slow = np.sort(_plausible(pair), axis=1)[:, 0]
    last = pair.path[-1]
    level = abs(last.log_likelihood - pair.truth_log_likelihood) < 1e-3
    return bool(
        slow.min() == 0 and slow.max() > 0.3 and level and abs(last.distribution.rates[0] - 0.1) > 0.1
    )


_FAR_APART = {"rate1": 0.1, "weight1": 0.5, "distance": 2.0, "sites": 200_000, "data": "infinite"}

LESSONS = (
    Lesson(
        "More sites",
        "The pale ridge holds rates that fit about as well as the truth. "
        "With a million sites and no noise, does it shrink to a point?",
        {"sites": 1_000_000, "data": "infinite"},
        r"No. It gets thinner, but the innermost contour still runs from $\gamma_1 = 0.35$ to 1.6. "
        "The data fix the mean rate well, and hardly anything else.",
        _ridge_survives,
    ),
    Lesson(
        "The wrong weight",
        "The true $f$ is 0.2. Hold it at 0.5 instead, on noise-free data. How much worse is the best fit?",
        {"data": "infinite", "mode": "chosen", "chosen_weight": 0.5},
        "By less than 0.001 log units: the rates shift to make up for the weight. "
        "A slice hides this freedom, and a profile shows it.",
        _wrong_weight_fits,
    ),
    Lesson(
        "Where EM stops",
        r"The truth is $\gamma = (0, 1)$ with $f = 0.2$, and there is no noise. "
        r"Started at $(0.4, 0.5)$ with $f = 0.5$, does EM find it?",
        {
            "rate1": 0.0,
            "data": "infinite",
            "mode": "chosen",
            "start1": 0.4,
            "start2": 0.5,
            "iterations": MAX_ITERATIONS,
        },
        "No. It stops at $(0.38, 1.22)$ with $f$ still 0.50, only 0.0003 log units below the truth. "
        "On a ridge, the start decides where EM ends.",
        _em_stalls,
    ),
    Lesson(
        "A long branch",
        r"Take $\gamma = (0.1, 1)$ with $f = 0.5$, 200,000 sites and a branch ten times longer. "
        "Does the profile still have a ridge?",
        {**_FAR_APART, "mode": "profile"},
        "It closes into two islands, which differ only in the order of the classes: the slow rate is "
        "0.04 to 0.14, and the fast one 0.8 to 1.3. "
        "On a long branch fast sites saturate while slow ones do not, which tells them apart.",
        _ridge_closes,
    ),
    Lesson(
        "A simpler model",
        "Keep that long branch, but let the sequences evolve under JC. Do the islands remain?",
        {
            **_FAR_APART,
            "mode": "profile",
            "model": "JC",
            "start1": 0.8,
            "start2": 1.2,
            "iterations": MAX_ITERATIONS,
        },
        "No. Under JC the data are one number, the share of sites that differ, and it cannot fix three "
        "unknowns. EM ends level with the truth, at other rates.",
        _ridge_returns,
    ),
)
