"""The worker threads.

Each worker watches a mailbox: one word, which is IDLE, BUSY, ASLEEP or the address of a job.
A launcher posts its job, does part 0, and takes back whatever no worker has started. So it never
waits for a thread that is asleep, working for another launcher, or gone. The workers are system
threads that never touch the interpreter, and there is nothing to shut down.
"""

import ctypes
import os
import threading
from typing import Any

from numba import types

from glassgrad._kernels.native.jit import inline, native
from glassgrad._kernels.native.machine import (
    IS_X86,
    add_to_word,
    call,
    on_stack,
    pause,
    read_word,
    replace_word,
    write_word,
)
from glassgrad._kernels.threads import MAX_THREADS

# A millisecond or two: longer than the Python between two kernels of a training step.
SPINS_BEFORE_SLEEP = 1 << 15
SPINS_BEFORE_YIELD = 1 << 8

IDLE, BUSY, ASLEEP = 0, 1, 2
# Byte offsets. The pool is a header and then the mailboxes, each on cache lines of its own.
SLOT = 128
POOL_RUN, POOL_SIZE = 0, 8
BOX_LOCK, BOX_PART = 8, 16
JOB_TASK, JOB_ARGUMENTS, JOB_COUNT, JOB_PARTS, JOB_DONE, JOB_INVALID = range(0, 48, 8)

_WINDOWS = os.name == "nt"
FE_INVALID = 0x10 if _WINDOWS else 0x01
FE_DIVBYZERO = 0x08 if _WINDOWS else 0x04 if IS_X86 else 0x02
# Dividing by zero is how an infinite slope is born.
FE_NOTED = FE_INVALID | FE_DIVBYZERO
_test_flags = types.ExternalFunction("fetestexcept", types.intc(types.intc))
_clear_flags = types.ExternalFunction("feclearexcept", types.intc(types.intc))
_yield = types.ExternalFunction("SwitchToThread" if _WINDOWS else "sched_yield", types.intc())
_acquire = types.ExternalFunction("PyThread_acquire_lock", types.intc(types.int64, types.intc))
_release = types.ExternalFunction("PyThread_release_lock", types.void(types.int64))


@inline
def _do_part(job: int, part: int) -> None:
    count, parts = read_word(job + JOB_COUNT), read_word(job + JOB_PARTS)
    start, stop = count * part // parts, count * (part + 1) // parts
    if _test_flags(FE_NOTED):
        _clear_flags(FE_NOTED)
    call(read_word(job + JOB_TASK), (read_word(job + JOB_ARGUMENTS), part, start, stop))
    if _test_flags(FE_NOTED):
        write_word(job + JOB_INVALID, 1)


@inline
def _wait(spins: int) -> None:
    pause()
    if spins % SPINS_BEFORE_YIELD == 0:
        _yield()


def run(pool: int, task: int, arguments: int, count: int, parts: int) -> Any:
    """Do every part of a job. Return whether any made an invalid operation or divided by zero."""
    job = on_stack((task, arguments, count, parts, 0, 0))
    posted = 0
    while posted + 1 < min(parts, read_word(pool + POOL_SIZE)):
        box = pool + (posted + 1) * SLOT
        if not replace_word(box, IDLE, job):
            if not replace_word(box, ASLEEP, job):
                break
            _release(read_word(box + BOX_LOCK))
        posted += 1
    taken = 0
    for part in range(parts):
        if 0 < part <= posted and not replace_word(pool + part * SLOT, job, IDLE):
            taken += 1
        else:
            _do_part(job, part)
    spins = 0
    while read_word(job + JOB_DONE) < taken:
        spins += 1
        _wait(spins)
    return read_word(job + JOB_INVALID)


def serve(box: int) -> None:
    """A worker's whole life."""
    spins = 0
    while True:
        job = read_word(box)
        if job != IDLE and replace_word(box, job, BUSY):
            _do_part(job, read_word(box + BOX_PART))
            write_word(box, IDLE)
            # The job is on its launcher's stack, and may be gone as soon as this is counted.
            add_to_word(job + JOB_DONE, 1)
            spins = 0
        elif spins < SPINS_BEFORE_SLEEP:
            spins += 1
            _wait(spins)
        elif replace_word(box, IDLE, ASLEEP):
            _acquire(read_word(box + BOX_LOCK), 1)
            spins = 0


_run = native(run, "thread_launcher", types.int64)
_serve = native(serve, "thread_worker")


def _python_api(name: str, *args: int) -> int:
    prototype = ctypes.PYFUNCTYPE(ctypes.c_size_t, *[ctypes.c_size_t] * len(args))
    return int(prototype((name, ctypes.pythonapi))(*args))


def _store(address: int, value: int) -> None:
    ctypes.c_int64.from_address(address).value = value


class Pool:
    """The mailboxes of one process. `size` counts the launching thread too."""

    def __init__(self) -> None:
        # Never freed: workers may still be spinning while the interpreter shuts down.
        memory = _python_api("PyMem_RawCalloc", MAX_THREADS + 1, SLOT)
        if not memory:
            raise MemoryError("no memory for the thread pool")
        self.address = memory + -memory % SLOT
        self.size = 1
        self._growing = threading.Lock()
        _store(self.address + POOL_RUN, _run.address)

    def grow(self, size: int) -> None:
        """Start workers. If the system refuses one, launchers do its parts themselves."""
        with self._growing:
            while self.size < size:
                part = self.size
                box = self.address + part * SLOT
                # Counted first, so that a Ctrl-C here cannot lead to two workers at one mailbox.
                self.size += 1
                lock = _python_api("PyThread_allocate_lock")
                if lock:
                    _python_api("PyThread_acquire_lock", lock, 1)
                    _store(box + BOX_LOCK, lock)
                    _store(box + BOX_PART, part)
                    _python_api("PyThread_start_new_thread", _serve.address, box)
                _store(self.address + POOL_SIZE, self.size)


_pools: dict[int, Pool] = {}


def shared_pool() -> Pool:
    """This process's pool: the same one for threads that ask at once, a new one after a fork."""
    return _pools.setdefault(os.getpid(), Pool())


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pools.clear)
