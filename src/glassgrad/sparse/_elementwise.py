"""Elementwise ops that keep zeros, and their in-place forms."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from glassgrad import _api as gg
from glassgrad._core.tensor import Tensor
from glassgrad._graph.node import AccumulateGrad, set_edge
from glassgrad._graph.sparse import is_sparse, parts_of, refuse_sparse
from glassgrad._graph.writes import report_write
from glassgrad.sparse._entries import (
    add_into,
    assemble,
    entries,
    in_sparse_form,
    is_recorded,
    linear_map,
    merged,
    stands_for_dense,
    stored,
    terms,
    values_at,
    whole,
)
from glassgrad.sparse._pattern import Pattern
from glassgrad.sparse._routes import handles

_KEEP_ZERO = """
    abs asin asinh atan atanh ceil conj_physical deg2rad erf erfinv expm1 floor frac isinf isnan
    isneginf isposinf log1p nan_to_num rad2deg round sgn sign signbit sin sinh sqrt square tan tanh
    trunc
""".split()


def _overwrite(target: Tensor, result: Tensor) -> Tensor:
    """Give the sparse `target` the elements and the history of `result`."""
    if is_recorded(target) and type(target._edge) is AccumulateGrad:
        raise RuntimeError(
            "a leaf Variable that requires grad is being used in an in-place operation."
        )
    if not is_sparse(target) or not is_sparse(result):
        refuse_sparse("Writing between a dense and a sparse tensor in this way")
    _check_result(target, result)
    result = result.to(target.dtype).to_sparse(layout=target.layout)
    parts, (pattern, values) = parts_of(target), stored(result)
    if pattern.shape != parts.pattern.shape:
        refuse_sparse("Changing sparse_dim()")
    if pattern is parts.pattern and not is_recorded(result):
        parts.values.copy_(values)
    else:
        parts.pattern, parts.values = pattern, values
    report_write(target)
    if is_recorded(result) or is_recorded(target):
        set_edge(target, result._edge)
    return target


def _check_result(target: Tensor, result: Tensor) -> None:
    _check_same_shape(target, result)
    if not gg.can_cast(result.dtype, target.dtype):
        raise RuntimeError(
            f"result type {result.dtype._title} can't be cast to the desired output type "
            f"{target.dtype._title}"
        )


def _check_same_shape(input: Tensor, other: Tensor) -> None:
    if input._sizes != other._sizes:
        raise RuntimeError(
            "expected 'self' and 'other' to have same size, but self has size "
            f"{list(input.shape)} while other has size {list(other.shape)}. A sparse tensor is "
            "not broadcast: call to_dense() for that."
        )


def _in_place(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda input, *args, **options: _overwrite(input, function(input, *args, **options))


def _on_values(name: str) -> Callable[..., Tensor]:
    def apply(input: Tensor, *args: Any, **options: Any) -> Tensor:
        pattern, values = entries(input)
        node = f"{name.title().replace('_', '')}Backward0"
        return assemble(pattern, getattr(gg, name)(values, *args, **options), node)

    return apply


for _name in _KEEP_ZERO:
    handles(_name)(_on_values(_name))
    handles(f"{_name}_")(_in_place(_on_values(_name)))
handles("__abs__")(_on_values("abs"))


@handles("relu")
def _relu(input: Tensor, inplace: bool = False) -> Tensor:
    result = _on_values("relu")(input)
    return _overwrite(input, result) if inplace else result


def _is_number(value: Any) -> bool:
    return not is_sparse(value) and not getattr(value, "ndim", 0)


@handles("pow", "__pow__")
def _pow(input: Tensor, exponent: Any) -> Tensor:
    if not _is_number(exponent) or not exponent > 0:
        refuse_sparse("pow, other than by a positive number,")
    return _on_values("pow")(input, exponent)


@handles("clamp", "clip")
def _clamp(input: Tensor, min: Any = None, max: Any = None) -> Tensor:
    if not (_is_number(min) and _is_number(max) and (min or 0) <= 0 <= (max or 0)):
        refuse_sparse("clamp, other than between numbers on either side of zero,")
    return _on_values("clamp")(input, min, max)


@handles("neg", "negative", "__neg__")
def _neg(input: Tensor) -> Tensor:
    return linear_map(input, "NegBackward0", lambda pattern, x: (pattern, -x), operator.neg)


def _scaled(input: Tensor, other: Any, function: Callable[..., Tensor], name: str) -> Tensor:
    """`function` of each entry and the element of the number or dense tensor `other` there."""
    if isinstance(other, np.ndarray):
        other = gg.as_tensor(other)
    if not _is_number(other) and gg.broadcast_shapes(input.shape, other.shape) != input.shape:
        refuse_sparse(f"Broadcasting to {list(other.shape)}")

    def scale(pattern: Pattern, values: Tensor) -> tuple[Pattern, Tensor]:
        if values.dtype is gg.bool:  # Their sum is not linear.
            pattern, values = merged(pattern, values)
        factor = other if _is_number(other) else _broadcast_at(other, pattern, input.ndim)
        return pattern, function(values, factor)

    return linear_map(input, name, scale, lambda dense: function(dense, other))


def _broadcast_at(dense: Tensor, pattern: Pattern, ndim: int) -> Tensor:
    """Expanding `dense` first would give it a gradient of the sparse tensor's whole shape."""
    dense = dense[(None,) * (ndim - dense.ndim)]
    return dense[tuple(i if n != 1 else i * 0 for i, n in zip(pattern.indices, dense.shape))]


