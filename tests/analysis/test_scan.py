import math
import re
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest

import ratescape
from oracle import check_fit, log_space_pruning
from ratescape import InputError, RateDistribution
from ratescape.fitting.fitter import Fitter
from ratescape.fitting.model_strings import parse_model
from ratescape.simulation import random_tree, simulate_alignment

TREE = random_tree(30, seed=3)
DATA = {
    "three classes": simulate_alignment(
        "K80{3}", TREE, RateDistribution([0.05, 0.7, 3], [0.3, 0.5, 0.2]), 500, seed=3
    ),
    "one rate": simulate_alignment("K80{3}", TREE, RateDistribution([1]), 200, seed=4),
}


@pytest.fixture(
    scope="module", params=[(name, lengths) for name in DATA for lengths in ("fit", "fixed")], ids=str
)
def scan(request):
    name, lengths = request.param
    return ratescape.scan(DATA[name], TREE, "K80", 5, branch_lengths=lengths)


@pytest.mark.parametrize(
    ("small", "large", "expected"),
    [
        ("+R3", "+R4", True),
        ("+G4", "+R4", True),
        ("+G4", "+R3", False),
        ("+I+G4", "+R4", False),
        ("+I+G4", "+I+R4", True),
        ("+I+R3", "+R4", True),
        ("+R4", "+I+R3", False),
        ("+R4", "+I+R4", True),
        ("+I", "+G4", False),
        ("+R1", "+GC", True),
        ("+G4", "+I+G4", True),
        ("+GC", "+R9", False),
    ],
)
def test_which_models_are_nested(small, large, expected):
    assert parse_model("JC" + large).rates.contains(parse_model("JC" + small).rates) == expected


def test_a_larger_model_never_scores_lower(scan):
    assert {"R1", "R5", "I", "G4", "I+G4", "GC", "I+R4"} <= {
        fit.name for fit in scan.fits
    } and not scan.skipped
    for small, large in permutations(scan.fits, 2):
        if large.spec.rates.contains(small.spec.rates):
            assert large.log_likelihood >= small.log_likelihood, (small, large)
    for fit in scan.fits:
        check_fit(fit)


@pytest.mark.parametrize("name", ["R2", "R5", "I+R2", "I+G4"])
def test_a_model_alone_agrees_with_the_scan(scan, name):
    inputs = scan[name].inputs
    alone = ratescape.fit(inputs.alignment, TREE, f"K80+{name}", inputs.options.branch_lengths)
    assert alone.log_likelihood == pytest.approx(scan[name].log_likelihood, abs=0.01)


def test_the_true_number_of_classes_is_chosen(scan):
    true_classes = 3 if scan.best.n_sites == 500 else 1
    assert scan.best.distribution.classes == true_classes and scan.chosen in scan.reason
    assert scan["R5"].distinguishable_classes == true_classes
    table = scan.table().set_index("name")
    assert (table["cv_log_likelihood"] <= table["log_likelihood"] + 1e-6).all()
    if true_classes == 3:
        assert table.loc["R3", "cv_log_likelihood"] > table.loc["R2", "cv_log_likelihood"] + 10


def test_the_ceiling_holds_under_an_independent_check(scan):
    top, ceiling = max(scan.fits, key=lambda fit: fit.log_likelihood), scan.npmle
    case = top.inputs.alignment, top.fitted_tree, top.substitution_model
    sites = log_space_pruning(*case, ceiling.rates, ceiling.weights)
    assert sites.sum() == pytest.approx(ceiling.log_likelihood, abs=1e-6)
    assert ceiling.log_likelihood >= top.log_likelihood - 1e-9 and ceiling.gap <= 0.1
    rates = [0, *np.geomspace(1e-3, 100, 30), *np.outer(ceiling.rates, [0.97, 1, 1.03]).ravel()]
    gradient = [np.exp(log_space_pruning(*case, [rate], [1]) - sites).sum() - len(sites) for rate in rates]
    assert max(gradient) <= ceiling.gap + 1e-3


