import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from pair_oracles import (
    EXPECTED,
    F81,
    HKY,
    MODELS,
    THESIS_TRUTH,
    exact_probabilities,
    models,
    mp,
    truths,
    two_classes,
)
from ratescape import identifiability
from ratescape.fitting.model_strings import substitution_model
from ratescape.identifiability import compare, fisher_information, look_alike, profile, ridge
from ratescape.identifiability.comparisons import spoken_count
from ratescape.models.rates import RateDistribution

THESIS = EXPECTED["hky_truth_gamma1_0"]
BOTH_TRUTHS = pytest.mark.parametrize("case", [THESIS, EXPECTED["hky_truth_gamma1_0.6"]])


def close(expected, rel=1e-9):
    return pytest.approx(expected, rel=rel, abs=0)


@BOTH_TRUTHS
def test_fisher_information_and_standard_errors(case):
    truth = RateDistribution(case["gamma"], case["f"])
    information = fisher_information(HKY, [0.2], truth)
    assert information.matrix == close(np.array(case["fisher_per_site_g1_g2_f1"]), 1e-10)
    assert information.eigenvalues == close(case["fisher_eigenvalues"], 1e-10)
    vectors = information.eigenvectors
    assert information.matrix @ vectors == pytest.approx(vectors * information.eigenvalues, abs=1e-15)
    errors = information.standard_errors(50000)
    assert list(errors) == ["rate1", "rate2", "weight1", "mean_rate"]
    assert list(errors.values()) == close([*case["se_n50000_g1_g2_f1"], case["se_mean_rate_n50000"]], 1e-10)
    assert information.sites_for("weight1", 0.05) == close(case["sites_for_se_f1_0p05"], 1e-10)
    for name, key in ("rate1", "se_n50000_g2_f1_with_g1_fixed"), ("weight1", "se_n50000_g1_g2_with_f_fixed"):
        errors = fisher_information(HKY, [0.2], truth, fixed=[name]).standard_errors(50000)
        assert list(errors.values())[:2] == close(case[key], 1e-10)


def test_twins_leave_exact_zeros_and_infinite_errors():
    information = fisher_information(F81, [0.2], THESIS_TRUTH)
    assert (information.eigenvalues > 0).tolist() == [False, False, True]
    assert set(information.standard_errors(1e9).values()) == {math.inf}


@BOTH_TRUTHS
def test_pattern_table_and_the_best_single_rate(case):
    found = look_alike(HKY, [0.2], RateDistribution(case["gamma"], case["f"]))
    table = found.truth_tables.ravel()
    assert table == pytest.approx(case["joint_ACGT_row_major"], abs=1e-12)
    assert -50000 * table @ np.log(table) == close(case["expected_nllk_n50000"], 1e-12)
    expected = case["best_single_rate"]
    assert found.rival.rates == pytest.approx([expected["rate"]], abs=1e-8)
    assert found.divergence == close(expected["KL_per_site"])
    assert found.sites == close(expected["sites"], 1e-7)


@pytest.mark.parametrize("row", THESIS["table_5_1_rows"] + THESIS["closest_with_f1_fixed"])
def test_divergence_and_sites_needed(row):
    found = compare(HKY, [0.2], THESIS_TRUTH, two_classes(row["gamma"], row["f1"]))
    assert found.divergence == close(row["KL_per_site"], 1e-10)
    assert found.sites == close(row["sites"], 1e-7)
    assert not found.twins


def test_the_profile_and_the_ridge_find_the_closest_rivals():
    rows = THESIS["closest_with_f1_fixed"]
    found = profile(HKY, [0.2], THESIS_TRUTH, "weight1", [0.2] + [row["f1"] for row in rows])
    gaps = [0] + [-row["expected_nllk_gap_n50000"] for row in rows]
    assert found.log_likelihood(50000) == close(gaps)
    for rival, row in zip(found.rivals[1:], rows, strict=True):
        assert rival.rival.rates == pytest.approx(row["gamma"], abs=1e-8)
        along = ridge(HKY, [0.2], THESIS_TRUTH, row["gamma"][:1], weight=row["f1"])
        assert along.second_rates == pytest.approx(row["gamma"][1:], abs=1e-8)
        assert along.sites[0] == close(row["sites"], 1e-7)


