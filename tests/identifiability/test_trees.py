from functools import partial
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from pair_oracles import EXPECTED, HKY, MODELS
from ratescape.identifiability import check_tree, supported_classes
from ratescape.models.rates import RateDistribution
from ratescape.models.substitution import SubstitutionModel
from ratescape.runtime.errors import InputError

RATES = (0.3, 1.1, 2.3, 3.7, 5.3, 7.1, 9.7)
QUARTET = [0.11, 0.23, 0.37, 0.53, 0.17]
BRANCHES_AT_NODES = {3: [(0, 1, 2)], 5: [(0, 1, 4), (2, 3, 4)], 7: [(0, 1, 5), (2, 3, 6), (4, 5, 6)]}


@pytest.mark.parametrize(
    "case", EXPECTED["tree_fisher_ranks"], ids=lambda case: f"{case['model']} {case['tree']}"
)
def test_ranks_and_smallest_eigenvalues(case):
    for classes, (parameters, rank, smallest, free_parameters, free_rank) in case["by_k"].items():
        arguments = MODELS[case["model"]], case["branch_lengths"], int(classes)
        known = check_tree(*arguments, truth=RateDistribution(RATES[: int(classes)]))
        free = check_tree(*arguments, branch_lengths="fit")
        assert (known.rank, known.n_parameters) == (rank, parameters)
        assert (free.rank, free.n_parameters) == (free_rank, free_parameters)
        # Its square root is a singular value, which carries an absolute error of rounding size.
        assert known.smallest_eigenvalue**0.5 == pytest.approx(smallest**0.5, abs=1e-14)


def test_a_quartet_supports_six_classes_which_double_precision_misses():
    assert supported_classes("JC", QUARTET) == 6
    assert supported_classes("JC", QUARTET, branch_lengths="fit") == 4
    verdict = check_tree("JC", QUARTET, 6)
    assert verdict.identifiable
    assert verdict.double_precision_rank < verdict.rank
    assert check_tree(HKY, QUARTET, 15).smallest_eigenvalue is None


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.sampled_from([3, 5, 7]).flatmap(lambda n: st.lists(st.integers(1, 40), min_size=n, max_size=n)))
def test_jc_has_one_equation_for_each_length_of_a_set_of_branches_with_no_loose_end(hundredths):
    totals = {
        sum(length for length, used in zip(hundredths, chosen, strict=True) if used)
        for chosen in product([0, 1], repeat=len(hundredths))
        if all(sum(chosen[branch] for branch in node) != 1 for node in BRANCHES_AT_NODES[len(hundredths)])
    }
    assert supported_classes("JC", [length / 100 for length in hundredths]) == len(totals) // 2


def test_models_that_coincide_have_the_same_rank():
    lengths = [0.1, 0.2, 0.35]
    assert check_tree("HKY{1}+F{.4,.3,.2,.1}", lengths, 4).rank == check_tree("JC", lengths, 4).rank == 4
    assert check_tree("F84{2}+FQ", lengths, 12).rank == check_tree("K80{5}", lengths, 12).rank


def test_a_model_is_judged_by_its_values_and_not_its_name():
    lengths, freqs = [0.1, 0.2, 0.35], "+F{.35,.2,.35,.1}"
    for model, same in [
        ("GTR{1,5,1,1,5}" + freqs, "HKY{5}" + freqs),
        ("GTR{1,1,1,1,1}+FQ", "JC"),
        # F84's two equal eigenvalues, through kappas that no decimal holds.
        (f"TN93{{{1 + 2 / 0.7},{1 + 2 / 0.3}}}" + freqs, "F84{2}" + freqs),
    ]:
        assert check_tree(model, lengths, 12).rank == check_tree(same, lengths, 12).rank


def test_a_new_model_with_unequal_transversions_is_refused():
    class ThreeSubstitutionTypes(SubstitutionModel):
        exchangeabilities = np.array([1, 5, 2, 2, 5, 1.0])

    for check in partial(check_tree, classes=2), supported_classes:
        with pytest.raises(InputError, match="has 1, 2, 2, 1"):
            check(ThreeSubstitutionTypes("TN93", (5, 2)), QUARTET)


@pytest.mark.parametrize(
    ("model", "lengths", "message"),
    [
        ("JC", [0.1] * 4, "3, 5 or 7"),
        ("JC", [0.1, 0, 0.1], "positive"),
        ("GTR{1,2,3,4,5}+FQ", QUARTET, "TN93"),
    ],
)
def test_refusals(model, lengths, message):
    with pytest.raises(InputError, match=message):
        check_tree(model, lengths, 2)
