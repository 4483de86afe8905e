"""Process groups: who takes part, and the check that they all ask for the same thing."""

from __future__ import annotations

import importlib
import itertools
import os
import socket
import sys
import weakref
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from glassgrad._core import launchers
from glassgrad._core.devices import DeviceLike
from glassgrad._kernels import threads
from glassgrad.distributed import _meeting
from glassgrad.distributed._job import (
    DistError,
    Job,
    Ledger,
    Steps,
    Work,
    finishing,
    has_joined,
    join,
)
from glassgrad.distributed.constants import default_pg_timeout

_DESCRIPTION_BYTES = 128
_group_numbers = itertools.count(1)


class Backend(str):
    """PyTorch's backend names. MPI carries them all."""

    GLOO = "gloo"
    MPI = "mpi"
    NCCL = "nccl"
    UCC = "ucc"
    XCCL = "xccl"


class ProcessGroup:
    """The ranks that take part in a collective. Get one from `new_group` or `group.WORLD`."""

    def __init__(
        self, job: Job, comm: Any, number: int, ranks: list[int], backend: str, timeout: timedelta
    ) -> None:
        self._job = job
        self._comm = comm
        self._number = number
        self._ranks = ranks
        self._backend = backend
        self._timeout = timeout

    def rank(self) -> int:
        """This process's position in the group."""
        return self._ranks.index(self._job.rank)

    def size(self) -> int:
        """The number of ranks in the group."""
        return len(self._ranks)

    def __deepcopy__(self, memo: object) -> ProcessGroup:
        return self  # A copy of a layer talks to the same ranks.

    def _collectives_started(self) -> int:
        return self._job.ledger["collective", self._number]

    def _start(self, description: str, steps: Steps) -> Work:
        """Run `steps` as the next collective, once all ranks have given the same description."""
        key = ("collective", self._number)
        self._job.ledger[key] += 1
        count = self._job.ledger[key]

        def absent(ledgers: dict[int, Ledger]) -> list[int]:
            return [rank for rank in self._ranks if rank in ledgers and ledgers[rank][key] < count]

        steps = itertools.chain(self._agree(description), steps)
        return self._job.start(Work(self._job, description, steps, absent, self._timeout), key)

    def _agree(self, description: str) -> Steps:
        # MPI answers calls that do not match with a hang, or with garbage.
        mine = description.encode()[:_DESCRIPTION_BYTES].ljust(_DESCRIPTION_BYTES)
        heard = bytearray(_DESCRIPTION_BYTES * self.size())
        yield from finishing(self._comm.Iallgather(mine, heard), moving=False)
        if heard != mine * self.size():
            starts = range(0, len(heard), _DESCRIPTION_BYTES)
            calls = [heard[i : i + _DESCRIPTION_BYTES].decode().rstrip() for i in starts]
            other = next(rank for rank, call in enumerate(calls) if call != calls[0])
            raise DistError(
                f"The ranks disagree: rank {self._ranks[0]} called {calls[0]}, "
                f"but rank {self._ranks[other]} called {calls[other]}."
            )


class group:
    """Holds the default process group as `WORLD`, or None before `init_process_group`."""

    WORLD: ProcessGroup | None = None


class GroupMember:
    """Holds what `new_group` returns to the ranks that it leaves out."""

    NON_GROUP_MEMBER: Any = -100


def resolve(chosen: ProcessGroup | None) -> ProcessGroup:
    if chosen is None:
        if group.WORLD is None:
            raise ValueError(
                "Default process group has not been initialized, "
                "please make sure to call init_process_group."
            )
        return group.WORLD
    if not isinstance(chosen, ProcessGroup):
        raise ValueError(f"Expected a process group that this rank belongs to, but got {chosen!r}.")
    return chosen


def is_outside(chosen: ProcessGroup | None) -> bool:
    return isinstance(chosen, int) and chosen == GroupMember.NON_GROUP_MEMBER


