import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from mixture_oracles import EXPECTED, summed_probabilities
from ratescape.mixtures import Mixture, cfn_twin, critical_alpha, k3_twin, mirror_mixture
from ratescape.mixtures.twins import Twin, largest_twin_ratio

INSIDE = st.floats(1e-9, 1 - 1e-9)


@pytest.mark.parametrize("row", EXPECTED["theorem5_examples"])
def test_theorem_5_examples(row):
    twin = cfn_twin(row["a"], row["b"], weight=row["p"])
    for name, mixture in (("T1", twin.first), ("T3", twin.second)):
        expected = [row[f"{name}_component1"], row[f"{name}_component2"]]
        np.testing.assert_allclose(mixture.changes, expected, atol=1e-10, rtol=0)
        found = dict(zip(mixture.patterns, mixture.probabilities.ravel(), strict=True))
        assert {key: found[key] for key in row["pattern_probability"]} == pytest.approx(
            row["pattern_probability"], abs=1e-10
        )
    as_printed = Mixture.from_probabilities("CFN", "14|23", twin.first.changes, twin.first.weights)
    assert Twin(twin.first, as_printed).largest_difference == pytest.approx(
        row["max_diff_if_pendants_not_swapped"], abs=1e-10
    )


@settings(derandomize=True, deadline=None, max_examples=300)
@given(INSIDE, INSIDE, st.floats(1e-9, 0.5), st.booleans())
def test_theorem_5_holds_over_its_whole_range(size, share, weight, exchanged):
    a, b = size / 2 * share * largest_twin_ratio(weight), size / 2
    twin = cfn_twin(*((b, a) if exchanged else (a, b)), weight=weight)
    assert (twin.first.topology, twin.second.topology) == ("12|34", "14|23")
    assert twin.largest_difference < 1e-14
    assert np.abs(summed_probabilities(twin.first) - summed_probabilities(twin.second)).max() < 1e-14


def test_the_range_ends_where_an_internal_branch_vanishes():
    assert cfn_twin(0.4 * largest_twin_ratio(0.2) * (1 - 1e-9), 0.4, weight=0.2).first.changes[0, 4] < 1e-8


def test_the_mirror_mixture_at_its_critical_alpha_is_the_equal_twin():
    mirror = mirror_mixture("CFN", c=0.25, x=0.1, alpha=critical_alpha("CFN", 0.25, 0.1))
    np.testing.assert_allclose(mirror.probabilities, cfn_twin(0.15, 0.35).second.probabilities, atol=1e-15)


def test_k3_twin():
    twin, expected = k3_twin(), EXPECTED["k3_twin"]
    given_flips = Mixture.from_probabilities(
        "K3", "12|34", expected["T1_flip_probabilities_component_edge_type"]
    )
    np.testing.assert_allclose(twin.first.matrices, given_flips.matrices, atol=1e-10, rtol=0)
    found = dict(zip(twin.second.patterns, twin.second.probabilities.ravel(), strict=True))
    for pattern in ("AAAA", "AACC", "ACCA", "ACAC"):
        assert found[pattern] == pytest.approx(expected[f"P_{pattern}"], abs=1e-10)
    assert twin.largest_difference < 1e-14


def test_f81_has_a_twin_when_frequencies_differ():
    rows = EXPECTED["f81_twin"]
    models = ["F81+F{" + ",".join(map(str, row["pi"])) + "}" for row in rows]
    lengths = [-(1 - np.square(row["pi"]).sum()) * np.log(row["y_edges"]) for row in rows]
    mixture = Mixture.from_lengths(models, "12|34", lengths, [row["weight"] for row in rows])
    assert Twin.by_exchange(mixture).largest_difference < 1e-14
