import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

import pandas as pd
import pytest
from distributed import Client, Event, LocalCluster

import ratescape
from genes import write_genes
from ratescape import InputError
from ratescape.analysis import batch_folder, batches
from ratescape.analysis.workers import LocalWorkers
from ratescape.simulation import recover

RELEASED = Path(__file__).parent / "saved/batch-0.1.0"
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50, "threads_per_worker": 1}


class Counting(ThreadPoolExecutor):
    submitted = 0

    def submit(self, *arguments):
        self.submitted += 1
        return super().submit(*arguments)


def test_an_alignment_in_memory_is_refused_clearly(tmp_path):
    with pytest.raises(InputError, match="takes the paths"):
        ratescape.batch([ratescape.example("primates")[0]], tmp_path)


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


@pytest.fixture
def paths(tmp_path):
    return write_genes(tmp_path, 2, taxa=5)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def run(out):
    """Runs a batch, checks that the folder agrees with it, and returns its table and the number of fits."""

    def run(paths, **options):
        with Counting() as executor:
            table = ratescape.batch(
                paths, out, executor=executor, **{"model": "JC", "tree_suffix": "nwk"} | options
            )
        written = pd.read_csv(out / "genes.csv").set_index("gene")
        assert written["error"][table["gene"]].isna().tolist() == table["error"].isna().tolist()
        saved = {path.stem: ratescape.load(path).log_likelihood for path in out.glob("fits/*")}
        assert written["log_likelihood"].dropna().to_dict() == pytest.approx(saved, rel=1e-12)
        return table, executor.submitted

    return run


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != ".lock"}


def assert_refused(message, paths, out, **options):
    before = contents(out)
    with pytest.raises(InputError, match=f"{message}.*--overwrite"):
        ratescape.batch(paths, out, **{"model": "JC", "tree_suffix": "nwk"} | options)
    assert contents(out) == before


def test_the_table_shows_flags_notes_and_the_mean_rate(paths, run):
    lines = paths[0].read_text().splitlines()
    paths[0].write_text("".join(line + ("\n" if line[0] == ">" else "N\n") for line in lines))
    options = {"model": "JC+R5", "branch_lengths": "fixed"}
    fit = ratescape.fit(paths[0], paths[0].with_suffix(".nwk"), **options)
    row = run(paths[:1], **options)[0].iloc[0]
    assert fit.flags and row["flags"] == " ".join(fit.flags) and "1 of 151 columns" in row["notes"]
    assert row["mean_rate"] == pytest.approx(sum(r * w for r, w in zip(fit.rates, fit.weights, strict=True)))


@pytest.mark.parametrize(
    "change",
    [{"model": "K80"}, {"model": None}, {"branch_lengths": "fixed"}, {"min_bases": 2}, {"tree_suffix": None}],
)
def test_settings_are_never_mixed(change, paths, out, run):
    run(paths[:1])
    assert_refused("gene0 has other settings", paths, out, **change)
    assert_refused("gene0 has other settings", paths[1:], out, **change)


def test_overwriting_with_fewer_genes_sets_the_others_aside(paths, out, run, caplog):
    run(paths)
    run(paths[:1], model="K80", overwrite=True)
    assert list(pd.read_csv(out / "genes.csv")["model"]) == ["K80"]
    (aside,) = out.glob("superseded-*/*")
    assert (
        aside.name == "gene1.json"
        and ratescape.load(aside).model == "JC"
        and aside.parent.name in caplog.text
    )


@pytest.mark.parametrize("suffix", [".fasta", ".nwk"])
def test_changed_data_are_fitted_again_only_when_asked(suffix, paths, out, run):
    run(paths)
    changed = paths[0].with_suffix(suffix)
    changed.write_text(changed.read_text() + "\n")
    assert run(paths)[1] == 0
    shutil.copy(paths[1].with_suffix(suffix), changed)
    assert_refused("gene0 is from another alignment or tree", paths, out)
    assert run(paths, overwrite=True)[1] == 1


@pytest.mark.parametrize("spoil", [Path.unlink, lambda path: path.write_text("junk")])
def test_a_gene_that_now_fails_loses_its_fit_only_when_asked(spoil, paths, out, run):
    run(paths)
    spoil(paths[0])
    assert_refused("cannot be read now.*gene0.fasta", paths, out)
    assert list(run(paths, overwrite=True)[0]["error"].notna()) == [True, False]
    assert not (out / "fits/gene0.json").exists()


