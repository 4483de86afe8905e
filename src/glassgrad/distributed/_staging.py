"""Tensors to and from the flat host arrays that MPI reads and writes."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from glassgrad._core import dtypes
from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Array
from glassgrad._dispatch.outside import host_values, way_in
from glassgrad._graph.sparse import is_sparse


def describe(tensor: Tensor) -> str:
    if not isinstance(tensor, Tensor):
        raise TypeError(f"Expected an argument of type Tensor, but got {type(tensor).__name__}.")
    if is_sparse(tensor):
        raise NotImplementedError("Collectives take dense tensors. Call to_dense() first.")
    return f"{tensor.dtype._numpy}[{tensor.numel()}]"


def reducible(dtype: dtypes.dtype) -> np.dtype[np.generic]:
    """The NumPy dtype in which MPI does arithmetic on `dtype`.

    It has no 16-bit floats, and Open MPI's sums of narrow integers saturate.
    """
    if dtype.itemsize >= 4 or dtype._numpy == np.bool_:
        return np.dtype(dtype._numpy)
    return np.dtype(np.float32 if dtype.is_floating_point else np.int32)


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
