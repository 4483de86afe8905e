"""The stand-in's array type and ufuncs."""

import functools
import inspect
import json
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from cupy import cuda
from cupy.cuda import traffic

API = json.loads(Path(__file__).with_name("api.json").read_text())
SCALARS = (bool, int, float, complex, np.generic)
ATOMIC_TYPES = {"add": "ilqILQefd", "subtract": "iI", "maximum": "ilqILQfd", "minimum": "ilqILQfd"}
# Atomic updates come in a different order each time.
_races = np.random.default_rng(0)


def adopt(host, base=None):
    array = object.__new__(ndarray)
    array._host, array.base = host, base
    if base is None:
        array._memory = cuda.Memory(host)
    else:
        array._memory = base._memory
        array.base = base if base.base is None else base.base
    return array


def to_host(value):
    """The argument as NumPy should see it."""
    if isinstance(value, ndarray):
        return value._host
    if isinstance(value, np.ndarray):
        raise TypeError(f"Unsupported type {type(value)}")
    return type(value)(map(to_host, value)) if type(value) in (list, tuple) else value


def to_device(value, inputs=(), keep_order=False):
    """NumPy's result as CuPy would give it."""
    if isinstance(value, (list, tuple)):
        parts = [to_device(part, inputs, keep_order) for part in value]
        return parts if isinstance(value, list) else tuple(parts)
    if not isinstance(value, (np.ndarray, np.generic)):
        return value
    for array in inputs:
        if value is array._host:
            return array
    for array in inputs:
        if isinstance(value, np.ndarray) and _root(value) is _root(array._host):
            if not value.flags.writeable:
                value = array._memory.window(
                    value.shape, value.dtype, value.ctypes.data, value.strides
                )
            return adopt(value, array)
    traffic["launches"] += 1
    return adopt(np.array(value, order="K" if keep_order else "C"))


def _root(host):
    while getattr(host, "base", None) is not None:
        host = host.base
    return host


def _arrays_in(values):
    for value in values:
        if isinstance(value, ndarray):
            yield value
        elif type(value) in (list, tuple):
            yield from _arrays_in(value)


def on_device(function, waits=False, keep_order=False):
    def call(*args, **kwargs):
        traffic["waits"] += waits
        # A GPU raises no floating-point flags.
        with np.errstate(all="ignore"):
            result = function(*to_host(args), **{k: to_host(v) for k, v in kwargs.items()})
        return to_device(result, list(_arrays_in([*args, *kwargs.values()])), keep_order)

    return call


def checked(name, function, words):
    """`function`, refusing calls that do not fit the recorded parameters."""

    @functools.cache
    def check(count, keywords):
        try:
            _signature(words).bind(*range(count), **dict.fromkeys(keywords))
        except TypeError as error:
            raise TypeError(f"cupy's {name}({', '.join(words)}): {error}") from None

    def call(*args, **kwargs):
        check(len(args), tuple(kwargs))
        return function(*args, **kwargs)

    return call


def _signature(words):
    parameter, parameters = inspect.Parameter, []
    kind = parameter.POSITIONAL_OR_KEYWORD
    for word in words:
        if word.startswith("**"):
            parameters.append(parameter(word[2:], parameter.VAR_KEYWORD))
        elif word.startswith("*"):
            parameters += [parameter(word[1:], parameter.VAR_POSITIONAL)] if word[1:] else []
            kind = parameter.KEYWORD_ONLY
        else:
            default = None if word.endswith("=") else parameter.empty
            parameters.append(parameter(word.rstrip("="), kind, default=default))
    return inspect.Signature(parameters)


class ufunc:
    def __init__(self, name, function, types):
        self.name, self.types = name, types
        self.nin = types[0].index("-")
        self._function = on_device(function)
        self._numpy = function
        self._takes_complex = any("D" in loop[: self.nin] for loop in types)

    def __call__(self, *args, **kwargs):
        if kwargs.keys() - {"out", "dtype", "casting"}:
            raise TypeError(f"Wrong arguments {kwargs}")
        for value in args[: self.nin]:
            if not isinstance(value, (ndarray, *SCALARS)):
                raise TypeError(f"Unsupported type {type(value)}")
            if np.iscomplexobj(to_host(value)) and not self._takes_complex:
                raise TypeError(f"Wrong type (complex) of arguments for cupy_{self.name}")
        traffic["launches"] += len(args) > self.nin or kwargs.get("out") is not None
        return self._function(*args, **kwargs)

    def at(self, a, indices, b=None):
        if self.name not in ATOMIC_TYPES:
            raise NotImplementedError(f"`cupy_{self.name}.at` is not supported yet")
        if a.dtype.char not in ATOMIC_TYPES[self.name]:
            raise TypeError(f"cupy.{self.name}.at does not support {a.dtype}")
        traffic["launches"] += 1
        places = np.arange(a.size).reshape(a.shape)[_subscript(a, indices)[0]]
        values = np.broadcast_to(np.asarray(to_host(b), a.dtype), places.shape)
        order = _races.permutation(places.size)
        flat = a._host.flatten()
        with np.errstate(all="ignore"):
            self._numpy.at(flat, places.ravel()[order], values.ravel()[order])
        a._host[...] = flat.reshape(a.shape)

    def reduce(self, array, axis=0, dtype=None, out=None, keepdims=False):
        return self._through(array, "reduce", "sum", "prod")(axis, dtype, out, keepdims)

    def accumulate(self, array, axis=0, dtype=None, out=None):
        return self._through(array, "accumulate", "cumsum", "cumprod")(axis, dtype, out)

    def _through(self, array, method, add, multiply):
        if self.name not in ("add", "multiply"):
            raise NotImplementedError(f"`cupy_{self.name}.{method}` is not supported yet")
        return getattr(array, add if self.name == "add" else multiply)


