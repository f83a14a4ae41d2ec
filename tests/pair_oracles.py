"""Independent figures for identifiability, and slow, obvious pair probabilities in 50 digits."""

import json
from pathlib import Path

import mpmath
from hypothesis import strategies as st

from ratescape.models.rates import RateDistribution
from ratescape.models.substitution import SubstitutionModel

EXPECTED = json.loads((Path(__file__).parent / "identifiability" / "expected.json").read_text())
F81 = "F81+F{0.4,0.3,0.2,0.1}"
HKY = "HKY{5}+F{0.4,0.3,0.2,0.1}"
MODELS = {
    "JC": "JC",
    "F81": F81,
    "K80": "K80{5}",
    "F84": "F84{2}+F{0.4,0.3,0.2,0.1}",
    "HKY": HKY,
    "HKY_piR_half": "HKY{5}+F{0.4,0.3,0.1,0.2}",
}
THESIS_TRUTH = RateDistribution([0, 1], [0.2, 0.8])
mp = mpmath.mp.clone()
mp.dps = 50


def two_classes(rates, first_weight):
    return RateDistribution(rates, [first_weight, 1 - first_weight])


def exact_probabilities(model, distances, distribution):
    """By the matrix exponential, with Q rebuilt from the exchangeabilities."""
    pi = [mp.mpf(freq) / mp.fsum(model.freqs) for freq in model.freqs]
    q = mp.zeros(4)
    pairs = [(i, j) for i in range(4) for j in range(i + 1, 4)]
    for (i, j), exchange in zip(pairs, model.exchangeabilities.tolist(), strict=True):
        q[i, j], q[j, i] = exchange * pi[j], exchange * pi[i]
    for i in range(4):
        q[i, i] = -mp.fsum(q[i, :])
    q /= -mp.fsum(pi[i] * q[i, i] for i in range(4))
    probabilities = []
    for distance in distances:
        table = mp.zeros(4)
        for rate, weight in zip(distribution.rates, distribution.weights, strict=True):
            table += mp.expm(q * distance * rate) * weight / mp.fsum(distribution.weights)
        probabilities += [pi[i] * table[i, j] for i in range(4) for j in range(4)]
    return probabilities


def shares(count):
    parts = st.lists(st.integers(1, 9), min_size=count, max_size=count)
    return parts.map(lambda values: [value / sum(values) for value in values])


def models(*names):
    kappas = st.sampled_from([0.5, 1, 2, 5, 20])
    return st.builds(SubstitutionModel.from_kappa, st.sampled_from(names), kappas, shares(4))


def truths(classes):
    rates = st.lists(st.integers(0, 15), min_size=classes, max_size=classes, unique=True)
    return st.builds(
        RateDistribution, rates.map(lambda fifths: sorted(x / 5 for x in fifths)), shares(classes)
    )
