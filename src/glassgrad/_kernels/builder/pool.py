"""The worker threads.

Each worker watches a mailbox: one word, which is IDLE, BUSY, ASLEEP or the address of a job.
A launcher posts its job, does part 0, and takes back whatever no worker has started. So it never
waits for a thread that is asleep, working for another launcher, or gone. The workers are system
threads that never touch the interpreter, and there is nothing to shut down.

A job is `task(arguments, part, start, stop)` on even pieces of `range(count)`.
"""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager

from glassgrad._kernels.builder.flow import (
    Memory,
    Stack,
    load,
    otherwise,
    pointer,
    repeat,
    span,
    store,
    when,
)
from glassgrad._kernels.builder.linker import (
    IS_ARM,
    IS_X86,
    Routine,
    call_address,
    call_c,
    outside,
    parameters,
    writing_into,
)
from glassgrad._kernels.builder.objects import python_api
from glassgrad._kernels.builder.values import (
    BOOL,
    INT,
    WORD,
    Function,
    Operand,
    Value,
    Variable,
    as_value,
    call_by_name,
    constant,
    emit,
    instruction,
    smaller,
    writing,
)
from glassgrad._kernels.threads import COUNT, MAX_THREADS, get_num_threads

# A millisecond or two: longer than the Python between two kernels of a training step.
SPINS_BEFORE_SLEEP = 1 << 15
SPINS_BEFORE_YIELD = 1 << 8

IDLE, BUSY, ASLEEP = 0, 1, 2
# The pool is a header and then the mailboxes, each on cache lines of its own. These are words.
SLOT = 16
POOL_WORKERS = 1
BOX_LOCK, BOX_PART = 1, 2
JOB_TASK, JOB_ARGUMENTS, JOB_COUNT, JOB_PARTS, JOB_DONE, JOB_FLAGS = range(6)

_WINDOWS = os.name == "nt"
# The C library's flags: an invalid operation makes a NaN, and the other two an infinity.
INVALID, _INFINITE = (0x10, 0x0C) if _WINDOWS else (0x01, 0x0C if IS_X86 else 0x06)
_NOTED = constant(INVALID | _INFINITE, INT)

# Never freed: workers may still be spinning while the interpreter shuts down.
_BYTES = 8 * SLOT * MAX_THREADS
_memory = python_api("PyMem_RawCalloc", *[ctypes.c_size_t] * 3)(1, _BYTES + 8 * SLOT)
ADDRESS: int = _memory + -_memory % (8 * SLOT)
get_num_threads()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: ctypes.memset(ADDRESS + 8, 0, _BYTES - 8))


def _pool() -> Memory:
    return Memory(outside("pool", ADDRESS))


def _read(address: Value) -> Value:
    """The word at `address`, and with it all that its writer wrote before."""
    return instruction(f"load atomic i64, {pointer(address)} acquire, align 8", WORD)


def _write(address: Value, value: Operand) -> None:
    emit(f"store atomic {as_value(value).typed}, {pointer(address)} release, align 8")


def _update(how: str, address: Value, value: Operand) -> None:
    instruction(f"atomicrmw {how} {pointer(address)}, {as_value(value).typed} acq_rel", WORD)


def _replace(address: Value, old: Operand, new: Operand) -> Value:
    """Write `new` if the word is `old`, in one step. Return whether it was."""
    words = f"{as_value(old).typed}, {as_value(new).typed}"
    outcome = instruction(f"cmpxchg {pointer(address)}, {words} acq_rel acquire", WORD)
    return instruction(f"extractvalue {{i64, i1}} {outcome.text}, 1", BOOL)


def _wait(spins: Variable) -> None:
    if IS_X86:
        call_by_name("llvm.x86.sse2.pause", None)
    elif IS_ARM:
        call_by_name("llvm.aarch64.isb", None, constant(15, INT))
    spins.set(spins + 1)
    with when(spins % SPINS_BEFORE_YIELD == 0):
        call_c(*(("_sleep", 0) if _WINDOWS else ("sched_yield",)), result=INT)


def take_flags() -> Value:
    """The flags of the NaNs and infinities that this thread has made since the last call."""
    flags = call_c("fetestexcept", _NOTED, result=INT)
    with when(flags != 0):
        call_c("feclearexcept", _NOTED, result=INT)
    return flags.to(WORD)


