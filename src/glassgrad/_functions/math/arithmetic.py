"""The arithmetic whose public signatures differ from those of its table ops."""

from __future__ import annotations

import numbers
from typing import Any, cast, overload

import numpy as np

from glassgrad._core import dtypes
from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Number
from glassgrad._dispatch.arguments import as_number, require_tensors
from glassgrad._dispatch.exports import method, public
from glassgrad._dispatch.promotion import ranked_dtype
from glassgrad._dispatch.writing import apply_inplace, update
from glassgrad._graph.op import Op
from glassgrad._graph.saved import NUMBER_TYPES
from glassgrad._table import arithmetic as table
from glassgrad._table.generated import arithmetic as generated

Operand = Tensor | Number

# These ops have no `alpha`, for speed, but their nodes report one as PyTorch's do.
for _node in (generated.AddBackward0, generated.SubBackward0):
    cast(Any, _node)._saved_alpha = 1


@public
def result_type(tensor: Operand, other: Operand) -> dtypes.dtype:
    """The dtype of an arithmetic op on these two."""
    return dtypes.common_dtype(map(ranked_dtype, (tensor, other)))


def _factor(factor: Any, *operands: Any) -> Any:
    """`alpha` or `value` as a Python number that cannot widen the result."""
    if type(factor) is int and factor == 1:
        return 1
    if type(factor) is float and isinstance(operands[0], Tensor) and operands[0].dtype.kind == "f":
        return factor
    factor = as_number(factor)
    result = dtypes.common_dtype(map(ranked_dtype, operands))
    if isinstance(factor, bool):
        if result is not dtypes.bool_:
            raise RuntimeError("Boolean alpha only supported for Boolean results.")
    elif isinstance(factor, complex) and not result.is_complex:
        raise RuntimeError(
            "For non-complex input tensors, argument alpha must not be a complex number."
        )
    elif result._category < 2 and not isinstance(factor, numbers.Integral):
        raise RuntimeError(
            "For integral input tensors, argument alpha must not be a floating point number."
        )
    if result is dtypes.uint8:
        return factor % 256  # it wraps, as the result does
    return bool(factor) if result is dtypes.bool_ else factor


def _scaled(other: Any, legacy: tuple[Any, ...], alpha: Any) -> tuple[Any, Any]:
    """Old programs write `add(alpha, other)`."""
    return (legacy[0], other) if legacy else (other, alpha)


@public(method=True, out=True)
def add(input: Operand, other: Operand, *legacy: Tensor, alpha: Number = 1) -> Tensor:
    """Return input + alpha * other."""
    other, alpha = _scaled(other, legacy, alpha)
    factor = _factor(alpha, input, other)
    return (
        generated.add(input, other) if factor == 1 else generated.add_scaled(input, other, factor)
    )


@method
def add_(self: Tensor, other: Operand, *legacy: Tensor, alpha: Number = 1) -> Tensor:
    """The in-place form of `add`."""
    other, alpha = _scaled(other, legacy, alpha)
    if (factor := _factor(alpha, self, other)) == 1:
        return apply_inplace(table.add, self, (other,))
    return apply_inplace(table.add_scaled, self, (other, factor))


@public(method=True, out=True, aliases=("subtract",))
def sub(input: Operand, other: Operand, *legacy: Tensor, alpha: Number = 1) -> Tensor:
    """Return input - alpha * other."""
    other, alpha = _scaled(other, legacy, alpha)
    factor = _factor(alpha, input, other)
    return (
        generated.sub(input, other) if factor == 1 else generated.sub_scaled(input, other, factor)
    )


@method(aliases=("subtract_",))
def sub_(self: Tensor, other: Operand, *legacy: Tensor, alpha: Number = 1) -> Tensor:
    """The in-place form of `sub`."""
    other, alpha = _scaled(other, legacy, alpha)
    if (factor := _factor(alpha, self, other)) == 1:
        return apply_inplace(table.sub, self, (other,))
    return apply_inplace(table.sub_scaled, self, (other, factor))


@public
def rsub(input: Tensor, other: Operand, *, alpha: Number = 1) -> Tensor:
    """Return other - alpha * input."""
    require_tensors("rsub", input=input)
    alpha = as_number(alpha)
    if alpha == 1 and not isinstance(other, Tensor):
        return generated.subtract_from(input, other)
    return sub(other, input, alpha=alpha)


