import numpy as np
import pytest
from scipy.optimize import brentq

from mixture_oracles import EXPECTED
from ratescape.mixtures import fit_topologies, five_taxon_landscape, mirror_mixture


@pytest.mark.parametrize("row", EXPECTED["five_taxa"])
def test_landscape_and_spectral_gaps(row):
    setting = {"c": row["C"], "x": row["x"], "alpha": row["alpha"]}
    landscape = five_taxon_landscape(**setting)
    found = dict(zip(landscape.trees, landscape.log_likelihoods, strict=True))
    assert found == pytest.approx(row["L"], abs=1e-9, rel=0)
    assert sorted(landscape.peaks) == row["strict_local_maxima"]
    assert landscape.barrier == pytest.approx(row["barrier_per_site"], abs=1e-9)
    for sites, gap in row["spectral_gap"].items():
        assert landscape.spectral_gap(int(sites)) == pytest.approx(gap, rel=1e-6, abs=0)
    branches = fit_topologies(mirror_mixture("JC", taxa=5, **setting), "JC").branches
    assert branches["12|5|34"][0] == pytest.approx(row["branches_S1"], abs=1e-5)
    assert branches["14|5|23"][0] == pytest.approx(row["branches_S3"], abs=1e-5)


def test_where_the_peaks_tie_and_where_one_vanishes():
    def lead(alpha):
        landscape = five_taxon_landscape(alpha=alpha)
        values = dict(zip(landscape.trees, landscape.log_likelihoods, strict=True))
        return values["12|5|34"] - values["14|5|23"]

    assert brentq(lead, 0.03, 0.04) == pytest.approx(EXPECTED["five_taxa_tie"], abs=1e-8)
    assert five_taxon_landscape(alpha=0.01).peaks == ("14|5|23",)
    assert five_taxon_landscape(alpha=0.08).peaks == ("12|5|34",)


def test_the_gap_follows_the_barrier_until_it_underflows():
    landscape = five_taxon_landscape()
    assert landscape.spectral_gap(10**6) == pytest.approx(
        np.exp(-(10**6) * landscape.barrier) / 2, rel=1e-6, abs=0
    )
    assert landscape.spectral_gap(10**8) == 0


def test_the_chain_samples_its_target_on_few_sites_and_sticks_on_many():
    landscape = five_taxon_landscape()
    path = landscape.chain(500, 200_000, seed=1)
    assert np.bincount(path) / len(path) == pytest.approx(landscape.target(500), abs=0.01)
    assert {landscape.trees[index] for index in landscape.chain(30_000, 10_000, seed=1)} == {"14|5|23"}
    assert landscape.target(30_000)[landscape.trees.index("12|5|34")] > 0.999