@pytest.mark.parametrize("nudge", [1e-2, 1e-4, 1e-6, 1e-8])
def test_tiny_divergences_match_50_digit_arithmetic(nudge):
    model, rival = substitution_model(HKY), two_classes([0, 1 + nudge], 0.2)
    p, q = (exact_probabilities(model, [0.2, 0.7], each) for each in (THESIS_TRUTH, rival))
    exact = mp.fsum(a * mp.log(a / b) for a, b in zip(p, q, strict=True))
    assert compare(model, [0.2, 0.7], THESIS_TRUTH, rival).divergence == close(float(exact), 1e-13 / nudge)


@pytest.mark.parametrize(
    ("distances", "rival"),
    [
        ([0.2], RateDistribution([0.7713])),
        ([0.2], two_classes([0, 0.96], 0.178)),
        ([0.2, 0.9], RateDistribution([0.75])),
    ],
)
def test_the_sites_needed_give_a_5_percent_test_95_percent_power(distances, rival):
    found = compare(HKY, distances, THESIS_TRUTH, rival)
    p, q = found.truth_tables.reshape(-1, 16), found.rival_tables.reshape(-1, 16)
    random = np.random.default_rng(1)

    def leads(source):
        counts = random.multinomial(round(found.sites), source, (40000, len(distances)))
        return (counts * np.log(p / q)).sum(axis=(1, 2))

    assert np.mean(leads(p) > np.quantile(leads(q), 0.95)) == pytest.approx(0.95, abs=0.01)


@pytest.mark.parametrize("text", ["K80{5}", HKY, MODELS["F84"], "GTR{1.5,4,0.7,1.2,6}+F{.4,.3,.2,.1}", F81])
def test_information_with_unknown_exchange_parameters_matches_finite_differences(text):
    model, distances = substitution_model(text), [0.5, 1.3]

    def probabilities(point):
        moved = replace(model, parameters=tuple(point[3:]))
        return np.array(exact_probabilities(moved, distances, two_classes(point[:2], point[2])))

    point = np.array([0.4, 1.6, 0.3, *model.parameters])
    steps = 1e-5 * np.eye(len(point))
    slopes = np.array([(probabilities(point + step) - probabilities(point - step)) / 2e-5 for step in steps])
    expected = ((slopes / probabilities(point)) @ slopes.T).astype(float)
    found = fisher_information(model, distances, two_classes([0.4, 1.6], 0.3), kappa_known=False)
    assert found.matrix == close(expected, 1e-6)


def test_a_difference_lost_in_rounding_is_not_called_impossible():
    model = "HKY{1.0000001}+F{0.4,0.3,0.2,0.1}"
    along = ridge(model, [0.2], THESIS_TRUTH, [0.3])
    found = compare(model, [0.2], THESIS_TRUTH, along.rival(0))
    assert found.largest_difference < 1e-14
    assert not found.twins
    assert 1e20 < found.sites == along.sites[0] < math.inf


@settings(derandomize=True, deadline=None, max_examples=15)
@given(models("K80", "HKY"), truths(2), st.sampled_from([0.3, 0.7]), st.sampled_from([None, 0.4]))
def test_the_quick_ridge_is_as_good_as_the_general_search(model, truth, share, weight):
    first = share * truth.mean
    fixed = {"rate1": first} | ({} if weight is None else {"weight1": weight})
    quick = compare(model, [0.4], truth, ridge(model, [0.4], truth, [first], weight=weight).rival(0))
    assert quick.divergence == pytest.approx(
        look_alike(model, [0.4], truth, fixed=fixed).divergence, rel=1e-3
    )


def test_counts_are_spoken():
    spoken = [spoken_count(count) for count in (0.3, 1234, 999_999, 6.18e9, 2e17, 1e26)]
    assert spoken == [
        "under 10",
        "about 1,200",
        "about 1 million",
        "about 6.2 billion",
        "about 10¹⁷",
        "over 10²⁶",
    ]


def test_results_show_themselves():
    shown = {
        "hopeless in practice": identifiability.check_pair(HKY, [0.2], 2),
        "Impossible to tell apart": identifiability.find_twin(F81, [0.2], THESIS_TRUTH),
        "every slow rate between": identifiability.f81_twins(F81, 0.2, THESIS_TRUTH),
        "eigenvalue": fisher_information(HKY, [0.2], THESIS_TRUTH),
        "profile of rate1": profile(HKY, [0.2], THESIS_TRUTH, "rate1", [0.1]),
        "best two-class rival": ridge(HKY, [0.2], THESIS_TRUTH, [0.1]),
        "4 of the 5": identifiability.check_tree("JC", [0.1, 0.2, 0.35], 3),
    }
    for words, result in shown.items():
        assert words in result._repr_html_()
