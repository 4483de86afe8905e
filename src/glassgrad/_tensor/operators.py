"""Python's operators. Each declines a stranger, so that it gets its turn."""

from __future__ import annotations

from typing import Any, NoReturn

import numpy as np

from glassgrad._core.devices import CPU
from glassgrad._core.overriding import declined
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.exports import method
from glassgrad._dispatch.writing import apply_inplace
from glassgrad._functions.creation import from_data
from glassgrad._functions.math.arithmetic import Operand, power, result_type, rsub
from glassgrad._functions.math.products import matmul, product_of
from glassgrad._graph.saved import NUMBER_TYPES, OPERAND_TYPES
from glassgrad._table import arithmetic as table
from glassgrad._table.generated import arithmetic, logic


def _tensor(other: Any) -> Tensor:
    tensor: Tensor = from_data.tensor(other, device=CPU) if isinstance(other, np.ndarray) else other
    return tensor


def _not_a_tensor(self: object) -> NoReturn:
    raise TypeError(f"a method of Tensor doesn't apply to a '{type(self).__name__}' object")


def _reflected(self: Tensor, other: Operand) -> Tensor:
    """The left operand of a reflected operator, as a tensor that does not widen `self`."""
    return (
        self.new_tensor(other, dtype=result_type(self, other))
        if isinstance(other, NUMBER_TYPES)
        else _tensor(other)
    )


@method
def __radd__(self: Tensor, other: Operand) -> Tensor:
    return self.__add__(other) if isinstance(self, Tensor) else _not_a_tensor(self)


@method
def __rsub__(self: Tensor, other: Operand) -> Tensor:
    return (
        rsub(self, other) if isinstance(other, OPERAND_TYPES) else declined("__rsub__", self, other)
    )


@method
def __rmul__(self: Tensor, other: Operand) -> Tensor:
    return self.__mul__(other) if isinstance(self, Tensor) else _not_a_tensor(self)


@method(aliases=("__rdiv__",))
def __rtruediv__(self: Tensor, other: Operand) -> Tensor:
    return (
        arithmetic.mul(self.reciprocal(), other)
        if isinstance(other, OPERAND_TYPES)
        else declined("__rtruediv__", self, other)
    )


@method
def __pow__(self: Tensor, other: Operand) -> Tensor:
    return (
        power(self, other) if isinstance(other, OPERAND_TYPES) else declined("__pow__", self, other)
    )


@method
def __rpow__(self: Tensor, other: Operand) -> Tensor:
    return (
        power(other, self)
        if isinstance(other, OPERAND_TYPES)
        else declined("__rpow__", self, other)
    )


@method
def __matmul__(self: Tensor, other: Tensor) -> Tensor:
    # Autocast lowers a product with a vector only if it goes through `matmul`.
    if isinstance(other, Tensor) and self.ndim > 1 and other.ndim > 1:
        return product_of(self, other)
    return (
        matmul(self, _tensor(other))
        if isinstance(other, OPERAND_TYPES)
        else declined("__matmul__", self, other)
    )


@method
def __rmatmul__(self: Tensor, other: Tensor) -> Tensor:
    return (
        matmul(_tensor(other), self)
        if isinstance(other, OPERAND_TYPES)
        else declined("__rmatmul__", self, other)
    )


@method
def __floordiv__(self: Tensor, other: Operand) -> Tensor:
    return (
        self.floor_divide(other)
        if isinstance(other, OPERAND_TYPES)
        else declined("__floordiv__", self, other)
    )


@method
def __rfloordiv__(self: Tensor, other: Operand) -> Tensor:
    return (
        _reflected(self, other).floor_divide(self)
        if isinstance(other, OPERAND_TYPES)
        else declined("__rfloordiv__", self, other)
    )


@method
def __ifloordiv__(self: Tensor, other: Operand) -> Tensor:
    return (
        self.floor_divide_(other)
        if isinstance(other, OPERAND_TYPES)
        else declined("__ifloordiv__", self, other)
    )


@method
def __mod__(self: Tensor, other: Operand) -> Tensor:
    return (
        self.remainder(other)
        if isinstance(other, OPERAND_TYPES)
        else declined("__mod__", self, other)
    )


@method
def __rmod__(self: Tensor, other: Operand) -> Tensor:
    return (
        _reflected(self, other).remainder(self)
        if isinstance(other, OPERAND_TYPES)
        else declined("__rmod__", self, other)
    )


@method
def __imod__(self: Tensor, other: Operand) -> Tensor:
    return (
        self.remainder_(other)
        if isinstance(other, OPERAND_TYPES)
        else declined("__imod__", self, other)
    )


@method
def __rand__(self: Tensor, other: Operand) -> Tensor:
    return self.__and__(other) if isinstance(self, Tensor) else _not_a_tensor(self)


@method
def __and__(self: Tensor, other: Operand) -> Tensor:
    return (
        self.bitwise_and(other)
        if isinstance(other, OPERAND_TYPES)
        else declined("__and__", self, other)
    )


@method
def __iand__(self: Tensor, other: Operand) -> Tensor:
    return (
        self.bitwise_and_(other)
        if isinstance(other, OPERAND_TYPES)
        else declined("__iand__", self, other)
    )


@method
def __ror__(self: Tensor, other: Operand) -> Tensor:
    return self.__or__(other) if isinstance(self, Tensor) else _not_a_tensor(self)


