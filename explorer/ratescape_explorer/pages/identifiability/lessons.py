"""The identifiability page's lessons and symbols."""

import numpy as np

from ratescape.identifiability import check_pair, f81_twins
from ratescape_explorer.pages.identifiability.survey import Rivalry
from ratescape_explorer.shell.lessons import Lesson

SYMBOLS = {
    r"\gamma_j, f_j": r"The true rates and weights of the $k$ classes. With two, $f$ is the first weight.",
    r"\gamma_j^*, f^*": r"The rival’s. You set $\gamma_1^*$, and it adjusts the rest to imitate the truth.",
    "t": "The known distance between two sequences. A second $t$ above 0 adds an independent second pair.",
    r"\lambda": r"An eigenvalue of the rate matrix $Q$, which $\kappa$ and the base frequencies $\pi$ set.",
    "M(s)": r"The curve $\sum_j f_j e^{s \gamma_j}$. The whole curve would identify the distribution.",
    r"s = \lambda t": r"A mark. The pattern table $\pi_a \sum_j f_j [e^{\gamma_j t Q}]_{ab}$ depends on the "
    r"rates only through $M(\lambda t)$, so each distinct mark is one equation.",
    r"m \ge 2k - 1": "The rule: $m$ marks identify $k$ classes if and only if this holds.",
    "n": "The sites in each pair. Infinite data are exact pattern shares, counted as $n$ sites.",
}


def _halving_fails(rivalry: Rivalry) -> bool:
    ridge = rivalry.landscape.ridge
    first_twin = ridge.first_rates[ridge.twins][0]
    model, truth = rivalry.landscape.curves.model, rivalry.comparison.truth
    lighter, heavier = (f81_twins(model, 1, truth, weight=weight).low for weight in (0.3, 0.31))
    return not rivalry.comparison.twins and round(first_twin, 2) == 0.85 and lighter < 0.5 < heavier


def _second_pair_decides(rivalry: Rivalry) -> bool:
    return (
        len(rivalry.marks) == 2
        and not rivalry.landscape.ridge.twins.any()
        and 100 < rivalry.comparison.sites < 120
    )


def _weight_restores_the_twin(rivalry: Rivalry) -> bool:
    comparison = rivalry.comparison
    return len(rivalry.marks) == 2 and comparison.twins and round(comparison.rival.weights[0], 2) == 0.27


def _takes_billions(rivalry: Rivalry) -> bool:
    comparison = rivalry.comparison
    rival = (*comparison.rival.rates, comparison.rival.weights[0])
    near = np.allclose(rival, (0.38, 1.22, 0.5), atol=0.01)
    verdict = check_pair(comparison.rival_model, comparison.rival_distances, 2, truth=comparison.truth)
    return near and round(comparison.sites / 1e9, 1) == 1.5 and verdict.identifiable


def _merging_marks_are_hopeless(rivalry: Rivalry) -> bool:
    return len(rivalry.marks) == 3 and round(rivalry.comparison.sites / 1e11) == 7


LESSONS = (
    Lesson(
        "Halve a rate",
        r"Zhao’s thesis builds a twin of $\gamma = (1, 2)$ under F81 by halving the slow rate and raising "
        r"the fast one to make up for it. With the weights still equal, does $\gamma_1^* = 0.5$ give a twin?",
        {"rate1": 1.0, "rate2": 2.0, "distance": 1.0, "freqs": (0.4, 0.3, 0.1, 0.2), "rival_rate": 0.5},
        r"No. Half the sites then change too seldom, however fast the others are. At $f^* = 0.5$, twins "
        r"begin at $\gamma_1^* = 0.85$. Slide up to there, or lower $f^*$ to 0.30, and watch the gap at the "
        "mark vanish.",
        _halving_fails,
    ),
    Lesson(
        "A second pair",
        "Under F81 one pair cannot separate these twins, however long it is. Can a second pair, at $t = 2$?",
        {"distance2": 2.0},
        "Yes, in about 110 sites. The new distance adds a mark, and one adjustable rate cannot match "
        "two marks. More sites measure the same mark better; a new distance measures something new.",
        _second_pair_decides,
    ),
    Lesson(
        "A freer rival",
        "K80 has two distinct non-zero eigenvalues, so two marks. If the rival may adjust its weight as "
        "well as its rate, can it still be a twin?",
        {"model": "K80", "adjusts": "both"},
        r"Yes, at $f^* = 0.27$. Each mark costs the rival one adjustment. Two classes have three unknowns, "
        r"so two marks leave a whole curve of twins. Hold $f^*$ at 0.5, and the twin breaks.",
        _weight_restores_the_twin,
    ),
    Lesson(
        "Three marks",
        r"HKY gives three marks for three unknowns, so $\gamma = (0, 1)$ with $f = 0.2$ has no twin. At the "
        r"thesis’s $t = 0.2$, how many sites rule out a rival with $\gamma_1^* = 0.38$?",
        {"model": "HKY", "rate1": 0.0, "rate2": 1.0, "weight1": 0.2, "distance": 0.2}
        | {"adjusts": "both", "rival_rate": 0.38},
        "About 1.5 billion, half a human genome. The gaps at the marks are real, but far below the noise of "
        "50,000 sites. The model is identifiable, but not from any real pair.",
        _takes_billions,
    ),
    Lesson(
        "Nearly F81",
        r"At $\kappa = 1$, HKY is F81 and has twins. At $\kappa = 1.1$ it is identifiable. "
        "Does that small step change anything in practice?",
        {"model": "HKY", "kappa": 1.1, "adjusts": "both"},
        "No. The three marks almost coincide, so they say almost the same thing, and rejecting this rival "
        r"takes nearly 700 billion sites. Drag $\kappa$ upwards: the marks spread, and the cost falls.",
        _merging_marks_are_hopeless,
    ),
)