@public(method=True, out=True, aliases=("divide",))
def div(input: Operand, other: Operand, *, rounding_mode: str | None = None) -> Tensor:
    """Return input / other, rounded if `rounding_mode` is "trunc" or "floor"."""
    if rounding_mode is None:
        return generated.true_divide(input, other)
    if rounding_mode not in ("trunc", "floor"):
        raise RuntimeError(
            "div expected rounding_mode to be one of None, 'trunc', or 'floor' but found "
            f"'{rounding_mode}'"
        )
    return generated.rounded_quotient(input, other, rounding_mode)


@method(aliases=("divide_",))
def div_(self: Tensor, other: Operand, *, rounding_mode: str | None = None) -> Tensor:
    """The in-place form of `div`."""
    if rounding_mode is None:
        return generated.true_divide_(self, other)
    return update(div, self, (other,), {"rounding_mode": rounding_mode}, reads_old_values=False)


@public(method=True, out=True, inplace=True, name="pow")
def power(input: Operand, exponent: Operand) -> Tensor:
    """Return input ** exponent."""
    if type(exponent) is int and isinstance(input, Tensor) and input.dtype.kind == "f":
        return generated.pow_scalar(input, exponent)
    if not isinstance(input, Tensor):
        require_tensors("pow", exponent=exponent)
        return generated.pow_of_number(input, exponent)
    if not isinstance(exponent, NUMBER_TYPES):
        return generated.pow_tensor(input, exponent)
    number: Any = exponent.item() if isinstance(exponent, np.generic) else exponent
    if input.dtype.kind != "f" or type(number) is complex:
        input = input.to(result_type(input, number))
        if input.dtype is dtypes.bool_:
            return input.clone() if number else input.new_ones(input.shape)
        if input.dtype._category < 2 and number < 0:
            raise RuntimeError("Integers to negative integer powers are not allowed.")
    return generated.pow_scalar(input, number)


def _three_way(op: Op, input: Tensor, args: tuple[Any, ...], value: Any) -> tuple[Any, ...]:
    if len(args) == 3:  # old programs put the value first
        value, *_ = args
    first, second = args[-2:]
    if op is table.addcdiv and result_type(first, second)._category < 2:
        raise RuntimeError("Integer division with addcdiv is no longer supported.")
    value = as_number(value)
    if dtypes.common_dtype(map(ranked_dtype, (input, first, second)))._category < 2:
        value = int(value)
    return first, second, value


@public(method=True, out=True)
def addcmul(
    input: Tensor, tensor1: Tensor, tensor2: Tensor, *legacy: Tensor, value: Number = 1
) -> Tensor:
    """Return input + value * tensor1 * tensor2."""
    return generated.addcmul(
        input, *_three_way(table.addcmul, input, (tensor1, tensor2, *legacy), value)
    )


@method
def addcmul_(
    self: Tensor, tensor1: Tensor, tensor2: Tensor, *legacy: Tensor, value: Number = 1
) -> Tensor:
    """The in-place form of `addcmul`."""
    return apply_inplace(
        table.addcmul, self, _three_way(table.addcmul, self, (tensor1, tensor2, *legacy), value)
    )


@public(method=True, out=True)
def addcdiv(
    input: Tensor, tensor1: Tensor, tensor2: Tensor, *legacy: Tensor, value: Number = 1
) -> Tensor:
    """Return input + value * tensor1 / tensor2."""
    return generated.addcdiv(
        input, *_three_way(table.addcdiv, input, (tensor1, tensor2, *legacy), value)
    )


@method
def addcdiv_(
    self: Tensor, tensor1: Tensor, tensor2: Tensor, *legacy: Tensor, value: Number = 1
) -> Tensor:
    """The in-place form of `addcdiv`."""
    return apply_inplace(
        table.addcdiv, self, _three_way(table.addcdiv, self, (tensor1, tensor2, *legacy), value)
    )


@overload
def where(condition: Tensor) -> tuple[Tensor, ...]: ...
@overload
def where(condition: Tensor, input: Operand, other: Operand) -> Tensor: ...
@public(out=True)
def where(condition: Tensor, input: Any = None, other: Any = None) -> Any:
    """Return input where the condition holds and other elsewhere, or else where it holds."""
    if input is None and other is None:
        return condition.nonzero(as_tuple=True)
    if isinstance(condition, Tensor) and condition.dtype not in (dtypes.bool_, dtypes.uint8):
        raise RuntimeError(
            "where expected condition to be a boolean tensor, but got a tensor with dtype "
            f"{condition.dtype._title}"
        )
    return generated.where(condition, input, other)


@method(name="where")
def where_method(self: Tensor, condition: Tensor, other: Operand) -> Tensor:
    """Return self where the condition holds, and other elsewhere."""
    return where(condition, self, other)
