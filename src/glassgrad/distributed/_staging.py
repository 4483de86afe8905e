"""Tensors to and from the flat host arrays that MPI reads and writes."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from glassgrad._core import dtypes
from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Array
from glassgrad._dispatch.outside import host_values, way_in


def describe(tensor: Tensor) -> str:
    if not isinstance(tensor, Tensor):
        raise TypeError(f"Expected an argument of type Tensor, but got {type(tensor).__name__}.")
    return f"{tensor.dtype._numpy}[{tensor.numel()}]"


def reducible(dtype: dtypes.dtype) -> np.dtype[np.generic]:
    """The NumPy dtype in which MPI does arithmetic on `dtype`: it has no 16-bit floats."""
    narrow = dtype.is_floating_point and dtype.itemsize < 4
    return np.dtype(np.float32 if narrow else dtype._numpy)


def pack(tensors: Sequence[Tensor], dtype: np.dtype[np.generic] | None = None) -> Array:
    """A private copy of the tensors' elements, end to end."""
    return np.concatenate(
        [host_values(tensor, "a collective").reshape(-1) for tensor in tensors], dtype=dtype
    )


def room_for(tensors: Sequence[Tensor]) -> Array:
    return np.empty(sum(tensor.numel() for tensor in tensors), tensors[0].dtype._numpy)


def unpack(flat: Array, tensors: Sequence[Tensor]) -> None:
    """Write `flat` into the tensors. As in PyTorch, autograd does not record it."""
    start = 0
    for tensor in tensors:
        stop = start + tensor.numel()
        tensor.data.copy_(way_in(flat[start:stop].reshape(tensor.shape), shared=False))
        start = stop


def raw(flat: Array) -> Array:
    return flat.view(np.uint8)