def position(members: ProcessGroup, name: str, rank: int | None, group_rank: int | None) -> int:
    """The place in `members` of the rank given as either `name` or `group_name`."""
    if rank is not None and group_rank is None:
        return get_group_rank(members, rank)
    if rank is not None or group_rank is None:
        raise ValueError(f"Give exactly one of {name} and group_{name}.")
    get_global_rank(members, group_rank)
    return group_rank


def init_process_group(
    backend: str | None = None,
    init_method: str | None = None,
    timeout: timedelta | None = None,
    world_size: int = -1,
    rank: int = -1,
    store: object = None,
    group_name: str = "",
    pg_options: object = None,
    device_id: DeviceLike = None,
) -> None:
    """Join the ranks that `glassgrad run --nproc`, `mpiexec` or `srun` started.

    `rank` and `world_size`, where given, must be the launcher's. Without one, the processes of
    this machine that give the same `init_method`, or `MASTER_ADDR` and `MASTER_PORT`, form a job.
    """
    if group.WORLD is not None:
        raise ValueError("trying to initialize the default process group twice!")
    backend = _checked_backend(backend or Backend.MPI)
    timeout = _checked_timeout(timeout, default_pg_timeout)
    rank = int(os.environ.get("RANK", -1)) if rank == -1 else rank
    size = int(os.environ.get("WORLD_SIZE", -1)) if world_size == -1 else world_size
    started = has_joined() or "mpi4py.MPI" in sys.modules or launchers.has_launcher()
    job = join(None if started else _meet(init_method, rank, size, timeout))
    rank, size = job.rank if rank == -1 else rank, job.size if size == -1 else size
    if (rank, size) != (job.rank, job.size):
        raise ValueError(
            f"This process is meant to be rank {rank} of {size}, but MPI made it rank {job.rank} "
            f"of {job.size}. Start it with `glassgrad run --nproc {size}` (which needs MPICH), or "
            "with the mpiexec or srun of the MPI library that mpi4py uses."
        )
    world = ProcessGroup(job, job.world, 0, list(range(job.size)), backend, timeout)
    world._start("init_process_group()", iter(())).wait()
    if job.size > 1:
        _share_machine(job)
    group.WORLD = world


def _meet(method: str | None, rank: int, size: int, timeout: timedelta) -> socket.socket | None:
    """Find the other ranks of a job that has no launcher, if there are any."""
    if size <= 1:
        launchers.forget_launcher()
        return None
    if method in (None, "env://"):
        host, port = os.environ.get("MASTER_ADDR"), os.environ.get("MASTER_PORT")
        method = host and port and f"tcp://{host}:{port}"
    parent, _, siblings = os.environ.get(launchers.SPAWNED, "").partition(" ")
    if siblings == str(size):
        method = f"the children of process {parent}"
    elsewhere = not siblings and int(os.environ.get("LOCAL_WORLD_SIZE", size)) < size
    if not method or not 0 <= rank < size or elsewhere or os.name != "posix":
        raise ValueError(
            f"No launcher has started this process as one of {size} ranks. Start it with "
            f"`glassgrad run --nproc {size}`, mpiexec or srun. Or, on one machine with Linux or "
            f"macOS, give each process a rank from 0 to {size - 1} and the same init_method."
        )
    return _meeting.meet(method, rank, size, timeout.total_seconds())


