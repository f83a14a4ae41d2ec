"""The page's presets and symbols."""

from itertools import pairwise

from ratescape.analysis.diagnostics import Diagnostics
from ratescape_explorer.pages.fit.settings import opening
from ratescape_explorer.shell.lessons import Lesson

SYMBOLS = {
    r"\gamma_j": "The rate of class $j$, which multiplies every branch length. With fitted lengths, the mean "
    "rate is 1, leaving out saturated classes.",
    "f_j": "The weight of class $j$: the share of sites that evolve at its rate.",
    "k": "The number of classes asked for. The data may need fewer.",
    r"L_i(\gamma)": "The likelihood of site $i$ at one rate. The fit maximises "
    r"$\sum_i \log L_i$, where $L_i = \sum_j f_j L_i(\gamma_j)$.",
    r"\alpha": "The shape of a gamma distribution of rates. The smaller it is, the more rates vary.",
    r"Q,\ \kappa,\ \pi": "The substitution matrix, its ratio of transitions to transversions, and its base "
    "frequencies.",
    "D(r)": r"$\sum_i L_i(r)/L_i - n$. Its maximum bounds what any further classes could gain.",
    r"\text{BIC}": r"$p \ln n - 2 \ln L$, for $p$ parameters and $n$ sites. AIC has 2 in place of $\ln n$.",
}


def _room(found: Diagnostics) -> float:
    assert found.ceiling
    return float(found.ceiling.log_likelihood - found.fit.log_likelihood)


def _six_are_three(found: Diagnostics) -> bool:
    three = opening().fit
    same = abs(found.fit.log_likelihood - three.log_likelihood) < 0.01
    return same and found.fit.distribution.distinct().classes == 3 and _room(found) < 0.1


def _gamma_wins(found: Diagnostics) -> bool:
    scan = found.fit.scan
    return bool(
        scan and scan.chosen == "G4" and 0 < scan["R3"].log_likelihood - scan["G4"].log_likelihood < 1
    )


def _wrong_q_hides_a_class(found: Diagnostics) -> bool:
    fit, right = found.fit, opening().fit
    return (
        fit.distribution.distinct().classes == 2
        and (round(fit.rates[-1], 1), round(right.rates[-1], 1)) == (1.9, 2.8)
        and right.log_likelihood - fit.log_likelihood > 500
    )


LESSONS = (
    Lesson(
        "Ask for six",
        "Three classes fit the 12 primates. How much better will six fit?",
        {"model": "GTR+F+R6"},
        "No better at all. The six collapse onto the same three rates, and the ceiling shows that on this "
        "tree no number of classes could gain 0.1. A table of six different rates would only mean that an "
        "optimiser had stopped early.",
        _six_are_three,
    ),
    Lesson(
        "Let BIC choose",
        "Free classes can take any shape, and a gamma has one parameter. Which will BIC choose here?",
        {"model": "GTR+F", "scan": True, "max_classes": 5, "tab": "models"},
        "The gamma, G4. Three free classes gain less than 1 in log-likelihood for three more parameters. "
        "With 12 sequences each site says little about its rate, so different shapes fit alike.",
        _gamma_wins,
    ),
    Lesson(
        "A wrong Q",
        "JC ignores that transitions are common. Will it find more variation in rate, or less?",
        {"model": "JC+R3"},
        "Less. Two classes merge, and the fastest rate falls from 2.8 to 1.9, because JC misses repeated "
        "transitions at fast sites. It fits worse by over 500, but converges just as well.",
        _wrong_q_hides_a_class,
    ),
    Lesson(
        "200 taxa",
        "Six classes were too many for 12 sequences. Are they too many for 200?",
        {"data": "16s-200", "model": "GTR+F+R6"},
        "They are too few. The data tell all six apart, and the ceiling is still more than 50 higher. More "
        "sequences sharpen each site’s likelihood curve, which more sites cannot do.",
        lambda found: found.distinguishable_classes == 6 and _room(found) > 50,
    ),
    Lesson(
        "1028 taxa",
        "Zhao’s thesis fitted up to five classes to 1028 sequences of 16S rRNA, under K80 with "
        "$\\kappa = 1.5$ on fixed branch lengths. On data like those, are five enough?",
        {"data": "16s-1028", "model": "K80{1.5}+R5", "branch_lengths": "fixed", "tab": "models"},
        "Far from it. $D(r)$ rises above 0 between every two classes, and the ceiling is more than 1000 "
        "higher. With so many sequences, each site shows its rate too sharply for five values to serve.",
        lambda found: _room(found) > 1000 and _rises_between_classes(found),
    ),
)


def _rises_between_classes(found: Diagnostics) -> bool:
    ceiling, rates = found.ceiling, found.fit.rates
    assert ceiling
    rising = [rate for rate, slope in zip(ceiling.grid, ceiling.start_gradient, strict=True) if slope > 1]
    return all(any(slow < rate < fast for rate in rising) for slow, fast in pairwise(rates))
