"""The stand-in's one device, and its memory."""

import ctypes
import threading
import time
import weakref
from collections import Counter
from types import SimpleNamespace

import numpy as np

# "uploads" and "downloads" of arrays, "launches" of kernels, and "waits" for the device.
traffic = Counter()
_allocations = weakref.WeakSet()


class Memory:
    """An allocation. `window` refuses to reach outside it, where a GPU would read rubbish."""

    def __init__(self, host):
        self._host = host
        self.ptr, end = np.lib.array_utils.byte_bounds(host)
        self.size = end - self.ptr if host.size else 0
        _allocations.add(self)

    def window(self, shape, dtype, pointer, strides):
        if 0 in shape:
            return np.empty(shape, dtype)
        interface = {
            "version": 3,
            "shape": (self.size,),
            "typestr": "|u1",
            "data": (self.ptr, False),
        }
        raw = np.asarray(SimpleNamespace(__array_interface__=interface, base=self._host))
        return np.ndarray(shape, dtype, raw, pointer - self.ptr, strides)


class MemoryPointer:
    def __init__(self, mem, offset):
        self.mem, self.ptr = mem, mem.ptr + offset

    def __add__(self, offset):
        return MemoryPointer(self.mem, self.ptr - self.mem.ptr + offset)


class Device:
    def __init__(self, device=None):
        self.id = _thread.device if device is None else device

    def use(self):
        if self.id >= runtime.getDeviceCount():
            raise RuntimeError("cudaErrorInvalidDevice: invalid device ordinal")
        _thread.device = self.id

    def synchronize(self):
        traffic["waits"] += 1

    compute_capability = "stand-in"
    mem_info = (2**30, 2**31)


def is_available():
    return True


class Event:
    done = True

    def __init__(self, block=False, disable_timing=False, interprocess=False):
        self._is_timed = not disable_timing

    def record(self, stream=None):
        self._time = time.perf_counter() if self._is_timed else None

    def synchronize(self):
        traffic["waits"] += 1


def get_elapsed_time(start_event, end_event):
    return 1000 * (end_event._time - start_event._time)


class Stream:
    done = True

    def __init__(self, null=False, non_blocking=False, ptds=False, priority=None):
        self.ptr = 0 if null else id(self)

    def use(self):
        _thread.stream = self

    def synchronize(self):
        traffic["waits"] += 1

    def wait_event(self, event):
        assert isinstance(event, Event)


Stream.null = Stream(null=True)


class _Thread(threading.local):
    device, stream = 0, Stream.null


_thread = _Thread()


def get_current_stream():
    return _thread.stream


def _malloc(size):
    if size > Device.mem_info[1]:
        raise MemoryError(f"Out of memory allocating {size:,} bytes")


_allocators = [_malloc]
set_allocator = _allocators.append


def get_allocator():
    return _allocators[-1]


def get_default_memory_pool():
    def used():
        return sum(memory.size for memory in _allocations)

    return SimpleNamespace(used_bytes=used, total_bytes=used, free_all_blocks=lambda: None)


def capsule_device(capsule):
    """The device type in a DLPack capsule, as a value that can be set."""
    name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)
    pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    name = name_of(("PyCapsule_GetName", ctypes.pythonapi))(capsule)
    start = pointer_in(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, name)
    return ctypes.c_int32.from_address(start + (8 if name == b"dltensor" else 40))


nvrtc = SimpleNamespace(getVersion=lambda: (13, 0))
runtime = SimpleNamespace(
    getDeviceCount=lambda: 1,
    getDeviceProperties=lambda index: {
        "name": b"stand-in",
        "major": 8,
        "minor": 0,
        "totalGlobalMem": 2**31,
        "multiProcessorCount": 1,
    },
)
