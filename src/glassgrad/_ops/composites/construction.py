"""New tensors: from data, or filled with one value."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from glassgrad._core import dtypes
from glassgrad._core import layout as layouts
from glassgrad._core.devices import DeviceLike, backend_for, backend_of, moved
from glassgrad._core.dtypes import as_dtype, dtype_of
from glassgrad._core.errors import warn_at_user
from glassgrad._core.modes import is_strict
from glassgrad._core.size import Size
from glassgrad._core.tensor import Tensor, note_cut, wrap
from glassgrad._core.types import Array, Backend, Number, Shape, Sizes
from glassgrad._graph.saved import NUMBER_TYPES
from glassgrad._kernels import copies
from glassgrad._ops.declare import public
from glassgrad._ops.writing import scalar_for

DtypeLike = dtypes.dtype | type | None


def finished(
    array: Array, requires_grad: bool = False, layout: Any = None, pin_memory: bool = False
) -> Tensor:
    """The tensor for a new array. `pin_memory` only changes how fast a copy to a GPU is."""
    if layout is not None and layout is not layouts.strided_layout:
        raise NotImplementedError(f"glassgrad has strided tensors only, not {layout}")
    if requires_grad and array.dtype.kind in "biu":
        raise RuntimeError(
            "Only Tensors of floating point and complex dtype can require gradients, but this "
            f"one is {dtype_of(array.dtype)}"
        )
    return wrap(array).requires_grad_() if requires_grad else wrap(array)


def _plain(data: Any, seen: set[dtypes.dtype], depth: int = 0) -> Any:
    """Nested data with arrays for tensors, noting the dtype that each element stands for."""
    if isinstance(data, Tensor):
        note_cut(data, "torch.tensor()")
        data = moved(data._array, np)
        seen.add(dtype_of(data.dtype))
        return data.reshape(()) if data.size == 1 else data
    if isinstance(data, (np.ndarray, np.generic)):
        seen.add(dtype_of(data.dtype))
        return data
    if isinstance(data, NUMBER_TYPES):
        seen.add(dtypes.dtype_of_number(data))
        return data
    if isinstance(data, (str, bytes)):
        raise TypeError(f"new(): invalid data type '{type(data).__name__}'")
    if isinstance(data, (dict, set)) or not (
        hasattr(data, "__len__") and hasattr(data, "__getitem__")
    ):
        raise RuntimeError(f"Could not infer dtype of {type(data).__name__}")
    if depth == layouts.MAX_DIMENSIONS:
        raise ValueError(
            f"too many dimensions '{type(data).__name__}': a tensor has at most {depth}"
        )
    kinds = set(map(type, data))
    if kinds <= {bool, int, float}:
        seen.update(dtypes.dtype_of_number(kind()) for kind in kinds)
        return data if isinstance(data, (list, tuple)) else list(data)
    return [_plain(part, seen, depth + 1) for part in data]


def _raggedness(data: Any) -> str:
    level, dim = [data], 0
    while True:
        lengths = [
            len(part) if isinstance(part, (list, tuple)) or np.ndim(part) else 0 for part in level
        ]
        if odd := [length for length in lengths if length != lengths[0]]:
            return f"expected sequence of length {lengths[0]} at dim {dim} (got {odd[0]})"
        if not any(lengths):
            return f"too many dimensions, or a mix of numbers and sequences at dim {dim}"
        level, dim = [item for part in level for item in part], dim + 1


def _array_from(data: Any, dtype: DtypeLike) -> Array:
    seen: set[dtypes.dtype] = set()
    if isinstance(data, Tensor):
        note_cut(data, "torch.tensor()")
        data = data._array
    if not hasattr(data, "dtype") or not hasattr(data, "astype"):
        data = _plain(data, seen)
        if dtype is None:
            dtype = (
                dtypes.common_dtype((d, 0) for d in seen) if seen else dtypes.get_default_dtype()
            )
        try:
            # Through 64 bits, so that a float that is too large becomes inf, and ints wrap.
            data = np.array(data, np.uint64 if dtype is dtypes.uint64 else None)
        except ValueError:
            raise ValueError(_raggedness(data)) from None
        if data.dtype == object and as_dtype(dtype)._category < 2:
            raise ValueError("Overflow when unpacking long long")
    wanted = dtype_of(data.dtype) if dtype is None else as_dtype(dtype)
    with np.errstate(all="ignore"):
        return backend_of(data).array(
            data, wanted._numpy, order="K" if data.ndim > 1 and min(data.strides) > 0 else "C"
        )


@public
def tensor(
    data: Any,
    *,
    dtype: DtypeLike = None,
    device: DeviceLike = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """A new tensor with a copy of `data`: numbers, nested sequences, an array or a tensor.

    >>> tensor([[1, 2], [3, 4]]).sum()
    tensor(10)
    """
    if isinstance(data, Tensor) and is_strict():
        warn_at_user("To copy construct from a tensor, it is recommended to use detach().clone().")
    array = _array_from(data, dtype)
    return finished(array if device is None else moved(array, backend_for(device)), requires_grad)


@public
def from_numpy(ndarray: np.ndarray[Any, Any]) -> Tensor:
    """A tensor on the memory of a NumPy array."""
    if not isinstance(ndarray, np.ndarray):
        raise TypeError(f"expected np.ndarray (got {type(ndarray).__name__})")
    dtype = dtype_of(ndarray.dtype)
    if any(stride < 0 and size > 1 for stride, size in zip(ndarray.strides, ndarray.shape)):
        raise ValueError(
            "At least one stride in the given numpy array is negative, and tensors with negative "
            "strides are not currently supported. Pass array.copy()."
        )
    if any(stride % ndarray.itemsize for stride in ndarray.strides):
        raise ValueError(
            "given numpy array strides not a multiple of the element byte size. Pass array.copy()."
        )
    if not ndarray.flags.writeable:
        warn_at_user("The given NumPy array is not writable, so writing to this tensor will raise.")
    array = ndarray.view(dtype._numpy, np.ndarray)
    if min(array.strides, default=0) < 0:
        array = np.lib.stride_tricks.as_strided(array, strides=tuple(map(abs, array.strides)))
    result = wrap(array)
    result._storage.exported = True
    return result


@public
def as_tensor(data: Any, dtype: DtypeLike = None, device: DeviceLike = None) -> Tensor:
    """`data` as a tensor, sharing its memory and history where the dtype and device allow."""
    if isinstance(data, np.ndarray):
        data = from_numpy(data)
    if isinstance(data, Tensor):
        return data.to(device=device, dtype=dtype)
    return tensor(data, dtype=dtype, device=device)


def legacy_tensor(
    *args: Any, device: DeviceLike = None, dtype: dtypes.dtype | None = None
) -> Tensor:
    """What `Tensor(...)` makes: sizes give uninitialised memory, and anything else is data."""
    if len(args) == 1 and isinstance(args[0], Tensor):
        return args[0][...]
    dtype = dtype or dtypes.get_default_dtype()
    if len(args) != 1 or isinstance(args[0], (int, np.integer, Size)):
        return empty(*args or (0,), dtype=dtype, device=device)
    if isinstance(args[0], float):
        raise TypeError("new(): data must be a sequence (got float)")
    return as_tensor(args[0], dtype, device)


Tensor._from_legacy_arguments = staticmethod(legacy_tensor)
Tensor._from_array = staticmethod(tensor)


def _allocate(
    xp: Backend, shape: Shape, dtype: dtypes.dtype, order: Shape | None, value: Any
) -> Array:
    if shape and min(shape) < 0:
        raise RuntimeError(
            f"Trying to create tensor with negative dimension {min(shape)}: {list(shape)}"
        )
    if order is not None and order != tuple(range(len(shape))):
        nested = _allocate(xp, tuple(shape[d] for d in order), dtype, None, value)
        return nested.transpose(np.argsort(order).tolist())
    try:
        if value is None:
            return xp.empty(shape, dtype._numpy)
        if type(value) is int and value == 0:
            return copies.zeros(shape, dtype._numpy) if xp is np else xp.zeros(shape, dtype._numpy)
        with np.errstate(all="ignore"):
            return xp.full(shape, scalar_for(dtype._numpy, value), dtype._numpy)
    except ValueError as error:
        raise RuntimeError(f"cannot make a tensor of size {list(shape)}: {error}") from None


def _filled(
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
    shape = layouts.as_shape(sizes if size is None else (size,))
    order = layouts.format_order(memory_format, len(shape)) if memory_format else None
    wanted = dtypes.get_default_dtype() if dtype is None else as_dtype(dtype)
    return finished(_allocate(backend_for(device), shape, wanted, order, value), **options)


def order_for(array: Array, memory_format: layouts.memory_format | None) -> Shape:
    """How a copy of `array` nests its dimensions."""
    if memory_format is not None and memory_format is not layouts.preserve_format:
        return layouts.format_order(memory_format, array.ndim)
    if array.flags.c_contiguous:
        return tuple(range(array.ndim))
    return layouts.memory_order(array.shape, array.strides)


def _filled_like(
    input: Tensor,
    value: Any,
    dtype: DtypeLike,
    device: DeviceLike,
    memory_format: layouts.memory_format | None = None,
    **options: Any,
) -> Tensor:
    if not isinstance(input, Tensor):
        raise TypeError(f"argument 'input' (position 1) must be Tensor, not {type(input).__name__}")
    array = input._array
    xp = backend_of(array) if device is None else backend_for(device)
    wanted = input.dtype if dtype is None else as_dtype(dtype)
    return finished(
        _allocate(xp, array.shape, wanted, order_for(array, memory_format), value), **options
    )


@public(out=True)
def empty(
    *sizes: Sizes, dtype: DtypeLike = None, device: DeviceLike = None, **options: Any
) -> Tensor:
    """A tensor whose memory is left as it was found."""
    return _filled(sizes, None, dtype, device, **options)


@public(out=True)
def zeros(
    *sizes: Sizes, dtype: DtypeLike = None, device: DeviceLike = None, **options: Any
) -> Tensor:
    """A tensor of zeros."""
    return _filled(sizes, 0, dtype, device, **options)


@public(out=True)
def ones(
    *sizes: Sizes, dtype: DtypeLike = None, device: DeviceLike = None, **options: Any
) -> Tensor:
    """A tensor of ones."""
    return _filled(sizes, 1, dtype, device, **options)


def _number(fill_value: Any) -> Number:
    number: Number = (
        fill_value.item() if isinstance(fill_value, (Tensor, np.generic)) else fill_value
    )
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
    return _filled((size,), value, dtype or dtypes.dtype_of_number(value), device, **options)


@public
def empty_like(
    input: Tensor, *, dtype: DtypeLike = None, device: DeviceLike = None, **options: Any
) -> Tensor:
    """An uninitialised tensor with the shape and layout of `input`."""
    return _filled_like(input, None, dtype, device, **options)


@public
def zeros_like(
    input: Tensor, *, dtype: DtypeLike = None, device: DeviceLike = None, **options: Any
) -> Tensor:
    """Zeros with the shape and layout of `input`."""
    return _filled_like(input, 0, dtype, device, **options)


@public
def ones_like(
    input: Tensor, *, dtype: DtypeLike = None, device: DeviceLike = None, **options: Any
) -> Tensor:
    """Ones with the shape and layout of `input`."""
    return _filled_like(input, 1, dtype, device, **options)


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
    return _filled_like(input, _number(fill_value), dtype, device, **options)
