import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy.optimize import minimize

from plain_em import plain_em
from ratescape.data.alignment import MISSING
from ratescape.data.patterns import compress
from ratescape.fitting.em import em_steps, fit_em
from ratescape.likelihood.curves import log_likelihood
from ratescape.likelihood.pairs import PairCurves
from ratescape.likelihood.trees import TreeCurves
from ratescape.models.rates import RateDistribution
from ratescape.models.substitution import SubstitutionModel
from ratescape.runtime.errors import InputError
from ratescape.runtime.progress import finish
from ratescape.simulation import random_tree, simulate_alignment, simulate_pairs

REFERENCE = json.loads(Path(__file__).with_name("em_reference.json").read_text())
HKY = SubstitutionModel("HKY", (5,), (0.4, 0.3, 0.2, 0.1))
TRUTH = RateDistribution((0, 1), (0.2, 0.8))
SAMPLE = PairCurves(HKY, 0.2, REFERENCE["fixed_sample"])
DATA = {"fixed_sample": SAMPLE, "expected_counts_exact": PairCurves.expected(HKY, [0.2], TRUTH, 50_000)}

models = st.builds(
    SubstitutionModel.from_kappa,
    st.sampled_from(["JC", "K80", "F84", "HKY", "GTR"]),
    st.sampled_from([0, 0.1, 1, 5, 100]),
    st.sampled_from([(0.4, 0.3, 0.2, 0.1), (0.97, 0.01, 0.01, 0.01), (0.5, 0.3, 0.2, 0)]),
)
distributions = st.lists(
    st.tuples(st.sampled_from([0, 1e-9, 1, 300]) | st.floats(0.01, 10), st.sampled_from([0, 1e-6, 1, 2, 5])),
    max_size=3,
).flatmap(lambda classes: st.floats(0.01, 10).map(lambda rate: _normalised([*classes, (rate, 1)])))
penalties = st.sampled_from([0, 0, 1, 100])


def _normalised(classes):
    rates, weights = np.transpose(classes)
    return RateDistribution(rates, weights / weights.sum())


def assert_climbs(curves, start, penalty):
    states = [step.result() for step in em_steps(curves, start, penalty=penalty, max_iterations=12)]
    heights = [s.log_likelihood - penalty * np.sum(np.square(s.distribution.rates)) for s in states]
    assert np.all(np.diff(heights) >= -1e-11 * (1 + np.abs(heights[1:])))
    assert states[-1].log_likelihood == pytest.approx(log_likelihood(curves, states[-1].distribution))
    return states[-1]


@pytest.mark.parametrize("run", REFERENCE["runs"], ids=lambda run: f"{run['data']}-{run['gamma_start']}")
def test_matches_the_reference(run):
    curves, start = DATA[run["data"]], RateDistribution(run["gamma_start"], run["f_start"])
    for iterations in 1, 100:
        wanted = run[f"after_{iterations}"]
        options = {"tolerance": 0, "max_iterations": iterations}
        for state in finish(em_steps(curves, start, **options)), fit_em(curves, start, **options):
            assert state.distribution.rates == pytest.approx(wanted["gamma"], abs=1e-7)
            assert state.distribution.weights == pytest.approx(wanted["f"], abs=1e-7)
            assert -state.log_likelihood == pytest.approx(wanted["nllk"], abs=1e-7)
    state, wanted = fit_em(curves, start), run["stop_rule_1e-5"]
    assert state.converged
    assert abs(state.iteration - wanted["iterations"]) <= 2
    assert state.distribution.rates == pytest.approx(wanted["gamma"], abs=2e-5)


def test_stepping_stops_where_the_compiled_loop_does():
    start = RateDistribution((0.2, 0.8))
    states = [step.result() for step in em_steps(SAMPLE, start)]
    assert states[0].distribution == start
    assert [state.iteration for state in states] == list(range(fit_em(SAMPLE, start).iteration + 1))
    assert [state.converged for state in states] == [False] * (len(states) - 1) + [True]