@handles("mul", "multiply", "__mul__", "__rmul__")
def _mul(input: Any, other: Any) -> Tensor:
    if not is_sparse(input):
        input, other = other, input
    if not is_sparse(other):
        return _scaled(input, other, operator.mul, "MulBackward0")
    _check_same_shape(input, other)
    (pattern, values), others = entries(input), stored(other)[0].merged()[0]
    if others is not pattern and others.shape == pattern.shape:
        shared = others.find(pattern) != others.count
        pattern, values = pattern.with_indices(pattern.indices[:, shared], True), values[shared]
    if stands_for_dense(input) or stands_for_dense(other):
        return in_sparse_form(whole(input) * whole(other), pattern, "MulBackward0")
    return assemble(pattern, values * values_at(other, pattern), "MulBackward0")


@handles("div", "divide", "true_divide", "__truediv__")
def _div(input: Any, other: Any, *, rounding_mode: str | None = None) -> Tensor:
    if is_sparse(other):
        refuse_sparse("Being a divisor")
    if rounding_mode is not None:
        input = assemble(*entries(input))
    return _scaled(input, other, lambda a, b: a.div(b, rounding_mode=rounding_mode), "DivBackward0")


@handles("add", "__add__", "__radd__")
def _add(input: Any, other: Any, *, alpha: Any = 1) -> Tensor:
    if not isinstance(input, Tensor) or not isinstance(other, Tensor):
        number, tensor = (other, input) if is_sparse(input) else (input, other * alpha)
        if not _is_number(number) or number != 0:  # `sum` starts from 0
            refuse_sparse("Adding a number")
        return gg.clone(tensor)
    if not is_sparse(other):
        return _add(other if alpha == 1 else other * alpha, input)
    _check_same_shape(input, other)
    if not is_sparse(input):
        result = input.to(gg.promote_types(input.dtype, other.dtype), copy=True)
        return _add_(result, other, alpha=alpha)
    (first, values), (second, more) = terms(input), terms(other)
    if first.shape != second.shape:
        refuse_sparse("Combining tensors that differ in sparse_dim()")
    more = more if alpha == 1 else more * alpha
    if first is second:
        pattern, values = first, values + more
    else:
        both = first.with_indices(gg.cat([first.indices, second.indices], 1))
        pattern, values = merged(both, gg.cat([values, more]))
    if stands_for_dense(input) or stands_for_dense(other):
        total = whole(input).add(whole(other), alpha=alpha)
        return in_sparse_form(total, pattern.merged()[0], "AddBackward0")
    return assemble(pattern, values, "AddBackward0")


@handles("add_", "__iadd__")
def _add_(input: Tensor, other: Any, *, alpha: Any = 1) -> Tensor:
    if is_sparse(input):
        return _overwrite(input, _add(input, other, alpha=alpha))
    _check_result(input, other)
    if stands_for_dense(other):
        return input.add_(whole(other), alpha=alpha)
    pattern, values = terms(other)
    return add_into(input, pattern, (values if alpha == 1 else values * alpha).to(input.dtype))


@handles("sub", "subtract", "__sub__")
def _sub(input: Any, other: Any, *, alpha: Any = 1) -> Tensor:
    return _add(input, other, alpha=-alpha)


@handles("sub_", "subtract_", "__isub__")
def _sub_(input: Tensor, other: Any, *, alpha: Any = 1) -> Tensor:
    return _add_(input, other, alpha=-alpha)


@handles("zero_")
def _zero_(input: Tensor) -> Tensor:
    return _overwrite(input, gg.zeros_like(input))


@handles("copy_")
def _copy_(input: Tensor, src: Tensor, non_blocking: bool = False) -> Tensor:
    if not is_sparse(input) or not is_sparse(src):
        refuse_sparse("copy_ between a dense and a sparse tensor")
    return _overwrite(input, src.to(input.device, input.dtype, copy=True))


handles("mul_", "multiply_", "__imul__")(_in_place(_mul))
handles("div_", "divide_", "true_divide_", "__itruediv__")(_in_place(_div))
handles("neg_", "negative_")(_in_place(_neg))
handles("pow_", "__ipow__")(_in_place(_pow))
handles("clamp_", "clip_")(_in_place(_clamp))
handles("relu_")(_in_place(_relu))
