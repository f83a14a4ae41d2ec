import numpy as np
import pytest

from pair_oracles import HKY, two_classes
from ratescape.fitting.model_strings import substitution_model
from ratescape.identifiability import compare, pair_maximum
from ratescape.likelihood.pairs import PairCurves
from ratescape.likelihood.surfaces import SurfaceGrid
from ratescape.simulation import simulate_pairs

TRUTH = two_classes([0.6, 1], 0.2)


@pytest.mark.parametrize("weight", [None, 0.03, 0.2, 0.5])
@pytest.mark.parametrize("sites", [100, 1000, 50_000])
def test_no_point_of_a_wide_grid_is_higher(weight, sites):
    for seed in range(1, 7):
        curves = simulate_pairs(HKY, [0.2], TRUTH, sites, seed=seed)
        grid = SurfaceGrid(curves, (1e-3, 1e3), size=100, log=True)
        surface = grid.profile() if weight is None else grid.slice(weight)
        assert pair_maximum(curves, weight=weight).log_likelihood > surface.peak - 1e-6


@pytest.mark.parametrize(
    ("model", "truth", "weight", "points"),
    [
        ("JC", TRUTH, None, 0),
        ("JC", TRUTH, 0.2, 0),
        ("JC", two_classes([0, 0], 0.2), None, 1),
        ("K80{5}", TRUTH, None, 0),
        ("K80{5}", TRUTH, 0.2, 2),
        ("K80{5}", TRUTH, 0.5, 1),
        ("K80{5}", two_classes([1, 1], 0.2), None, 1),
        (HKY, TRUTH, None, 1),
        (HKY, TRUTH, 0.2, 1),
    ],
)
def test_ties_on_infinite_data(model, truth, weight, points):
    curves = PairCurves.expected(substitution_model(model), [0.2], truth, 50_000)
    found = pair_maximum(curves, weight=weight, truth=truth)
    assert len(found.points) == points
    seen = curves.counts[curves.counts > 0]
    assert found.log_likelihood == pytest.approx(seen @ np.log(seen / 50_000), abs=1e-6)
    for point in found.points:
        assert compare(model, [0.2], truth, point).divergence < 1e-10