def _share_machine(job: Job) -> None:
    machine = job.world.Split_type(job.mpi.COMM_TYPE_SHARED)
    job.on_one_machine = machine.size == job.size
    # Machines are numbered in the order of their first ranks.
    first = machine.bcast(job.rank)
    firsts = sorted(set(job.world.allgather(first)))
    local = machine.rank, machine.size, firsts.index(first), len(firsts)
    host = "localhost" if job.on_one_machine else job.world.bcast(socket.gethostname())
    variables = launchers.place(job.rank, job.size, *local) | launchers.address(host)
    launchers.set_defaults(variables)
    cores = launchers.usable_cores()
    rivals = sum(bool(cores & theirs) for theirs in machine.allgather(cores))
    machine.Free()
    if "OMP_NUM_THREADS" not in os.environ:
        _limit_threads(max(1, threads._usable_processors() // rivals))


def _limit_threads(share: int) -> None:
    threads.set_num_threads(min(threads.get_num_threads(), share))
    # For the libraries that load later, such as SciPy's BLAS.
    os.environ["OMP_NUM_THREADS"] = str(share)
    for pool in importlib.import_module("threadpoolctl").ThreadpoolController().lib_controllers:
        pool.set_num_threads(min(pool.num_threads, share))


def _checked_backend(backend: str) -> str:
    known = [name.lower() for name in vars(Backend) if name.isupper()]
    if any(part.rpartition(":")[2] not in known for part in backend.lower().split(",")):
        raise ValueError(f"Invalid backend: '{backend}'. Use one of {', '.join(known)}.")
    return backend.lower()


def _checked_timeout(timeout: timedelta | None, default: timedelta) -> timedelta:
    if timeout is not None and not isinstance(timeout, timedelta):
        raise TypeError(
            f"Expected timeout argument to be of type datetime.timedelta, got {timeout!r}"
        )
    return timeout or default


def new_group(
    ranks: Sequence[int] | None = None,
    timeout: timedelta | None = None,
    backend: str | None = None,
    pg_options: object = None,
) -> ProcessGroup:
    """Make a group of some ranks. Every rank calls this, member or not."""
    world = resolve(None)
    members = world._ranks if ranks is None else sorted(map(int, ranks))
    if len(set(members)) != len(members) or not set(members) <= set(world._ranks):
        raise ValueError(f"Expected distinct ranks from 0 to {world.size() - 1}, got {members}.")
    backend = _checked_backend(backend or world._backend)
    timeout = _checked_timeout(timeout, world._timeout)
    world._start(f"new_group({members})", iter(())).wait()
    number = next(_group_numbers)
    job = world._job
    comm = job.world.Split(0 if job.rank in members else job.mpi.UNDEFINED, job.rank)
    made = ProcessGroup(job, comm, number, members, backend, timeout)
    if comm:
        weakref.finalize(made, job.retire, comm).atexit = False
    return made if comm else GroupMember.NON_GROUP_MEMBER


def destroy_process_group(group: ProcessGroup | None = None) -> None:
    """Give up a group. This never waits for other ranks, so it is safe in a `finally` block.

    A subgroup works for as long as the program holds it, and is freed after that.
    """
    if not is_outside(group):
        _forget(resolve(group))


def _forget(members: ProcessGroup) -> None:
    if members is group.WORLD:
        group.WORLD = None


def is_available() -> bool:
    """Always True: only `init_process_group` needs mpi4py."""
    return True


def is_initialized() -> bool:
    """Whether there is a default process group."""
    return group.WORLD is not None


def get_rank(group: ProcessGroup | None = None) -> int:
    """This process's rank in the group, or -1 if it is not a member."""
    return -1 if is_outside(group) else resolve(group).rank()


def get_world_size(group: ProcessGroup | None = None) -> int:
    """The number of ranks in the group, or -1 if this process is not a member."""
    return -1 if is_outside(group) else resolve(group).size()


def get_backend(group: ProcessGroup | None = None) -> str:
    """The backend name that the group was made with."""
    return resolve(group)._backend


def get_process_group_ranks(group: ProcessGroup | None) -> list[int]:
    """The global ranks of the group's members."""
    return list(resolve(group)._ranks)


def get_group_rank(group: ProcessGroup, global_rank: int) -> int:
    """The position of a global rank in the group."""
    ranks = resolve(group)._ranks
    if global_rank not in ranks:
        raise ValueError(f"Global rank {global_rank} is not part of group {ranks}")
    return ranks.index(global_rank)


def get_global_rank(group: ProcessGroup, group_rank: int) -> int:
    """The global rank at a position in the group."""
    ranks = resolve(group)._ranks
    if not 0 <= group_rank < len(ranks):
        raise ValueError(f"Group rank {group_rank} is not part of group {ranks}")
    return ranks[group_rank]
