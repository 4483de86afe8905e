"""A tensor's elements as Python numbers and NumPy arrays."""

from __future__ import annotations

from typing import Any

import numpy as np

from glassgrad._core import dtypes
from glassgrad._core.clock import History
from glassgrad._core.errors import warn_at_user
from glassgrad._core.layout import address
from glassgrad._core.modes import is_strict
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.exports import method
from glassgrad._dispatch.outside import host_values, way_out
from glassgrad._functions.creation.from_data import from_numpy


@method
def item(self: Tensor) -> Any:
    """The one element, as a Python number."""
    if self._numel != 1:
        raise RuntimeError(f"a Tensor with {self._numel} elements cannot be converted to Scalar")
    return host_values(self, "item()").item()


@method
def tolist(self: Tensor) -> Any:
    """The elements, as nested lists of Python numbers."""
    return host_values(self, "tolist()").tolist()


@method
def numpy(self: Tensor, *, force: bool = False) -> np.ndarray[Any, Any]:
    """A NumPy array on the same memory. `force` detaches first, and copies from a GPU."""
    if force:
        self = self.detach().cpu()
    if self.requires_grad and local.state.recording:
        raise RuntimeError(
            "Can't call numpy() on Tensor that requires grad. Use tensor.detach().numpy() instead."
        )
    if not self.is_cpu:
        raise TypeError(
            f"can't convert {self.device} device type tensor to numpy. Use Tensor.cpu() to copy "
            "the tensor to host memory first."
        )
    if self.dtype is dtypes.bfloat16:
        if History.has_autocast and not is_strict():  # The program did not choose this dtype.
            return numpy(self.float())
        raise TypeError("Got unsupported ScalarType BFloat16. Convert it with .float() first.")
    (self._storage.owner or self._storage).exported = True
    return np.asarray(way_out(self, "numpy()").view())


@method
def __array__(self: Tensor, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
    return np.array(numpy(self), dtype, copy=copy)


@method
def __array_wrap__(
    self: Tensor, array: np.ndarray[Any, Any], context: Any = None, return_scalar: bool = False
) -> Tensor:
    return from_numpy(array)


def _only_element(tensor: Tensor) -> Any:
    if tensor._numel != 1:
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
    if self._numel != 1 or self.dtype.kind not in "biu":
        raise TypeError("only integer tensors of a single element can be converted to an index")
    return int(host_values(self, "__index__()").item())


@method
def __bool__(self: Tensor) -> bool:
    if self._numel != 1:
        amount = "more than one value" if self._numel else "no values"
        raise RuntimeError(f"Boolean value of Tensor with {amount} is ambiguous")
    return bool(host_values(self, "__bool__()").item())


@method
def __format__(self: Tensor, spec: str) -> str:
    if self.ndim or self.is_meta:
        return object.__format__(self, spec)
    return format(host_values(self, "printing").item(), spec)


@method
def __contains__(self: Tensor, element: Any) -> bool:
    return bool((self == element).any())


@method
def data_ptr(self: Tensor) -> int:
    """The address of the first element."""
    return address(way_out(self, "data_ptr()")) if self._numel and not self.is_meta else 0
