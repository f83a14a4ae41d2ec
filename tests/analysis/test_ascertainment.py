"""Alignments of variable sites alone."""

import json
from dataclasses import replace

import numpy as np
import pytest

import ratescape
from input_cases import INPUTS
from oracle import log_space_pruning
from peer import iqtree_score
from ratescape import InputError, RateDistribution
from ratescape.simulation import random_tree, simulate_alignment
from ratescape_explorer.cli import main

TREE, TRUTH = random_tree(30, seed=2, mean_length=0.02), RateDistribution([0.2, 2.2], [0.6, 0.4])
WHOLE = simulate_alignment("HKY{4}+F{0.3,0.2,0.2,0.3}", TREE, TRUTH, 4000, seed=2)
SHARED_BASE = np.bitwise_and.reduce(WHOLE.states)
SNPS = replace(WHOLE, states=WHOLE.states[:, SHARED_BASE == 0])
REMOVED = [int((1 << base == SHARED_BASE).sum()) for base in range(4)]


@pytest.fixture(scope="module")
def fit():
    return ratescape.fit(SNPS, TREE, "HKY+FO+I+G4")


def test_variable_sites_are_recognised_and_the_first_sentence_says_so(fit):
    assert fit.model == "HKY+FO+G4+ASC" and "+ASC" in fit.sentence().split(". ")[0]
    uncorrected = ratescape.fit(SNPS, TREE, "HKY+FO+G4", ascertainment="none")
    assert "ASC" not in uncorrected.model and uncorrected.tree_length > 2 * TREE.lengths.sum()
    length = ratescape.fit(SNPS, TREE, "HKY+FO+R2").uncertainty().intervals[0]
    assert length.low < TREE.lengths.sum() < length.high < uncorrected.tree_length


def test_the_likelihood_is_that_of_each_site_given_that_it_varies(fit):
    constant = replace(SNPS, states=np.tile(np.array([1, 2, 4, 8], np.uint8), (SNPS.n_taxa, 1)))
    values = fit.fitted_tree, fit.substitution_model, fit.rates, fit.weights
    variable = 1 - np.exp(log_space_pruning(constant, *values)).sum()
    expected = np.sum(log_space_pruning(SNPS, *values) - np.log(variable))
    assert fit.log_likelihood == pytest.approx(expected, abs=1e-6) == fit.sites()["log_likelihood"].sum()


def test_iqtree_gives_the_same_score(fit, iqtree, tmp_path):
    (path := tmp_path / "data.fasta").write_text(fit.iqtree_alignment())
    assert iqtree_score(iqtree, tmp_path, path, fit.iqtree) == pytest.approx(fit.log_likelihood, abs=1e-3)


def test_a_few_stray_constant_columns_change_nothing(fit):
    stray = replace(SNPS, states=np.hstack([SNPS.states, WHOLE.states[:, SHARED_BASE > 0][:, :10]]))
    assert ratescape.fit(stray, TREE, "HKY+FO+G4").log_likelihood == pytest.approx(fit.log_likelihood)


def test_a_short_file_of_snps_with_a_masked_base_is_corrected():
    assert ratescape.fit(INPUTS / "snps.fasta", INPUTS / "clean.nwk", "JC+G4").model == "JC+G4+ASC"


def test_a_deep_alignment_with_no_constant_column_is_left_alone():
    tree = random_tree(40, seed=1, mean_length=0.3)
    deep = simulate_alignment("K80{3}", tree, RateDistribution([0.7, 1.3]), 500, seed=1)
    assert not np.bitwise_and.reduce(deep.states).any()
    assert ratescape.fit(deep, tree, "K80+G4").model == "K80+G4"


