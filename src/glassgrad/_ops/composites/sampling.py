"""New tensors of random numbers."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from glassgrad._core import dtypes
from glassgrad._core.devices import backend_of, moved
from glassgrad._core.errors import broadcast_error
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor, edge_of, wrap
from glassgrad._core.types import Array
from glassgrad._graph.node import Edges, Node, announce, set_edge
from glassgrad._kernels import rejection
from glassgrad._ops.composites.construction import empty, empty_like
from glassgrad._ops.composites.generators import Generator, stream_of
from glassgrad._ops.composites.random import arranged, whole_numbers, working_dtype
from glassgrad._ops.declare import public
from glassgrad._ops.writing import store_out


class _Draw(Node):
    """A draw is taken not to depend on its distribution's parameters: their gradients are zero."""

    def _backward(self, ops: Any, grad: Any, wanted: Edges, unpack: Any) -> Sequence[Any]:
        return [ops.zeros_like(grad) if edge else None for edge in wanted]


_DRAWS: dict[str, type[_Draw]] = {
    name: type(name, (_Draw,), {})
    for name in (
        *("BernoulliBackward0", "PoissonBackward0"),
        *("NormalBackward1", "NormalBackward2", "NormalBackward3"),
    )
}


def _drawn_from(result: Tensor, node_name: str, *parameters: Tensor) -> Tensor:
    edges = tuple(map(edge_of, parameters))
    if local.state.recording and any(edges):
        node = _DRAWS[node_name]()
        node._link(edges, result._array)
        set_edge(result, node)
        announce(node)
    return result


def _blank(
    sizes: Sequence[Any], dtype: dtypes.dtype | None, out: Tensor | None, options: dict[str, Any]
) -> Tensor:
    """The tensor to fill. `out`, if there is one, supplies the dtype that is not given."""
    if dtype is None and out is not None:
        dtype = out.dtype
    return empty(*sizes, dtype=dtype, **options)


def _finished(name: str, result: Tensor, out: Tensor | None, requires_grad: bool) -> Tensor:
    result._storage.version = 0  # filling it was part of making it
    if out is not None:
        result = store_out(name, out, result)
    return result.requires_grad_() if requires_grad else result


@public
def rand(
    *sizes: Any,
    generator: Generator | None = None,
    out: Tensor | None = None,
    dtype: dtypes.dtype | None = None,
    requires_grad: bool = False,
    **options: Any,
) -> Tensor:
    """Return draws from [0, 1). The other options are those of `empty`."""
    return _finished(
        "rand", _blank(sizes, dtype, out, options).uniform_(generator=generator), out, requires_grad
    )


@public
def randn(
    *sizes: Any,
    generator: Generator | None = None,
    out: Tensor | None = None,
    dtype: dtypes.dtype | None = None,
    requires_grad: bool = False,
    **options: Any,
) -> Tensor:
    """Return standard normal draws. The other options are those of `empty`."""
    return _finished(
        "randn", _blank(sizes, dtype, out, options).normal_(generator=generator), out, requires_grad
    )


def _range(name: str, low: Any, high: Any) -> tuple[int, int]:
    if low is None and high is None:
        raise TypeError(f"{name}() missing required argument 'high'")
    low, high = (0, low) if high is None else (low or 0, high)
    return operator.index(low), operator.index(high)


@public
def randint(
    low: int | None = None,
    high: int | Sequence[int] | None = None,
    size: Sequence[int] | None = None,
    *,
    generator: Generator | None = None,
    out: Tensor | None = None,
    dtype: dtypes.dtype | None = None,
    requires_grad: bool = False,
    **options: Any,
) -> Tensor:
    """Return whole numbers from [low, high). `randint(high, size)` starts at 0."""
    shape: Any = size
    if size is None:
        high, shape = None, high
    if not isinstance(shape, (tuple, list)):
        raise TypeError(
            f"randint(): argument 'size' must be tuple of ints, not {type(shape).__name__}"
        )
    blank = _blank((shape,), dtype or (dtypes.int64 if out is None else None), out, options)
    blank.random_(*_range("randint", low, high), generator=generator)
    return _finished("randint", blank, out, requires_grad)


@public
def rand_like(
    input: Tensor,
    *,
    generator: Generator | None = None,
    requires_grad: bool = False,
    **options: Any,
) -> Tensor:
    """`rand` in the shape of `input`. The other options are those of `empty_like`."""
    return _finished(
        "", empty_like(input, **options).uniform_(generator=generator), None, requires_grad
    )


@public
def randn_like(
    input: Tensor,
    *,
    generator: Generator | None = None,
    requires_grad: bool = False,
    **options: Any,
) -> Tensor:
    """`randn` in the shape of `input`. The other options are those of `empty_like`."""
    return _finished(
        "", empty_like(input, **options).normal_(generator=generator), None, requires_grad
    )


@public
def randint_like(
    input: Tensor,
    low: int | None = None,
    high: int | None = None,
    *,
    generator: Generator | None = None,
    requires_grad: bool = False,
    **options: Any,
) -> Tensor:
    """`randint` in the shape and dtype of `input`. The other options are those of `empty_like`."""
    result = empty_like(input, **options).random_(
        *_range("randint_like", low, high), generator=generator
    )
    return result.requires_grad_(requires_grad)