@pytest.mark.parametrize(
    "spoil",
    [
        lambda path: shutil.rmtree(path.parent),
        lambda path: path.write_text(path.read_text()[:50]),
        lambda path: path.write_text("[]"),
        lambda path: path.write_text(path.read_text().replace("150", "151")),
    ],
)
def test_a_damaged_cache_costs_no_fit(spoil, paths, out, run):
    first, _ = run(paths)
    spoil(out / "rows/gene0.json")
    assert_refused("other settings", paths, out, model="K80")
    again, fitted = run(paths)
    assert fitted == 0
    pd.testing.assert_frame_equal(again, first)


def test_resuming_parses_neither_fits_nor_data(paths, out, run, monkeypatch):
    run(paths)
    shutil.rmtree(out / "rows")
    run(paths)
    monkeypatch.delattr(batch_folder, "load")
    monkeypatch.delattr(batches, "read_inputs")
    assert run(paths)[1] == 0


@pytest.mark.parametrize("length", [0, 700])
def test_a_fit_that_is_cut_short_is_not_finished(length, paths, out, run):
    run(paths)
    os.truncate(out / "fits/gene0.json", length)
    ratescape.batch(paths[1:], out, model="JC", tree_suffix="nwk")
    assert "cut short" in pd.read_csv(out / "genes.csv")["error"][0]
    assert run(paths)[1] == 1


@pytest.mark.parametrize("text", ["my notes", '{"mine": 1}'])
@pytest.mark.parametrize(
    ("name", "after_a_batch"),
    [("fits/gene0.json", False), ("fits/gene0.json", True), ("genes.csv", True), ("rows/gene0.json", False)],
)
def test_the_users_own_files_are_not_replaced_unasked(name, after_a_batch, text, paths, out, run):
    if after_a_batch:
        run(paths)
    (out / name).parent.mkdir(parents=True, exist_ok=True)
    (out / name).write_text(text)
    assert_refused(Path(name).name, paths, out)
    assert run(paths, overwrite=True)[0]["error"].isna().all()


def test_an_unfinished_fit_is_not_taken_for_a_genes_result(paths, out):
    step = next(
        step for step in ratescape.fit_steps(paths[0], paths[0].with_suffix(".nwk"), "JC") if step.result
    )
    ratescape.save(step.result(), out / "fits/gene0.json")
    assert_refused("unfinished", paths, out)


@pytest.fixture
def namesakes(paths, tmp_path):
    """a/x.fasta and b/x.fasta."""
    for path, folder in zip(paths, "ab", strict=True):
        (tmp_path / folder).mkdir()
        for suffix in ".fasta", ".nwk":
            shutil.copy(path.with_suffix(suffix), tmp_path / folder / f"x{suffix}")
    return tmp_path / "a/x.fasta", tmp_path / "b/x.fasta"


def test_a_gene_keeps_its_name_when_a_namesake_arrives(namesakes, out, run):
    run(namesakes[1:])
    table, fitted = run(namesakes)
    assert fitted == 1 and list(table["gene"]) == list(pd.read_csv(out / "genes.csv")["gene"]) == ["a-x", "x"]
    assert run(namesakes[:1])[1] == run(namesakes[1:])[1] == run(namesakes)[1] == 0


def test_a_gene_that_changes_as_a_namesake_comes_or_goes_is_not_counted_twice(namesakes, out, run):
    a, b = namesakes
    run([a])
    a.write_text(a.read_text().replace("A", "C", 1))
    assert_refused("count twice", [a, b], out)
    run([a, b], overwrite=True)
    a.write_text(a.read_text().replace("A", "C", 1))
    assert_refused("a-x is from another alignment", [a], out)
    run([a], overwrite=True)
    assert list(pd.read_csv(out / "genes.csv")["gene"]) == ["a-x", "b-x"]


@pytest.mark.parametrize(
    ("name", "options"),
    [("given-trees", {"model": "K80+R2"}), ("defaults", {"model": None, "tree_suffix": None})],
)
def test_a_folder_of_the_first_release_resumes_whole(name, options, out, run):
    shutil.copytree(RELEASED / name, out)
    before, fits = pd.read_csv(out / "genes.csv"), contents(out / "fits")
    _, fitted = run([RELEASED / f"genes/{gene}.fasta" for gene in before["gene"]], **options)
    after = pd.read_csv(out / "genes.csv")
    assert fitted == 0 and contents(out / "fits") == fits
    pd.testing.assert_frame_equal(after[before.columns], before, rtol=1e-12)
    assert after["mean_rate"].tolist() == pytest.approx([1] * len(after))
    assert name == "defaults" or "bound of rate 0" in after["flags"][0]


