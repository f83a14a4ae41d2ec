import math

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from pair_oracles import EXPECTED, F81, HKY, MODELS, THESIS_TRUTH, mp, two_classes
from ratescape.fitting.model_strings import substitution_model
from ratescape.identifiability import check_pair, supported_classes
from ratescape.models.dna import DNA_MODELS, DnaModel
from ratescape.models.substitution import SubstitutionModel
from ratescape.runtime.errors import InputError


@pytest.mark.parametrize(
    ("key", "text"),
    [
        ("JC", "JC"),
        ("K80_kappa1.5", "K80{1.5}"),
        ("K80_kappa5", "K80{5}"),
        ("F81", F81),
        ("HKY_kappa5", HKY),
        ("HKY_kappa5_piR_half", MODELS["HKY_piR_half"]),
        ("F84_K2", MODELS["F84"]),
    ],
)
def test_rate_matrices_and_eigenvalues(key, text):
    expected, model = EXPECTED[f"model_{key}"], substitution_model(text)
    assert model.q == pytest.approx(np.array(expected["Q"]), abs=1e-10)
    assert model.spectrum[0] == pytest.approx(expected["nonzero_eigenvalues"], abs=1e-10)
    assert model.q[0, 1] / model.pi[1] == pytest.approx(expected["mu_multiplying_pi_j_form"], abs=1e-10)


@pytest.mark.parametrize("case", EXPECTED["pair_moment_count_m"])
def test_equations_are_counted_and_set_against_unknowns(case):
    for classes in range(2, 7):
        for pin_zero in False, True:
            verdict = check_pair(MODELS[case["model"]], case["distances"], classes, pin_zero=pin_zero)
            assert verdict.n_equations == len(verdict.equations) == case["m"]
            assert verdict.identifiable == (case["m"] >= 2 * classes - 1 - pin_zero)
            assert (
                (verdict.sites == math.inf) == (verdict.status == "impossible") == (not verdict.identifiable)
            )


def test_the_thesis_setting_is_identifiable_but_hopeless():
    verdict = check_pair(HKY, distances=[0.2], classes=2, truth=THESIS_TRUTH)
    assert (verdict.identifiable, verdict.n_equations, verdict.status) == (True, 3, "hopeless")
    assert "about 2.2 billion sites" in str(verdict)
    assert verdict.moments[0] == pytest.approx(0.2 + 0.8 * math.exp(-0.2 * 0.6329113924050633), abs=1e-12)
    assert verdict.unique_among_all
    assert not check_pair(HKY, [0.2], 2, truth=two_classes([0.6, 1], 0.2)).unique_among_all
    assert check_pair(HKY, [0.2, 2], 2).status == "feasible"


@pytest.mark.parametrize(
    ("distances", "slow", "known", "unknown"), [([0.5, 0.6], 0.4, 4.1e6, 25e6), ([0.5], 0, 2300, 44_000)]
)
def test_learning_kappa_too_costs_sites(distances, slow, known, unknown):
    options = {"truth": two_classes([slow, 1.6], 0.5), "pin_zero": slow == 0}
    for kappa_known, sites in (True, known), (False, unknown):
        verdict = check_pair(HKY, distances, 2, kappa_known=kappa_known, **options)
        assert float(f"{verdict.sites:.2g}") == sites


@pytest.mark.parametrize("truth", [two_classes([1, 1], 0.5), two_classes([0.4, 1], 0)])
def test_a_single_true_rate_has_twins_only_with_one_equation(truth):
    k80, f81 = (check_pair(model, [0.5], 2, truth=truth) for model in ("K80{5}", F81))
    assert k80.identifiable and k80.unique_among_all and "twins" not in str(k80)
    assert k80.sites == check_pair("K80{5}", [0.5], 1).sites
    assert not f81.identifiable and "twins" in str(f81)
    assert not check_pair("K80{5}", [0.5], 2, truth=truth, kappa_known=False).identifiable


def test_merging_eigenvalues_raise_the_cost_steadily_and_only_equal_ones_are_impossible():
    verdicts = [check_pair(f"HKY{{{1 + 10.0**-power}}}+F{{.4,.3,.2,.1}}", [1], 2) for power in range(1, 12)]
    assert {verdict.status for verdict in verdicts} == {"hopeless"}
    assert all("Identifiable in principle, hopeless in practice" in str(verdict) for verdict in verdicts)
    costs = [verdict.sites for verdict in verdicts]
    assert costs == sorted(costs)
    assert costs[2] / costs[1] == pytest.approx(1e4, rel=0.05)
    assert check_pair("HKY{1}+F{.4,.3,.2,.1}", [1], 2).status == "impossible"


