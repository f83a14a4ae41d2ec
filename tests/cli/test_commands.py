import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import ratescape
from genes import write_genes
from input_cases import CASES, INPUTS, case_id
from ratescape_explorer.cli import main

COMMAND = [sys.executable, "-m", "ratescape_explorer.cli"]
CLEAN = [INPUTS / "clean.fasta", "--tree", INPUTS / "clean.nwk"]


@pytest.fixture
def run(capsys):
    def run(*arguments):
        status = main(list(map(str, arguments)))
        return status, *capsys.readouterr()

    return run


@pytest.mark.parametrize("case", CASES, ids=case_id)
def test_files_as_people_save_them(case, run):
    files = INPUTS / case["alignment"], "--tree", INPUTS / case["tree"]
    status, out, err = run("fit", *files, "--model", "JC", "--branch-lengths", "fixed", "--json")
    if case["expected"] == "same":
        assert status == 0 and json.loads(out)["log_likelihood"] == pytest.approx(-638.6740659665, abs=1e-8)
    else:
        assert (status, out) == (2, "") and re.search(case["message_regex"], err)
        assert err.count("\n") == 1 and (case["alignment"] in err or case["tree"] in err)


def test_json_has_the_documented_keys(run):
    fit = json.loads(run("fit", *CLEAN, "--json", "--intervals")[1])
    assert {"log_likelihood", "rates", "weights", "n_parameters", "converged", "tree", "intervals"} <= set(
        fit
    )
    assert set(fit["iqtree"]) == {"model", "tree"} and fit["name"] in fit["choice"]
    scan = json.loads(run("scan", *CLEAN, "--max-classes", "2", "--model", "hky", "--json")[1])
    assert [each["name"] for each in scan["fits"]] == ["R1", "R2", "I", "G4", "I+G4", "GC"]
    assert {"log_likelihood", "rates", "weights", "gap"} <= set(scan["npmle"]) and "bic" in scan["fits"][0]


def test_the_summary_leads_with_a_sentence(run):
    status, out, _ = run("scan", *CLEAN, "--max-classes", "3", "--intervals")
    assert (
        status == 0
        and out.startswith("At most")
        and "Under GTR+FO" in out
        and "lowest BIC" in out
        and "95%" in out
    )


def test_out_writes_everything_once(run, tmp_path):
    out = tmp_path / "résultats d'été"
    assert run("fit", *CLEAN, "--model", "HKY+R2", "--out", out, "--report")[0] == 0
    saved = ratescape.load(out / "fit.json")
    assert pd.read_csv(out / "sites.csv")["log_likelihood"].sum() == pytest.approx(saved.log_likelihood)
    assert (out / "tree.nwk").read_text() == saved.tree + "\n" and (out / "report.html").exists()
    status, printed, err = run("fit", *CLEAN, "--model", "JC", "--out", out)
    assert (
        (status, printed) == (2, "")
        and "--overwrite" in err
        and ratescape.load(out / "fit.json").name == "R2"
    )
    assert run("fit", *CLEAN, "--model", "JC", "--out", out, "--overwrite")[0] == 0
    assert ratescape.load(out / "fit.json").model == "JC" and not (out / "report.html").exists()


def test_the_ways_out_of_a_refusal_work(run):
    assert (
        run("fit", INPUTS / "clean.fasta", "--tree", INPUTS / "r10.nwk", "--model", "JC", "--shared-taxa")[0]
        == 0
    )
    assert (
        run(
            "fit", INPUTS / "clean.fasta", "--tree", INPUTS / "r16.nwk", "--model", "JC", "--tree-index", "2"
        )[0]
        == 0
    )


def test_batch_in_local_processes(run, tmp_path):
    paths = [*write_genes(tmp_path, 2), tmp_path / "missing.fasta"]
    status, out, err = run(
        "batch", *paths, "--out", tmp_path / "out", "--model", "K80+G4", "--threads", "1", "--json"
    )
    genes = json.loads(out)["genes"]
    assert status == 1 and "missing.fasta" in err and "cannot open" in genes[2]["error"]
    assert genes[0]["log_likelihood"] == pytest.approx(
        ratescape.fit(paths[0], model="K80+G4").log_likelihood, abs=1e-9
    )
    ratescape.set_threads(None)


