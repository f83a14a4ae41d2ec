"""The results of the teaching modules give a table, and show it in a notebook."""

import pytest

from ratescape import RateDistribution, identifiability as idf, mixtures
from ratescape.fitting.em import fit_em
from ratescape.likelihood.surfaces import SurfaceGrid
from ratescape.simulation import simulate_pairs

TRUTH = RateDistribution([0.2, 2], [0.4, 0.6])
MIRROR = mixtures.mirror_mixture("JC", c=0.125, x=0.05, alpha=0.03)
PAIRS = simulate_pairs("K80{5}", [0.3, 1], TRUTH, 10_000, seed=1)
SHAPES = {
    "mixture": (lambda: MIRROR, (2, 6)),
    "twin": (lambda: mixtures.cfn_twin(0.1, 0.4), (4, 7)),
    "topologies": (lambda: mixtures.fit_topologies(MIRROR, "JC"), (3, 4)),
    "linear test": (lambda: mixtures.linear_test(MIRROR), (3, 5)),
    "duality": (lambda: mixtures.duality("CFN"), (1, 4)),
    "projection": (lambda: mixtures.project(mixtures.duality("CFN")), (2, 3)),
    "small x": (lambda: mixtures.small_x_limit("JC", c=0.1), (3, 3)),
    "transition": (lambda: mixtures.phase_transition("CFN", c=0.1, x=0.05), (33, 3)),
    "region": (lambda: mixtures.inconsistent_region("CFN", c=0.1), (17, 3)),
    "landscape": (mixtures.five_taxon_landscape, (15, 2)),
    "samples": (
        lambda: mixtures.tree_recovery("CFN", c=0.1, x=0, alphas=[0.1], sites=[9], replicates=1),
        (1, 5),
    ),
    "pair verdict": (lambda: idf.check_pair("K80{5}", 0.2, 2), (2, 2)),
    "tree verdict": (lambda: idf.check_tree("JC", [0.1, 0.2, 0.35], 2), (1, 3)),
    "comparison": (lambda: idf.scale_twin("JC", 0.2, TRUTH), (4, 3)),
    "twin family": (lambda: idf.f81_twins("JC", 0.2, TRUTH), (5, 2)),
    "information": (lambda: idf.fisher_information("JC", 0.2, TRUTH), (3, 4)),
    "profile": (lambda: idf.profile("JC", 0.2, TRUTH, "rate1", [0.1]), (1, 3)),
    "ridge": (lambda: idf.ridge("JC", 0.2, TRUTH, [0.1, 0.3]), (2, 4)),
    "maximum": (lambda: idf.pair_maximum(PAIRS), (1, 4)),
    "EM": (lambda: fit_em(PAIRS, TRUTH), (2, 2)),
}


@pytest.mark.parametrize("name", SHAPES)
def test_the_notebook_shows_the_sentence_and_every_row(name):
    build, shape = SHAPES[name]
    result = build()
    assert result.table().shape == shape
    assert result._repr_html_().count("<tr>") == 1 + shape[0]
    assert result.sentence()[:20] in result._repr_html_()


def test_a_surface_shows_only_its_sentence():
    surface = SurfaceGrid(PAIRS, (0, 3), size=10).slice(0.4)
    assert surface.table()["log_likelihood"].max() == surface.peak
    assert surface._repr_html_() == f"<p>{surface.sentence()}</p>"