@pytest.mark.parametrize(
    ("model", "distances", "options", "counts", "identifiable"),
    [
        (HKY, [0.2], {"kappa_known": False}, (3, 4), False),
        (HKY, [0.2], {"kappa_known": False, "pin_zero": True}, (3, 3), True),
        ("K80{5}", [0.2, 0.6], {"kappa_known": False}, (4, 4), True),
        ("GTR{1,2,3,4,5}+F{.4,.3,.2,.1}", [0.2], {"kappa_known": False}, (3, 5), False),
        (F81, [0.2], {"kappa_known": False}, (1, 3), False),
        (HKY, [0.2, 0.5, 1.1], {"distances_known": False}, (9, 6), False),
        (HKY, [0], {}, (0, 3), False),
        (HKY, [0.2, 0.2, 0], {}, (3, 3), True),
    ],
)
def test_other_unknowns(model, distances, options, counts, identifiable):
    verdict = check_pair(model, distances, 2, **options)
    assert ((verdict.n_equations, verdict.n_unknowns), verdict.identifiable) == (counts, identifiable)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    purines=st.sampled_from(["0.5", "0.6"]),
    kappa=st.sampled_from([1, 3, 5]),
    distances=st.lists(st.sampled_from(["0.2", "0.4", "0.6"]), min_size=1, max_size=2),
    classes=st.integers(1, 3),
    kappa_known=st.booleans(),
)
def test_verdicts_agree_with_the_jacobians_rank_in_50_digits(purines, kappa, distances, classes, kappa_known):
    r = mp.mpf(purines)

    def moments(point):
        k, rates, weights = point[0], point[1 : classes + 1], point[classes + 1 :]
        mu = 1 / (k * (r**2 + (1 - r) ** 2) / 2 + 2 * r * (1 - r))
        marks = [-mu * x * mp.mpf(d) for d in distances for x in (1, r * k + 1 - r, (1 - r) * k + r)]
        pairs = list(zip(rates, [*weights, 1 - sum(weights)], strict=True))
        return mp.matrix([sum(weight * mp.exp(s * rate) for rate, weight in pairs) for s in marks])

    point = [mp.mpf(x) for x in [kappa, *[0.3, 1.1, 2.3][:classes], *[0.25] * (classes - 1)]]
    step = mp.mpf("1e-40")
    columns = [
        [x.imag / step for x in moments([x + mp.mpc(0, step * (i == j)) for j, x in enumerate(point)])]
        for i in range(kappa_known, len(point))
    ]
    rank = sum(value > 1e-30 for value in mp.svd_r(mp.matrix(columns), compute_uv=False))
    half = float(r) / 2
    model = f"HKY{{{kappa}}}+F{{{half},{0.5 - half},{half},{0.5 - half}}}"
    verdict = check_pair(model, list(map(float, distances)), classes, kappa_known=kappa_known)
    assert verdict.identifiable == (rank == len(columns))
    assert min(verdict.n_equations, verdict.n_unknowns) == rank


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (("HKY", [0.2], 2), {}, "give every value"),
        ((HKY, [], 2), {}, "one distance for each pair"),
        ((HKY, [math.nan], 2), {}, "finite"),
        ((HKY, [-1], 2), {}, "0 or more"),
        ((HKY, [0.2], 0), {}, "1 or more"),
        ((HKY, [0.2], 2.5), {}, "whole number"),
        ((HKY, [0.2], math.nan), {}, "whole number"),
        ((HKY, [0.2], 1), {"pin_zero": True}, "2 or more"),
        ((HKY, [0.2], 3), {"truth": THESIS_TRUTH}, "has 2 classes"),
        ((HKY, [0.2], 1000), {}, "over the limit"),
    ],
)
def test_refusals(arguments, options, message):
    with pytest.raises(InputError, match=message):
        check_pair(*arguments, **options)


def test_a_new_row_in_the_table_of_models_is_all_that_a_verdict_needs(monkeypatch):
    monkeypatch.setitem(DNA_MODELS, "new", DnaModel("new", "010020", ("AG", "CT"), equal_freqs=True))
    verdict = check_pair(SubstitutionModel("new", (2, 5)), [0.2], 2, kappa_known=False)
    assert (verdict.n_equations, verdict.n_unknowns) == (3, 5)
    assert supported_classes(SubstitutionModel("new", (5, 5)), [0.1, 0.2, 0.35]) == 5  # as under K80
