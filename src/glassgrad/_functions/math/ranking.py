"""Extremes with their places, sorting, medians and quantiles."""

import operator
from collections.abc import Callable
from typing import Any, overload

from glassgrad._core import dtypes
from glassgrad._core.layout import wrap_dim
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.arguments import require_tensors
from glassgrad._dispatch.exports import public
from glassgrad._functions.guards import at_least_vector, nonempty, nonempty_dims
from glassgrad._functions.returns import Ranked, results_of
from glassgrad._table.generated.choices import maximum, minimum
from glassgrad._table.generated.ranking import (
    argmax_along,
    argmin_along,
    cummax_along,
    cummin_along,
    kthvalue_along,
    max_along,
    median_along,
    min_along,
    mode_along,
    nanmedian_along,
    sort_along,
    topk_along,
)
from glassgrad._table.generated.reductions import (
    max_of_all,
    median_of_all,
    min_of_all,
    nanmedian_of_all,
)

_RESULTS: dict[str, type[Ranked]] = {
    name: results_of(name)(Ranked)
    for name in "max min sort topk kthvalue median nanmedian mode cummax cummin".split()
}


def _pick(name: str, pick: Callable[..., Any], input: Tensor, dim: int, *arguments: Any) -> Ranked:
    ndim = input.ndim
    if type(dim) is int and -ndim <= dim < ndim:
        # A named tuple's own constructor is a Python function.
        return tuple.__new__(_RESULTS[name], pick(input, dim % ndim, *arguments))
    values, indices = pick(at_least_vector(input), wrap_dim(dim, ndim), *arguments)
    if ndim == 0:
        values, indices = values.reshape(()), indices.reshape(())
    return _RESULTS[name](values, indices)


def _pick_one(
    name: str, pick: Callable[..., Any], input: Tensor, dim: int, *arguments: Any
) -> Ranked:
    if not isinstance(input, Tensor) or not input._numel:
        require_tensors(name, input=input)
        nonempty_dims(name, at_least_vector(input), (wrap_dim(dim, input.ndim),))
    return _pick(name, pick, input, dim, *arguments)


@overload
def max_(input: Tensor, other: Tensor | None = None) -> Tensor: ...
@overload
def max_(input: Tensor, dim: int, keepdim: bool = False) -> Ranked: ...
@public(name="max", method=True, out=True)
def max_(
    input: Tensor,
    dim: int | Tensor | None = None,
    keepdim: bool = False,
    *,
    other: Tensor | None = None,
) -> Any:
    """Return the largest element, its `values` and `indices` along `dim`, or a `maximum`."""
    other = dim if isinstance(dim, Tensor) else other
    if other is not None:
        return maximum(input, other)
    if dim is None:
        return max_of_all(nonempty("max", input))
    return _pick_one("max", max_along, input, int(dim), keepdim)


@overload
def min_(input: Tensor, other: Tensor | None = None) -> Tensor: ...
@overload
def min_(input: Tensor, dim: int, keepdim: bool = False) -> Ranked: ...
@public(name="min", method=True, out=True)
def min_(
    input: Tensor,
    dim: int | Tensor | None = None,
    keepdim: bool = False,
    *,
    other: Tensor | None = None,
) -> Any:
    """Return the smallest element, its `values` and `indices` along `dim`, or a `minimum`."""
    other = dim if isinstance(dim, Tensor) else other
    if other is not None:
        return minimum(input, other)
    if dim is None:
        return min_of_all(nonempty("min", input))
    return _pick_one("min", min_along, input, int(dim), keepdim)


def _place(
    name: str, find: Callable[..., Tensor], input: Tensor, dim: int | None, keepdim: bool
) -> Tensor:
    if type(dim) is int and -(ndim := len(input._sizes)) <= dim < ndim and input._numel:
        return find(input, dim % ndim, keepdim)
    if dim is None:
        return find(nonempty(name, input, IndexError), None, keepdim)
    dim = wrap_dim(dim, input.ndim)
    if input.ndim == 0:
        return find(input, None, False)
    nonempty_dims(name, input, (dim,))
    return find(input, dim, keepdim)


