"""Written by `python -m tools.generate` from `_table/random.py`: edit that."""

from __future__ import annotations

from glassgrad._core.devices import device
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor, wrap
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
    args = (input, low, high, stream)
    if state.interceptors:
        divert(table.draw_uniform, args)
        return
    overwrite(table.draw_uniform, args, state)


table.draw_uniform.bind(draw_uniform)


def draw_normal(input: Tensor, mean: float, std: float, stream: Stream) -> None:
    state = local.state
    if isinstance(mean, Tensor):
        mean = as_number(mean)
    if isinstance(std, Tensor):
        std = as_number(std)
    args = (input, mean, std, stream)
    if state.interceptors:
        divert(table.draw_normal, args)
        return
    overwrite(table.draw_normal, args, state)


table.draw_normal.bind(draw_normal)


def draw_log_normal(input: Tensor, mean: float, std: float, stream: Stream) -> None:
    state = local.state
    if isinstance(mean, Tensor):
        mean = as_number(mean)
    if isinstance(std, Tensor):
        std = as_number(std)
    args = (input, mean, std, stream)
    if state.interceptors:
        divert(table.draw_log_normal, args)
        return
    overwrite(table.draw_log_normal, args, state)


table.draw_log_normal.bind(draw_log_normal)


def draw_exponential(input: Tensor, rate: float, stream: Stream) -> None:
    state = local.state
    if isinstance(rate, Tensor):
        rate = as_number(rate)
    args = (input, rate, stream)
    if state.interceptors:
        divert(table.draw_exponential, args)
        return
    overwrite(table.draw_exponential, args, state)


table.draw_exponential.bind(draw_exponential)


def draw_cauchy(input: Tensor, median: float, sigma: float, stream: Stream) -> None:
    state = local.state
    if isinstance(median, Tensor):
        median = as_number(median)
    if isinstance(sigma, Tensor):
        sigma = as_number(sigma)
    args = (input, median, sigma, stream)
    if state.interceptors:
        divert(table.draw_cauchy, args)
        return
    overwrite(table.draw_cauchy, args, state)


table.draw_cauchy.bind(draw_cauchy)


def draw_geometric(input: Tensor, p: float, stream: Stream) -> None:
    state = local.state
    if isinstance(p, Tensor):
        p = as_number(p)
    args = (input, p, stream)
    if state.interceptors:
        divert(table.draw_geometric, args)
        return
    overwrite(table.draw_geometric, args, state)


table.draw_geometric.bind(draw_geometric)


def draw_bernoulli(input: Tensor, p: float, stream: Stream) -> None:
    state = local.state
    if isinstance(p, Tensor):
        p = as_number(p)
    args = (input, p, stream)
    if state.interceptors:
        divert(table.draw_bernoulli, args)
        return
    overwrite(table.draw_bernoulli, args, state)


table.draw_bernoulli.bind(draw_bernoulli)


def draw_bernoulli_each(input: Tensor, p: Tensor, stream: Stream) -> None:
    """Each element has a probability of its own."""
    state = local.state
    args = (input, p, stream)
    if state.interceptors:
        divert(table.draw_bernoulli_each, args)
        return
    overwrite(table.draw_bernoulli_each, args, state)


table.draw_bernoulli_each.bind(draw_bernoulli_each)


def draw_integers(input: Tensor, low: int, span: int, wide: bool, stream: Stream) -> None:
    state = local.state
    if isinstance(low, Tensor):
        low = as_number(low)
    if isinstance(span, Tensor):
        span = as_number(span)
    if isinstance(wide, Tensor):
        wide = as_number(wide)
    args = (input, low, span, wide, stream)
    if state.interceptors:
        divert(table.draw_integers, args)
        return
    overwrite(table.draw_integers, args, state)


table.draw_integers.bind(draw_integers)


def draw_permutation(input: Tensor, stream: Stream) -> None:
    state = local.state
    args = (input, stream)
    if state.interceptors:
        divert(table.draw_permutation, args)
        return
    overwrite(table.draw_permutation, args, state)


table.draw_permutation.bind(draw_permutation)


def draw_where(input: Tensor, chosen: Tensor, low: float, high: float, stream: Stream) -> None:
    """Uniform draws, only for the `chosen` elements."""
    state = local.state
    if isinstance(low, Tensor):
        low = as_number(low)
    if isinstance(high, Tensor):
        high = as_number(high)
    args = (input, chosen, low, high, stream)
    if state.interceptors:
        divert(table.draw_where, args)
        return
    overwrite(table.draw_where, args, state)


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
    args = (shape, strides, keep, scale, stream, dtype, device)
    if state.interceptors:
        diverted: Tensor = divert(table.dropout_noise, args)
        return diverted
    return create(table.dropout_noise, args, state)


table.dropout_noise.bind(dropout_noise)


def draw_poisson(input: Tensor, stream: Stream) -> Tensor:
    state = local.state
    args = (input, stream)
    if state.interceptors:
        diverted: Tensor = divert(table.draw_poisson, args)
        return diverted
    plan, array = compute(table.draw_poisson, args, state)
    return wrap(array)


table.draw_poisson.bind(draw_poisson)


def draw_binomial(input: Tensor, prob: Tensor, stream: Stream) -> Tensor:
    state = local.state
    args = (input, prob, stream)
    if state.interceptors:
        diverted: Tensor = divert(table.draw_binomial, args)
        return diverted
    plan, array = compute(table.draw_binomial, args, state)
    return wrap(array)


table.draw_binomial.bind(draw_binomial)


def draw_gamma(input: Tensor, stream: Stream) -> Tensor:
    """A standard gamma draw for each concentration."""
    state = local.state
    args = (input, stream)
    if state.interceptors:
        diverted: Tensor = divert(table.draw_gamma, args)
        return diverted
    plan, array = compute(table.draw_gamma, args, state)
    return wrap(array)


table.draw_gamma.bind(draw_gamma)


def draw_categories(input: Tensor, count: int, replacement: bool, stream: Stream) -> Tensor:
    """`count` indices for each row, in proportion to its weights."""
    state = local.state
    if isinstance(count, Tensor):
        count = as_number(count)
    if isinstance(replacement, Tensor):
        replacement = as_number(replacement)
    args = (input, count, replacement, stream)
    if state.interceptors:
        diverted: Tensor = divert(table.draw_categories, args)
        return diverted
    plan, array = compute(table.draw_categories, args, state)
    return wrap(array)


table.draw_categories.bind(draw_categories)


def reseed(seed: int, stream: Stream) -> None:
    state = local.state
    if isinstance(seed, Tensor):
        seed = as_number(seed)
    args = (seed, stream)
    if state.interceptors:
        divert(table.reseed, args)
        return
    compute(table.reseed, args, state)


table.reseed.bind(reseed)


def stream_state(stream: Stream, device: device) -> Tensor:
    state = local.state
    args = (stream, device)
    if state.interceptors:
        diverted: Tensor = divert(table.stream_state, args)
        return diverted
    return create(table.stream_state, args, state)


table.stream_state.bind(stream_state)


def restore_stream(input: Tensor, stream: Stream) -> None:
    state = local.state
    args = (input, stream)
    if state.interceptors:
        divert(table.restore_stream, args)
        return
    compute(table.restore_stream, args, state)


table.restore_stream.bind(restore_stream)
