"""No fault while a kernel is built, and no state of the cache, gives wrong code or a crash."""

import ctypes
import errno
import itertools
import os
import random
import signal
import sys
import threading
import time
from pathlib import Path

import pytest
from support.guarded import needs_compiler
from support.programs import python

from glassgrad._kernels import compiler, store

pytestmark = needs_compiler
posix = pytest.mark.skipif(os.name != "posix", reason="needs pipes and resource limits")
FAMILY, OTHER = store.digest("family"), store.digest("other")
_numbers = itertools.count(1000)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("GLASSGRAD_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(store, "_allowance", 0)
    return tmp_path


def adding(number):
    from glassgrad._kernels.builder.flow import give
    from glassgrad._kernels.builder.linker import Routine

    return Routine(lambda word: give(word + number))


def result_of(routine):
    return ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)(routine.address)(1)


def test_ctrl_c_while_building_takes_effect_afterwards_and_holds_no_lock():
    def build(routine, point):
        calls = itertools.count()

        def watch(frame, event, _):
            if event in ("call", "c_return") and next(calls) == point:
                signal.getsignal(signal.SIGINT)(signal.SIGINT, frame)

        sys.setprofile(watch)
        try:
            assert routine.name
        finally:
            sys.setprofile(None)
        return next(calls)

    def take_locks():
        for lock in compiler.fork_waits_for:
            taken.append(lock.acquire(blocking=False) and lock.release() is None)

    before, taken = signal.signal(signal.SIGINT, signal.default_int_handler), []
    try:
        count = min(build(adding(next(_numbers)), None) for _ in range(3)) - 1
        for point in [*range(15), *random.Random(0).sample(range(count), 20)]:
            routine = adding(number := next(_numbers))
            with pytest.raises(KeyboardInterrupt):
                build(routine, point)
            (thread := threading.Thread(target=take_locks)).start()
            thread.join()
            assert all(taken) and signal.getsignal(signal.SIGINT) is signal.default_int_handler
            assert result_of(routine) == number + 1
    finally:
        signal.signal(signal.SIGINT, before)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_building_without_memory_raises_and_works_later(monkeypatch):
    monkeypatch.undo()
    source = """
import os, resource, glassgrad as gg
x = gg.ones(3, dtype=gg.float64)
x + x
os.environ["GLASSGRAD_CACHE_DIR"] = os.devnull
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
_, most = resource.getrlimit(resource.RLIMIT_AS)
resource.setrlimit(resource.RLIMIT_AS, (used + (1 << 20), most))
try:
    x.tanh()
except MemoryError:
    print("refused")
resource.setrlimit(resource.RLIMIT_AS, (most, most))
print(round(x.tanh().sum().item(), 3))
"""
    assert python("-c", source, check=True).stdout == "refused\n2.285\n"


def stored(key, family=FAMILY, size=100):
    store.write(family, store.digest(key), bytes([key]) * size)
    return store._path(family, store.digest(key))


def test_a_file_that_is_cut_or_has_a_flipped_bit_anywhere_is_not_read():
    content = (path := stored(1)).read_bytes()
    assert store.read(FAMILY, path.stem) == b"\1" * 100
    for at, byte in enumerate(content):
        for damaged in (content[:at], content[:at] + bytes([byte ^ 4]) + content[at + 1 :]):
            path.write_bytes(damaged)
            assert store.read(FAMILY, path.stem) is None


@pytest.mark.parametrize("key, family", [(2, FAMILY), (1, OTHER)], ids=["kernel", "processor"])
def test_the_whole_file_of_another_is_not_read(key, family):
    stored(key, family).replace(path := stored(1))
    assert store.read(FAMILY, path.stem) is None


def sparse_terabyte(path):
    with open(path, "wb") as file:
        file.truncate(1 << 40)


@posix
@pytest.mark.parametrize(
    "make", [lambda p: os.mkfifo(p), lambda p: p.symlink_to(p), sparse_terabyte]
)
def test_something_else_in_a_files_place_is_replaced(make):
    (path := stored(1)).unlink()
    make(path)
    assert store.read(FAMILY, path.stem) is None
    assert store.read(FAMILY, stored(1).stem) == b"\1" * 100


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_full_or_read_only_disk_is_reported_once_and_keeps_no_draft(code, folder, monkeypatch):
    def fail(path, content):
        path.write_text("a part")
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(store, "_has_warned", False)
    monkeypatch.setattr(Path, "write_bytes", fail)
    with pytest.warns(UserWarning, match="cannot save its kernels") as caught:
        for number in itertools.islice(_numbers, 2):
            assert result_of(adding(number)) == number + 1
    assert len(caught) == 1 and not list(folder.glob("*/*"))


def test_the_cache_keeps_to_its_bytes_and_deletes_only_its_least_used_files(folder, monkeypatch):
    monkeypatch.setattr(store, "MOST_BYTES", 320_000)
    bystanders = [folder / "notes.txt", stored(0).with_name("notes.txt")]
    for path in bystanders:
        path.write_text("mine")
        os.utime(path, (0, 0))
    for key in range(200):
        os.utime(stored(key, (FAMILY, OTHER)[key % 2], 8000), (time.time() - 1000 + key,) * 2)
        assert sum(path.stat().st_size for path in folder.glob("*/*.code")) <= 320_000
    assert all(store.read((FAMILY, OTHER)[key % 2], store.digest(key)) for key in range(170, 200))
    assert all(path.exists() for path in bystanders)


def test_a_file_that_has_long_been_unused_is_deleted(monkeypatch):
    old, new = stored(1, OTHER), stored(2, OTHER)
    os.utime(old, (0, 0))
    monkeypatch.setattr(store, "_allowance", 0)
    stored(3)
    assert (old.exists(), new.exists()) == (False, True)


def test_writers_readers_and_pruners_at_once_see_whole_files_or_none(monkeypatch):
    monkeypatch.setattr(store, "MOST_BYTES", 40_000)
    monkeypatch.setattr(store, "_has_warned", True)
    found = []

    def work():
        for key in [*range(12)] * 5:
            stored(key, size=5000)
            found.append(store.read(FAMILY, store.digest(key)) in (None, bytes([key]) * 5000))

    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert found == [True] * 240
