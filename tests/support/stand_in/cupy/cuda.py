"""The stand-in's one device, and its memory."""

import ctypes
import weakref
from collections import Counter
from types import SimpleNamespace

import numpy as np

# "uploads" and "downloads" of arrays, and "waits" for the device.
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
        self.id = device or 0

    def use(self):
        if self.id:
            raise RuntimeError("cudaErrorInvalidDevice: invalid device ordinal")

    def synchronize(self):
        traffic["waits"] += 1

    mem_info = (2**30, 2**31)


def is_available():
    return True


def get_current_stream():
    return SimpleNamespace(ptr=0, synchronize=Device().synchronize)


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
