"""The mixtures page's lessons and symbols."""

from ratescape.mixtures.distributions import TRUE_QUINTET
from ratescape.mixtures.finite_data import TreeRecovery
from ratescape.mixtures.geometry import Projection
from ratescape.mixtures.transition import PhaseTransition
from ratescape.mixtures.twins import Twin
from ratescape_explorer.pages.mixtures.five_taxa import Chain
from ratescape_explorer.shell.lessons import Lesson

SYMBOLS = {
    "T_1, T_2, T_3": "The three topologies on four taxa: 12|34 (the true one), 13|24 and 14|23.",
    "C, x": "Pendant branches are $C + x$ and $C - x$. A branch value is the chance of changing to one given "
    "other state: below 1/2 in CFN and 1/4 in JC. In the drawings, horizontal lengths are to scale.",
    r"\alpha, \alpha_c": r"The internal branch, and the value at which $T_1$ and $T_3$ tie. Under CFN "
    r"$\alpha_c = x^2 / [(\frac12 - C)^2 + x^2],$ and under JC it is found numerically.",
    r"\mu": r"The mixture’s distribution of site patterns, $\sum_i p_i\, \mu(T_1, w_i)$, where component "
    "$i$ has weight $p_i$ and branches $w_i$.",
    "L(T)": r"The log-likelihood per site of infinite data, maximised over one set of branches: "
    r"$\max_w \sum_y \mu(y) \ln \mu_{T,w}(y)$.",
    r"x \to 0": r"The small-$x$ limit expands $L$ about the star tree with its Hessian and Jacobian. "
    r"There $\alpha_c$ is proportional to $x^2$.",
    r"\text{CFN, K3}": "CFN is JC with two states. K3 has one rate for transitions and two for "
    "transversions; K80 makes those two equal.",
    "n": "The number of sites.",
}


def _inconsistency_shrinks(curves: PhaseTransition) -> bool:
    (advantage,) = curves.differences[curves.alphas == 0.04, 2]
    return bool(round(curves.critical_alpha, 3) == 0.019 and advantage < 0)


def _unequal_twin(twin: Twin) -> bool:
    internal = twin.first.changes[:, 4].round(2).tolist()
    return bool(twin.largest_difference < 1e-15 and internal == [0.11, 0.33])


def _one_more_rate(pictures: list[Projection]) -> bool:
    return [picture.result.verdict for picture in pictures] == ["test", "twin"]


def _more_sites_mislead(study: TreeRecovery) -> bool:
    likelihood, parsimony, two_components, linear = study.found[:, -1, 1]
    return bool(
        study.alphas[1] == 0.0343 and likelihood == parsimony == 0 and min(two_components, linear) >= 0.9
    )


def _chain_sticks(chain: Chain) -> bool:
    landscape, sites, path = chain
    true = landscape.trees.index(TRUE_QUINTET)
    slow = 0.5e9 < 1 / landscape.spectral_gap(sites) < 2e9
    return bool(slow and len(path) > 2000 and true not in path and landscape.target(sites)[true] > 0.9999)


LESSONS = (
    Lesson(
        "Half the spread",
        r"At $x = 0.05$, likelihood picks the wrong tree whenever $\alpha$ is below 0.069. "
        "Halve $x$. Does that limit halve too?",
        {"x": 0.025},
        r"It falls nearly fourfold, to 0.019, because $\alpha_c$ grows as $x^2$. Our $\alpha = 0.04$ is now "
        "safe, but any $x$ above 0 misleads likelihood about a short enough branch.",
        _inconsistency_shrinks,
    ),
    Lesson(
        "Unequal twins",
        "Under CFN an equal mixture on 12|34 can match one on 14|23 exactly. Do weights of 0.3 and 0.7 "
        "break the spell?",
        {"part": "twins", "a": 0.1, "b": 0.4, "weight": 0.3},
        "No. The two internal branches become 0.11 and 0.33, and the distributions still agree to rounding "
        "error. Fitting the right model would not help: the data are the same.",
        _unequal_twin,
    ),
    Lesson(
        "One more rate",
        "Under K80, a linear test finds the topology of any mixture. K3 adds just one rate. Does it have a "
        "test too?",
        {"part": "duality", "left": "K80", "right": "K3"},
        "No. Its hulls overlap, and the linear program finds a twin. So every model that contains K3, "
        "such as GTR, has twins as well.",
        _one_more_rate,
    ),
    Lesson(
        "More sites",
        r"With $\alpha$ at half its critical value, which of four methods do 100,000 sites rescue?",
        {"part": "finite"},
        "The two that allow for the mixture: the two-component fit and the linear test succeed at least "
        "nine times in ten. Homogeneous likelihood and parsimony fail every time.",
        _more_sites_mislead,
    ),
    Lesson(
        "A stuck chain",
        "With 30,000 sites the true five-taxon tree holds over 99.99% of the target. "
        "Will a chain that starts at 14|5|23 find it in 2,000 steps?",
        {"part": "five", "chain_sites": 30_000},
        "No. It would need about a billion steps, because every way out leads downhill, and the valley "
        "deepens with each site. The flat trace looks like convergence.",
        _chain_sticks,
    ),
)
