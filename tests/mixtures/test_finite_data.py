import numpy as np
import pytest

from ratescape.mixtures import mirror_mixture, pattern_scores, tree_recovery, tree_recovery_steps


def test_much_data_misleads_only_the_homogeneous_methods():
    study = tree_recovery("JC", c=0.125, x=0.05, alphas=[0.03, 0.1], sites=[10**6], replicates=5)
    found = dict(zip(study.methods, study.found[:, 0].tolist(), strict=True))
    assert found == {
        "homogeneous likelihood": [0, 1],
        "parsimony": [0, 1],
        "two-component likelihood": [1, 1],
        "linear test": [1, 1],
    }


def test_the_linear_test_succeeds_as_often_as_the_normal_approximation_says():
    sites, shares = 5000, mirror_mixture("JC", c=0.125, x=0.05, alpha=0.03).probabilities.ravel()
    scores = pattern_scores("JC").reshape(3, -1)
    draws = np.random.default_rng(0).multivariate_normal(
        scores @ shares, np.cov(scores, aweights=shares, ddof=0) / sites, 20_000
    )
    expected = np.mean(draws.argmax(axis=1) == 0)
    study = tree_recovery("JC", c=0.125, x=0.05, alphas=[0.03], sites=[sites], replicates=100)
    assert study.found[-1, 0, 0] == pytest.approx(expected, abs=3 * 0.05)


def test_ties_share_the_credit_and_cfn_has_no_linear_test():
    study = tree_recovery("CFN", c=1e-9, x=0, alphas=[0], sites=[10], replicates=3)
    assert study.found.ravel() == pytest.approx([1 / 3] * 3)
    assert "linear test" not in study.methods


def test_steps_report_progress_and_a_partial_study_equals_a_shorter_one():
    setting = {"c": 0.125, "x": 0.05, "alphas": [0.06], "sites": [300], "seed": 4}
    first, last = tree_recovery_steps("JC", replicates=8, **setting)
    assert (first.fraction, last.fraction) == (5 / 8, 1)
    np.testing.assert_array_equal(first.result().found, tree_recovery("JC", replicates=5, **setting).found)