@method
def __or__(self: Tensor, other: Operand) -> Tensor:
    return (
        self.bitwise_or(other)
        if isinstance(other, OPERAND_TYPES)
        else declined("__or__", self, other)
    )


@method
def __ior__(self: Tensor, other: Operand) -> Tensor:
    return (
        self.bitwise_or_(other)
        if isinstance(other, OPERAND_TYPES)
        else declined("__ior__", self, other)
    )


@method
def __rxor__(self: Tensor, other: Operand) -> Tensor:
    return self.__xor__(other) if isinstance(self, Tensor) else _not_a_tensor(self)


@method
def __xor__(self: Tensor, other: Operand) -> Tensor:
    return (
        self.bitwise_xor(other)
        if isinstance(other, OPERAND_TYPES)
        else declined("__xor__", self, other)
    )


@method
def __ixor__(self: Tensor, other: Operand) -> Tensor:
    return (
        self.bitwise_xor_(other)
        if isinstance(other, OPERAND_TYPES)
        else declined("__ixor__", self, other)
    )


@method
def __lshift__(self: Tensor, other: Operand) -> Tensor:
    return (
        self.bitwise_left_shift(other)
        if isinstance(other, OPERAND_TYPES)
        else declined("__lshift__", self, other)
    )


@method
def __rlshift__(self: Tensor, other: Operand) -> Tensor:
    return (
        _reflected(self, other).bitwise_left_shift(self)
        if isinstance(other, OPERAND_TYPES)
        else declined("__rlshift__", self, other)
    )


@method
def __ilshift__(self: Tensor, other: Operand) -> Tensor:
    return (
        self.bitwise_left_shift_(other)
        if isinstance(other, OPERAND_TYPES)
        else declined("__ilshift__", self, other)
    )


@method
def __rshift__(self: Tensor, other: Operand) -> Tensor:
    return (
        self.bitwise_right_shift(other)
        if isinstance(other, OPERAND_TYPES)
        else declined("__rshift__", self, other)
    )


@method
def __rrshift__(self: Tensor, other: Operand) -> Tensor:
    return (
        _reflected(self, other).bitwise_right_shift(self)
        if isinstance(other, OPERAND_TYPES)
        else declined("__rrshift__", self, other)
    )


@method
def __irshift__(self: Tensor, other: Operand) -> Tensor:
    return (
        self.bitwise_right_shift_(other)
        if isinstance(other, OPERAND_TYPES)
        else declined("__irshift__", self, other)
    )


@method
def __iadd__(self: Tensor, other: Operand) -> Tensor:
    return (
        apply_inplace(table.add, self, (other,))
        if isinstance(other, OPERAND_TYPES)
        else declined("__iadd__", self, other)
    )


@method
def __isub__(self: Tensor, other: Operand) -> Tensor:
    return (
        apply_inplace(table.sub, self, (other,))
        if isinstance(other, OPERAND_TYPES)
        else declined("__isub__", self, other)
    )


@method
def __imul__(self: Tensor, other: Operand) -> Tensor:
    return (
        arithmetic.mul_(self, other)
        if isinstance(other, OPERAND_TYPES)
        else declined("__imul__", self, other)
    )


@method
def __itruediv__(self: Tensor, other: Operand) -> Tensor:
    return (
        arithmetic.true_divide_(self, other)
        if isinstance(other, OPERAND_TYPES)
        else declined("__itruediv__", self, other)
    )


@method
def __ipow__(self: Tensor, other: Operand) -> Tensor:
    return (
        self.pow_(other) if isinstance(other, OPERAND_TYPES) else declined("__ipow__", self, other)
    )


@method
def __eq__(self: Tensor, other: Any) -> Tensor:
    return (
        logic.eq(self, other)
        if isinstance(other, OPERAND_TYPES)
        else declined("__eq__", self, other)
    )


@method
def __ne__(self: Tensor, other: Any) -> Tensor:
    return (
        logic.ne(self, other)
        if isinstance(other, OPERAND_TYPES)
        else declined("__ne__", self, other)
    )


@method
def __lt__(self: Tensor, other: Operand) -> Tensor:
    return (
        logic.lt(self, other)
        if isinstance(other, OPERAND_TYPES)
        else declined("__lt__", self, other)
    )


@method
def __le__(self: Tensor, other: Operand) -> Tensor:
    return (
        logic.le(self, other)
        if isinstance(other, OPERAND_TYPES)
        else declined("__le__", self, other)
    )


@method
def __gt__(self: Tensor, other: Operand) -> Tensor:
    return (
        logic.gt(self, other)
        if isinstance(other, OPERAND_TYPES)
        else declined("__gt__", self, other)
    )


@method
def __ge__(self: Tensor, other: Operand) -> Tensor:
    return (
        logic.ge(self, other)
        if isinstance(other, OPERAND_TYPES)
        else declined("__ge__", self, other)
    )


@method
def __neg__(self: Tensor) -> Tensor:
    return arithmetic.neg(self)


@method
def __pos__(self: Tensor) -> Tensor:
    return self.positive()


@method
def __abs__(self: Tensor) -> Tensor:
    return self.abs()


@method
def __invert__(self: Tensor) -> Tensor:
    return self.bitwise_not()
