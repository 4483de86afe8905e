"""Written by `python -m tools.generate` from `_table/random.py`: edit that."""

from __future__ import annotations

from glassgrad._core.devices import device
from glassgrad._core.state import local
from glassgrad._core.storage import Storage
from glassgrad._core.tensor import Tensor, allocate
from glassgrad._core.types import NumpyDtype, Shape
from glassgrad._dispatch.arguments import as_number
from glassgrad._dispatch.interceptors import divert
from glassgrad._dispatch.runtime import (
    compute,
    create,
)
from glassgrad._dispatch.writing import overwrite
from glassgrad._kernels.random import Stream
from glassgrad._table import random as table


def draw_uniform(input: Tensor, low: float, high: float, stream: Stream) -> None:
    state = local.state
    if isinstance(low, Tensor):
        low = as_number(low)
    if isinstance(high, Tensor):
        high = as_number(high)
    if state.interceptors:
        divert(table.draw_uniform, (input, low, high, stream))
        return
    overwrite(table.draw_uniform, (input, low, high, stream), state)


table.draw_uniform.bind(draw_uniform)


def draw_normal(input: Tensor, mean: float, std: float, stream: Stream) -> None:
    state = local.state
    if isinstance(mean, Tensor):
        mean = as_number(mean)
    if isinstance(std, Tensor):
        std = as_number(std)
    if state.interceptors:
        divert(table.draw_normal, (input, mean, std, stream))
        return
    overwrite(table.draw_normal, (input, mean, std, stream), state)


table.draw_normal.bind(draw_normal)


def draw_log_normal(input: Tensor, mean: float, std: float, stream: Stream) -> None:
    state = local.state
    if isinstance(mean, Tensor):
        mean = as_number(mean)
    if isinstance(std, Tensor):
        std = as_number(std)
    if state.interceptors:
        divert(table.draw_log_normal, (input, mean, std, stream))
        return
    overwrite(table.draw_log_normal, (input, mean, std, stream), state)


table.draw_log_normal.bind(draw_log_normal)


def draw_exponential(input: Tensor, rate: float, stream: Stream) -> None:
    state = local.state
    if isinstance(rate, Tensor):
        rate = as_number(rate)
    if state.interceptors:
        divert(table.draw_exponential, (input, rate, stream))
        return
    overwrite(table.draw_exponential, (input, rate, stream), state)


table.draw_exponential.bind(draw_exponential)


def draw_cauchy(input: Tensor, median: float, sigma: float, stream: Stream) -> None:
    state = local.state
    if isinstance(median, Tensor):
        median = as_number(median)
    if isinstance(sigma, Tensor):
        sigma = as_number(sigma)
    if state.interceptors:
        divert(table.draw_cauchy, (input, median, sigma, stream))
        return
    overwrite(table.draw_cauchy, (input, median, sigma, stream), state)


table.draw_cauchy.bind(draw_cauchy)


def draw_geometric(input: Tensor, p: float, stream: Stream) -> None:
    state = local.state
    if isinstance(p, Tensor):
        p = as_number(p)
    if state.interceptors:
        divert(table.draw_geometric, (input, p, stream))
        return
    overwrite(table.draw_geometric, (input, p, stream), state)


table.draw_geometric.bind(draw_geometric)


def draw_bernoulli(input: Tensor, p: float, stream: Stream) -> None:
    state = local.state
    if isinstance(p, Tensor):
        p = as_number(p)
    if state.interceptors:
        divert(table.draw_bernoulli, (input, p, stream))
        return
    overwrite(table.draw_bernoulli, (input, p, stream), state)


table.draw_bernoulli.bind(draw_bernoulli)


def draw_bernoulli_each(input: Tensor, p: Tensor, stream: Stream) -> None:
    """Each element has a probability of its own."""
    state = local.state
    if state.interceptors:
        divert(table.draw_bernoulli_each, (input, p, stream))
        return
    overwrite(table.draw_bernoulli_each, (input, p, stream), state)


table.draw_bernoulli_each.bind(draw_bernoulli_each)


def draw_integers(input: Tensor, low: int, span: int, wide: bool, stream: Stream) -> None:
    state = local.state
    if isinstance(low, Tensor):
        low = as_number(low)
    if isinstance(span, Tensor):
        span = as_number(span)
    if isinstance(wide, Tensor):
        wide = as_number(wide)
    if state.interceptors:
        divert(table.draw_integers, (input, low, span, wide, stream))
        return
    overwrite(table.draw_integers, (input, low, span, wide, stream), state)


table.draw_integers.bind(draw_integers)


def draw_permutation(input: Tensor, stream: Stream) -> None:
    state = local.state
    if state.interceptors:
        divert(table.draw_permutation, (input, stream))
        return
    overwrite(table.draw_permutation, (input, stream), state)


table.draw_permutation.bind(draw_permutation)


def draw_where(input: Tensor, chosen: Tensor, low: float, high: float, stream: Stream) -> None:
    """Uniform draws, only for the `chosen` elements."""
    state = local.state
    if isinstance(low, Tensor):
        low = as_number(low)
    if isinstance(high, Tensor):
        high = as_number(high)
    if state.interceptors:
        divert(table.draw_where, (input, chosen, low, high, stream))
        return
    overwrite(table.draw_where, (input, chosen, low, high, stream), state)


