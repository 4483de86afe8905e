"""New tensors that hold given data."""

from __future__ import annotations

from itertools import chain
from typing import Any

import numpy as np

from glassgrad._core import dtypes
from glassgrad._core import layout as layouts
from glassgrad._core.devices import DeviceLike, chosen_device
from glassgrad._core.dtypes import as_dtype, dtype_of
from glassgrad._core.errors import warn_at_user
from glassgrad._core.modes import is_strict
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Array
from glassgrad._dispatch.exports import method, public
from glassgrad._dispatch.outside import host_values, way_in
from glassgrad._functions.creation.placement import DtypeLike, chosen_dtype, finished
from glassgrad._graph.node import Node
from glassgrad._graph.rebuilt import note_rebuilt
from glassgrad._graph.saved import NUMBER_TYPES
from glassgrad._graph.views import edge_of
from glassgrad._table.generated.creation import from_values
from glassgrad._table.generated.views import detach

_NUMBERS, _SEQUENCES = {bool, int, float}, {list, tuple}
# Deeper lists take the long way, which also stops at one that contains itself.
_USUAL_DEPTH = 3


def _number_types(data: Any) -> set[type] | None:
    """The types of the elements, if `data` is Python's real numbers in lists and tuples."""
    if type(data) not in _SEQUENCES:
        return {type(data)} if type(data) in _NUMBERS else None
    kinds, depth = set(map(type, data)), 1
    while kinds <= _SEQUENCES and depth < _USUAL_DEPTH:
        data, depth = list(chain.from_iterable(data)), depth + 1
        kinds = set(map(type, data))
    return kinds if kinds and kinds <= _NUMBERS else None


def _native(array: Any) -> Any:
    """`array`, or a copy in this machine's byte order."""
    if isinstance(array, np.ndarray) and not array.dtype.isnative:
        return array.astype(array.dtype.newbyteorder("="))
    return array


def _plain(data: Any, seen: set[dtypes.dtype], edges: list[Node], depth: int = 0) -> Any:
    """Nested data with arrays for tensors, noting each element's dtype and each tensor's edge."""
    if isinstance(data, Tensor):
        if local.state.recording and (edge := edge_of(data)):
            edges.append(edge)
        data = host_values(data, "torch.tensor()")
        seen.add(dtype_of(data.dtype))
        return data.reshape(()) if data.size == 1 else data
    if isinstance(data, (np.ndarray, np.generic)):
        data = _native(data)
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
    return [_plain(part, seen, edges, depth + 1) for part in data]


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


def _array_from(data: Any, dtype: DtypeLike, edges: list[Node]) -> tuple[Array, dtypes.dtype]:
    """`data` as an array, and the dtype to give it."""
    if kinds := _number_types(data):
        try:
            values = np.array(data)
        except ValueError:
            raise ValueError(_raggedness(data)) from None
        kind = values.dtype.kind
        if kind in ("f" if float in kinds else "ib"):  # or else an int is too large
            if dtype is None:
                return values, dtypes._default if kind == "f" else dtype_of(values.dtype)
            if dtype is not dtypes.uint64:
                return values, chosen_dtype(dtype)
    seen: set[dtypes.dtype] = set()
    if not hasattr(data, "dtype") or not hasattr(data, "astype"):
        data = _plain(data, seen, edges)
        if dtype is None:
            dtype = (
                dtypes.common_dtype((d, 0) for d in seen) if seen else dtypes.get_default_dtype()
            )
        try:
            # Through 64 bits, so that a float that is too large becomes inf, and ints wrap.
            data = np.array(data, np.uint64 if dtype is dtypes.uint64 else None)
        except ValueError:
            raise ValueError(_raggedness(data)) from None
        # NumPy holds Python ints from 2**63 on as unsigned ones, floats or objects.
        from_ints = dtypes.int64 in seen and seen <= {dtypes.int64, dtypes.bool_}
        too_large = from_ints and data.dtype.kind != "i" and dtype is not dtypes.uint64
        if (too_large or data.dtype == object) and as_dtype(dtype)._category < 2:
            raise ValueError("Overflow when unpacking long long")
    data = _native(data)
    return data, dtype_of(data.dtype) if dtype is None else as_dtype(dtype)


def holding(values: Array, dtype: DtypeLike, device: DeviceLike = None, **options: Any) -> Tensor:
    """A new tensor with the values of an array, in `dtype` or the default one."""
    result = from_values(values, chosen_dtype(dtype)._numpy, chosen_device(device))
    return finished(result, **options)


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
    if not isinstance(data, Tensor):
        edges: list[Node] = []
        values, wanted = _array_from(data, dtype, edges)
        result = from_values(values, wanted._numpy, chosen_device(device))
        if requires_grad:
            finished(result, requires_grad)
        if edges:
            note_rebuilt(result, edges, joined=True)
        return result
    if is_strict():
        warn_at_user("To copy construct from a tensor, it is recommended to use detach().clone().")
    device = local.state.default_devices[-1] if device is None else device
    copy = detach(data, "torch.tensor()").to(device=device, dtype=dtype, copy=True)
    result = finished(copy, requires_grad)
    if local.state.recording and (edge := edge_of(data)):
        note_rebuilt(result, [edge], joined=False)
    return result


@public
def from_numpy(ndarray: np.ndarray[Any, Any]) -> Tensor:
    """A tensor on the memory of a NumPy array."""
    if type(ndarray) is np.ndarray and ndarray.flags.behaved and ndarray.dtype.isnative:
        for stride in ndarray.strides:
            if stride < 0 or stride % ndarray.itemsize:
                break
        else:
            return way_in(ndarray.view(dtype_of(ndarray.dtype)._numpy), shared=True)
    if not isinstance(ndarray, np.ndarray):
        raise TypeError(f"expected np.ndarray (got {type(ndarray).__name__})")
    if not ndarray.dtype.isnative:
        raise ValueError(
            "given numpy array has byte order different from the native byte order, so a tensor "
            "cannot share its memory. torch.tensor(array) makes a converted copy."
        )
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
    return way_in(array, shared=True)


@public
def as_tensor(data: Any, dtype: DtypeLike = None, device: DeviceLike = None) -> Tensor:
    """`data` as a tensor, sharing its memory and history where the dtype and device allow."""
    if isinstance(data, np.ndarray):
        data = from_numpy(data if data.dtype.isnative else _native(data))
    if isinstance(data, Tensor):
        device = local.state.default_devices[-1] if device is None else device
        if device is None and dtype is None:
            return data
        return data.to(device=device, dtype=dtype)
    return tensor(data, dtype=dtype, device=device)


@method
def new_tensor(
    self: Tensor,
    data: Any,
    *,
    dtype: dtypes.dtype | None = None,
    device: DeviceLike = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """Return `tensor(data)`, by default with this tensor's dtype and device."""
    return tensor(
        data,
        dtype=dtype or self.dtype,
        device=device or self.device,
        requires_grad=requires_grad,
        pin_memory=pin_memory,
    )
