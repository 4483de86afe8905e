"""The environment variables through which launchers tell a process its place."""

import os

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


def place(rank: int, size: int, local_rank: int, local_size: int) -> dict[str, str]:
    """The variables that PyTorch programs read."""
    return {
        "RANK": str(rank),
        "WORLD_SIZE": str(size),
        "LOCAL_RANK": str(local_rank),
        "LOCAL_WORLD_SIZE": str(local_size),
    }


def adopt_cluster_variables() -> None:
    """Set `RANK` and its kin under `mpiexec` or `srun`: programs read them before they join."""
    for names in _LAUNCHERS:
        if all(theirs in os.environ for theirs in names.values()):
            # A lone task is an ordinary run, and `RANK` would send it down its distributed path.
            if os.environ[names["WORLD_SIZE"]] != "1":
                for ours, theirs in names.items():
                    os.environ.setdefault(ours, os.environ[theirs])
            return


def usable_cores() -> set[int]:
    if hasattr(os, "sched_getaffinity"):
        return os.sched_getaffinity(0)
    return set(range(os.cpu_count() or 1))


def is_torchelastic_launched() -> bool:
    """Return whether PyTorch's `torchrun` started this process."""
    return "TORCHELASTIC_RUN_ID" in os.environ
