"""Copies of a tensor, and its conversions to other dtypes, devices and Python values."""

from __future__ import annotations

from typing import Any

import numpy as np

from glassgrad._core import devices, dtypes, layout
from glassgrad._core.errors import warn_at_user
from glassgrad._core.modes import is_strict
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor, note_cut
from glassgrad._ops.composites.construction import from_numpy, order_for
from glassgrad._ops.declare import method, public
from glassgrad._ops.generated import conversion

Format = layout.memory_format | None


@public(method=True)
def clone(input: Tensor, *, memory_format: Format = None) -> Tensor:
    """A copy, through which gradients flow."""
    return conversion.clone(input, order_for(input._array, memory_format))


@method
def contiguous(
    self: Tensor, memory_format: layout.memory_format = layout.contiguous_format
) -> Tensor:
    """This tensor if it is contiguous, and otherwise a copy that is."""
    return self if self.is_contiguous(memory_format) else clone(self, memory_format=memory_format)


@method
def to(
    self: Tensor,
    *args: Any,
    device: devices.DeviceLike = None,
    dtype: dtypes.dtype | type | None = None,
    non_blocking: bool = False,
    copy: bool = False,
    memory_format: Format = None,
) -> Tensor:
    """This tensor in another dtype, on another device, or as another tensor is."""
    flags = [arg for arg in args if isinstance(arg, bool)]
    copy = flags[1] if len(flags) > 1 else copy
    for arg in args:
        if isinstance(arg, Tensor):
            device, dtype = arg.device, arg.dtype
        elif isinstance(arg, (dtypes.dtype, type)):
            dtype = arg
        elif isinstance(arg, (devices.device, str)) or type(arg) is int:
            device = arg
        elif arg is not None and not isinstance(arg, bool):
            raise TypeError(
                f"to() received an invalid combination of arguments - got {type(arg).__name__}"
            )
    result = self
    if device is not None and (xp := devices.backend_for(device)) is not devices.backend_of(
        self._array
    ):
        result = conversion.transfer(result, xp is not np, xp is np)
    if dtype is not None and (wanted := dtypes.as_dtype(dtype)) is not self.dtype:
        if wanted._category < 2:
            note_cut(self, f"a cast to {wanted}")
        if self.dtype.is_complex and 0 < wanted._category < 3:
            warn_at_user("Casting complex values to real discards the imaginary part")
        result = conversion.convert(result, wanted._numpy)
    if memory_format is not None and memory_format is not layout.preserve_format:
        result = contiguous(result, memory_format)
    return conversion.convert(self, self._array.dtype) if copy and result is self else result


@method(name="type")
def type_(self: Tensor, dtype: Any = None, non_blocking: bool = False) -> Any:
    """The name of this tensor's legacy type, or the tensor converted to another."""
    if dtype is None:
        return f"torch.{'cuda.' * self.is_cuda}{self.dtype._title}Tensor"
    if isinstance(dtype, dtypes.dtype):
        return to(self, dtype=dtype)
    if dtype is Tensor or dtype == "torch.Tensor":
        return to(self, dtype=dtypes.get_default_dtype())
    name = dtype if isinstance(dtype, str) else getattr(dtype, "__name__", "")
    for candidate in dtypes.BY_NAME.values():
        if name.rpartition(".")[2] == f"{candidate._title}Tensor":
            return to(self, dtype=candidate, device="cuda" if ".cuda." in name else "cpu")
    raise ValueError(f"invalid type: {dtype!r}")


@method
def type_as(self: Tensor, other: Tensor) -> Tensor:
    """This tensor with the dtype and device of `other`."""
    return to(self, other)


@method
def cpu(self: Tensor, memory_format: Format = None) -> Tensor:
    """This tensor in the CPU's memory."""
    return to(self, device="cpu", memory_format=memory_format)


@method
def cuda(
    self: Tensor,
    device: devices.DeviceLike = None,
    non_blocking: bool = False,
    memory_format: Format = None,
) -> Tensor:
    """This tensor in the GPU's memory."""
    return to(self, device="cuda" if device is None else device, memory_format=memory_format)


@method(name="float")
def to_float32(self: Tensor, memory_format: Format = None) -> Tensor:
    return to(self, dtype=dtypes.float32, memory_format=memory_format)


@method(name="double")
def to_float64(self: Tensor, memory_format: Format = None) -> Tensor:
    return to(self, dtype=dtypes.float64, memory_format=memory_format)


@method(name="half")
def to_float16(self: Tensor, memory_format: Format = None) -> Tensor:
    return to(self, dtype=dtypes.float16, memory_format=memory_format)


@method(name="bfloat16")
def to_bfloat16(self: Tensor, memory_format: Format = None) -> Tensor:
    return to(self, dtype=dtypes.bfloat16, memory_format=memory_format)


@method(name="long")
def to_int64(self: Tensor, memory_format: Format = None) -> Tensor:
    return to(self, dtype=dtypes.int64, memory_format=memory_format)


@method(name="int")
def to_int32(self: Tensor, memory_format: Format = None) -> Tensor:
    return to(self, dtype=dtypes.int32, memory_format=memory_format)