def _subscript(array, index):
    """NumPy's form of `index`, and whether it has an array in it."""
    parts = list(index) if isinstance(index, tuple) else [index]
    advanced = False
    for number, part in enumerate(parts):
        if isinstance(part, ndarray):
            parts[number], advanced = part._host, True
        elif isinstance(part, (np.ndarray, list, tuple, bool, np.bool_)):
            traffic["uploads"] += np.ndim(part) > 0
            parts[number], advanced = np.asarray(part, None if np.size(part) else np.intp), True
    if not any(part is ... for part in parts):
        parts.append(...)
    if not advanced:
        return tuple(parts), False
    masks = [isinstance(part, np.ndarray) and part.dtype == bool for part in parts]
    widths = [p.ndim if mask else p is not None and p is not ... for p, mask in zip(parts, masks)]
    traffic["waits"] += any(masks)
    dim = 0
    for number, part in enumerate(parts):
        if isinstance(part, np.ndarray) and part.dtype.kind in "iu" and dim < array.ndim:
            parts[number] = np.asarray(part.astype(np.intp) % max(array.shape[dim], 1))
        dim += array.ndim - sum(widths) if part is ... else widths[number]
    return tuple(parts), True


class ndarray:
    __slots__ = ("__weakref__", "_host", "_memory", "base")
    __array_priority__ = 100
    __hash__ = None

    def __init__(self, shape, dtype=float, memptr=None, strides=None, order="C"):
        self.base = None
        if memptr is None:
            cuda.get_allocator()(np.dtype(dtype).itemsize * int(np.prod(shape)))
            # New memory holds rubbish, as it does when it comes from CuPy's pool.
            self._host = np.empty(shape, dtype, order)
            self._host.reshape(-1, order="A").view(np.uint8).fill(0x7B)
            self._memory = cuda.Memory(self._host)
        else:
            self._memory = memptr.mem
            self._host = memptr.mem.window(shape, dtype, memptr.ptr, strides)

    shape = property(lambda self: self._host.shape)
    strides = property(lambda self: self._host.strides)
    dtype = property(lambda self: self._host.dtype)
    ndim = property(lambda self: self._host.ndim)
    size = property(lambda self: self._host.size)
    itemsize = property(lambda self: self._host.itemsize)
    nbytes = property(lambda self: self._host.nbytes)
    device = property(lambda self: cuda.Device(0))
    T = property(lambda self: self.transpose())
    mT = property(lambda self: adopt(self._host.mT, self))

    @property
    def data(self):
        return cuda.MemoryPointer(self._memory, self._host.ctypes.data - self._memory.ptr)

    @property
    def flags(self):
        flags = self._host.flags
        return SimpleNamespace(
            c_contiguous=flags.c_contiguous,
            f_contiguous=flags.f_contiguous,
            owndata=self.base is None,
        )

    @property
    def real(self):
        return adopt(self._host.real, self) if self.dtype.kind == "c" else self

    @real.setter
    def real(self, value):
        self.real[...] = value

    @property
    def imag(self):
        if self.dtype.kind == "c":
            return adopt(self._host.imag, self)
        return adopt(np.zeros(self.shape, self.dtype))

    @imag.setter
    def imag(self, value):
        self._host.imag = to_host(value)

    def get(self, stream=None, order="C", out=None, blocking=True):
        traffic.update(downloads=1, waits=1)
        return np.array(self._host, order=order)

    def item(self):
        return self.get().item()

    def tolist(self):
        return self.get().tolist()

    def tobytes(self, order="C"):
        return self.get().tobytes(order)

    def astype(self, dtype, order="K", casting=None, subok=None, copy=True):
        if casting is not None or subok is not None:
            raise TypeError("casting and subok are not supported yet")
        return on_device(np.ndarray.astype, keep_order=True)(self, dtype, order, copy=copy)

    def copy(self, order="C"):
        return self.astype(self.dtype, order)

    def fill(self, value):
        if np.ndim(value._host if isinstance(value, ndarray) else value):
            raise ValueError(f"non-scalar {type(value)} cannot be used for fill")
        traffic["launches"] += 1
        self._host[...] = value._host if isinstance(value, ndarray) else value

    def argsort(self, axis=-1, kind=None):
        if kind not in (None, "stable"):
            raise ValueError("kind can only be None or 'stable'")
        return to_device(self._host.argsort(axis, "stable"))

    def take(self, indices, axis=None, out=None):
        return on_device(np.take)(self, indices, axis, out, "wrap")

    def repeat(self, repeats, axis=None):
        return on_device(np.repeat, waits=isinstance(repeats, ndarray))(self, repeats, axis)

    def _set_shape_and_strides(self, shape, strides, update_c_contiguity, update_f_contiguity):
        self._host = self._memory.window(shape, self.dtype, self.data.ptr, strides)

    def __getitem__(self, index):
        index, advanced = _subscript(self, index)
        return to_device(self._host[index]) if advanced else adopt(self._host[index], self)

    def __setitem__(self, index, value):
        index, advanced = _subscript(self, index)
        if not advanced and not isinstance(value, ndarray):
            return adopt(self._host[index], self).fill(value)
        traffic.update(launches=1, uploads=isinstance(value, (np.ndarray, list)))
        value = value._host if isinstance(value, ndarray) else value
        with np.errstate(all="ignore"):
            if not advanced or not self.ndim:
                self._host[index] = value
                return
            # Threads race on a repeated index. Here the first wins, where NumPy's last does.
            places = np.arange(self.size).reshape(self.shape)[index]
            values = np.empty(places.shape, self.dtype)
            values[...] = value
            places = np.unravel_index(places.ravel()[::-1], self.shape)
            self._host[places] = values.ravel()[::-1]

    def __len__(self):
        return len(self._host)

    def __iter__(self):
        return (self[i] for i in range(len(self)))

    def __array__(self, dtype=None, copy=None):
        raise TypeError(
            "Implicit conversion to a NumPy array is not allowed. "
            "Please use `.get()` to construct a NumPy array explicitly."
        )

    def __array_ufunc__(self, function, method, *inputs, **kwargs):
        own = getattr(sys.modules["cupy"], function.__name__, None)
        if own is None:
            own = getattr(__import__("cupyx").scipy.special, function.__name__, None)
        if own is None or not all(isinstance(x, (ndarray, np.ndarray, *SCALARS)) for x in inputs):
            return NotImplemented
        if "out" in kwargs:
            (kwargs["out"],) = kwargs["out"]
        if function.__name__.startswith(("greater", "less", "equal", "not_equal")):
            inputs = [x.item() if isinstance(x, np.ndarray) and not x.ndim else x for x in inputs]
        return getattr(own, method)(*inputs, **kwargs)

    def __array_function__(self, function, types, args, kwargs):
        module = sys.modules.get(function.__module__.replace("numpy", "cupy", 1))
        own = getattr(module, function.__name__, None)
        return NotImplemented if own in (None, function) else own(*args, **kwargs)

    @property
    def __cuda_array_interface__(self):
        return self._host.__array_interface__ | {"stream": 1}

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, *, stream=None, max_version=None, dl_device=None, copy=None):
        capsule = self._host.__dlpack__()
        cuda.capsule_device(capsule).value = 2
        return capsule

    def __copy__(self):
        return self.copy()

    def __deepcopy__(self, memo):
        return self.copy()

    def __reduce__(self):
        return adopt, (self.get(),)

    def __format__(self, spec):
        return format(self.get(), spec)

    def __repr__(self):
        return repr(self.get())


