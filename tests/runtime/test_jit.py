"""The cache of compiled kernels. A fresh import starts from what is on disk, as a new process does."""

import importlib
import os
import subprocess
import sys

import numba
import pytest

from ratescape.runtime import jit

KERNEL = "from ratescape.runtime.jit import kernel\n{}\n@kernel\ndef {}(x):\n    return {}\n"
MODULES = {
    "tiny_constants": "OFFSET = 1\n",
    "tiny_callee": KERNEL.format("", "scale", "2 * x"),
    "tiny_caller": KERNEL.format(
        "from tiny_callee import scale\nfrom tiny_constants import OFFSET", "answer", "scale(x) + OFFSET"
    ),
}


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Returns a function that gives the kernel's answer, and whether its code came from the cache."""
    for name, text in MODULES.items():
        (tmp_path / f"{name}.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(jit, "_cache_folder", lambda: tmp_path / "cache")

    def forget():
        jit._fingerprint.cache_clear()
        jit._processor.cache_clear()
        for name in MODULES:
            sys.modules.pop(name, None)

    def start(value=10):
        forget()
        answer = importlib.import_module("tiny_caller").answer
        return answer(value), bool(answer.stats.cache_hits)

    yield start
    forget()


def zero_the_machine_code(content):
    middle = len(content) // 3
    return content[:middle] + bytes(40) + content[middle + 40 :]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("damage", [lambda _: b"", lambda content: content[:50], zero_the_machine_code])
def test_damaged_files_are_compiled_again_and_mended(suffix, damage, start, tmp_path):
    assert start() == (21, False)
    for path in tmp_path.rglob(f"*.{suffix}"):
        path.write_bytes(damage(path.read_bytes()))
    assert [start(), start()] == [(21, False), (21, True)]


def test_code_saved_under_another_entrys_name_is_not_run(start, tmp_path):
    assert [start(10), start(0.25)] == [(21, False), (1.5, False)]
    for_integers, for_floats = sorted(tmp_path.rglob("*answer*.nbc"))
    for_floats.write_bytes(for_integers.read_bytes())
    assert start(0.25) == (1.5, False)


@pytest.mark.parametrize(
    ("module", "old", "new", "answer"), [("tiny_callee", "2", "3", 31), ("tiny_constants", "1", "5", 25)]
)
def test_a_change_to_what_a_kernel_imports_is_noticed(module, old, new, answer, start, tmp_path):
    assert [start(), start()] == [(21, False), (21, True)]
    (tmp_path / f"{module}.py").write_text(MODULES[module].replace(old, new))
    assert start() == (answer, False)


@pytest.mark.parametrize(("setting", "value"), [("CPU_NAME", "another"), ("CPU_FEATURES", "+another")])
def test_each_kind_of_processor_has_its_own_folder(setting, value, start, tmp_path, monkeypatch):
    start()
    assert not jit.is_first_use()
    monkeypatch.setattr(numba.config, setting, value)
    jit._processor.cache_clear()
    assert jit.is_first_use() and start() == (21, False)
    assert len(list((tmp_path / "cache").iterdir())) == 2


def test_without_the_compiler_the_command_says_why_it_cannot_run():
    command = [sys.executable, "-m", "ratescape_explorer.cli", "fit", "genes.fasta"]
    done = subprocess.run(
        command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, capture_output=True, text=True
    )
    assert done.returncode == 2 and done.stderr.startswith("ratescape: NUMBA_DISABLE_JIT is set")