@pytest.mark.parametrize("penalty", [0, 1, 500])
def test_agrees_with_scipy(penalty):
    start = RateDistribution((0.1, 0.7, 3), (0.3, 0.5, 0.2))
    rates, weights, _ = plain_em(
        HKY.q, 0.2, SAMPLE.tables[0], *start.arrays(), penalty=penalty, max_iterations=5
    )
    state = fit_em(SAMPLE, start, penalty=penalty, max_iterations=5)
    assert not state.converged
    assert state.distribution.rates == pytest.approx(rates, abs=1e-6)
    assert state.distribution.weights == pytest.approx(weights, abs=1e-6)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    models,
    st.lists(st.sampled_from([0, 1e-6, 0.05, 0.2, 1, 20]), min_size=1, max_size=3),
    distributions,
    distributions,
    st.sampled_from([1, 10, 1000, 10**6]),
    penalties,
)
def test_never_goes_downhill_on_pairs(model, distances, truth, start, sites, penalty):
    curves = simulate_pairs(model, distances, truth, sites, seed=0)
    stepped = assert_climbs(curves, start, penalty)
    compiled = fit_em(curves, start, penalty=penalty, max_iterations=12)
    assert compiled.log_likelihood == pytest.approx(stepped.log_likelihood, rel=1e-7, abs=1e-7)


@pytest.mark.parametrize("rate", [1e-12, 0.01, 30, 900])
def test_one_m_step_finds_a_single_rate_from_anywhere(rate):
    curves = PairCurves.expected(HKY, [0.2, 0.7], RateDistribution([1.3]), 1000)
    state = fit_em(curves, RateDistribution([rate]), max_iterations=1)
    assert state.distribution.rates == pytest.approx([1.3], abs=1e-9)


def test_identical_and_saturated_pairs_end_at_the_bounds():
    start = RateDistribution((0.5, 1))
    assert fit_em(PairCurves(HKY, 0.2, np.eye(4)), start).distribution.rates == (0, 0)
    assert fit_em(PairCurves(HKY, 0.2, 1 - np.eye(4)), start, max_rate=20).distribution.rates == (20, 20)


def test_an_impossible_start_is_the_only_step():
    start = RateDistribution((0, 0))
    (step,) = em_steps(SAMPLE, start)
    assert step.result() == fit_em(SAMPLE, start)
    assert (step.log_likelihood, step.result().converged) == (-np.inf, False)


@pytest.mark.parametrize("option", ["penalty", "tolerance", "max_iterations", "max_rate"])
@pytest.mark.parametrize("value", [-1, np.nan, np.inf])
def test_refuses_bad_options(option, value):
    with pytest.raises(InputError, match=option):
        fit_em(SAMPLE, TRUTH, **{option: value})


@settings(derandomize=True, deadline=None, max_examples=60)
@given(models, st.integers(3, 12), st.sampled_from([1e-4, 0.1, 3]), distributions, distributions, penalties)
def test_never_goes_downhill_on_trees(model, taxa, mean_length, truth, start, penalty):
    tree = random_tree(taxa, seed=taxa, mean_length=mean_length)
    tree.lengths[1] = 0
    alignment = simulate_alignment(model, tree, truth, 80, seed=0)
    alignment.states[0, ::3], alignment.states[2, ::7] = MISSING, MISSING
    assert_climbs(TreeCurves(compress(alignment), tree, model), start, penalty)


def test_on_a_tree_em_reaches_the_maximum_and_keeps_a_zero_rate():
    tree = random_tree(15, seed=1)
    curves = TreeCurves(compress(simulate_alignment(HKY, tree, TRUTH, 1000, seed=1)), tree, HKY)
    state = fit_em(curves, RateDistribution((0, 3)), tolerance=1e-8)

    def cost(x):
        return -log_likelihood(curves, RateDistribution((0, x[0]), (x[1], 1 - x[1])))

    best = minimize(cost, (1, 0.2), method="Nelder-Mead", options={"xatol": 1e-7, "fatol": 1e-9})
    assert state.distribution.rates[0] == 0
    assert (state.distribution.rates[1], state.distribution.weights[0]) == pytest.approx(best.x, abs=1e-5)
