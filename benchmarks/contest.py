"""Run ratescape and IQ-TREE on the same files, two threads each, and compare."""

import json
import os
import re
import subprocess
import sys
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ratescape
from inputs import SCRATCH, DataSet

THREADS = "2"
COMMAND = str(Path(sys.executable).with_name("ratescape"))
SETTINGS = {"default": [], "-blmin 1e-12": ["-blmin", "1e-12"]}
EQUAL = 0.01  # log-likelihoods this close count as equal
Row = dict[str, Any]
# A child's peak memory starts from its parent's, so a small process starts it and reports.
_LAUNCHER = """
import os, subprocess, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:]).pid, 0)
print(f"\\n{time.perf_counter() - start} {usage.ru_maxrss / 1024}")
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float
    log_likelihood: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB, {self.log_likelihood:.2f}"


def process(command: list[Any], **environment: str) -> tuple[float, float, str]:
    """Wall time, peak memory in MB, and standard output."""
    launch = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
    done = subprocess.run(launch, capture_output=True, text=True, env=os.environ | environment, check=True)
    output, _, usage = done.stdout.rstrip().rpartition("\n")
    seconds, megabytes = map(float, usage.split())
    return seconds, megabytes, output


def ours(*arguments: Any) -> tuple[Run, dict[str, Any]]:
    """The median of three whole processes, or one if it is long. The first call compiles beforehand."""
    runs = [process([COMMAND, *arguments, "--threads", THREADS, "--json"])]
    if runs[0][0] < 30:
        runs += [process([COMMAND, *arguments, "--threads", THREADS, "--json"]) for _ in range(2)]
    seconds, megabytes, output = sorted(runs)[len(runs) // 2]
    result = json.loads(output)
    return Run(seconds, megabytes, result.get("npmle", result)["log_likelihood"]), result


def warm(work: Callable[[], object]) -> float:
    """The median of three calls in this process, after one that is not timed."""
    ratescape.set_threads(int(THREADS))
    times = []
    for _ in range(4):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return sorted(times[1:])[1]


def peer(options: Namespace, data: DataSet, *arguments: Any) -> Run:
    prefix = SCRATCH / "peer"
    common = [
        "-s",
        data.alignment,
        "-T",
        THREADS,
        "-keep-ident",
        "-seed",
        1,
        "-pre",
        prefix,
        "-redo",
        "-quiet",
    ]
    seconds, megabytes, _ = process([options.iqtree, *common, *arguments])
    report = prefix.with_suffix(".iqtree").read_text()
    return Run(seconds, megabytes, float(re.findall(r"Log-likelihood of the tree: (\S+)", report)[0]))


def same_freqs(model: str, result: dict[str, Any]) -> str:
    """IQ-TREE 2.0 counts gaps towards `+F`, which is another model. It gets our counts instead."""
    return model.replace("+F+", f"+F{{{','.join(map(repr, result['freqs']))}}}+")


def confirmation(options: Namespace, data: DataSet, result: dict[str, Any]) -> float:
    """How far IQ-TREE's score of the exported fit is from ours."""
    tree = SCRATCH / "exported.nwk"
    tree.write_text(result["iqtree"]["tree"])
    scored = peer(options, data, "-te", tree, "-m", result["iqtree"]["model"], "-blfix", "-blmin", "1e-12")
    return abs(scored.log_likelihood - result["log_likelihood"])


def contest(
    options: Namespace,
    data: DataSet,
    model: str,
    lengths: str,
    *,
    target: float | None,
    warm_target: float | None,
    memory: bool = False,
) -> Iterator[Row]:
    """One fit as a command and in a warm process, against both settings of IQ-TREE."""
    work = f"`{model}`, lengths {lengths}, {data.name}"
    mine, result = ours(
        "fit", data.alignment, "--tree", data.tree, "--model", model, "--branch-lengths", lengths
    )
    in_python = warm(lambda: ratescape.fit(data.alignment, data.tree, model, lengths))
    difference = confirmation(options, data, result)
    measured = f"{mine}; warm {in_python:.3f} s; IQ-TREE scores it within {difference:.4f}"
    yield {"work": work, "measured": measured, "target": "confirmed within 0.01", "met": difference < 0.01}
    for setting, flags in SETTINGS.items():
        theirs = peer(
            options,
            data,
            "-te",
            data.tree,
            "-m",
            same_freqs(model, result),
            *["-blscale"] * (lengths == "fixed"),
            *flags,
        )
        ratio, warm_ratio = theirs.seconds / mine.seconds, theirs.seconds / in_python
        goals = [f"{target}x"] * bool(target) + [f"{warm_target}x warm"] * bool(warm_target)
        yield {
            "work": f"… IQ-TREE, {setting}",
            "measured": f"{theirs}: {ratio:.1f}x, warm {warm_ratio:.1f}x",
            "target": ", ".join([*goals, *["no more memory"] * memory, "no lower likelihood"]),
            "met": ratio >= (target or 0)
            and warm_ratio >= (warm_target or 0)
            and (not memory or mine.megabytes <= theirs.megabytes)
            and mine.log_likelihood > theirs.log_likelihood - EQUAL,
        }