table.draw_where.bind(draw_where)


def dropout_noise(
    shape: Shape,
    strides: Shape,
    keep: float,
    scale: float,
    stream: Stream,
    dtype: NumpyDtype,
    device: device,
) -> Tensor:
    """`scale` with the probability `keep`, and otherwise zero."""
    state = local.state
    if isinstance(keep, Tensor):
        keep = as_number(keep)
    if isinstance(scale, Tensor):
        scale = as_number(scale)
    if state.interceptors:
        diverted: Tensor = divert(
            table.dropout_noise, (shape, strides, keep, scale, stream, dtype, device)
        )
        return diverted
    return create(table.dropout_noise, (shape, strides, keep, scale, stream, dtype, device), state)


table.dropout_noise.bind(dropout_noise)


def new_uniform(shape: Shape, stream: Stream, dtype: NumpyDtype, device: device) -> Tensor:
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.new_uniform, (shape, stream, dtype, device))
        return diverted
    return create(table.new_uniform, (shape, stream, dtype, device), state)


table.new_uniform.bind(new_uniform)


def new_normal(shape: Shape, stream: Stream, dtype: NumpyDtype, device: device) -> Tensor:
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.new_normal, (shape, stream, dtype, device))
        return diverted
    return create(table.new_normal, (shape, stream, dtype, device), state)


table.new_normal.bind(new_normal)


def new_integers(
    shape: Shape, low: int, span: int, wide: bool, stream: Stream, dtype: NumpyDtype, device: device
) -> Tensor:
    state = local.state
    if isinstance(low, Tensor):
        low = as_number(low)
    if isinstance(span, Tensor):
        span = as_number(span)
    if isinstance(wide, Tensor):
        wide = as_number(wide)
    if state.interceptors:
        diverted: Tensor = divert(
            table.new_integers, (shape, low, span, wide, stream, dtype, device)
        )
        return diverted
    return create(table.new_integers, (shape, low, span, wide, stream, dtype, device), state)


table.new_integers.bind(new_integers)


def new_permutation(count: int, stream: Stream, dtype: NumpyDtype, device: device) -> Tensor:
    state = local.state
    if isinstance(count, Tensor):
        count = as_number(count)
    if state.interceptors:
        diverted: Tensor = divert(table.new_permutation, (count, stream, dtype, device))
        return diverted
    return create(table.new_permutation, (count, stream, dtype, device), state)


table.new_permutation.bind(new_permutation)


def draw_outcomes(input: Tensor, stream: Stream) -> Tensor:
    """1 with the probability that each element gives, and otherwise 0."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.draw_outcomes, (input, stream))
        return diverted
    plan = None
    array = table.draw_outcomes.launch(input, stream)
    if array is None:
        plan, array = compute(table.draw_outcomes, (input, stream), state)
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.draw_outcomes.bind(draw_outcomes)


def draw_poisson(input: Tensor, stream: Stream) -> Tensor:
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.draw_poisson, (input, stream))
        return diverted
    plan = None
    array = table.draw_poisson.launch(input, stream)
    if array is None:
        plan, array = compute(table.draw_poisson, (input, stream), state)
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.draw_poisson.bind(draw_poisson)


def draw_binomial(input: Tensor, prob: Tensor, stream: Stream) -> Tensor:
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.draw_binomial, (input, prob, stream))
        return diverted
    plan = None
    array = table.draw_binomial.launch(input, prob, stream)
    if array is None:
        plan, array = compute(table.draw_binomial, (input, prob, stream), state)
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.draw_binomial.bind(draw_binomial)


def draw_gamma(input: Tensor, stream: Stream) -> Tensor:
    """A standard gamma draw for each concentration."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.draw_gamma, (input, stream))
        return diverted
    plan = None
    array = table.draw_gamma.launch(input, stream)
    if array is None:
        plan, array = compute(table.draw_gamma, (input, stream), state)
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.draw_gamma.bind(draw_gamma)


def draw_categories(input: Tensor, count: int, replacement: bool, stream: Stream) -> Tensor:
    """`count` indices for each row, in proportion to its weights."""
    state = local.state
    if isinstance(count, Tensor):
        count = as_number(count)
    if isinstance(replacement, Tensor):
        replacement = as_number(replacement)
    if state.interceptors:
        diverted: Tensor = divert(table.draw_categories, (input, count, replacement, stream))
        return diverted
    plan = None
    array = table.draw_categories.launch(input, count, replacement, stream)
    if array is None:
        plan, array = compute(table.draw_categories, (input, count, replacement, stream), state)
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.draw_categories.bind(draw_categories)


def reseed(seed: int, stream: Stream) -> None:
    state = local.state
    if isinstance(seed, Tensor):
        seed = as_number(seed)
    if state.interceptors:
        divert(table.reseed, (seed, stream))
        return
    compute(table.reseed, (seed, stream), state)


table.reseed.bind(reseed)


def stream_state(stream: Stream, device: device) -> Tensor:
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.stream_state, (stream, device))
        return diverted
    return create(table.stream_state, (stream, device), state)


table.stream_state.bind(stream_state)


def restore_stream(input: Tensor, stream: Stream) -> None:
    state = local.state
    if state.interceptors:
        divert(table.restore_stream, (input, stream))
        return
    compute(table.restore_stream, (input, stream), state)


table.restore_stream.bind(restore_stream)