def test_the_ceiling_is_reached_from_one_rate_on_a_large_tree():
    ceiling = ratescape.fit(*ratescape.example("16s-1028"), "K80{1.5}+R1", "fixed").ceiling()
    assert ceiling.converged and ceiling.log_likelihood == pytest.approx(-316795, abs=1)


def test_information_criteria_count_only_columns_with_a_base():
    fit = ratescape.fit(*ratescape.example("16s-200"), "K80{1.5}+R2", "fixed")
    n = int((fit.inputs.alignment.states != 15).any(axis=0).sum())
    assert fit.bic == pytest.approx(3 * math.log(n) - 2 * fit.log_likelihood) and n < 7682
    assert fit.aicc == pytest.approx(6 + 24 / (n - 4) - 2 * fit.log_likelihood)


def test_a_failure_at_one_k_keeps_the_others(monkeypatch):
    real = Fitter.fit

    def failing(self, rates):
        if rates.name == "R2":
            raise FloatingPointError("overflow")
        return real(self, rates)

    monkeypatch.setattr(Fitter, "fit", failing)
    scan = ratescape.scan(DATA["three classes"], TREE, "K80{3}", 3, branch_lengths="fixed")
    assert scan.skipped == {"R2": "overflow"} and scan.chosen == "R3"


def test_a_scan_takes_no_rate_part():
    with pytest.raises(InputError, match=r"give only GTR\+F\."):
        ratescape.scan(DATA["one rate"], TREE, "GTR+G4")


@pytest.mark.parametrize(("seed", "name"), [(86, "R2"), (94, "R4"), (6, "R4")])
def test_on_few_sites_a_model_alone_is_not_below_its_special_cases(seed, name):
    """From one start for the lengths, these end 1.2, 3.5 and 1.9 below the scan."""
    tree = random_tree(12, seed=seed, mean_length=0.06)
    alignment = simulate_alignment(
        "K80{3}", tree, RateDistribution([0, 0.3, 10], [0.6, 0.3, 0.1]), 30, seed=seed
    )
    alone, scan = ratescape.fit(alignment, tree, f"HKY+F+{name}"), ratescape.scan(alignment, tree, "HKY+F", 4)
    assert (
        alone.log_likelihood
        == scan[name].log_likelihood
        >= scan["I" if name == "R2" else "G4"].log_likelihood
    )


def test_no_model_passes_the_ceiling_as_it_is_stated(scan):
    stated = float(re.search(r"rate distributions is (\S+) higher", scan.reason)[1])
    assert scan.best.log_likelihood + stated >= scan.table()["log_likelihood"].max()
    assert scan.best.log_likelihood + stated >= scan.npmle.log_likelihood + scan.npmle.gap


def test_a_scan_says_when_gamma_and_free_rates_disagree_about_the_length(scan):
    assert scan.table()["tree_length"].tolist() == [fit.tree_length for fit in scan.fits]
    free, gamma = scan["R3"], scan["G4"]
    for factor in (0.8, 1.05, 1.2):
        tree = replace(free.fitted_tree, lengths=free.fitted_tree.lengths * factor)
        other = ratescape.fit(gamma.inputs.alignment, tree, "K80+G4", "fixed")
        reason = ratescape.Scan([free, other]).reason
        assert (f"{other.tree_length:.3g} under G4, but" in reason) == (factor != 1.05)


def test_when_the_continuous_gamma_wins_a_model_for_other_programs_is_named():
    whole = ratescape.scan(*ratescape.example("16s-200"), "K80{1.5}", 2, branch_lengths="fixed")
    scan = ratescape.Scan([whole[name] for name in ("R2", "GC", "G4")])
    assert (scan.chosen, scan.searchable, scan.to_dict()["searchable"]) == ("GC", "G4", "G4")
    assert "the best model that they can use is G4" in scan.reason
    assert "IQ-TREE" not in ratescape.Scan([whole["R2"], whole["G4"]]).reason