def test_counts_of_constant_sites_restore_the_whole_alignment():
    whole, restored = (
        ratescape.fit(*case, "HKY+F+R2", constant_sites=counts)
        for *case, counts in ((WHOLE, TREE, None), (SNPS, TREE, REMOVED))
    )
    assert restored.log_likelihood == pytest.approx(whole.log_likelihood, abs=2e-3)
    assert len(restored.sites()) == SNPS.n_sites
    assert (restored.n_sites, restored.model) == (whole.n_sites, whole.model)


def test_counts_add_to_the_constant_columns_that_the_alignment_has():
    extra = np.tile(np.array([1, 1, 2, 8], np.uint8), (WHOLE.n_taxa, 1))
    spelt_out = ratescape.fit(replace(WHOLE, states=np.hstack([WHOLE.states, extra])), TREE, "K80+G4")
    counted = ratescape.fit(WHOLE, TREE, "K80+G4", constant_sites="2,1,0,1")
    assert counted.log_likelihood == pytest.approx(spelt_out.log_likelihood, abs=1e-6)
    observed = [fit.adequacy(replicates=2).table()["observed"][0] for fit in (counted, spelt_out)]
    assert observed == [sum(REMOVED) + 4] * 2


def test_sites_that_each_changed_once_leave_the_length_open():
    tree = random_tree(20, seed=1, mean_length=2e-5)
    genome = simulate_alignment("K80{3}", tree, RateDistribution([1.0]), 200_000, seed=1)
    snps = replace(genome, states=genome.states[:, np.bitwise_and.reduce(genome.states) == 0])
    scan = ratescape.scan(snps, tree, "K80", max_classes=2)
    assert not scan.skipped and "undetermined length" in scan.best.sentence()
    assert "do not say what share" in scan.best.sentence()
    length = scan.best.uncertainty().intervals[0]
    assert length.low == 0 and tree.lengths.sum() < length.high < 1


@pytest.mark.parametrize("options", [{}, {"constant_sites": REMOVED}])
def test_a_corrected_fit_is_saved_whole(options, tmp_path):
    ratescape.save(scan := ratescape.scan(SNPS, TREE, "K80", max_classes=2, **options), tmp_path / "fit.json")
    assert ratescape.load(tmp_path / "fit.json").to_dict() == scan.to_dict()


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("JC+I+ASC", {}, "cannot go with"),
        ("JC+ASC", {"constant_sites": REMOVED}, "not both"),
        ("JC", {"constant_sites": "1,2,3"}, "four counts"),
        ("JC", {"constant_sites": "1,2,3,-4"}, "count of constant sites"),
        ("JC", {"ascertainment": "yes"}, "'auto' or 'none'"),
    ],
)
def test_contradictions_are_refused(model, options, message):
    with pytest.raises(InputError, match=message):
        ratescape.fit(SNPS, TREE, model, **options)


def test_the_command_line_and_a_resumed_batch(fit, tmp_path, capsys):
    (data := tmp_path / "snps.fasta").write_text(fit.iqtree_alignment())
    (tree := tmp_path / "snps.nwk").write_text(fit.iqtree["tree"])

    def run(command, *more):
        assert main([command, str(data), "--tree", str(tree), "--model", "K80+I+G4", "--json", *more]) == 0
        return json.loads(capsys.readouterr().out)

    assert (
        run("fit")["model"] == "K80+G4+ASC" and run("fit", "--ascertainment", "none")["model"] == "K80+I+G4"
    )
    assert run("fit", "--constant-sites", ",".join(map(str, REMOVED)))["n_sites"] == WHOLE.n_sites
    for options in {}, {"constant_sites": REMOVED}:
        out = tmp_path / f"out{len(options)}"
        first, resumed = (
            ratescape.batch([data], out, tree=tree, model="K80+I+G4", **options) for _ in range(2)
        )
        assert first.equals(resumed) and ("ASC" in first["model"][0]) == (not options)
    with pytest.raises(InputError, match="other settings"):
        ratescape.batch([data], tmp_path / "out0", tree=tree, model="K80+I+G4", ascertainment="none")
