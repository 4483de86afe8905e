"""Copies of a tensor, and its conversions to other dtypes and devices."""

from __future__ import annotations

from typing import Any

from glassgrad._core import devices, dtypes, layout
from glassgrad._core.errors import warn_at_user
from glassgrad._core.meta import refuse_to_read
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.exports import method, public
from glassgrad._functions.creation.filled import order_for
from glassgrad._graph.memory import order_of
from glassgrad._table.generated import conversion

Format = layout.memory_format | None


@public(method=True)
def clone(input: Tensor, *, memory_format: Format = None) -> Tensor:
    """A copy, through which gradients flow."""
    return conversion.clone(
        input, order_of(input) if memory_format is None else order_for(input, memory_format)
    )


@method
def contiguous(
    self: Tensor, memory_format: layout.memory_format = layout.contiguous_format
) -> Tensor:
    """This tensor if it is contiguous, and otherwise a copy that is."""
    if self.is_contiguous(memory_format):
        return self
    return conversion.clone(self, order_for(self, memory_format))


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
    if len(args) == 1 and device is None and dtype is None and memory_format is None and not copy:
        if type(only := args[0]) is dtypes.dtype:
            if only is (own := self.dtype):
                return self
            if not own.is_complex:
                return conversion.convert(self, only._numpy)
        elif type(kind := only.type if type(only) is devices.device else only) is str:
            if kind == "cpu" and self.is_cpu:
                return self
    elif len(args) > 1:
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
    if device is not None and (where := devices.chosen_device(device)) is not self.device:
        if devices.backend_for(where) is not devices.backend_for(self.device):
            if self.is_meta:
                refuse_to_read("Tensor.to()")
            result = conversion.transfer(result, self.device, where)
    if dtype is not None and (wanted := dtypes.as_dtype(dtype)) is not self.dtype:
        if self.dtype.is_complex and 0 < wanted._category < 3:
            warn_at_user("Casting complex values to real discards the imaginary part")
        result = conversion.convert(result, wanted._numpy)
    if memory_format is not None and memory_format is not layout.preserve_format:
        result = contiguous(result, memory_format)
    return conversion.convert(self, self.dtype._numpy) if copy and result is self else result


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
    on_gpu = ".cuda." in name or getattr(dtype, "is_cuda", False)
    for candidate in dtypes.BY_NAME.values():
        if name.rpartition(".")[2] == f"{candidate._title}Tensor":
            return to(self, dtype=candidate, device="cuda" if on_gpu else "cpu")
    raise ValueError(f"invalid type: {dtype!r}")


@method
def type_as(self: Tensor, other: Tensor) -> Tensor:
    """This tensor with the dtype and device of `other`."""
    return to(self, other)


@method
def cpu(self: Tensor, memory_format: Format = None) -> Tensor:
    """This tensor in the CPU's memory."""
    if memory_format is None and self.is_cpu:
        return self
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
    return to(self, dtypes.float32, memory_format=memory_format)


@method(name="double")
def to_float64(self: Tensor, memory_format: Format = None) -> Tensor:
    return to(self, dtypes.float64, memory_format=memory_format)


@method(name="half")
def to_float16(self: Tensor, memory_format: Format = None) -> Tensor:
    return to(self, dtypes.float16, memory_format=memory_format)


@method(name="bfloat16")
def to_bfloat16(self: Tensor, memory_format: Format = None) -> Tensor:
    return to(self, dtypes.bfloat16, memory_format=memory_format)


@method(name="long")
def to_int64(self: Tensor, memory_format: Format = None) -> Tensor:
    return to(self, dtypes.int64, memory_format=memory_format)


@method(name="int")
def to_int32(self: Tensor, memory_format: Format = None) -> Tensor:
    return to(self, dtypes.int32, memory_format=memory_format)


@method(name="short")
def to_int16(self: Tensor, memory_format: Format = None) -> Tensor:
    return to(self, dtypes.int16, memory_format=memory_format)


@method(name="char")
def to_int8(self: Tensor, memory_format: Format = None) -> Tensor:
    return to(self, dtypes.int8, memory_format=memory_format)


@method(name="byte")
def to_uint8(self: Tensor, memory_format: Format = None) -> Tensor:
    return to(self, dtypes.uint8, memory_format=memory_format)


@method(name="bool")
def to_bool(self: Tensor, memory_format: Format = None) -> Tensor:
    return to(self, dtypes.bool_, memory_format=memory_format)


@method(name="cfloat")
def to_complex64(self: Tensor, memory_format: Format = None) -> Tensor:
    return to(self, dtypes.complex64, memory_format=memory_format)


@method(name="cdouble")
def to_complex128(self: Tensor, memory_format: Format = None) -> Tensor:
    return to(self, dtypes.complex128, memory_format=memory_format)
