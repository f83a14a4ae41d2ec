import math

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy.linalg import expm

from pair_oracles import EXPECTED, F81, HKY, MODELS, THESIS_TRUTH, models, truths, two_classes
from ratescape.identifiability import check_pair, f81_twins, find_twin, moment_curve, ridge, scale_twin
from ratescape.models.rates import RateDistribution
from ratescape.models.substitution import SubstitutionModel
from ratescape.runtime.errors import InputError

EXAMPLE_MODEL = "F81+F{0.4,0.3,0.1,0.2}"


def tables(model, distances, distribution):
    classes = list(zip(distribution.rates, distribution.weights, strict=True))
    return np.array(
        [model.pi[:, None] * sum(w * expm(model.q * r * d) for r, w in classes) for d in distances]
    )


def assert_twin(model, distances, truth, twin, twin_model=None, twin_distances=None):
    assert all(0 <= rate < math.inf for rate in twin.rates)
    assert min(twin.weights) >= 0
    assert sum(twin.weights) == pytest.approx(1, abs=1e-12)
    grid = np.linspace(0, 2 * max(truth.rates), 4001)
    cumulative = [(np.array(each.rates) <= grid[:, None]) @ each.weights for each in (truth, twin)]
    assert np.abs(cumulative[0] - cumulative[1]).max() > 1e-4
    theirs = tables(twin_model or model, twin_distances or distances, twin)
    assert np.abs(theirs - tables(model, distances, truth)).max() < 1e-12


@pytest.mark.parametrize(("key", "distance"), [("f81_twin_normalised", 1), ("f81_twin_unnormalised", 0.7)])
def test_closed_form_family_and_its_range(key, distance):
    expected, truth = EXPECTED[key], RateDistribution([1, 2])
    family = f81_twins(EXAMPLE_MODEL, distance, truth)
    assert -family.mark == pytest.approx(expected["c"], abs=1e-10)
    assert moment_curve(truth, family.mark) == pytest.approx(expected["moment_M"], abs=1e-10)
    assert [family.low, family.one_rate] == pytest.approx(expected["gamma1_star_open_interval"], abs=1e-10)
    assert family.at(0.9).rates == pytest.approx(expected["twin_gamma"], abs=1e-10)
    # Halving the slow rate, as in the thesis's Example 1, asks for the logarithm of a negative number.
    argument = 2 * moment_curve(truth, family.mark) - math.exp(family.mark / 2)
    assert argument == pytest.approx(expected["log_argument_at_half_gamma1"], abs=1e-10)
    with pytest.raises(InputError, match="must lie between"):
        family.at(0.5)
    halved = f81_twins(EXAMPLE_MODEL, distance, RateDistribution([0.5, 1])).at(0.25)
    assert halved.rates == pytest.approx(expected["halving_recipe_for_gamma_0p5_1"], abs=1e-10)


@pytest.mark.parametrize("case", EXPECTED["exact_twins"])
def test_numerical_twins(case):
    model = SubstitutionModel.from_kappa(case["model"][:3], case["kappa"], case["pi_ACGT"])
    rates = [min(float(rate), 1000) for rate in case["twin_gamma"]]
    fixed = {"weight1": case["twin_f"][0]} if len(rates) == 2 else {"rate1": 0, "rate3": rates[2]}
    truth = RateDistribution(case["gamma"], case["f"])
    twin = find_twin(model, [case["t"]], truth, classes=len(rates), fixed=fixed).rival
    assert twin.rates == pytest.approx(rates, abs=1e-10)
    assert twin.weights == pytest.approx(case["twin_f"], abs=1e-10)


def test_hky_has_a_twin_only_when_kappa_is_unknown():
    expected = EXPECTED["hky_kappa_unknown_twin_of_0_1"]
    twin = find_twin(HKY, [0.2], THESIS_TRUTH, fixed={"rate1": 0.3}, kappa_known=False)
    assert twin.rival.rates == pytest.approx(expected["gamma"], abs=1e-10)
    assert twin.rival.weights[0] == pytest.approx(expected["f1"], abs=1e-10)
    assert twin.rival_model.parameters[0] == pytest.approx(expected["kappa"], abs=1e-10)
    assert find_twin(HKY, [0.2], THESIS_TRUTH) is None
    assert find_twin(HKY, [0.2], THESIS_TRUTH, classes=4) is None


def test_pinning_the_zero_rate_removes_k80s_twins():
    assert find_twin("K80{5}", [0.2], THESIS_TRUTH).twins
    assert find_twin("K80{5}", [0.2], THESIS_TRUTH, fixed={"rate1": 0}) is None


@settings(derandomize=True, deadline=None, max_examples=50)
@given(
    model=models("JC", "F81", "K80", "F84", "HKY", "TN93"),
    distances=st.lists(st.sampled_from([0.1, 0.3, 0.8]), min_size=1, max_size=2),
    truth=truths(2) | truths(3),
    kappa_known=st.booleans(),
)
def test_a_twin_is_found_exactly_when_the_verdict_says_so(model, distances, truth, kappa_known):
    twin = find_twin(model, distances, truth, kappa_known=kappa_known)
    assert (twin is None) == check_pair(model, distances, truth.classes, kappa_known=kappa_known).identifiable
    if twin:
        assert (twin.sites, twin.divergence) == (math.inf, 0)
        assert_twin(model, distances, truth, twin.rival, twin.rival_model)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(models("JC", "F81"), st.floats(0.01, 5), truths(3), st.floats(0.02, 0.98), st.floats(0.001, 0.999))
def test_every_member_of_the_closed_family_is_a_twin(model, distance, truth, weight, position):
    family = f81_twins(model, distance, truth, weight=weight)
    slow_rate = family.low + position * (family.one_rate - family.low)
    assert_twin(model, [distance], truth, family.at(slow_rate))
    searched = ridge(model, [distance], truth, [slow_rate], weight=weight)
    assert searched.sites[0] == math.inf
    assert_twin(model, [distance], truth, searched.rival(0))


@settings(derandomize=True, deadline=None, max_examples=20)
@given(models("HKY", "GTR"), truths(3), st.sampled_from([0.3, 2, 7]))
def test_scale_twins(model, truth, factor):
    twin = scale_twin(model, [0.2, 0.7], truth, factor=factor)
    assert twin.twins
    assert_twin(model, [0.2, 0.7], truth, twin.rival, twin_distances=twin.rival_distances)
    assert twin.rival_distances[0] * twin.rival.mean == pytest.approx(0.2 * truth.mean)


@pytest.mark.parametrize("truth", [two_classes([1, 1], 0.5), two_classes([0.5, 1], 0)])
def test_one_rate_in_disguise_has_twins_under_f81_alone(truth):
    assert find_twin(F81, [0.5], truth).twins
    assert find_twin(MODELS["F84"], [0.5], truth) is None


def test_refusals():
    with pytest.raises(InputError, match="there are 3"):
        f81_twins(HKY, 0.2, THESIS_TRUTH)
    with pytest.raises(InputError, match="between 0 and 1"):
        f81_twins(F81, 0.2, THESIS_TRUTH, weight=1)
    with pytest.raises(InputError, match="other than 1"):
        scale_twin(F81, [0.2], THESIS_TRUTH, factor=1)
    with pytest.raises(InputError, match="Unknown parameter"):
        find_twin(F81, [0.2], THESIS_TRUTH, fixed={"rate3": 1})
    with pytest.raises(InputError, match="sum to 1"):
        find_twin(F81, [0.2], THESIS_TRUTH, fixed={"weight1": 0.2, "weight2": 0.2})
