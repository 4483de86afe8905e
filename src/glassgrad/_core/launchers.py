"""The environment variables through which launchers tell a process its place."""

import io
import os
import stat
import sys

# Set by MPICH and its relatives, by Open MPI, and by Slurm's srun.
_LAUNCHERS = (
    {
        "RANK": "PMI_RANK",
        "WORLD_SIZE": "PMI_SIZE",
        "LOCAL_RANK": "MPI_LOCALRANKID",
        "LOCAL_WORLD_SIZE": "MPI_LOCALNRANKS",
    },
    {
        "RANK": "OMPI_COMM_WORLD_RANK",
        "WORLD_SIZE": "OMPI_COMM_WORLD_SIZE",
        "LOCAL_RANK": "OMPI_COMM_WORLD_LOCAL_RANK",
        "LOCAL_WORLD_SIZE": "OMPI_COMM_WORLD_LOCAL_SIZE",
    },
    {"RANK": "SLURM_PROCID", "WORLD_SIZE": "SLURM_STEP_NUM_TASKS", "LOCAL_RANK": "SLURM_LOCALID"},
)


# `multiprocessing.spawn` gives its children its process number and their count.
SPAWNED = "GLASSGRAD_SPAWNED"
_START_UP = ("PMI_", "PMIX_", "OMPI_COMM_WORLD_", "MPI_LOCAL")
_SIGNS_OF_A_LAUNCHER = ("PMI_RANK", "PMI_ID", "PMIX_RANK", "OMPI_COMM_WORLD_RANK", "PALS_RANKID")


def place(
    rank: int, size: int, local_rank: int, local_size: int, machine: int = 0, machines: int = 1
) -> dict[str, str]:
    """The variables with which torchrun tells a rank its place."""
    numbers = {
        "RANK": rank,
        "WORLD_SIZE": size,
        "LOCAL_RANK": local_rank,
        "LOCAL_WORLD_SIZE": local_size,
        "GROUP_RANK": machine,
        "GROUP_WORLD_SIZE": machines,
        "ROLE_RANK": rank,
        "ROLE_WORLD_SIZE": size,
    }
    return {name: str(number) for name, number in numbers.items()} | {"ROLE_NAME": "default"}


def address(host: str = "localhost") -> dict[str, str]:
    """Where torchrun's rank 0 would listen. Programs read it, but nothing listens there."""
    return {"MASTER_ADDR": host, "MASTER_PORT": "29500"}


def local_start_up(channel: int, rank: int, size: int) -> dict[str, str]:
    """What MPICH needs to start over the socket `channel`, on this machine alone."""
    return {
        "PMI_FD": str(channel),
        "PMI_RANK": str(rank),
        "PMI_SIZE": str(size),
        # Ranks talk through shared memory; whatever else MPICH opens stays on loopback.
        "UCX_TLS": "self,sm",
        "FI_PROVIDER": "tcp",
        "FI_TCP_IFACE": "lo" if sys.platform == "linux" else "lo0",
    }


def without_launcher() -> dict[str, str]:
    """The environment, less what would lead MPI to the launcher of an enclosing job."""
    return {k: v for k, v in os.environ.items() if not k.startswith((*_START_UP, SPAWNED))}


def forget_launcher() -> None:
    for name in [name for name in os.environ if name.startswith(_START_UP)]:
        del os.environ[name]


def has_launcher() -> bool:
    """Whether an MPI launcher is waiting for this process, and not just for its parent."""
    if SPAWNED in os.environ:
        return False
    if "PMI_FD" in os.environ:
        try:
            return stat.S_ISSOCK(os.fstat(int(os.environ["PMI_FD"])).st_mode)
        except OSError:
            return False
    in_step = os.environ.get("SLURM_STEP_NUM_TASKS", "1") != "1"
    return in_step or any(name in os.environ for name in _SIGNS_OF_A_LAUNCHER)


def set_defaults(variables: dict[str, str]) -> None:
    os.environ.update({k: v for k, v in variables.items() if k not in os.environ})


def flush_each_line() -> None:
    """A rank can be ended at any moment, because another has failed."""
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.write_through:
        sys.stdout.reconfigure(line_buffering=True)


def adopt_cluster_variables() -> None:
    """Set `RANK` and its kin under `mpiexec` or `srun`: programs read them before they join."""
    for names in _LAUNCHERS:
        if all(theirs in os.environ for theirs in names.values()):
            found = {ours: os.environ[theirs] for ours, theirs in names.items()}
            # A lone task is an ordinary run, and `RANK` would send it down its distributed path.
            if found["WORLD_SIZE"] != "1":
                set_defaults(found)
                flush_each_line()
                if found.get("LOCAL_WORLD_SIZE") == found["WORLD_SIZE"]:
                    rank, size = int(found["RANK"]), int(found["WORLD_SIZE"])
                    set_defaults(place(rank, size, rank, size) | address())
            return


def usable_cores() -> set[int]:
    if hasattr(os, "sched_getaffinity"):
        return os.sched_getaffinity(0)
    return set(range(os.cpu_count() or 1))


def is_torchelastic_launched() -> bool:
    """Return whether `glassgrad run --nproc` or `torchrun` started this process."""
    return "TORCHELASTIC_RUN_ID" in os.environ
