import os
import threading

import pytest

import ratescape
from ratescape.likelihood import tree_likelihood
from ratescape.runtime import threads
from ratescape.runtime.cores import usable_cores

V1, V2 = "3:cpuset:/\n2:cpu,cpuacct:/job/step\n", "0::/job/step\n"


def version_1(group, quota):
    return {
        f"cpu,cpuacct/{group}cpu.cfs_{name}_us": f"{value}\n"
        for name, value in [("quota", quota), ("period", 100)]
    }


@pytest.mark.parametrize(
    ("groups", "files", "variables", "cores"),
    [
        (None, {}, {}, 28),
        (V2, {"job/step/cpu.max": "max 100\n"}, {}, 28),
        (V2, {"job/step/cpu.max": "250 100\n"}, {}, 3),
        (V2, {"job/step/cpu.max": "800 100\n", "job/cpu.max": "400 100\n"}, {}, 4),
        (V2, {"cpu.max": "50 100\n"}, {}, 1),
        (V1, version_1("job/step/", -1), {}, 28),
        (V1, version_1("job/step/", 600), {}, 6),
        (V1, version_1("", 200), {}, 2),  # a container sees its own group as the top
        (V2, {}, {"SLURM_CPUS_PER_TASK": "4", "SLURM_CPUS_ON_NODE": "16"}, 4),
        (V2, {}, {"SLURM_CPUS_ON_NODE": "16"}, 16),
        (V2, {}, {"SLURM_CPUS_PER_TASK": "64"}, 28),
        ("junk", {}, {"SLURM_CPUS_PER_TASK": "many"}, 28),
    ],
)
def test_quotas_bound_the_cores(groups, files, variables, cores, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(28), raising=False)
    monkeypatch.setattr(os, "environ", variables)
    texts = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (texts | ({"proc/self/cgroup": groups} if groups else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert usable_cores(tmp_path) == cores


def test_there_are_never_more_threads_than_cores(monkeypatch):
    monkeypatch.setattr(threads, "_threads", 1)
    ratescape.set_threads(10_000)
    assert threads.thread_count() == usable_cores()


def test_many_cores_cause_no_refusal_and_use_only_spare_memory(monkeypatch, tmp_path):
    monkeypatch.setattr(threads, "_threads", 1)
    alone = ratescape.fit(*ratescape.example("16s-200"), "JC+G4{1}", "fixed")
    needed = tree_likelihood.estimated_memory(alone.inputs.patterns, 5)
    monkeypatch.setenv("RATESCAPE_MAX_MEMORY_BYTES", str(needed))
    monkeypatch.setattr(threads, "_threads", 64)
    assert [threads.threads_within_memory(needed - spare, 10) for spare in (-5, 9, 25, 9999)] == [1, 1, 3, 64]

    crowded = ratescape.fit(*ratescape.example("16s-200"), "JC+G4{1}", "fixed")
    ratescape.save(crowded, tmp_path / "fit.json")
    assert ratescape.load(tmp_path / "fit.json").log_likelihood == alone.log_likelihood
    workers = crowded.curves.likelihood._run(lambda *_: threading.get_ident(), 0, 500)
    assert {worker for _, worker in workers} == {threading.get_ident()}
