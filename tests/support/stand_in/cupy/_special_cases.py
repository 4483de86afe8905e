"""The functions in which CuPy is more than NumPy on other arrays."""

from types import SimpleNamespace

import numpy as np

from cupy import cuda
from cupy._array import adopt, ndarray, on_device, to_device, to_host, traffic


def array(obj, dtype=None, copy=True, order="K", **_):
    if isinstance(obj, ndarray):
        return obj.astype(dtype or obj.dtype, order or "K", copy=bool(copy))
    if isinstance(obj, (list, tuple)) and obj and isinstance(obj[0], ndarray):
        return adopt(np.array(to_host(obj), dtype))
    host = np.asarray(obj, dtype)
    # A single value travels as the argument of a kernel.
    traffic["uploads"] += host.ndim > 0
    return adopt(np.array(host, order="A" if order in (None, "K") else order))


def asarray(a, dtype=None, order=None, *, copy=None, blocking=False):
    return array(a, dtype, copy, order)


def empty_like(prototype, dtype=None, order="K", subok=None, shape=None):
    return adopt(np.full_like(prototype._host, 123, dtype, order, shape=shape))


def full(shape, fill_value, dtype=None, order="C"):
    if isinstance(fill_value, np.ndarray):
        fill_value = fill_value.reshape(())[()]
    return on_device(np.full, keep_order=True)(shape, fill_value, dtype, order)


def copyto(dst, src, casting="same_kind", where=None):
    if isinstance(src, np.ndarray) and src.size == 1:
        src = src.reshape(())[()]
    on_device(np.copyto)(dst, src, casting, True if where is None else where)


def where(condition, x=None, y=None):
    if x is None:
        return condition.nonzero()
    return on_device(np.where)(condition.astype(bool, copy=False), x, y)


def take_along_axis(a, indices, axis):
    return on_device(np.take_along_axis)(a, indices % max(a.shape[axis], 1), axis)


def put_along_axis(arr, indices, values, axis):
    index = list(to_device(np.indices(arr.shape, sparse=True)))
    index[axis] = indices
    arr[tuple(index)] = values


def sliding_window_view(x, window_shape, axis=None, **_):
    # CuPy checks the window's shape on the device.
    traffic.update(uploads=1, downloads=1, waits=1)
    return on_device(np.lib.stride_tricks.sliding_window_view)(x, window_shape, axis)


def as_strided(x, shape=None, strides=None):
    # The result has no `base`, although it is a view.
    shape, strides = x.shape if shape is None else shape, x.strides if strides is None else strides
    return ndarray(shape, x.dtype, x.data, strides)


def from_dlpack(array, **_):
    capsule = array.__dlpack__() if hasattr(array, "__dlpack__") else array
    device = cuda.capsule_device(capsule)
    if device.value != 2:
        raise TypeError("CPU arrays cannot be directly imported to CuPy.")
    device.value = 1
    host = np.from_dlpack(SimpleNamespace(__dlpack__=lambda **_: capsule))
    return adopt(cuda.Memory(host).window(host.shape, host.dtype, host.ctypes.data, host.strides))


def _floor_divide(a, b):
    return np.floor(a / b) if np.result_type(a, b).kind == "f" else a // b


def _fmod(a, b):
    dtype = np.result_type(a, b)
    return np.fmod(a, b) if dtype.kind == "f" else np.fmod(a, b, dtype=float).astype(dtype)


def _remainder(a, b):
    return a - _floor_divide(a, b) * b if np.result_type(a, b).kind == "f" else a % b


def _formula(function):
    def call(a, b, out=None):
        if out is None:
            return np.asarray(function(a, b))
        out[...] = function(a, b)
        return out

    return call


errors = {"linalg": "ignore"}


def _solver(function):
    """A failure gives rubbish, unless the status is asked for, which waits."""

    def call(a, *args, **kwargs):
        traffic["waits"] += errors["linalg"] == "raise"
        try:
            return on_device(function)(a, *args, **kwargs)
        except np.linalg.LinAlgError:
            if errors["linalg"] == "raise":
                raise
        identities = adopt(np.zeros_like(a._host) + np.eye(*a.shape[-2:], dtype=a.dtype))
        return on_device(function)(identities, *args, **kwargs)

    return call


SOLVERS = {
    name: _solver(getattr(np.linalg, name))
    for name in ("cholesky", "eigh", "eigvalsh", "inv", "solve", "svd")
}
SPECIAL_CASES = {
    "argpartition": on_device(np.argpartition, waits=True),
    "floor_divide": _formula(_floor_divide),
    "fmod": _formula(_fmod),
    "mod": _formula(_remainder),
    "remainder": _formula(_remainder),
    "array": array,
    "asarray": asarray,
    "asanyarray": asarray,
    "asnumpy": lambda a, **_: a.get() if isinstance(a, ndarray) else np.asarray(a),
    "argsort": lambda a, axis=-1, kind=None: a.argsort(axis, kind),
    "as_strided": as_strided,
    "copy": lambda a, order="K": a.copy(order),
    "copyto": copyto,
    "empty": lambda shape, dtype=float, order="C": ndarray(shape, dtype, order=order),
    "empty_like": empty_like,
    "from_dlpack": from_dlpack,
    "full": full,
    "put_along_axis": put_along_axis,
    "repeat": lambda a, repeats, axis=None: a.repeat(repeats, axis),
    "sliding_window_view": sliding_window_view,
    "take": lambda a, indices, axis=None, out=None: a.take(indices, axis, out),
    "take_along_axis": take_along_axis,
    "where": where,
} | {
    name: on_device(getattr(np, name), keep_order=True)
    for name in ("zeros", "ones", "zeros_like", "ones_like", "full_like", "asfortranarray")
}