def _operator(name, swap=False, inplace=False):
    def method(self, *others):
        if any(getattr(other, "__array_priority__", 0) > 100 for other in others):
            return NotImplemented
        operands = (*others, self) if swap else (self, *others)
        return getattr(sys.modules["cupy"], name)(*operands, **({"out": self} if inplace else {}))

    return method


def _add_methods():
    arithmetic = {
        "add": "add",
        "sub": "subtract",
        "mul": "multiply",
        "truediv": "true_divide",
        "floordiv": "floor_divide",
        "mod": "remainder",
        "pow": "power",
        "matmul": "matmul",
        "and": "bitwise_and",
        "or": "bitwise_or",
        "xor": "bitwise_xor",
        "lshift": "left_shift",
        "rshift": "right_shift",
    }
    for symbol, name in arithmetic.items():
        setattr(ndarray, f"__{symbol}__", _operator(name))
        setattr(ndarray, f"__r{symbol}__", _operator(name, swap=True))
        setattr(ndarray, f"__i{symbol}__", _operator(name, inplace=True))
    others = {
        "eq": "equal",
        "ne": "not_equal",
        "lt": "less",
        "le": "less_equal",
        "gt": "greater",
        "ge": "greater_equal",
        "neg": "negative",
        "pos": "positive",
        "abs": "absolute",
        "invert": "invert",
    }
    for symbol, name in others.items():
        setattr(ndarray, f"__{symbol}__", _operator(name))
    for kind in (bool, int, float, complex):
        setattr(ndarray, f"__{kind.__name__}__", lambda self, kind=kind: kind(self.get()))
    for name, text in API["ndarray"].items():
        kind, *words = text.split()
        if kind != "value" and name not in vars(ndarray) and hasattr(np.ndarray, name):
            method = on_device(getattr(np.ndarray, name), waits=kind == "waiting")
            setattr(ndarray, name, checked(name, method, words))


_add_methods()
