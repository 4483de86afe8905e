"""New tensors of random numbers."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from glassgrad._core import dtypes
from glassgrad._core.devices import CPU, DeviceLike, chosen_device
from glassgrad._core.errors import broadcast_error
from glassgrad._core.layout import as_shape
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.arguments import as_float
from glassgrad._dispatch.exports import public
from glassgrad._dispatch.writing import store_out
from glassgrad._functions.creation.filled import empty, empty_like
from glassgrad._functions.random.fills import WIDE_RANGE, whole_numbers
from glassgrad._functions.random.generators import Generator, stream_of
from glassgrad._graph.node import Edges, Node, announce, set_edge
from glassgrad._graph.views import edge_of
from glassgrad._table.generated import random as draws
from glassgrad._table.generated.logic import check_all

_INT64 = dtypes.int64._numpy
_USUAL_FLOATS = (dtypes.float32, dtypes.float64)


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
        node._link(edges, result)
        set_edge(result, node)
        announce(node)
    return result


def _blank(
    sizes: Sequence[Any],
    dtype: dtypes.dtype | None,
    device: DeviceLike,
    out: Tensor | None,
    options: dict[str, Any],
) -> Tensor:
    """The tensor to fill. `out`, if there is one, supplies the dtype that is not given."""
    if dtype is None and out is not None:
        dtype = out.dtype
    return empty(*sizes, dtype=dtype, device=device, **options)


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
    device: DeviceLike = None,
    requires_grad: bool = False,
    **options: Any,
) -> Tensor:
    """Return draws from [0, 1). The other options are those of `empty`."""
    if sizes and out is None and not (options or requires_grad) and chosen_device(device) is CPU:
        if (chosen := dtype or dtypes.get_default_dtype()) in _USUAL_FLOATS:
            return draws.new_uniform(as_shape(sizes), stream_of(generator), chosen._numpy, CPU)
    blank = _blank(sizes, dtype, device, out, options)
    return _finished("rand", blank.uniform_(generator=generator), out, requires_grad)


@public
def randn(
    *sizes: Any,
    generator: Generator | None = None,
    out: Tensor | None = None,
    dtype: dtypes.dtype | None = None,
    device: DeviceLike = None,
    requires_grad: bool = False,
    **options: Any,
) -> Tensor:
    """Return standard normal draws. The other options are those of `empty`."""
    if sizes and out is None and not (options or requires_grad) and chosen_device(device) is CPU:
        if (chosen := dtype or dtypes.get_default_dtype()) in _USUAL_FLOATS:
            return draws.new_normal(as_shape(sizes), stream_of(generator), chosen._numpy, CPU)
    blank = _blank(sizes, dtype, device, out, options)
    return _finished("randn", blank.normal_(generator=generator), out, requires_grad)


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
    device: DeviceLike = None,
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
    low, high = _range("randint", low, high)
    is_plain = (
        out is None and not (options or requires_grad) and (dtype is None or dtype is dtypes.int64)
    )
    if is_plain and -(2**62) <= low < high < 2**62 and chosen_device(device) is CPU:
        span, stream = high - low, stream_of(generator)
        return draws.new_integers(
            as_shape((shape,)), low, span, span >= WIDE_RANGE, stream, _INT64, CPU
        )
    blank = _blank((shape,), dtype or (dtypes.int64 if out is None else None), device, out, options)
    blank.random_(low, high, generator=generator)
    return _finished("randint", blank, out, requires_grad)


def _is_usual(input: Tensor) -> bool:
    return isinstance(input, Tensor) and input.dtype in _USUAL_FLOATS and input.is_contiguous()


@public
def rand_like(
    input: Tensor,
    *,
    generator: Generator | None = None,
    requires_grad: bool = False,
    **options: Any,
) -> Tensor:
    """`rand` in the shape of `input`. The other options are those of `empty_like`."""
    if not (options or requires_grad) and _is_usual(input):
        return draws.new_uniform(
            input._sizes, stream_of(generator, input), input.dtype._numpy, input.device
        )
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
    if not (options or requires_grad) and _is_usual(input):
        return draws.new_normal(
            input._sizes, stream_of(generator, input), input.dtype._numpy, input.device
        )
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
    device: DeviceLike = None,
    requires_grad: bool = False,
    **options: Any,
) -> Tensor:
    """Return the numbers from 0 to n - 1 in a random order."""
    if type(n) is int and dtype is None and out is None and not (options or requires_grad):
        if chosen_device(device) is CPU:
            return draws.new_permutation(n, stream_of(generator), _INT64, CPU)
    blank = _blank((n,), dtype or (dtypes.int64 if out is None else None), device, out, options)
    if len(blank) - 1 > whole_numbers(blank.dtype)[1]:
        raise RuntimeError(f"n = {n} cannot be converted to type {blank.dtype} without overflow")
    draws.draw_permutation(blank, stream_of(generator, blank))
    return _finished("randperm", blank, out, requires_grad)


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
        result = empty(size, **options).normal_(as_float(mean), as_float(std), generator=generator)
        return result.requires_grad_(requires_grad)
    if error := broadcast_error([each.shape for each in tensors]):
        raise error
    result = tensors[0].new_empty(np.broadcast_shapes(*(each.shape for each in tensors)))
    if not isinstance(std, Tensor):
        result.normal_(0, std, generator=generator)
    else:
        valid = std.new_zeros((), dtype=dtypes.bool_) if std.is_complex() else std >= 0
        check_all(valid, "normal expects all elements of std >= 0.0")
        result.normal_(generator=generator).mul_(std.detach())
    result.add_(mean.detach() if isinstance(mean, Tensor) else mean)
    form = isinstance(mean, Tensor) + 2 * isinstance(std, Tensor)
    return _drawn_from(result, f"NormalBackward{form}", *tensors)


@public(method=True, out=True)
def bernoulli(
    input: Tensor, p: float | None = None, *, generator: Generator | None = None
) -> Tensor:
    """Return 1 at the probabilities that `input` holds, or at `p`, and 0 otherwise."""
    if p is None and input.dtype in _USUAL_FLOATS:
        result = draws.draw_outcomes(input, stream_of(generator, input))
    else:
        chances = input if p is None else p
        result = input.new_empty(input.shape).bernoulli_(chances, generator=generator)
    return _drawn_from(result, "BernoulliBackward0", input)


def _floating(name: str, input: Tensor) -> Tensor:
    if not input.dtype.is_floating_point:
        raise RuntimeError(
            f"{name} only supports floating-point dtypes for input, got: {input.dtype._title}"
        )
    return input


@public
def binomial(count: Tensor, prob: Tensor, generator: Generator | None = None) -> Tensor:
    """Return the number of successes in `count` trials that each have the probability `prob`."""
    if error := broadcast_error([count.shape, prob.shape]):
        raise error
    operands = _floating("binomial", count), _floating("binomial", prob)
    return draws.draw_binomial(*operands, stream_of(generator, count)).to(count.dtype)


@public
def poisson(input: Tensor, generator: Generator | None = None) -> Tensor:
    """Return a Poisson count for each rate in `input`."""
    counts = draws.draw_poisson(_floating("poisson", input), stream_of(generator, input))
    return _drawn_from(counts, "PoissonBackward0", input)


@public(method=True, out=True)
def multinomial(
    input: Tensor,
    num_samples: int,
    replacement: bool = False,
    *,
    generator: Generator | None = None,
) -> Tensor:
    """Draw `num_samples` indices for each row of `input`, in proportion to its weights."""
    if len(shape := input._sizes) not in (1, 2):
        raise RuntimeError(f"prob_dist must be 1 or 2 dim, but its shape is {list(input.shape)}")
    _floating("multinomial", input)
    size, count = shape[-1], operator.index(num_samples)
    if count <= 0:
        raise RuntimeError(f"cannot sample n_sample <= 0 samples, but got {count}")
    if count > size and not replacement:
        raise RuntimeError(
            "cannot sample n_sample > prob_dist.size(-1) samples without replacement, "
            f"but got {count} > {size}"
        )
    return draws.draw_categories(input, count, replacement, stream_of(generator, input))
