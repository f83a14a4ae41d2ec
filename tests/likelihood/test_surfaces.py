import numpy as np
import pytest
from scipy.optimize import minimize_scalar

from ratescape.data.patterns import compress
from ratescape.likelihood.curves import log_likelihood
from ratescape.likelihood.pairs import PairCurves
from ratescape.likelihood.surfaces import SurfaceGrid
from ratescape.likelihood.trees import TreeCurves
from ratescape.models.rates import RateDistribution
from ratescape.models.substitution import SubstitutionModel
from ratescape.runtime.errors import InputError
from ratescape.simulation import random_tree, simulate_alignment, simulate_pairs

MODEL = SubstitutionModel("HKY", (5,), (0.4, 0.3, 0.2, 0.1))
TRUTH = RateDistribution((0.2, 1.5), (0.3, 0.7))


def tree_curves(sites=1500):
    tree = random_tree(12, seed=1)
    return TreeCurves(compress(simulate_alignment(MODEL, tree, TRUTH, sites, seed=2)), tree, MODEL)


SOURCES = {
    "sampled pair": lambda: simulate_pairs(MODEL, [0.5], TRUTH, 40, seed=1),
    "infinite pairs": lambda: PairCurves.expected(MODEL, [0.2, 1.0], TRUTH, 50_000),
    "tree": tree_curves,
}


def pointwise(surface, score):
    return [[score(rate1, rate2) for rate1 in surface.rates1] for rate2 in surface.rates2]


@pytest.mark.parametrize("source", SOURCES)
def test_a_slice_holds_the_other_classes(source):
    curves, weights = SOURCES[source](), (0.1, 0.2, 0.3, 0.4)
    grid = SurfaceGrid(curves, (0, 2), (0.5, 9), size=14)
    surface = grid.through(RateDistribution((0, 7, 0.8, 7), weights), (3, 1))
    expected = pointwise(
        surface, lambda x, y: log_likelihood(curves, RateDistribution((0, y, 0.8, x), weights))
    )
    np.testing.assert_allclose(surface.log_likelihood, expected, rtol=1e-12)


@pytest.mark.parametrize("source", SOURCES)
def test_a_profile_is_the_best_over_the_weight(source):
    curves = SOURCES[source]()
    surface = SurfaceGrid(curves, (0, 3), (0.01, 3), size=5).profile()

    def best(rate1, rate2):
        def loss(weight):
            return -log_likelihood(curves, RateDistribution((rate1, rate2), (weight, 1 - weight)))

        return -min(loss(0), loss(1), minimize_scalar(loss, bounds=(0, 1), options={"xatol": 1e-10}).fun)

    np.testing.assert_allclose(surface.log_likelihood, pointwise(surface, best), rtol=0, atol=1e-4)
    *rates, weight = surface.summit
    assert log_likelihood(curves, RateDistribution(rates, (weight, 1 - weight))) == pytest.approx(
        surface.peak
    )


@pytest.mark.parametrize("nodes", [4, 9, 24])
def test_few_nodes_never_rise_above_the_maximum_even_beside_rate_zero(nodes):
    curves = tree_curves()
    exact = SurfaceGrid(curves, (0, 3), size=100, nodes=100).profile()
    assert SurfaceGrid(curves, (0, 3), size=100, nodes=nodes).profile().peak <= exact.peak + 1e-4


def test_nodes_are_added_until_the_peak_is_right():
    curves = tree_curves(20_000)
    exact = SurfaceGrid(curves, (0, 3), size=200, nodes=200).slice(0.3).log_likelihood
    grid = SurfaceGrid(curves, (0, 3), size=200)
    assert grid.nodes < 100
    assert np.abs(grid.slice(0.3).log_likelihood - exact)[exact > exact.max() - 20].max() < 0.2


def test_impossible_points_are_finite_and_far_down():
    surface = SurfaceGrid(SOURCES["sampled pair"](), (0, 2), size=5).slice(0.5)
    assert -np.inf < surface.log_likelihood[0, 0] < surface.peak - 690


@pytest.mark.parametrize(
    "options",
    [{"span": (2, 1)}, {"span": (0, np.nan)}, {"span": (0, 1), "log": True}, {"span": (0, 1), "size": 10**6}],
)
def test_bad_grids_are_refused(options):
    with pytest.raises(InputError):
        SurfaceGrid(SOURCES["sampled pair"](), **options)
