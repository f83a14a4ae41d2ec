import numpy as np
import pytest
from scipy.linalg import logm
from scipy.spatial import Delaunay

from mixture_oracles import random_models, summed_probabilities
from ratescape.mixtures import Mixture, duality, project


@pytest.mark.parametrize(
    ("model", "verdict", "corners", "rank"),
    [
        ("CFN", "twin", 32, 2),
        ("JC", "test", 32, 4),
        ("K80", "test", 1024, 12),
        ("K3", "twin", 3125, 24),
        ("F81", "test", 32, 4),
        ("HKY", "test", 3125, 27),
        ("TN93", "test", 3125, 27),
    ],
)
def test_verdicts_and_ranks(model, verdict, corners, rank):
    result = duality(model)
    assert (result.verdict, result.corners, result.rank) == (verdict, corners, rank)
    assert (result.twin is None, result.test is None) == (verdict == "test", verdict == "twin")


@pytest.mark.parametrize("model", ["CFN", "K3", "F81", "HKY", "TN93"])
def test_twins_are_real_mixtures_with_equal_distributions(model):
    twin = duality(model, shared_freqs=False).twin
    assert np.abs(summed_probabilities(twin.first) - summed_probabilities(twin.second)).max() < 1e-14
    assert (twin.first.topology, twin.second.topology) == ("12|34", "14|23")
    assert twin.first.weights.min() > 0
    assert twin.first.weights.sum() == pytest.approx(1, abs=1e-14)
    for matrix in np.unique(twin.first.matrices.reshape(-1, *twin.first.matrices.shape[2:]), axis=0):
        assert logm(matrix)[~np.eye(len(matrix), dtype=bool)].min() > 1e-3


@pytest.mark.parametrize("model", ["JC", "K80", "F81", "HKY", "TN93"])
@pytest.mark.parametrize("freqs", [(0.4, 0.3, 0.2, 0.1), (0.01, 0.5, 0.09, 0.4)])
def test_tests_separate_random_trees(model, freqs):
    test, generator = duality(model, freqs=freqs).test, np.random.default_rng(3)
    for each in random_models(model, generator, 25, freqs, least_kappa=0.2 if model == "K80" else 1):
        lengths = generator.uniform(0.01, 0.6, 5)
        assert (Mixture.from_lengths(each, "12|34", lengths).probabilities * test).sum() > 0
        assert (Mixture.from_lengths(each, "14|23", lengths).probabilities * test).sum() < 0


@pytest.mark.parametrize(
    ("model", "shared"), [("CFN", True), ("JC", True), ("K3", True), ("HKY", True), ("F81", False)]
)
def test_hulls_overlap_exactly_when_there_are_twins(model, shared):
    picture = project(duality(model, shared_freqs=shared))
    for topology, hull in picture.hulls.items():
        inside = Delaunay(hull).find_simplex(np.vstack([(0, 0), picture.points[topology]]), tol=1e-9) >= 0
        assert inside[1:].all()
        assert inside[0] == (picture.result.verdict == "twin")
    if picture.result.verdict == "test":
        assert picture.hulls["14|23"][:, 0].max() < 0 < picture.hulls["12|34"][:, 0].min()
