"""New tensors that are empty, or filled with one value."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Unpack

from glassgrad._core import devices, dtypes
from glassgrad._core import layout as layouts
from glassgrad._core.devices import DeviceLike, chosen_device
from glassgrad._core.dtypes import as_dtype
from glassgrad._core.layout import as_shape, contiguous_strides
from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Number, Shape, Sizes
from glassgrad._dispatch.arguments import as_number, scalar_for
from glassgrad._dispatch.exports import method, public
from glassgrad._functions.creation.placement import DtypeLike, Placement, chosen_dtype, finished
from glassgrad._functions.guards import integers
from glassgrad._graph.memory import order_of
from glassgrad._graph.saved import NUMBER_TYPES
from glassgrad._table.generated.creation import filled


def _allocate(
    shape: Shape, strides: Shape, value: Any, dtype: dtypes.dtype, device: devices.device
) -> Tensor:
    is_ready = dtype.is_floating_point if type(value) is float else value is None
    if not (is_ready or (type(value) is int and 0 <= value <= 127)):
        value = scalar_for(dtype._numpy, value)
    return filled(shape, strides, value, dtype._numpy, device)


def _filled(
    sizes: Sequence[Any], value: Any, dtype: DtypeLike, device: DeviceLike, options: dict[str, Any]
) -> Tensor:
    if options or not sizes:
        return _filled_as_told(sizes, value, dtype, device, **options)
    shape, wanted = as_shape(sizes), chosen_dtype(dtype)
    if type(value) is int and 0 <= value <= 1:  # every dtype holds these
        return filled(shape, contiguous_strides(shape), value, wanted._numpy, chosen_device(device))
    return _allocate(shape, contiguous_strides(shape), value, wanted, chosen_device(device))


def _filled_as_told(
    sizes: Sequence[Any],
    value: Any,
    dtype: DtypeLike,
    device: DeviceLike,
    size: Sizes | None = None,
    memory_format: layouts.memory_format | None = None,
    **options: Any,
) -> Tensor:
    if not sizes and size is None:
        raise TypeError("missing 1 required positional argument: 'size'")
    shape = as_shape(sizes if size is None else (size,))
    strides = contiguous_strides(shape)
    if memory_format:
        strides = layouts.strides_in_order(shape, layouts.format_order(memory_format, len(shape)))
    result = _allocate(shape, strides, value, chosen_dtype(dtype), chosen_device(device))
    return finished(result, **options)


def order_for(input: Tensor, memory_format: layouts.memory_format | None) -> Shape:
    """How a copy of `input` nests its dimensions."""
    if memory_format is not None and memory_format is not layouts.preserve_format:
        return layouts.format_order(memory_format, input.ndim)
    return order_of(input)


def _filled_like(
    input: Tensor, value: Any, dtype: DtypeLike, device: DeviceLike, options: dict[str, Any]
) -> Tensor:
    if not isinstance(input, Tensor):
        raise TypeError(f"argument 'input' (position 1) must be Tensor, not {type(input).__name__}")
    shape = input._sizes
    if options or not input._is_in_rows:
        order = order_for(input, options.pop("memory_format", None))
        strides = layouts.strides_in_order(shape, order)
    else:
        strides = contiguous_strides(shape)
    wanted = input.dtype if dtype is None else as_dtype(dtype)
    where = input.device if device is None else chosen_device(device)
    result = _allocate(shape, strides, value, wanted, where)
    return finished(result, **options) if options else result


@public(out=True)
def empty(
    *sizes: Sizes, dtype: DtypeLike = None, device: DeviceLike = None, **options: Any
) -> Tensor:
    """A tensor whose memory is left as it was found."""
    return _filled(sizes, None, dtype, device, options)


@public(out=True)
def zeros(
    *sizes: Sizes, dtype: DtypeLike = None, device: DeviceLike = None, **options: Any
) -> Tensor:
    """A tensor of zeros."""
    return _filled(sizes, 0, dtype, device, options)


@public(out=True)
def ones(
    *sizes: Sizes, dtype: DtypeLike = None, device: DeviceLike = None, **options: Any
) -> Tensor:
    """A tensor of ones."""
    return _filled(sizes, 1, dtype, device, options)


def _number(fill_value: Any) -> Number:
    if type(fill_value) is float or type(fill_value) is int:
        return fill_value
    number: Number = as_number(fill_value)
    if not isinstance(number, NUMBER_TYPES):
        raise TypeError(f"argument 'fill_value' must be Number, not {type(number).__name__}")
    return number


@public(out=True)
def full(
    size: Sequence[int],
    fill_value: Number | Tensor,
    *,
    dtype: DtypeLike = None,
    device: DeviceLike = None,
    **options: Any,
) -> Tensor:
    """A tensor with `fill_value` everywhere."""
    value = _number(fill_value)
    return _filled((size,), value, dtype or dtypes.dtype_of_number(value), device, options)


@public
def empty_like(
    input: Tensor, *, dtype: DtypeLike = None, device: DeviceLike = None, **options: Any
) -> Tensor:
    """An uninitialised tensor with the shape and layout of `input`."""
    return _filled_like(input, None, dtype, device, options)


@public
def zeros_like(
    input: Tensor, *, dtype: DtypeLike = None, device: DeviceLike = None, **options: Any
) -> Tensor:
    """Zeros with the shape and layout of `input`."""
    return _filled_like(input, 0, dtype, device, options)


@public
def ones_like(
    input: Tensor, *, dtype: DtypeLike = None, device: DeviceLike = None, **options: Any
) -> Tensor:
    """Ones with the shape and layout of `input`."""
    return _filled_like(input, 1, dtype, device, options)


@public
def full_like(
    input: Tensor,
    fill_value: Number | Tensor,
    *,
    dtype: DtypeLike = None,
    device: DeviceLike = None,
    **options: Any,
) -> Tensor:
    """`fill_value` everywhere, with the shape and layout of `input`."""
    return _filled_like(input, _number(fill_value), dtype, device, options)


@public
def scalar_tensor(
    s: Number, *, dtype: dtypes.dtype | None = None, **placement: Unpack[Placement]
) -> Tensor:
    """Return a 0-d tensor, of the default dtype even for an integer."""
    return full((), s, dtype=dtype or dtypes.get_default_dtype(), **placement)


@public
def empty_strided(
    size: Sequence[int],
    stride: Sequence[int],
    *,
    dtype: dtypes.dtype | None = None,
    **placement: Unpack[Placement],
) -> Tensor:
    """Return an uninitialized tensor with these strides."""
    shape, strides = integers(size), integers(stride)
    if len(shape) != len(strides) or min(shape + strides, default=0) < 0:
        raise RuntimeError(
            f"sizes {list(shape)} and strides {list(strides)} must be as many, and not negative"
        )
    options: dict[str, Any] = dict(placement)
    where = chosen_device(options.pop("device", None))
    return finished(_allocate(shape, strides, None, chosen_dtype(dtype), where), **options)


def _beside(self: Tensor, placement: Placement) -> Placement:
    return {**placement, "device": placement.get("device") or self.device}


def _filled_beside(
    self: Tensor, sizes: Sequence[Any], value: Any, dtype: DtypeLike, placement: Any
) -> Tensor:
    device = placement.pop("device", None) or self.device
    return _filled(sizes, value, dtype or self.dtype, device, placement)


@method
def new_empty(
    self: Tensor,
    *sizes: Any,
    size: Sequence[int] | None = None,
    dtype: dtypes.dtype | None = None,
    **placement: Unpack[Placement],
) -> Tensor:
    """Return `empty`, by default with this tensor's dtype and device."""
    return _filled_beside(self, sizes or (size,), None, dtype, placement)


