"""The public forms of sum and mean."""

from __future__ import annotations

from collections.abc import Sequence

from glassgrad._core import dtypes
from glassgrad._core.layout import as_shape, wrap_dims
from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Dims
from glassgrad._ops.declare import method, public
from glassgrad._ops.generated import sums


@public(method=True, out=True, name="sum")
def total(
    input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: dtypes.dtype | None = None
) -> Tensor:
    """Return the sum over `dim`, or of all elements. Integers and bools add up as int64."""
    if not isinstance(input, Tensor):
        raise TypeError(f"sum(): argument 'input' must be Tensor, not {type(input).__name__}")
    if dtype is not None:
        input = input.to(dtype)
    elif input._array.dtype.kind in "biu":
        input = input.to(dtypes.int64)
    if dim is None and not keepdim:
        return sums.sum_all(input)
    return sums.sum(input, wrap_dims(dim, input._array.ndim), keepdim)


@public(method=True, out=True)
def mean(
    input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: dtypes.dtype | None = None
) -> Tensor:
    """Return the mean over `dim`, or of all elements."""
    if not isinstance(input, Tensor):
        raise TypeError(f"mean(): argument 'input' must be Tensor, not {type(input).__name__}")
    if dtype is not None:
        input = input.to(dtype)
    if input._array.dtype.kind in "biu":
        raise RuntimeError(
            "mean(): could not infer output dtype. Input dtype must be either a floating point or "
            f"complex dtype. Got: {input.dtype._title}"
        )
    if dim is None and not keepdim:
        return sums.mean_all(input)
    return sums.mean(input, wrap_dims(dim, input._array.ndim), keepdim)


@method
def sum_to_size(self: Tensor, *size: int | Sequence[int]) -> Tensor:
    """Sum over the dimensions that broadcasting `size` to this shape would add or repeat."""
    shape, own = as_shape(size), self._array.shape
    extra = len(own) - len(shape)
    if extra < 0 or any(n not in (1, m) for n, m in zip(shape, own[extra:])):
        raise RuntimeError(f"size {list(shape)} is not expandable to size {list(own)}.")
    dims = tuple(d for d, n in enumerate(own) if d < extra or shape[d - extra] != n)
    return total(self, dims, True).reshape(shape) if dims or not shape else self
