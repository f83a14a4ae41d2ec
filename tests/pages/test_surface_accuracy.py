"""Surfaces on trees, against likelihoods that share no code with the grid."""

from dataclasses import replace

import holoviews as hv
import numpy as np
import pytest
from scipy.optimize import minimize, minimize_scalar
from scipy.special import logsumexp

import ratescape
from oracle import log_space_pruning
from ratescape.analysis.class_surfaces import ClassSurfaces
from ratescape.fitting.model_strings import substitution_model
from ratescape.models.rates import RateDistribution
from ratescape.simulation import THESIS, random_tree, simulate_alignment
from ratescape.simulation.surfaces import study_surface
from ratescape_explorer.plots import fit as plots
from ratescape_explorer.plots.fit.axes import RateAxis

each_mode = pytest.mark.parametrize("profile", [False, True], ids=["slice", "profile"])


def scorer(curves, distribution, pair, profile):
    """The exact log-likelihood with the classes of `pair` at any two rates."""
    shared = sum(distribution.weights[index] for index in pair)

    def score(*moved):
        rates, weights = distribution.arrays()
        rates[list(pair)] = moved
        per_class = curves.log_curves(rates)

        def loss(first):
            weights[list(pair)] = first, shared - first
            return -curves.counts @ logsumexp(per_class, b=weights[:, None], axis=0)

        if profile:
            return -minimize_scalar(loss, bounds=(0, shared), options={"xatol": 1e-6}).fun
        return -loss(weights[pair[0]])

    return score


def check(surface, score):
    """The peak is in view and is not too high, and the ground near it is right. Returns the true maximum."""
    heights, summit = surface.log_likelihood, np.array(surface.summit[:2])
    climb = minimize(lambda rates: -score(*abs(rates)), summit, method="Nelder-Mead", options={"xatol": 1e-3})
    assert -climb.fun - 0.2 < surface.peak <= -climb.fun + 1e-3
    assert (heights > surface.peak - 3).sum() > 30
    assert heights.min() < surface.peak - 30
    near = np.argwhere(heights > surface.peak - 22)
    for row, column in np.random.default_rng(0).choice(near, 25):
        assert heights[row, column] == pytest.approx(
            score(surface.rates1[column], surface.rates2[row]), abs=0.2
        )
    return -climb.fun


@pytest.fixture(scope="module", params=["primates", "16s-1028", "long"])
def fit(request):
    if request.param != "long":
        return ratescape.fit(*ratescape.example(request.param), "HKY{3}+F+R3", "fixed")
    tree = random_tree(12, seed=1)
    alignment = simulate_alignment(
        "HKY{3}+F{.3,.2,.2,.3}", tree, RateDistribution([0.1, 1, 3]), 60_000, seed=1
    )
    return ratescape.fit(alignment, tree, "HKY{3}+F+R3", "fixed")


@each_mode
def test_the_surface_of_a_fit(fit, profile):
    drawn = ClassSurfaces(fit.curves, fit.distribution, (2, 1)).through(fit.distribution, profile=profile)
    top = check(drawn, scorer(fit.curves, fit.distribution, (2, 1), profile))
    assert top == pytest.approx(fit.log_likelihood, abs=0.02)
    mesh, _, mark = plots.class_surface_plot(fit, (3, 2), profile=profile)
    assert isinstance(mesh, hv.QuadMesh)
    np.testing.assert_allclose(mesh.data["depth"], fit.log_likelihood - drawn.log_likelihood, atol=0.02)
    assert mark.array()[0] == pytest.approx([fit.rates[2], fit.rates[1]])
    for rates in drawn.rates1, drawn.rates2:
        assert 3 <= len(RateAxis(rates[0], rates[-1], zero=False).ticks()) <= 9


@each_mode
def test_the_axes_follow_a_peak_that_a_drag_moves(fit, profile):
    surfaces = ClassSurfaces(fit.curves, fit.distribution, (1, 2))
    before = surfaces.through(fit.distribution, profile=profile)
    model = replace(fit.substitution_model, freqs=(0.7, 0.1, 0.1, 0.1))
    moved = RateDistribution(fit.rates, (0.3, 0.5, 0.2))
    in_drag = surfaces.through(moved, model, profile=profile, coarse=True)
    at_rest = surfaces.through(moved, model, profile=profile)
    assert np.array_equal(in_drag.rates1, before.rates1)
    assert in_drag.peak <= check(at_rest, scorer(fit.curves.at(model=model), moved, (1, 2), profile))


def test_one_rate_cut_in_two_shows_one_of_its_two_peaks():
    fit = ratescape.fit(*ratescape.example("16s-200"), "JC", "fixed")
    halves = RateDistribution(fit.rates * 2)
    drawn = ClassSurfaces(fit.curves, halves, (0, 1)).through(halves, profile=False)
    check(drawn, scorer(fit.curves, halves, (0, 1), profile=False))


def test_a_peak_at_rate_zero_is_on_the_edge_and_the_mark_says_so():
    tree = random_tree(8, seed=1)
    alignment = simulate_alignment("JC", tree, RateDistribution([0, 2]), 100_000, seed=1)
    mesh, _, mark = plots.class_surface_plot(ratescape.fit(alignment, tree, "JC+I", "fixed"))
    assert mesh.data["depth"][:, 0].min() < 0.2
    assert mark.label == "Estimate (beyond the edge)"


@pytest.mark.parametrize(("taxa", "sites"), [(3, 20_000), (16, 5000), (64, 2000)])
@pytest.mark.parametrize("slow", [0.0, 0.3])
def test_the_surface_of_a_study(taxa, sites, slow):
    study = replace(THESIS, truth=RateDistribution((slow, 1), (0.2, 0.8)), sites=sites).with_taxa(taxa)
    surface = study_surface(study)
    check(surface, scorer(study.data(0), study.truth, (0, 1), profile=True))
    assert surface.clipped(slow, 1) == (slow, 1)


def test_the_summit_of_sixteen_taxa_is_what_plain_pruning_gives():
    study = replace(THESIS, sites=5000).with_taxa(16)
    model, surface = substitution_model(study.model), study_surface(study)
    alignment = simulate_alignment(model, study.tree, study.truth, study.sites, seed=(study.seed, 0))
    *rates, weight = surface.summit
    expected = log_space_pruning(alignment, study.tree, model, rates, (weight, 1 - weight)).sum()
    assert surface.peak == pytest.approx(expected, abs=0.05)
