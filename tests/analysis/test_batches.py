import json
import os
import time
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from distributed import Client, LocalCluster

import ratescape
from genes import write_genes
from ratescape.analysis.workers import LocalWorkers
from ratescape.simulation import recover


class Counting(ThreadPoolExecutor):
    submitted = 0

    def submit(self, *arguments):
        self.submitted += 1
        return super().submit(*arguments)


def test_a_bad_gene_is_recorded_and_a_second_run_resumes(tmp_path):
    paths, out = write_genes(tmp_path, 4), tmp_path / "out"
    good = paths[1].read_text()
    paths[1].write_text(">a\nACGT\n>b\nAC\n")
    table = ratescape.batch(paths, out, model="K80+R2", tree_suffix="nwk")
    assert list(table["gene"]) == ["gene0", "gene1", "gene2", "gene3"]
    assert list(table["error"].notna()) == [False, True, False, False] and "gene1.fasta" in table["error"][1]
    alone = ratescape.fit(paths[2], paths[2].with_suffix(".nwk"), "K80+R2")
    assert (
        table["log_likelihood"][2]
        == ratescape.load(out / "fits/gene2.json").log_likelihood
        == alone.log_likelihood
    )

    paths[1].write_text(good)
    with Counting() as executor:
        resumed = ratescape.batch(paths, out, model="k80+r2", tree_suffix="nwk", executor=executor)
    assert executor.submitted == 1 and resumed["error"].isna().all()
    assert pd.read_csv(out / "genes.csv")["rate_2"].tolist() == pytest.approx(resumed["rate_2"].tolist())


def test_other_settings_do_not_replace_earlier_results_unless_asked(tmp_path):
    paths, out = write_genes(tmp_path, 2), tmp_path / "out"
    ratescape.batch(paths, out, model="JC")
    before = (out / "genes.csv").read_text(), (out / "fits/gene0.json").read_text()
    assert ratescape.batch(paths, out, model="K80")["error"].str.contains("overwrite").all()
    assert ((out / "genes.csv").read_text(), (out / "fits/gene0.json").read_text()) == before
    assert list(ratescape.batch(paths, out, model="K80", overwrite=True)["model"]) == ["K80", "K80"]


def test_a_dask_cluster_that_loses_a_worker_gives_the_local_results(tmp_path):
    paths = write_genes(tmp_path, 16)
    local = ratescape.batch(paths, tmp_path / "local", model="HKY+R2", tree_suffix="nwk")
    study = ratescape.simulation.Study(
        "K80{3}",
        ratescape.RateDistribution([0, 1]),
        distances=[0.3],
        replicates=45,
        sites=200,
        methods=["free"],
    )
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, silence_logs=50
    )
    with cluster, Client(cluster) as client:
        executor, stopped_at = client.get_executor(pure=False), None
        for step in ratescape.batch_steps(
            paths, tmp_path / "dask", model="HKY+R2", tree_suffix="nwk", executor=executor
        ):
            if stopped_at is None and step.fraction > 0:
                stopped_at = step.fraction
                cluster.sync(cluster.workers[0].kill)
        assert stopped_at < 1
        pd.testing.assert_frame_equal(recover(study, executor=executor), recover(study), check_exact=True)
    pd.testing.assert_frame_equal(step.result(), local, check_exact=True)
    fits = [json.loads((tmp_path / run / "fits/gene7.json").read_text()) for run in ("local", "dask")]
    assert fits[0] == fits[1]


def test_a_gene_that_was_to_be_replaced_and_failed_shows_its_failure(tmp_path):
    paths, out = write_genes(tmp_path, 2), tmp_path / "out"
    ratescape.batch(paths, out, model="JC")
    paths[0].write_text("junk")
    ratescape.batch(paths, out, model="JC", overwrite=True)
    assert list(pd.read_csv(out / "genes.csv")["log_likelihood"].isna()) == [True, False]


def test_a_killed_worker_costs_one_task_and_stopping_does_not_wait():
    with LocalWorkers(1) as workers:
        killed, after = workers.submit(os._exit, 9), workers.submit(abs, -3)
        assert after.result() == 3 and "killed" in str(killed.exception())
        endless = workers.submit(time.sleep, 3600)
        while not endless.running():
            time.sleep(0.01)
    assert endless.exception(timeout=60)
