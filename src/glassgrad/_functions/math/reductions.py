"""Reductions, and running reductions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from glassgrad._core import dtypes
from glassgrad._core.errors import warn_at_user
from glassgrad._core.layout import as_shape, wrap_dim, wrap_dims
from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Dims, Shape
from glassgrad._dispatch.exports import method, public
from glassgrad._functions.guards import accumulable, is_inexact, nonempty, nonempty_dims
from glassgrad._functions.returns import results_of
from glassgrad._table.axes import count
from glassgrad._table.generated import sums
from glassgrad._table.generated.reductions import (
    all_over,
    amax_over,
    amin_over,
    any_over,
    center_over,
    count_over,
    logsumexp_over,
    prod_along,
    prod_of_all,
    std_over,
    var_over,
)
from glassgrad._table.generated.scans import cumprod_along, cumsum_along, logcumsumexp_along


@results_of("aminmax")
class _Extremes(NamedTuple):
    min: Tensor
    max: Tensor


def _extreme_dims(name: str, input: Tensor, dim: Dims) -> Shape:
    if dim is None or dim == () or dim == []:
        nonempty(name, input)
    return nonempty_dims(name, input, wrap_dims(dim, input.ndim))


@public(method=True, out=True, exact_out=True)
def amax(input: Tensor, dim: Dims = (), keepdim: bool = False) -> Tensor:
    """Return the largest element over `dim`. Equal elements share the gradient."""
    return amax_over(input, _extreme_dims("amax", input, dim), keepdim)


@public(method=True, out=True, exact_out=True)
def amin(input: Tensor, dim: Dims = (), keepdim: bool = False) -> Tensor:
    """Return the smallest element over `dim`. Equal elements share the gradient."""
    return amin_over(input, _extreme_dims("amin", input, dim), keepdim)


@public(method=True, out=True, exact_out=True)
def aminmax(input: Tensor, *, dim: int | None = None, keepdim: bool = False) -> _Extremes:
    """Return the `min` and `max` over `dim`."""
    dims = _extreme_dims("aminmax", input, dim)
    return _Extremes(amin_over(input, dims, keepdim), amax_over(input, dims, keepdim))


def _truth(reduce: Callable[..., Tensor], input: Tensor, dim: Dims, keepdim: bool) -> Tensor:
    if dim is None:
        result = reduce(input, tuple(range(len(input._sizes))), keepdim)
    else:
        # Unlike other reductions, these take an empty list to mean no dimension.
        result = reduce(
            input, () if dim == () or dim == [] else wrap_dims(dim, input.ndim), keepdim
        )
    return result.to(dtypes.uint8) if input.dtype is dtypes.uint8 else result


@public(name="any", method=True, out=True)
def any_(input: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    """Return whether some element over `dim` is nonzero."""
    return _truth(any_over, input, dim, keepdim)


@public(name="all", method=True, out=True)
def all_(input: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    """Return whether every element over `dim` is nonzero."""
    return _truth(all_over, input, dim, keepdim)


@public(method=True)
def count_nonzero(input: Tensor, dim: Dims = None) -> Tensor:
    """Return the number of nonzero elements over `dim`."""
    return (input != 0).sum(dim)


@public(method=True, out=True)
def prod(
    input: Tensor,
    dim: int | None = None,
    keepdim: bool = False,
    *,
    dtype: dtypes.dtype | None = None,
) -> Tensor:
    """Return the product along `dim`, or of all elements."""
    input = accumulable(input, dtype)
    dims = wrap_dims(dim, input.ndim)
    if dim is None or not dims:
        return prod_of_all(input).reshape((1,) * input.ndim) if keepdim else prod_of_all(input)
    return prod_along(input, wrap_dim(dim, input.ndim), keepdim)


@public(method=True, out=True)
def logsumexp(input: Tensor, dim: Dims, keepdim: bool = False) -> Tensor:
    """Return log(sum(exp(x))) over `dim`, without overflowing."""
    return logsumexp_over(input, wrap_dims(dim, input.ndim), keepdim)


@public(method=True, out=True)
def nansum(
    input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: dtypes.dtype | None = None
) -> Tensor:
    """Return the sum over `dim`, passing over NaN."""
    return input.masked_fill(input.isnan(), 0).sum(dim, keepdim, dtype=dtype)


@public(method=True, out=True)
def nanmean(
    input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: dtypes.dtype | None = None
) -> Tensor:
    """Return the mean over `dim`, passing over NaN."""
    if not is_inexact(input.dtype):
        raise RuntimeError(
            "nanmean(): expected input to have floating point or complex dtype but got "
            f"{input.dtype}"
        )
    return nansum(input, dim, keepdim, dtype=dtype) / (~input.isnan()).sum(dim, keepdim)


def _spread(
    name: str, input: Tensor, dim: Dims, unbiased: bool | None, correction: float | None
) -> tuple[Shape, float]:
    """The dimensions and the correction that the arguments of `var` and `std` mean."""
    if not is_inexact(input.dtype):
        raise RuntimeError(
            f"std and var only support floating point and complex dtypes, but got {input.dtype}"
        )
    if isinstance(dim, bool):
        dim, unbiased = None, dim
    if correction is None:
        correction = 1 if unbiased is None else int(unbiased)
    elif unbiased is not None:
        raise TypeError(f"{name}() takes 'unbiased' or 'correction', but not both")
    dims = wrap_dims(dim, input.ndim)
    if count(input.shape, dims) <= correction:
        warn_at_user(
            f"{name}(): degrees of freedom is <= 0. The correction ({correction}) should be less "
            f"than the number of elements reduced ({count(input.shape, dims)}).",
            UserWarning,
        )
    return dims, correction


@public(method=True, out=True)
def var(
    input: Tensor,
    dim: Dims = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
) -> Tensor:
    """Return the variance over `dim`, dividing by n - `correction`, which is 1 by default."""
    return var_over(input, *_spread("var", input, dim, unbiased, correction), keepdim)


@public(method=True, out=True)
def std(
    input: Tensor,
    dim: Dims = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
) -> Tensor:
    """Return the square root of `var`. Its gradient is zero where it is zero."""
    return std_over(input, *_spread("std", input, dim, unbiased, correction), keepdim)


@public
def var_mean(
    input: Tensor,
    dim: Dims = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
) -> tuple[Tensor, Tensor]:
    """Return `var` and `mean` over `dim`."""
    dims, correction = _spread("var_mean", input, dim, unbiased, correction)
    return var_over(input, dims, correction, keepdim), center_over(input, dims, keepdim)


@public
def std_mean(
    input: Tensor,
    dim: Dims = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
) -> tuple[Tensor, Tensor]:
    """Return `std` and `mean` over `dim`."""
    dims, correction = _spread("std_mean", input, dim, unbiased, correction)
    return std_over(input, dims, correction, keepdim), center_over(input, dims, keepdim)


def _scan(scan: Callable[[Tensor, int], Tensor], input: Tensor, dim: int) -> Tensor:
    dim = wrap_dim(dim, input.ndim)
    return scan(input, dim) if input.ndim else scan(input.reshape(1), 0).reshape(())


@public(method=True, out=True, inplace=True)
def cumsum(input: Tensor, dim: int, *, dtype: dtypes.dtype | None = None) -> Tensor:
    """Return the running sum along `dim`."""
    return _scan(cumsum_along, accumulable(input, dtype), dim)


@public(method=True, out=True, inplace=True)
def cumprod(input: Tensor, dim: int, *, dtype: dtypes.dtype | None = None) -> Tensor:
    """Return the running product along `dim`."""
    return _scan(cumprod_along, accumulable(input, dtype), dim)


@public(method=True, out=True)
def logcumsumexp(input: Tensor, dim: int) -> Tensor:
    """Return log(cumsum(exp(x))) along `dim`, without overflowing."""
    return _scan(logcumsumexp_along, input, dim)


@public(method=True, out=True, name="sum")
def total(
    input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: dtypes.dtype | None = None
) -> Tensor:
    """Return the sum over `dim`, or of all elements. Integers and bools add up as int64."""
    if not isinstance(input, Tensor):
        raise TypeError(f"sum(): argument 'input' must be Tensor, not {type(input).__name__}")
    if dtype is not None:
        input = input.to(dtype)
    elif input.dtype.kind in "biu":
        return count_over(input, wrap_dims(dim, input.ndim), keepdim)
    if dim is None and not keepdim:
        return sums.sum_all(input)
    return sums.sum(input, wrap_dims(dim, input.ndim), keepdim)


@public(method=True, out=True)
def mean(
    input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: dtypes.dtype | None = None
) -> Tensor:
    """Return the mean over `dim`, or of all elements."""
    if not isinstance(input, Tensor):
        raise TypeError(f"mean(): argument 'input' must be Tensor, not {type(input).__name__}")
    if dtype is not None:
        input = input.to(dtype)
    if input.dtype.kind in "biu":
        raise RuntimeError(
            "mean(): could not infer output dtype. Input dtype must be either a floating point or "
            f"complex dtype. Got: {input.dtype._title}"
        )
    if dim is None and not keepdim:
        return sums.mean_all(input)
    return sums.mean(input, wrap_dims(dim, input.ndim), keepdim)


@method
def sum_to_size(self: Tensor, *size: int | Sequence[int]) -> Tensor:
    """Sum over the dimensions that broadcasting `size` to this shape would add or repeat."""
    shape, own = as_shape(size), self._sizes
    extra = len(own) - len(shape)
    if extra < 0 or any(n not in (1, m) for n, m in zip(shape, own[extra:])):
        raise RuntimeError(f"size {list(shape)} is not expandable to size {list(own)}.")
    dims = tuple(d for d, n in enumerate(own) if d < extra or shape[d - extra] != n)
    return total(self, dims, True).reshape(shape) if dims or not shape else self
