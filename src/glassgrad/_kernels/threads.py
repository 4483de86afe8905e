"""How many threads kernels use."""

import math
import operator
import os
from pathlib import Path

import numpy as np

MAX_THREADS = 256

_count = 0  # Not decided yet.
# The same, where native code reads it.
COUNT = np.ones(1, np.int64)


def get_num_threads() -> int:
    """Return the number of threads that a kernel may use."""
    global _count
    if not _count:
        COUNT[0] = _count = min(_requested_threads() or _usable_processors(), MAX_THREADS)
    return _count


def set_num_threads(count: int, /) -> None:
    """Set the number of threads that a kernel may use, for the whole process."""
    global _count
    if isinstance(count, bool) or not hasattr(count, "__index__"):
        raise RuntimeError(f"set_num_threads expects an int, but got {type(count).__name__}")
    if count < 1:
        raise RuntimeError(f"set_num_threads expects a positive integer, but got {count}")
    COUNT[0] = _count = min(operator.index(count), MAX_THREADS)


def _requested_threads() -> int:
    first = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return int(first) if first.isdecimal() else 0


def _usable_processors() -> int:
    if not hasattr(os, "sched_getaffinity"):
        return os.cpu_count() or 1
    allowed = os.sched_getaffinity(0)
    # Two hardware threads of one core share its vector units, so they count once.
    topology = "/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list"
    cores = len({_read(Path(topology.format(cpu))) or cpu for cpu in allowed})
    quota = _cgroup_quota(Path("/sys/fs/cgroup"), _read(Path("/proc/self/cgroup")))
    return max(1, int(min(cores, quota)))


def _cgroup_quota(root: Path, membership: str) -> float:
    """The processors' worth of time that the tightest enclosing control group allows."""
    limits = []
    for line in ("0::/", *membership.splitlines()):
        own = Path(line.split(":", 2)[-1].lstrip("/"))
        controllers = line.partition(":")[2].partition(":")[0]
        for group in (own, *own.parents) if not controllers else ():
            limits.append(_read(root / group / "cpu.max"))
        for group in (own, *own.parents) if "cpu" in controllers.split(",") else (Path(),):
            first = root / "cpu" / group  # The first version has a tree for each controller.
            limits.append(" ".join(_read(first / f"cpu.cfs_{n}_us") for n in ("quota", "period")))
    quota = math.inf
    for limit in limits:
        allowed, _, period = limit.partition(" ")
        if allowed.isdecimal() and period.isdecimal() and int(period):
            quota = min(quota, int(allowed) / int(period))
    return quota


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""