@public
def randperm(
    n: int,
    *,
    generator: Generator | None = None,
    out: Tensor | None = None,
    dtype: dtypes.dtype | None = None,
    requires_grad: bool = False,
    **options: Any,
) -> Tensor:
    """Return the numbers from 0 to n - 1 in a random order."""
    blank = _blank((n,), dtype or (dtypes.int64 if out is None else None), out, options)
    if len(blank) - 1 > whole_numbers(blank.dtype)[1]:
        raise RuntimeError(f"n = {n} cannot be converted to type {blank.dtype} without overflow")
    result = _in_place_of(blank, stream_of(generator).permutation(len(blank)))
    return _finished("randperm", result, out, requires_grad)


def _in_place_of(model: Tensor, draws: Array) -> Tensor:
    return arranged(draws, model.shape, tuple(range(model.ndim)), model)


@public(out=True)
def normal(
    mean: float | Tensor = 0.0,
    std: float | Tensor = 1.0,
    size: Sequence[int] | None = None,
    *,
    generator: Generator | None = None,
    requires_grad: bool = False,
    **options: Any,
) -> Tensor:
    """Return normal draws: one for each `mean` and `std` that tensors hold, or `size` of them."""
    tensors = [value for value in (mean, std) if isinstance(value, Tensor)]
    if (size is None) != bool(tensors) or (tensors and (options or requires_grad)):
        raise TypeError("normal() takes either tensors, or two numbers with a size and its options")
    if not tensors:
        result = empty(size, **options).normal_(float(mean), float(std), generator=generator)
        return result.requires_grad_(requires_grad)
    if error := broadcast_error([each.shape for each in tensors]):
        raise error
    result = tensors[0].new_empty(np.broadcast_shapes(*(each.shape for each in tensors)))
    if not isinstance(std, Tensor):
        result.normal_(0, std, generator=generator)
    elif std.is_complex() or not (std >= 0).all():
        raise RuntimeError("normal expects all elements of std >= 0.0")
    else:
        result.normal_(generator=generator).mul_(std.detach())
    result.add_(mean.detach() if isinstance(mean, Tensor) else mean)
    form = isinstance(mean, Tensor) + 2 * isinstance(std, Tensor)
    return _drawn_from(result, f"NormalBackward{form}", *tensors)


@public(method=True, out=True)
def bernoulli(
    input: Tensor, p: float | None = None, *, generator: Generator | None = None
) -> Tensor:
    """Return 1 at the probabilities that `input` holds, or at `p`, and 0 otherwise."""
    result = input.new_empty(input.shape).bernoulli_(input if p is None else p, generator=generator)
    return _drawn_from(result, "BernoulliBackward0", input)


def _on_host(name: str, input: Tensor) -> Array:
    if not input.dtype.is_floating_point:
        raise RuntimeError(
            f"{name} only supports floating-point dtypes for input, got: {input.dtype._title}"
        )
    return moved(input._array, np).astype(working_dtype(input.dtype), copy=False)


@public
def binomial(count: Tensor, prob: Tensor, generator: Generator | None = None) -> Tensor:
    """Return the number of successes in `count` trials that each have the probability `prob`."""
    if error := broadcast_error([count.shape, prob.shape]):
        raise error
    counts, probs = np.broadcast_arrays(_on_host("binomial", count), _on_host("binomial", prob))
    draws = rejection.binomial(stream_of(generator), counts, probs)
    return _in_place_of(count.detach().expand(draws.shape), draws.reshape(-1))


@public
def poisson(input: Tensor, generator: Generator | None = None) -> Tensor:
    """Return a Poisson count for each rate in `input`."""
    rates = _on_host("poisson", input).reshape(-1)
    if not (valid := rates >= 0).all():
        raise RuntimeError(
            f"invalid Poisson rate, expected rate to be non-negative, but got {rates[~valid][0]}"
        )
    return _drawn_from(
        _in_place_of(input, stream_of(generator).poisson(rates)), "PoissonBackward0", input
    )


@public(method=True, out=True)
def multinomial(
    input: Tensor,
    num_samples: int,
    replacement: bool = False,
    *,
    generator: Generator | None = None,
) -> Tensor:
    """Draw `num_samples` indices for each row of `input`, in proportion to its weights."""
    if input.ndim not in (1, 2):
        raise RuntimeError(f"prob_dist must be 1 or 2 dim, but its shape is {list(input.shape)}")
    weights, count = np.atleast_2d(_on_host("multinomial", input)), operator.index(num_samples)
    if count <= 0:
        raise RuntimeError(f"cannot sample n_sample <= 0 samples, but got {count}")
    if count > weights.shape[1] and not replacement:
        raise RuntimeError(
            "cannot sample n_sample > prob_dist.size(-1) samples without replacement, "
            f"but got {count} > {weights.shape[1]}"
        )
    if not ((weights >= 0) & (weights < np.inf)).all():
        raise RuntimeError("probability tensor contains either `inf`, `nan` or element < 0")
    if not weights.any(1).all():
        raise RuntimeError("invalid multinomial distribution (sum of probabilities <= 0)")

    picks = np.empty((len(weights), count), np.int64)
    with np.errstate(all="ignore"):
        if replacement and count > 1:
            fractions = stream_of(generator).uniform(picks.size).reshape(picks.shape)
            cumulative = weights.cumsum(1)
            for row, steps, wanted in zip(picks, cumulative / cumulative[:, -1:], fractions):
                row[:] = steps.searchsorted(wanted)
        elif picks.size:
            # Each index runs an exponential clock at the rate of its weight. The first to ring win.
            clocks = empty_like(input, device="cpu").exponential_(generator=generator)
            speeds = weights / _on_host("multinomial", clocks)
            picks[:] = (
                speeds.argmax(1)[:, None]
                if count == 1
                else (-speeds).argsort(1, "stable")[:, :count]
            )
    return wrap(moved(picks if input.ndim == 2 else picks[0], backend_of(input._array)))