@pytest.fixture
def stop_midway(monkeypatch):
    """Ctrl-C comes as soon as a fit has a first result."""
    fit_steps = ratescape.fit_steps

    def interrupted_steps(*arguments, **options):
        for step in fit_steps(*arguments, **options):
            if step.result:
                signal.raise_signal(signal.SIGINT)
            yield step

    return lambda: monkeypatch.setattr(ratescape, "fit_steps", interrupted_steps)


@pytest.mark.parametrize(("out", "name"), [([], "ratescape-stopped-*"), (["--out", "."], "fit.json")])
def test_ctrl_c_saves_the_best_fit_so_far(out, name, run, stop_midway, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    stop_midway()
    status, printed, _ = run("fit", *CLEAN, "--model", "GTR+R3", "--json", *out)
    (path,) = tmp_path.glob(name)
    saved = ratescape.load(path)
    assert status == 130 and not saved.finished
    assert saved.log_likelihood == json.loads(printed)["log_likelihood"]


def test_a_stopped_fit_does_not_replace_a_finished_one(run, stop_midway, tmp_path):
    run("fit", *CLEAN, "--model", "JC", "--out", tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    stop_midway()
    status, _, err = run("fit", *CLEAN, "--model", "GTR+R3", "--out", tmp_path, "--overwrite")
    assert status == 130 and {path: path.read_bytes() for path in before} == before
    (stopped,) = set(tmp_path.iterdir()) - set(before)
    assert stopped.name in err and not ratescape.load(stopped).finished


def test_sigterm_just_after_the_fit_is_saved_leaves_it_without_older_files(run, tmp_path):
    script = (
        "import signal, sys; from ratescape_explorer.cli import output, run;"
        "output.tell = lambda _: signal.raise_signal(signal.SIGTERM); sys.exit(run())"
    )
    run("fit", *CLEAN, "--model", "JC", "--out", tmp_path)
    arguments = ["fit", *CLEAN, "--model", "K80", "--out", tmp_path, "--overwrite"]
    done = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)
    assert done.returncode == 130 and "Under K80" in done.stdout and "Traceback" not in done.stderr
    assert [ratescape.load(path).model for path in tmp_path.iterdir()] == ["K80"]


def test_a_fit_loads_no_user_interface_and_survives_an_ascii_terminal():
    script = "import sys; from ratescape_explorer.cli import main; main(sys.argv[1:]); print(*sys.modules)"
    arguments = ["fit", INPUTS / "pipes.fasta", "--tree", INPUTS / "pipes.nwk", "--model", "HKY+R2"]
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, text=True, env=environment
    )
    assert "Under HKY" in done.stdout
    assert not {"panel", "bokeh", "holoviews", "pandas", "scipy.optimize"} & set(done.stdout.split())


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize(("stream", "status"), [("stdout", 2), ("stderr", 0)])
def test_a_full_log_does_not_cost_the_files(stream, status, tmp_path):
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([*COMMAND, "fit", *CLEAN, "--model", "JC", "--out", tmp_path], **{stream: full})
    assert done.returncode == status and (tmp_path / "sites.csv").exists()


def test_an_example_can_be_fitted_by_its_paths(run):
    alignment, tree = run("example", "primates")[1].splitlines()
    assert run("fit", alignment, "--tree", tree, "--model", "JC+I+R2{.5,?,.5,?}", "--intervals")[0] == 0
    assert run("example", "apes")[0] == 2


@pytest.mark.parametrize("command", [("fit",), ("scan", "--max-classes", "2")])
def test_adequacy_is_printed_and_in_the_json(run, command):
    arguments = *command, *CLEAN, "--model", "JC", "--adequacy"
    adequacy = json.loads(run(*arguments, "--json")[1])["adequacy"]
    assert adequacy["replicates"] == 100 and adequacy["rejected"] == (adequacy["p_value"] <= 0.05)
    assert list(adequacy["statistics"][0]) == ["statistic", "observed", "low", "high", "p_value"]
    assert "produced these data" in " ".join(run(*arguments)[1].split())
