import io
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import ratescape
from input_cases import INPUTS
from peer import iqtree_score
from ratescape.analysis.exports import DERIVED_FILES, exports
from ratescape.data.alignment import MISSING, Alignment
from ratescape.likelihood.tree_likelihood import estimated_memory
from ratescape.runtime.csv_text import csv_text
from ratescape.runtime.files import write_files
from ratescape.simulation import random_tree, simulate_alignment

CLEAN = INPUTS / "clean.fasta", INPUTS / "clean.nwk"


def rate_table(text):
    """As scripts read IQ-TREE's file."""
    assert [line[0] for line in text.splitlines()[:9]] == [*"########S"]
    return pd.read_csv(io.StringIO(text), sep="\t", skiprows=8)


def simulated(taxa, sites):
    tree = random_tree(taxa, seed=1)
    return simulate_alignment("JC", tree, ratescape.RateDistribution([0.2, 1.8]), sites, seed=1), tree


@pytest.mark.parametrize("rates", ["+G4{0.6}", "+I{0.5}+G4{0.6}", "+I{0.5}"])
def test_the_rate_file_has_iqtrees_layout_and_classes(rates, iqtree, tmp_path):
    fit = ratescape.fit(*CLEAN, "JC" + rates, "fixed")
    iqtree_score(iqtree, tmp_path, CLEAN[0], fit.iqtree | {"model": "JC" + rates}, "-wsr")
    ours = rate_table(exports(fit)["sites.rate"]())
    theirs = rate_table((tmp_path / "peer.rate").read_text())
    assert list(ours) == list(theirs)
    if len(theirs) or rates != "+I{0.5}":  # under +I alone, IQ-TREE 2.0 writes only the heading
        pd.testing.assert_frame_equal(ours, theirs, atol=1e-4)


def test_invariable_sites_alone_are_class_1():
    table = rate_table(ratescape.fit(*CLEAN, "JC+I{0.5}", "fixed").iqtree_rates())
    assert set(zip(table["Cat"], table["C_Rate"], strict=True)) == {(1, 0), (2, 2)}


@pytest.mark.parametrize("rates", ["+R2", "+GC{1}"])
def test_the_site_file_is_the_site_table(rates):
    alignment, tree = simulated(5, 10_000)
    gaps = np.random.default_rng(1).random(alignment.states.shape) < 0.5
    gapped = Alignment(alignment.names, np.where(gaps, MISSING, alignment.states))
    fit = ratescape.fit(gapped, tree, "JC" + rates, "fixed", min_bases=3)
    table, observed = fit.sites(), (~gaps).sum(axis=0)
    assert exports(fit)["sites.csv"]() == csv_text(table)
    assert (table["observed_bases"] == observed).all()
    assert ((table["ml_rate_status"] == "left out") == (observed < 3)).all()


def test_a_long_alignment_is_fitted_and_written_within_the_memory_estimate(tmp_path):
    def fit_and_write(alignment, tree):
        fit = ratescape.fit(alignment, tree, "JC+G4{1}", "fixed")
        write_files({tmp_path / name: chunks(fit) for name, chunks in DERIVED_FILES.items()}, overwrite=True)
        return fit

    fit_and_write(*simulated(4, 100))  # imports stay out of the count
    data = simulated(4, 150_000)
    tracemalloc.start()
    try:
        fit = fit_and_write(*data)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < estimated_memory(fit.inputs.patterns, 5) < (tmp_path / "sites.csv").stat().st_size