@public(method=True, out=True)
def argmax(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
    """Return where the largest element first occurs, along `dim` or in row-major order."""
    return _place("argmax", argmax_along, input, dim, keepdim)


@public(method=True, out=True)
def argmin(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
    """Return where the smallest element first occurs, along `dim` or in row-major order."""
    return _place("argmin", argmin_along, input, dim, keepdim)


@public(method=True, out=True)
def sort(
    input: Tensor, dim: int = -1, descending: bool = False, stable: bool | None = False
) -> Ranked:
    """Return the `values` in order along `dim`, and their `indices`. The sort is always stable."""
    return _pick("sort", sort_along, input, dim, descending)


@public(method=True, out=True)
def argsort(input: Tensor, dim: int = -1, descending: bool = False, stable: bool = False) -> Tensor:
    """Return the `indices` of `sort`."""
    indices: Tensor = sort(input.detach(), dim, descending).indices
    return indices


@public(method=True, out=True)
def msort(input: Tensor) -> Tensor:
    """Return the values in order along the first dimension."""
    values: Tensor = sort(input, 0).values
    return values


def _size_along(input: Tensor, dim: int) -> int:
    return at_least_vector(input).shape[wrap_dim(dim, input.ndim)]


@public(method=True, out=True)
def topk(input: Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> Ranked:
    """Return the `k` largest or smallest `values` along `dim`, sorted, and their `indices`."""
    shape = input._sizes
    if type(k) is int and type(dim) is int and -len(shape) <= dim < len(shape):
        if 0 <= k <= shape[dim]:
            return tuple.__new__(_RESULTS["topk"], topk_along(input, dim % len(shape), k, largest))
    k, size = operator.index(k), _size_along(input, dim)
    if not (0 if input.ndim else 1) <= k <= size:
        raise RuntimeError(f"selected index k out of range: asked for {k} of {size} elements")
    return _pick("topk", topk_along, input, dim, k, largest)


@public(method=True, out=True, exact_out=True)
def kthvalue(input: Tensor, k: int, dim: int = -1, keepdim: bool = False) -> Ranked:
    """Return the `k`th smallest `values` along `dim`, counting from one, and their `indices`."""
    k, size = operator.index(k), _size_along(input, dim)
    if size and not 1 <= k <= size:
        raise RuntimeError(
            f"kthvalue(): selected number k out of range for dimension {dim}: {k} of {size}"
        )
    return _pick_one("kthvalue", kthvalue_along, input, dim, k, keepdim)


@overload
def median(input: Tensor) -> Tensor: ...
@overload
def median(input: Tensor, dim: int, keepdim: bool = False) -> Ranked: ...
@public(method=True, out=True)
def median(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Any:
    """Return the lower middle element; along `dim`, the `values` and `indices`."""
    if dim is None:
        return median_of_all(input)
    return _pick_one("median", median_along, input, dim, keepdim)


@overload
def nanmedian(input: Tensor) -> Tensor: ...
@overload
def nanmedian(input: Tensor, dim: int, keepdim: bool = False) -> Ranked: ...
@public(method=True, out=True)
def nanmedian(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Any:
    """Return `median`, passing over NaN."""
    if dim is None:
        return nanmedian_of_all(input)
    return _pick_one("nanmedian", nanmedian_along, input, dim, keepdim)


@public(method=True, out=True)
def mode(input: Tensor, dim: int = -1, keepdim: bool = False) -> Ranked:
    """Return the most frequent `values` along `dim`, and the `indices` of the last."""
    return _pick_one("mode", mode_along, input, dim, keepdim)


@public(method=True, out=True)
def cummax(input: Tensor, dim: int) -> Ranked:
    """Return the running largest `values` along `dim`, and their `indices`."""
    return _pick("cummax", cummax_along, input, dim)


@public(method=True, out=True)
def cummin(input: Tensor, dim: int) -> Ranked:
    """Return the running smallest `values` along `dim`, and their `indices`."""
    return _pick("cummin", cummin_along, input, dim)


def _fractions(input: Tensor, q: float | Tensor, interpolation: str) -> Tensor:
    """Check the arguments of `quantile`, and return `q` as a tensor."""
    if input.dtype not in (dtypes.float32, dtypes.float64):
        raise RuntimeError(
            f"quantile() input tensor must be either float or double dtype, but got {input.dtype}"
        )
    if input.numel() == 0:
        raise RuntimeError("quantile() input tensor must be non-empty")
    if interpolation not in ("linear", "lower", "higher", "midpoint", "nearest"):
        raise RuntimeError(
            "quantile() interpolation must be one of linear, lower, higher, midpoint or nearest, "
            f"but got {interpolation}"
        )
    q = q.to(input.dtype) if isinstance(q, Tensor) else input.new_tensor(q)
    if q.ndim > 1:
        raise RuntimeError(
            f"quantile() q must be a scalar or 1D tensor, but has {q.ndim} dimensions"
        )
    if not q.is_meta and not ((q >= 0) & (q <= 1)).all():
        raise RuntimeError(f"quantile() q must be in the range [0, 1] but got {q.tolist()}")
    return q


def _quantile(
    input: Tensor,
    q: float | Tensor,
    dim: int | None,
    keepdim: bool,
    interpolation: str,
    skip_nan: bool,
) -> Tensor:
    q = _fractions(input, q, interpolation)
    if dim is None or input.ndim == 0:
        rows = input.reshape((1,) * (input.ndim * keepdim) + (-1,))
    else:
        dim = wrap_dim(dim, input.ndim)
        rows = input.unsqueeze(-1).transpose(dim, -1) if keepdim else input.movedim(dim, -1)
    ordered = sort(rows).values
    size, numbers = ordered.shape[-1], (~ordered.isnan()).sum(-1, True)
    ranks = q.reshape(-1) * (numbers - 1).clamp_min(0)
    if not skip_nan:
        ranks = ranks.masked_fill(numbers < size, size - 1)

    def at(whole_ranks: Tensor) -> Tensor:
        values: Tensor = ordered.gather(-1, whole_ranks.long().clamp_max(size - 1))
        return values

    rounding = {"lower": ranks.floor, "higher": ranks.ceil, "nearest": ranks.round}
    if interpolation in rounding:
        result = at(rounding[interpolation]())
    else:
        weight = ranks.frac() if interpolation == "linear" else 0.5
        result = at(ranks.floor()).lerp(at(ranks.ceil()), weight)
    return result.movedim(-1, 0) if q.ndim else result.squeeze(-1)


@public(method=True, out=True)
def quantile(
    input: Tensor,
    q: float | Tensor,
    dim: int | None = None,
    keepdim: bool = False,
    *,
    interpolation: str = "linear",
) -> Tensor:
    """Return the `q` quantiles along `dim`. A vector `q` adds a first dimension."""
    return _quantile(input, q, dim, keepdim, interpolation, skip_nan=False)


@public(method=True, out=True)
def nanquantile(
    input: Tensor,
    q: float | Tensor,
    dim: int | None = None,
    keepdim: bool = False,
    *,
    interpolation: str = "linear",
) -> Tensor:
    """Return `quantile`, passing over NaN."""
    return _quantile(input, q, dim, keepdim, interpolation, skip_nan=True)