@method
def new_zeros(
    self: Tensor,
    *sizes: Any,
    size: Sequence[int] | None = None,
    dtype: dtypes.dtype | None = None,
    **placement: Unpack[Placement],
) -> Tensor:
    """Return `zeros`, by default with this tensor's dtype and device."""
    return _filled_beside(self, sizes or (size,), 0, dtype, placement)


@method
def new_ones(
    self: Tensor,
    *sizes: Any,
    size: Sequence[int] | None = None,
    dtype: dtypes.dtype | None = None,
    **placement: Unpack[Placement],
) -> Tensor:
    """Return `ones`, by default with this tensor's dtype and device."""
    return _filled_beside(self, sizes or (size,), 1, dtype, placement)


@method
def new_full(
    self: Tensor,
    size: Sequence[int],
    fill_value: Number | Tensor,
    *,
    dtype: dtypes.dtype | None = None,
    **placement: Unpack[Placement],
) -> Tensor:
    """Return `full`, by default with this tensor's dtype and device."""
    return _filled_beside(self, (size,), _number(fill_value), dtype, placement)


@method
def new_empty_strided(
    self: Tensor,
    size: Sequence[int],
    stride: Sequence[int],
    *,
    dtype: dtypes.dtype | None = None,
    **placement: Unpack[Placement],
) -> Tensor:
    """Return `empty_strided`, by default with this tensor's dtype and device."""
    return empty_strided(size, stride, dtype=dtype or self.dtype, **_beside(self, placement))
