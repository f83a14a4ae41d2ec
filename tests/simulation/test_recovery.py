import multiprocessing
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from pandas.testing import assert_frame_equal
from scipy.stats import wasserstein_distance

from ratescape.fitting.em import fit_em
from ratescape.models.rates import RateDistribution
from ratescape.models.substitution import SubstitutionModel
from ratescape.runtime.errors import InputError
from ratescape.runtime.threads import set_threads
from ratescape.simulation import (
    THESIS,
    Study,
    random_tree,
    recover,
    recovery_steps,
    summarise_estimates,
    summarise_runs,
)

TRUTH = RateDistribution((2, 0.2), (0.4, 0.6))
PAIRS = Study("K80{4}", TRUTH, distances=[0.3, 1.5], sites=20_000, replicates=23, tolerance=1e-3)
TREE = replace(PAIRS, distances=(), tree=random_tree(5, seed=1), sites=300, replicates=3, max_iterations=20)


@pytest.fixture(scope="module")
def fits():
    return recover(PAIRS, TREE)


def test_results_do_not_depend_on_who_does_the_work(fits):
    set_threads(1)
    try:
        assert_frame_equal(recover(PAIRS, TREE), fits, check_exact=True)
    finally:
        set_threads(None)
    for executor in ThreadPoolExecutor(3), ProcessPoolExecutor(1, multiprocessing.get_context("spawn")):
        with executor:
            assert_frame_equal(recover(PAIRS, TREE, executor=executor), fits, check_exact=True)


def test_a_replicate_depends_only_on_the_seed_and_its_number(fits):
    assert_frame_equal(recover(replace(PAIRS, replicates=2)), fits[:6], check_exact=True)
    assert not np.isin(recover(replace(PAIRS, replicates=2, seed=2))["rate2"], fits["rate2"]).any()
    row = fits.query("study == 0 and replicate == 7 and method == 'em'").iloc[0]
    assert row["log_likelihood"] == fit_em(PAIRS.data(7), TRUTH, tolerance=1e-3).log_likelihood


def test_classes_are_matched_before_averaging():
    starts = [RateDistribution((0.5, 1), (0.3, 0.7)), RateDistribution((1, 0.5), (0.7, 0.3))]
    table = summarise_estimates(recover(replace(PAIRS, starts=starts, methods=["em"], tolerance=1e-6)))
    first, mirrored = (group.set_index("parameter") for _, group in table.groupby("start"))
    assert first["truth"].tolist() == pytest.approx([0.2, 2, 0.6, 0.4, 0.92])
    assert first["mean"].tolist() == pytest.approx(mirrored["mean"].tolist())
    assert np.all(np.abs(first["mean"] - first["truth"]) < 4 * first["mc_error"])


def test_summaries_agree_with_the_rows(fits):
    rows = fits.query("study == 0 and method == 'free'")
    (summary,) = (
        summarise_estimates(fits)
        .query("study == 0 and method == 'free' and parameter == 'rate2'")
        .itertuples()
    )
    sd = np.std(rows["rate2"], ddof=1)
    assert (summary.sd, summary.mc_error, summary.median) == pytest.approx(
        (sd, sd / 23**0.5, np.median(rows["rate2"]))
    )
    runs = summarise_runs(recover(replace(PAIRS, methods=["em"], tolerance=0, max_iterations=3)))
    assert runs[["fits", "unconverged", "median_iterations"]].to_numpy().tolist() == [[23, 23, 3]]
    for row in fits.itertuples():
        wanted = wasserstein_distance(
            (row.rate1, min(row.rate2, 40)), TRUTH.rates, (row.weight1, row.weight2), TRUTH.weights
        )
        assert row.error == pytest.approx(wanted)


def test_a_tree_succeeds_where_a_pair_fails():
    studies = replace(THESIS, methods=["free"], replicates=15).sweep(sites=[300, 3000], taxa=[2, 12])
    error = summarise_runs(recover(*studies)).set_index(["taxa", "sites"])["error"]
    assert error[12, 3000] < error[12, 300] / 2 < error[2, 3000] / 4


def test_rows_stream_and_a_long_fit_can_be_left():
    endless = replace(
        TREE, methods=["free", "em"], tolerance=0, max_iterations=10**9, sites=20_000, replicates=5000
    )
    steps = recovery_steps(endless)
    step = next(step for step in steps if step.result)
    count = len(step.result())
    assert step.fraction == count / 10_000
    assert next(steps).fraction >= step.fraction
    steps.close()
    assert len(step.result()) == count


def test_closing_cancels_waiting_tasks():
    futures = []

    class FirstTaskOnly(Executor):
        def submit(self, function, *arguments):
            futures.append(Future())
            if len(futures) == 1:
                futures[0].set_result(function(*arguments))
            return futures[-1]

    steps = recovery_steps(replace(PAIRS, replicates=1000), executor=FirstTaskOnly())
    assert len(next(step for step in steps if step.result).answer()) == 60
    steps.close()
    assert [future.cancelled() for future in futures] == [False] + [True] * 49


@settings(derandomize=True, deadline=None, max_examples=50)
@given(
    st.sampled_from(["JC", "K80", "F84", "HKY", "GTR"]),
    st.sampled_from([0.1, 1, 20]),
    st.sampled_from([(0.4, 0.3, 0.2, 0.1), (0.97, 0.01, 0.01, 0.01), (0.5, 0.5, 0, 0)]),
    st.tuples(*[st.sampled_from([0, 0.01, 1, 5])] * 2),
    st.sampled_from([0, 0.01, 0.5, 1]),
    st.sampled_from([0, 0.01, 3]),
    st.sampled_from([(2, 1), (2, 100), (2, 10**10), (3, 1), (6, 50)]),
)
def test_extreme_settings_give_valid_tables(name, kappa, freqs, rates, weight, distance, size):
    truth = RateDistribution(rates, (weight, 1 - weight))
    starts = [RateDistribution((0, 0)), RateDistribution((1, 1), (0, 1)), RateDistribution((0.1, 5))]
    model = SubstitutionModel.from_kappa(name, kappa, freqs)
    study = Study(
        model, truth, distances=[distance], sites=size[1], replicates=1, starts=starts, max_iterations=9
    )
    fits = recover(study.with_taxa(size[0]))
    assert np.isfinite(summarise_estimates(fits)["median"]).all()
    assert summarise_runs(fits)["fits"].tolist() == [1] * 5
    (free,) = fits[fits["method"] == "free"].itertuples()
    assert free.gain > -1e-4 - 1e-12 * size[1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"replicates": 10_001}, "RATESCAPE_MAX_REPLICATES"),
        ({"replicates": 0}, "whole number"),
        ({"seed": -1}, "seed"),
        ({"distances": ()}, "either"),
        ({"distances": [np.nan]}, "Distances"),
        ({"tree": TREE.tree}, "either"),
        ({"distances": (), "tree": TREE.tree, "infinite": True}, "pairs only"),
        ({"distances": (), "tree": TREE.tree, "sites": 10**9}, "RATESCAPE_MAX_CELLS"),
        ({"methods": ["newton"]}, "methods"),
        ({"starts": [RateDistribution([1])]}, "as many classes"),
        ({"truth": RateDistribution([1])}, "two classes"),
        ({"tolerance": -1}, "tolerance"),
        ({"fitted_model": "HKY"}, "give every value"),
    ],
)
def test_refusals(change, message):
    with pytest.raises(InputError, match=message):
        replace(PAIRS, **change)