@method(name="short")
def to_int16(self: Tensor, memory_format: Format = None) -> Tensor:
    return to(self, dtype=dtypes.int16, memory_format=memory_format)


@method(name="char")
def to_int8(self: Tensor, memory_format: Format = None) -> Tensor:
    return to(self, dtype=dtypes.int8, memory_format=memory_format)


@method(name="byte")
def to_uint8(self: Tensor, memory_format: Format = None) -> Tensor:
    return to(self, dtype=dtypes.uint8, memory_format=memory_format)


@method(name="bool")
def to_bool(self: Tensor, memory_format: Format = None) -> Tensor:
    return to(self, dtype=dtypes.bool_, memory_format=memory_format)


@method(name="cfloat")
def to_complex64(self: Tensor, memory_format: Format = None) -> Tensor:
    return to(self, dtype=dtypes.complex64, memory_format=memory_format)


@method(name="cdouble")
def to_complex128(self: Tensor, memory_format: Format = None) -> Tensor:
    return to(self, dtype=dtypes.complex128, memory_format=memory_format)


@public(method=True)
def conj(input: Tensor) -> Tensor:
    """The complex conjugate, as a copy. A real tensor is its own."""
    return conversion.conjugate(input) if input._array.dtype.kind == "c" else input


@public(method=True)
def is_floating_point(input: Tensor) -> bool:
    """Whether the dtype is a real floating-point one."""
    return input.dtype.is_floating_point


@public(method=True)
def is_complex(input: Tensor) -> bool:
    """Whether the dtype is a complex one."""
    return input.dtype.is_complex


@public
def is_tensor(obj: object) -> bool:
    """Whether `obj` is a Tensor."""
    return isinstance(obj, Tensor)


@public(method=True)
def numel(input: Tensor) -> int:
    """The number of elements."""
    return int(input._array.size)


@method
def nelement(self: Tensor) -> int:
    return int(self._array.size)


@method
def __len__(self: Tensor) -> int:
    if not self._array.ndim:
        raise TypeError("len() of a 0-d tensor")
    return len(self._array)


@method
def item(self: Tensor) -> Any:
    """The one element, as a Python number."""
    array = self._array
    if array.size != 1:
        raise RuntimeError(f"a Tensor with {array.size} elements cannot be converted to Scalar")
    note_cut(self, "item()")
    return (array if type(array) is np.ndarray else devices.moved(array, np)).item()


@method
def tolist(self: Tensor) -> Any:
    """The elements, as nested lists of Python numbers."""
    note_cut(self, "tolist()")
    return devices.moved(self._array, np).tolist()


@method
def numpy(self: Tensor, *, force: bool = False) -> np.ndarray[Any, Any]:
    """A NumPy array on the same memory. `force` detaches first, and copies from a GPU."""
    if force:
        self = cpu(self.detach())
    if self.requires_grad and local.state.recording:
        raise RuntimeError(
            "Can't call numpy() on Tensor that requires grad. Use tensor.detach().numpy() instead."
        )
    if type(self._array) is not np.ndarray:
        raise TypeError(
            f"can't convert {self.device} device type tensor to numpy. Use Tensor.cpu() to copy "
            "the tensor to host memory first."
        )
    if self.dtype is dtypes.bfloat16:
        raise TypeError("Got unsupported ScalarType BFloat16. Convert it with .float() first.")
    (self._storage.owner or self._storage).exported = True
    return self._array.view()


@method
def __array__(self: Tensor, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
    return np.array(numpy(self), dtype, copy=copy)


@method
def __array_wrap__(
    self: Tensor, array: np.ndarray[Any, Any], context: Any = None, return_scalar: bool = False
) -> Tensor:
    return from_numpy(array)


def _only_element(tensor: Tensor) -> Any:
    if tensor._array.size != 1:
        raise ValueError("only one element tensors can be converted to Python scalars")
    if tensor._edge is not None and is_strict() and local.state.recording:
        warn_at_user(
            "Converting a tensor with requires_grad=True to a scalar may lead to "
            "unexpected behavior."
        )
    return item(tensor)


@method
def __float__(self: Tensor) -> float:
    return float(_only_element(self))


@method
def __int__(self: Tensor) -> int:
    return int(_only_element(self))


@method
def __complex__(self: Tensor) -> complex:
    return complex(_only_element(self))


@method
def __index__(self: Tensor) -> int:
    if self._array.size != 1 or self._array.dtype.kind not in "biu":
        raise TypeError("only integer tensors of a single element can be converted to an index")
    return int(self._array.item())


@method
def __bool__(self: Tensor) -> bool:
    if self._array.size != 1:
        amount = "more than one value" if self._array.size else "no values"
        raise RuntimeError(f"Boolean value of Tensor with {amount} is ambiguous")
    return bool(devices.moved(self._array, np).item())


@method
def __format__(self: Tensor, spec: str) -> str:
    if self._array.ndim:
        return object.__format__(self, spec)
    return format(devices.moved(self._array, np).item(), spec)


@method
def __contains__(self: Tensor, element: Any) -> bool:
    return bool((self == element)._array.any())