def test_a_second_run_is_locked_out_until_the_first_stops(paths, out, run):
    first = ratescape.batch_steps(paths, out, model="JC", tree_suffix="nwk")
    next(first)
    with pytest.raises(InputError, match="Another batch is running"):
        run(paths, overwrite=True)
    first.close()
    assert run(paths)[1] == 2


HOLDS_ON = """
import sys, ratescape
from ratescape.analysis.workers import LocalWorkers
workers = LocalWorkers(1)
steps = ratescape.batch_steps(sys.argv[2:], sys.argv[1], model="JC", tree_suffix="nwk", executor=workers)
next(step for step in steps if step.fraction == 1)
workers.submit(exec, "import time; print('busy', flush=True); time.sleep(120)").result()
"""


def test_a_killed_batch_leaves_no_lock_and_no_workers(paths, out, run):
    with subprocess.Popen([sys.executable, "-c", HOLDS_ON, out, paths[0]], stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline() == b"busy\n"
            with pytest.raises(InputError, match="Another batch is running"):
                run(paths)
        finally:
            process.kill()
        process.communicate(timeout=60)  # the worker shares the pipe, which ends only once both are gone
    assert run(paths)[1] == 1


def test_a_killed_worker_costs_one_task_and_stopping_does_not_wait(tmp_path):
    os.mkfifo(started := tmp_path / "started")
    with LocalWorkers(1) as workers:
        killed, after = workers.submit(os._exit, 9), workers.submit(abs, -3)
        assert after.result() == 3 and "killed" in str(killed.exception())
        endless = workers.submit(exec, f"import time; open({str(started)!r}, 'w').close(); time.sleep(120)")
        started.read_text()
    assert "killed" in str(endless.exception())


def test_a_dask_cluster_that_loses_a_worker_gives_the_local_results(tmp_path):
    def hold_the_worker():
        Event("held").set()
        Event("released").wait()

    paths = write_genes(tmp_path, 4)
    local = ratescape.batch(paths, tmp_path / "local", model="HKY+R2", tree_suffix="nwk")
    study = ratescape.simulation.Study(
        "K80{3}",
        ratescape.RateDistribution([0, 1]),
        distances=[0.3],
        replicates=45,
        sites=200,
        methods=["free"],
    )
    with LocalCluster(n_workers=1, **LOOPBACK) as cluster, Client(cluster) as client:
        executor, holding = client.get_executor(pure=False), client.submit(hold_the_worker)
        Event("held").wait()
        steps = ratescape.batch_steps(
            paths, tmp_path / "dask", model="HKY+R2", tree_suffix="nwk", executor=executor
        )
        assert next(step for step in steps if step.result).fraction == 0
        cluster.sync(cluster.workers[0].restart)
        Event("released").set()
        holding.result()
        *_, last = steps
        pd.testing.assert_frame_equal(recover(study, executor=executor), recover(study), check_exact=True)
    pd.testing.assert_frame_equal(last.result(), local, check_exact=True)
    fits = [json.loads((tmp_path / run / "fits/gene3.json").read_text()) for run in ("local", "dask")]
    assert fits[0] == fits[1]


def test_a_cluster_with_no_workers_and_a_lost_one_are_named(paths, out, run, caplog):
    run(paths[:1])
    with (
        LocalCluster(n_workers=0, **LOOPBACK) as cluster,
        Client(cluster.scheduler_address, timeout=1) as client,
    ):
        steps = ratescape.batch_steps(
            paths, out, model="JC", tree_suffix="nwk", executor=client.get_executor()
        )
        submitted, waited, _ = islice((step for step in steps if step.result), 3)
        assert submitted.stage == waited.stage == "1 of 2 genes" and caplog.text.count("has no workers") == 1
        cluster.close()
        with pytest.raises(InputError, match=r"cluster.*was lost"):
            list(steps)
    assert list(pd.read_csv(out / "genes.csv")["gene"]) == ["gene0"]
