"""The thesis's simulation, against an independent implementation's runs of 500 replicates."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from ratescape.likelihood.curves import log_likelihood
from ratescape.likelihood.pairs import PairCurves
from ratescape.optimisers.free_rates import fit_mixture
from ratescape.runtime.errors import InputError
from ratescape.simulation import THESIS, compare_with_thesis, recover, summarise_estimates, summarise_runs
from ratescape.simulation.thesis import expected_nllk

REFERENCE = json.loads(Path(__file__).with_name("monte_carlo_reference.json").read_text())
MISMATCHED = replace(THESIS, model="HKY{5.1}+F{0.4,0.3,0.2,0.1}", fitted_model=THESIS.model)


@pytest.fixture(scope="module")
def fits():
    return recover(THESIS)


def assert_same_mean(values, mean, *, rounding=5e-5):
    """Within 4 standard errors of the difference from a mean of 500."""
    error = np.std(values) * np.sqrt(1 / 500 + 1 / len(values))
    assert np.mean(values) == pytest.approx(mean, abs=4 * error + rounding)


def assert_same_rows(fits, rows):
    for (_, group), row in zip(fits.groupby("start", sort=False), rows, strict=True):
        means, sds = [*row["mean_gamma"], row["mean_f1"]], [*row["sd_gamma"], row["sd_f1"]]
        for name, mean, sd in zip(("rate1", "rate2", "weight1"), means, sds, strict=True):
            assert_same_mean(group[name], mean)
            assert_same_mean((group[name] - group[name].mean()) ** 2, sd**2, rounding=1e-4 * sd)
        assert_same_mean(group["mean_rate"], row["mean_rate_mean_sd"][0])
        assert_same_mean(-group["gain"], row["nllk_fit_minus_truth_mean_min_max"][0])
        assert_same_mean(group["gain"] > 0, row["times_fit_below_truth"] / 500, rounding=0.01)
        median = row["iterations_min_median_p90_max"][1]
        assert (group["iterations"] < median).mean() < 0.66 > (group["iterations"] > median).mean()
        assert group["converged"].all()


def test_the_expected_likelihood_at_the_truth(fits):
    assert expected_nllk(THESIS) == pytest.approx((88890.95416521921, 237.00849093563662), abs=1e-8)
    assert expected_nllk(MISMATCHED)[0] == pytest.approx(88840.93186364684, abs=1e-8)
    assert (fits["gain"] - fits["log_likelihood"]).mean() == pytest.approx(88890.954, abs=4 * 10.6)


def test_plain_em(fits):
    assert_same_rows(fits, REFERENCE["1e-5"])
    assert summarise_runs(fits)["beat_truth"][0] == 500


@pytest.mark.parametrize("tolerance", ["1e-3", "1e-4"])
def test_the_stopping_rule_decides_the_answer(tolerance):
    assert_same_rows(recover(replace(THESIS, tolerance=float(tolerance))), REFERENCE[tolerance])


def test_fitting_with_another_model():
    assert_same_rows(
        recover(replace(MISMATCHED, starts=THESIS.starts[2:], replicates=150)), REFERENCE["kappa 5.1"][2:]
    )


def test_converged_estimates():
    study = replace(THESIS, methods=["free", "pinned"], replicates=250)
    fits = recover(study)
    free, pinned = (fits[fits["method"] == method] for method in study.methods)
    assert fits["converged"].all()
    assert_same_mean(pinned["rate2"], 1.0108)
    assert_same_mean(pinned["weight1"], 0.1913)
    assert_same_mean(pinned["outcome"] == "merged", 0.112)
    assert_same_mean(pinned["gain"], 0.9789)
    assert_same_mean(free["gain"], 1.0804)
    for outcome, share in {"zero rate": 0.406, "runaway": 0.364, "merged": 0.094}.items():
        assert_same_mean(free["outcome"] == outcome, share)
    one_rate = [fit_mixture(study.data(replicate), 1).log_likelihood for replicate in range(250)]
    # With f on its boundary, the 5% point of the likelihood ratio is that of half a chi-square.
    assert_same_mean(2 * (pinned["log_likelihood"] - one_rate) > 2.706, 0.392)
    assert summarise_estimates(fits).groupby("method")["mean"].count().to_dict() == {"free": 0, "pinned": 5}


def test_converged_estimates_of_one_sample():
    counts = [[17650, 539, 1595, 215], [562, 13515, 288, 623], [1572, 278, 8021, 99], [204, 599, 102, 4138]]
    curves = PairCurves(THESIS.data(0).model, 0.2, counts)
    at_truth = log_likelihood(curves, THESIS.truth)
    pinned = fit_mixture(curves, 2, pin_zero=True)
    assert pinned.log_likelihood - at_truth == pytest.approx(0.9495783081547853, abs=1e-7)
    assert pinned.distribution.rates == pytest.approx((0, 1.12870766), abs=1e-4)
    assert fit_mixture(curves, 2).log_likelihood - at_truth == pytest.approx(1.0956401045049144, abs=1e-7)


def test_which_columns_reproduce(fits):
    comparison = compare_with_thesis(fits)
    verdicts = comparison.cells.groupby("column")["verdict"].agg(list)
    assert verdicts["times"] == verdicts["range to"] == ["differs"] * 2 + ["reproduces"] * 3
    assert verdicts["mean γ₁"] == ["reproduces"] * 2 + ["differs"] * 3
    assert verdicts["nllk at truth"] == ["differs"] * 5
    assert "differs" not in verdicts["mean f₁"][2:]
    assert "times (rows 3, 4, 5)" in comparison.findings["reproduces"]
    assert comparison.table("5.2").loc[("0, 1 / 0.2, 0.8", "published"), "times"] == 411
    assert comparison.sentence in comparison._repr_html_()


def test_verdicts_follow_the_run(fits):
    moved = fits.copy()
    third = moved["start"] == "0.4, 0.5 / 0.5, 0.5"
    moved.loc[third, "rate1"] += 0.546 - moved.loc[third, "rate1"].mean()
    assert "mean γ₁ (rows 1, 2, 3)" in compare_with_thesis(moved).findings["reproduces"]
    with pytest.raises(InputError, match="500 replicates"):
        compare_with_thesis(fits[:-1])