def _do_part(job: Memory, part: Value) -> None:
    count, parts = job[JOB_COUNT], job[JOB_PARTS]
    start, stop = count * part // parts, count * (part + 1) // parts
    call_address(job[JOB_TASK], job[JOB_ARGUMENTS], part, start, stop)


@Routine
def _serve(box: Value) -> None:
    """A worker's whole life."""
    spins = Variable(0)
    take_flags()
    with repeat():
        posted = _read(box)
        with when(posted != IDLE), when(_replace(box, posted, BUSY)):
            job = Memory(posted)
            _do_part(job, Memory(box)[BOX_PART])
            _update("or", job.at(JOB_FLAGS), take_flags())
            _write(box, IDLE)
            # The job is on its launcher's stack, and may be gone as soon as this is counted.
            _update("add", job.at(JOB_DONE), 1)
            spins.set(0)
        _wait(spins)
        with when(spins >= SPINS_BEFORE_SLEEP), when(_replace(box, IDLE, ASLEEP)):
            call_c("PyThread_acquire_lock", Memory(box)[BOX_LOCK], 1, result=INT)
            spins.set(0)


@Routine
def _hire(parts: Value) -> None:
    """Start workers, under the GIL. If the system refuses one, launchers do its parts."""
    pool = _pool()
    for part in span(pool[POOL_WORKERS] + 1, smaller(parts, MAX_THREADS)):
        box, lock = pool.from_(part * SLOT), call_c("PyThread_allocate_lock")
        with when(lock != 0):
            call_c("PyThread_acquire_lock", lock, 1, result=INT)
            box[BOX_LOCK], box[BOX_PART] = lock, part
            call_c("PyThread_start_new_thread", _serve.value, box.address)
        _write(pool.at(POOL_WORKERS), part)


@Routine
def _run(task: Value, arguments: Value, count: Value, parts: Value) -> None:
    """Do every part of a job. What the workers' processors flag, this one's does."""
    pool, job, posted = _pool(), Stack(6), Variable(0)
    for field, value in enumerate((task, arguments, count, parts, constant(0), constant(0))):
        job[field] = value
    with repeat() as leave:
        leave(posted >= smaller(parts - 1, _read(pool.at(POOL_WORKERS))))
        box = pool.from_((posted + 1) * SLOT)
        with when(~_replace(box.address, IDLE, job.address)):
            leave(~_replace(box.address, ASLEEP, job.address))
            call_c("PyThread_release_lock", box[BOX_LOCK], result=None)
        posted.set(posted + 1)
    taken, spins = Variable(0), Variable(0)
    for part in span(parts):
        mine = Variable(True)
        with when((part > 0) & (part <= posted)):
            mine.set(_replace(pool.at(part * SLOT), job.address, IDLE))
        with when(mine):
            _do_part(job, part)
            otherwise()
            taken.set(taken + 1)
    with repeat() as leave:
        leave(_read(job.at(JOB_DONE)) >= taken)
        _wait(spins)
    with when(job[JOB_FLAGS] != 0):
        call_c("feraiseexcept", job[JOB_FLAGS].to(INT), result=INT)


@Routine
def _share(task: Value, arguments: Value, count: Value, grains: Value) -> None:
    parts = smaller(smaller(grains, count), load(outside("threads", COUNT.ctypes.data)))
    _hire(parts)
    thread = call_c("PyEval_SaveThread")
    _run(task, arguments, count, parts)
    call_c("PyEval_RestoreThread", thread, result=None)


@contextmanager
def shared_out(count: Operand, grains: Operand) -> Iterator[tuple[Value, Value]]:
    """The block runs for pieces `(start, stop)` of `range(count)`, each on a thread of its own.

    `grains` is how many threads the work is worth. Below two, the GIL is kept. The block may read
    the values and the `Stack`s of the function around it.
    """
    outer = writing.function
    inner = Function(outer)
    with writing_into(inner):
        _, _, start, stop = parameters(4)
        yield start, stop
    name = f"@task.{outer.name()}"
    outer.definitions[inner.text(f"internal i64 {name}", 4)] = None
    frame = Value("%frame", WORD, 1, None)
    for value, position in inner.captured:
        store(frame + 8 * position, value)
    task = instruction(f"ptrtoint ptr {name} to i64", WORD)
    with when(as_value(grains) < 2):
        call_address(task, frame, 0, 0, count)
        otherwise()
        _share(task, frame, count, grains)
