import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from ratescape import RateDistribution
from ratescape.fitting.em import fit_em
from ratescape.fitting.model_strings import substitution_model
from ratescape.likelihood.curves import log_likelihood
from ratescape.likelihood.pairs import PairCurves
from ratescape.optimisers.free_rates import fit_mixture, refine
from ratescape.simulation import simulate_pairs

HKY = substitution_model("HKY{5}+F{0.4,0.3,0.2,0.1}")
TRUTH = RateDistribution([0, 1], [0.2, 0.8])
SAMPLE = PairCurves(
    HKY, 0.2, [[17650, 539, 1595, 215], [562, 13515, 288, 623], [1572, 278, 8021, 99], [204, 599, 102, 4138]]
)


def test_reference_optima_of_the_fixed_sample():
    at_truth = log_likelihood(SAMPLE, TRUTH)
    pinned, free = fit_mixture(SAMPLE, 2, pin_zero=True), fit_mixture(SAMPLE, 2, max_rate=200)
    assert pinned.converged and free.converged
    assert pinned.log_likelihood - at_truth == pytest.approx(0.9495783081547853, abs=1e-7)
    assert pinned.distribution.rates == pytest.approx([0, 1.1287076594505332], abs=1e-4)
    assert free.log_likelihood - at_truth == pytest.approx(1.0956401045049144, abs=1e-7)


def test_it_reaches_rate_zero_along_the_ridge_where_em_stalls():
    curves = PairCurves.expected(HKY, 0.2, TRUTH, 50_000)
    start = RateDistribution([0.4, 0.5])
    fit = refine(curves, start)
    assert fit_em(curves, start).distribution.rates[0] > 0.3
    assert fit.distribution.rates[0] == 0
    assert fit.distribution.weights == pytest.approx(TRUTH.weights, abs=1e-3)


def test_held_values_stay():
    fit = refine(SAMPLE, RateDistribution([0.1, 0.5, 2], [0.2, 0.3, 0.5]), fixed_rates=[1], fixed_weights=[0])
    assert (fit.distribution.rates[1], fit.distribution.weights[0]) == (0.5, 0.2)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 999), st.lists(st.floats(0, 8), min_size=2, max_size=3), st.sampled_from([20, 2000]))
def test_more_classes_never_lose_and_the_truth_is_never_better(seed, rates, sites):
    truth = RateDistribution(rates)
    curves = simulate_pairs(HKY, [0.1, 0.5, 1.5], truth, sites, seed=seed)
    fits = [fit_mixture(curves, classes) for classes in (1, 2, 3)]
    values = [fit.log_likelihood for fit in fits]
    assert np.all(np.diff(values) >= 0) and values[-1] >= log_likelihood(curves, truth) - 1e-7
    assert values == pytest.approx([log_likelihood(curves, fit.distribution) for fit in fits], abs=1e-8)


def test_a_rare_fast_class_is_found_short_of_the_plateau():
    truth = RateDistribution([0, 0.5, 2.6, 17], [0.36, 0.3, 0.337, 0.003])
    curves = PairCurves.expected(HKY, [0.01, 0.04, 0.15, 0.5], truth, 1e6)
    assert fit_mixture(curves, 4, pin_zero=True).distribution.rates[-1] == pytest.approx(17, rel=0.05)
