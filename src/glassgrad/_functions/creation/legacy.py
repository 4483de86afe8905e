"""The classes and constructors from before tensors had a `dtype` argument."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from glassgrad._core import dtypes
from glassgrad._core.devices import CPU, DeviceLike
from glassgrad._core.size import Size
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.exports import method, public
from glassgrad._functions.creation.filled import empty
from glassgrad._functions.creation.from_data import as_tensor


def _typed(*args: Any, dtype: dtypes.dtype, device: DeviceLike) -> Tensor:
    result = legacy_tensor(*args, dtype=dtype, device=device)
    if result.dtype is not dtype:
        raise TypeError(f"expected a tensor of {dtype} (got {result.dtype}). Convert it with to().")
    return result


class _TensorType(type):
    """Makes a class stand for the tensors of one dtype, on the CPU or the GPU."""

    dtype: dtypes.dtype
    is_cuda = is_sparse = False

    def __call__(cls, *args: Any, device: DeviceLike = None) -> Tensor:
        return _typed(*args, dtype=cls.dtype, device=device or ("cuda" if cls.is_cuda else None))

    def __instancecheck__(cls, instance: object) -> bool:
        if not isinstance(instance, Tensor) or instance.dtype is not cls.dtype:
            return False
        return instance.is_cuda if cls.is_cuda else instance.is_cpu

    def __repr__(cls) -> str:
        return f"<class 'torch.{'cuda.' * cls.is_cuda}{cls.__name__}'>"


if TYPE_CHECKING:  # mypy ignores a metaclass's `__call__`.
    _LegacyTensor = Tensor
else:

    class _LegacyTensor(metaclass=_TensorType):
        pass


@public
class BoolTensor(_LegacyTensor):
    """Make a bool tensor from sizes or data, or test for one with `isinstance`."""

    dtype = dtypes.bool_


@public
class ByteTensor(_LegacyTensor):
    """Make a uint8 tensor from sizes or data, or test for one with `isinstance`."""

    dtype = dtypes.uint8


@public
class CharTensor(_LegacyTensor):
    """Make an int8 tensor from sizes or data, or test for one with `isinstance`."""

    dtype = dtypes.int8


@public
class ShortTensor(_LegacyTensor):
    """Make an int16 tensor from sizes or data, or test for one with `isinstance`."""

    dtype = dtypes.int16


@public
class IntTensor(_LegacyTensor):
    """Make an int32 tensor from sizes or data, or test for one with `isinstance`."""

    dtype = dtypes.int32


@public
class LongTensor(_LegacyTensor):
    """Make an int64 tensor from sizes or data, or test for one with `isinstance`."""

    dtype = dtypes.int64


@public
class HalfTensor(_LegacyTensor):
    """Make a float16 tensor from sizes or data, or test for one with `isinstance`."""

    dtype = dtypes.float16


@public
class BFloat16Tensor(_LegacyTensor):
    """Make a bfloat16 tensor from sizes or data, or test for one with `isinstance`."""

    dtype = dtypes.bfloat16


@public
class FloatTensor(_LegacyTensor):
    """Make a float32 tensor from sizes or data, or test for one with `isinstance`."""

    dtype = dtypes.float32


@public
class DoubleTensor(_LegacyTensor):
    """Make a float64 tensor from sizes or data, or test for one with `isinstance`."""

    dtype = dtypes.float64


@method
def new(self: Tensor, *args: Any, device: DeviceLike = None) -> Tensor:
    """Make a tensor with this one's dtype and device, from sizes or data."""
    return _typed(*args, dtype=self.dtype, device=device or self.device)


@public
def typename(obj: Any, /) -> str:
    """Return a tensor's `type()`, or the dotted name of any other object's class."""
    if isinstance(obj, Tensor):
        return str(obj.type())
    named = obj if hasattr(obj, "__qualname__") else type(obj)
    module = named.__module__
    return str(named.__qualname__) if module == "builtins" else f"{module}.{named.__qualname__}"


@public
def set_default_tensor_type(t: type | str, /) -> None:
    """Call `set_default_dtype` with the dtype of a class such as `DoubleTensor`, or of its name."""
    names = {f"torch.{dtype._title}Tensor": dtype for dtype in dtypes.BY_NAME.values()}
    dtype = names.get(t) if isinstance(t, str) else getattr(t, "dtype", None)
    if not isinstance(dtype, dtypes.dtype) or getattr(t, "is_cuda", False):
        raise TypeError(f"invalid type object: {t!r} is not a CPU tensor type")
    dtypes.set_default_dtype(dtype)


@method(name="_from_legacy_arguments", static=True)
def legacy_tensor(
    *args: Any, device: DeviceLike = None, dtype: dtypes.dtype | None = None
) -> Tensor:
    """What `Tensor(...)` makes: sizes give uninitialised memory, and anything else is data."""
    if len(args) == 1 and isinstance(args[0], Tensor):
        return args[0][...]
    dtype, device = dtype or dtypes.get_default_dtype(), device or CPU
    if len(args) != 1 or isinstance(args[0], (int, np.integer, Size)):
        return empty(*args or (0,), dtype=dtype, device=device)
    if isinstance(args[0], float):
        raise TypeError("new(): data must be a sequence (got float)")
    return as_tensor(args[0], dtype, device)
