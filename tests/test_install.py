"""Requirements are pinned, and kernels run where the install and the home folder are read-only."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

import pytest

import ratescape

ROOT = Path(__file__).parents[1]
NOBODY = 65534
# Root may write anywhere, so it gives up its rights: after the imports, since Python may be in its home.
SCRIPT = f"""
import os, numba, platformdirs
numba.njit(lambda: 0)()
if os.geteuid() == 0:
    os.setgid({NOBODY})
    os.setuid({NOBODY})
from ratescape.tiny import double
print(double(21), double.stats.cache_hits.total())
"""
TINY = "from ratescape.runtime.jit import kernel\n\n@kernel\ndef double(x):\n    return 2 * x\n"


@pytest.fixture
def machine():
    """A folder with a read-only `site`, which holds the runtime and one kernel, and a read-only `home`."""
    with tempfile.TemporaryDirectory() as name:  # pytest's own folders are closed to other users
        folder, source = Path(name), Path(ratescape.__file__).parent
        package = folder / "site/ratescape"
        shutil.copytree(source / "runtime", package / "runtime", ignore=shutil.ignore_patterns("__pycache__"))
        (package / "__init__.py").touch()
        (package / "tiny.py").write_text(TINY)
        (folder / "home").mkdir()
        for path in (folder, *folder.rglob("*")):
            path.chmod(0o555)
        yield folder


def run_kernel(machine, **settings):
    """The kernel's answer, how many times it came from the cache, and what the user was told."""
    environment = {"HOME": machine / "home", "PYTHONPATH": machine / "site", "PATH": os.defpath, **settings}
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT], env=environment, cwd=machine, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return *map(int, done.stdout.split()), done.stderr


def test_with_nowhere_to_write_kernels_run_and_the_user_learns_the_remedy(machine):
    answer, hits, told = run_kernel(machine)
    assert (answer, hits) == (42, 0)
    assert "Set NUMBA_CACHE_DIR" in told
    assert not list(machine.rglob("*.nbi"))


@pytest.mark.parametrize("writable", ["home", "NUMBA_CACHE_DIR"])
def test_a_read_only_install_keeps_kernels_where_it_can(machine, writable):
    folder = machine / "home"
    folder.chmod(0o777)
    settings = {} if writable == "home" else {writable: folder / "chosen"}
    assert "Later runs reuse them" in run_kernel(machine, **settings)[2]
    (index,) = machine.rglob("*.nbi")
    assert index.is_relative_to(settings.get(writable, folder))
    if writable == "home":
        assert run_kernel(machine) == (42, 1, "")


def test_every_requirement_is_pinned_by_name_and_version_alone():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    groups = project["dependencies"], *project["optional-dependencies"].values()
    required = {re.match(r"[\w-]+", requirement)[0] for group in groups for requirement in group}
    pins = [line for line in (ROOT / "constraints.txt").read_text().splitlines() if not line.startswith("#")]
    assert all(re.fullmatch(r"[\w-]+==[\w.]+", pin) for pin in pins)
    assert required - {pin.partition("==")[0] for pin in pins} == {"ratescape"}
