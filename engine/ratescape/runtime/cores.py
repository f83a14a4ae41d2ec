"""How many cores this process may use: in a container or a SLURM job, fewer than the machine has."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def usable_cores(root: Path = Path("/")) -> int:
    """`root` is the folder that holds `proc` and `sys`."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    slurm = os.environ.get("SLURM_CPUS_PER_TASK") or os.environ.get("SLURM_CPUS_ON_NODE", "")
    allowances = [cores, int(slurm) if slurm.isdecimal() else 0, *map(_quota, _control_groups(root))]
    return min(allowance for allowance in allowances if allowance > 0)


def _control_groups(root: Path) -> Iterator[Path]:
    """The folders of this process's Linux control groups and of those above them, whose quotas bind too."""
    with suppress(OSError, ValueError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or "cpu" in controllers.split(","):  # version 2 names no controllers
                group = Path(path.lstrip("/"))
                yield from (root / "sys/fs/cgroup" / controllers / each for each in (group, *group.parents))


def _quota(group: Path) -> int:
    """In cores, rounded up, or 0 for none. Version 2 keeps it in one file, and version 1 in two."""
    for names in ["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]:
        with suppress(OSError, ValueError):
            quota, period = map(int, " ".join((group / name).read_text() for name in names).split())
            return max(math.ceil(quota / period), 0)
    return 0
