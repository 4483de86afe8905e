"""Counts GPUs without starting the driver, after which a process can neither fork nor hide one."""

import ctypes
import os


def _management_library() -> ctypes.CDLL:
    return ctypes.CDLL("nvml.dll" if os.name == "nt" else "libnvidia-ml.so.1")


def visible_gpus() -> int | None:
    """None if only the driver can say."""
    try:
        library = _management_library()
    except OSError:
        return None
    if library.nvmlInit_v2():
        return None
    count = ctypes.c_uint()
    failed = library.nvmlDeviceGetCount_v2(ctypes.pointer(count))
    library.nvmlShutdown()
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    if failed or listed is None:
        return None if failed else count.value
    found: list[int] = []
    for entry in map(str.strip, listed.split(",")):
        if entry.startswith(("GPU-", "MIG-")):
            return None
        if not entry.isdecimal() or int(entry) >= count.value:
            break  # The driver ignores all that follows.
        found.append(int(entry))
    return len(found) if len(set(found)) == len(found) else 0
