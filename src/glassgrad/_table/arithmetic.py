"""Arithmetic, and the commonest elementwise functions."""

from __future__ import annotations

from typing import Any

from glassgrad._core.dtypes import dtype
from glassgrad._core.types import Array, Backend, Mask, Number
from glassgrad._kernels.numpy import division
from glassgrad._table.declare import ELEMENTWISE, TO_FLOAT, Ops, op, sample


@op(
    "AddBackward0",
    self=lambda grad: grad,
    other=lambda grad: grad,
    jvp=ELEMENTWISE,
    public=False,
    operators=("__add__",),
)
def add(xp: Backend, self: Array, other: Array) -> Array:
    """Return self + other."""
    return self + other


@op(
    "AddBackward0",
    self=lambda grad: grad,
    other=lambda ops, grad, alpha: ops.scale(grad, alpha),
    jvp=ELEMENTWISE,
    public=False,
    samples=[sample((2, 3), (3,), alpha=0.5)],
)
def add_scaled(xp: Backend, self: Array, other: Array, alpha: Number) -> Array:
    """Return self + alpha * other."""
    return self + other * alpha


def _refuse_bool(operands: list[dtype]) -> None:
    if any(operand.kind == "b" for operand in operands):
        both = (
            "two bool tensors"
            if all(operand.kind == "b" for operand in operands)
            else "a bool tensor"
        )
        raise NotImplementedError(
            f"Subtraction, the `-` operator, with {both} is not supported. To invert a mask, "
            "use the `~` or `logical_not()` operator instead."
        )


@op(
    "SubBackward0",
    self=lambda grad: grad,
    other=lambda ops, grad: ops.neg(grad),
    jvp=ELEMENTWISE,
    check=_refuse_bool,
    public=False,
    operators=("__sub__",),
)
def sub(xp: Backend, self: Array, other: Array) -> Array:
    """Return self - other."""
    return self - other


@op(
    "SubBackward0",
    self=lambda grad: grad,
    other=lambda ops, grad, alpha: ops.scale(grad, -alpha),
    jvp=ELEMENTWISE,
    check=_refuse_bool,
    public=False,
    samples=[sample((2, 3), (3,), alpha=0.5)],
)
def sub_scaled(xp: Backend, self: Array, other: Array, alpha: Number) -> Array:
    """Return self - alpha * other."""
    return self - other * alpha


@op(
    "RsubBackward1",
    self=lambda ops, grad: ops.neg(grad),
    jvp=ELEMENTWISE,
    check=_refuse_bool,
    public=False,
)
def subtract_from(xp: Backend, self: Array, other: Array) -> Array:
    """Return other - self, for a constant other."""
    return other - self


@op(
    "MulBackward0",
    self=lambda grad, other: grad * other,
    other=lambda grad, self: grad * self,
    jvp=ELEMENTWISE,
    inplace=True,
    aliases=("multiply",),
    operators=("__mul__",),
)
def mul(xp: Backend, self: Array, other: Array) -> Array:
    """Return self * other.

    >>> mul(tensor([2.0, 3.0]), 2)
    tensor([4., 6.])
    """
    return self * other


@op(
    "MulBackward1",
    self=lambda ops, grad, other: ops.scale(grad, other),
    jvp=ELEMENTWISE,
    public=False,
    samples=[sample((2, 3), other=0.5)],
)
def scale(xp: Backend, self: Array, other: Number) -> Array:
    """Return self * other for a plain number. Backward formulas use it."""
    return self * other


@op(
    "DivBackward0",
    self=lambda grad, other: grad / other,
    other=lambda grad, self, other: -grad * ((self / other) / other),
    jvp=ELEMENTWISE,
    promote=TO_FLOAT,
    inplace=True,
    operators=("__truediv__", "__div__"),
    domain=(0.5, 2),
)
def true_divide(xp: Backend, self: Array, other: Array) -> Array:
    """Return self / other."""
    return self / other


@op(
    "DivBackward2",
    self=lambda ops, grad: ops.zeros_like(grad),
    other=lambda ops, grad: ops.zeros_like(grad),
    jvp=ELEMENTWISE,
    accepts="iuf",
    public=False,
    domain=(0.5, 2),
    samples=[sample((2, 3), (3,), rounding_mode=mode) for mode in ("trunc", "floor")],
)
def rounded_quotient(xp: Backend, self: Array, other: Array, rounding_mode: str) -> Array:
    """Return self / other, rounded down or towards zero."""
    if self.dtype.kind == "f":
        floors = rounding_mode == "floor"
        return division.floor_divide(xp, self, other) if floors else xp.trunc(self / other)
    if self.size and not other.all():
        raise RuntimeError("ZeroDivisionError")
    return (self if rounding_mode == "floor" else self - division.fmod(xp, self, other)) // other


@op(
    "NegBackward0",
    self=lambda ops, grad: ops.neg(grad),
    jvp=ELEMENTWISE,
    accepts="iufc",
    inplace=True,
    aliases=("negative",),
)
def neg(xp: Backend, self: Array) -> Array:
    """Return -self."""
    return -self


def _power_rule(ops: Ops, grad: Any, self: Any, exponent: Number) -> Any:
    if exponent == 0:
        return ops.zeros_like(grad)
    lowered = self if exponent == 2 else ops.pow_scalar(self, exponent - 1)
    return ops.mul(grad, ops.scale(lowered, exponent))


@op(
    "PowBackward0",
    self=_power_rule,
    jvp=ELEMENTWISE,
    public=False,
    domain=(0.5, 2),
    samples=[sample((2, 3), exponent=e) for e in (0, 1, 2, 3, -1.5)],
)
def pow_scalar(xp: Backend, self: Array, exponent: Number) -> Array:
    """Return self ** exponent for a plain number."""
    # NumPy's general power is tens of times slower than these products.
    if exponent == 2:
        return self * self
    if exponent == 3:
        return self * self * self
    if exponent == -2:
        return 1 / (self * self)
    if exponent == -0.5:
        return 1 / xp.sqrt(self)
    return self**exponent


def _base_rule(ops: Ops, grad: Any, self: Any, exponent: Any) -> Any:
    if ops.first_order:
        return ops.where(exponent == 0, 0, grad * exponent * self ** (exponent - 1))
    # x ** 0 is constant in x, but its slope changes with the exponent wherever 1 / x is in range.
    # Elsewhere the power must stay finite, or the next derivative is 0 times infinity.
    flat = (exponent == 0) & ((self * self * self == 0) | (self != self))
    return ops.where(flat, 0, grad * exponent * ops.where(flat, 1, self) ** (exponent - 1))


def _exponent_rule(ops: Ops, grad: Any, self: Any, exponent: Any, result: Any) -> Any:
    # 0 ** e is constant for e >= 0, although log(0) is not finite.
    flat = (self == 0) & (exponent.real >= 0)
    return grad * (result * ops.log(ops.where(flat, 1, self)))


@op(
    "PowBackward1",
    self=_base_rule,
    exponent=_exponent_rule,
    jvp=ELEMENTWISE,
    accepts="iufc",
    public=False,
    domain=(0.5, 2),
)
def pow_tensor(xp: Backend, self: Array, exponent: Array) -> Array:
    """Return self ** exponent."""
    if self.dtype.kind != "i":
        return xp.power(self, exponent)
    # A negative power of an integer rounds to 0, unless that integer is 1 or -1.
    return xp.where((exponent < 0) & (abs(self) != 1), 0, xp.power(self, abs(exponent)))


@op(
    "PowBackward2",
    exponent=_exponent_rule,
    jvp=ELEMENTWISE,
    accepts="iufc",
    public=False,
    domain=(0.5, 2),
)
def pow_of_number(xp: Backend, self: Array, exponent: Array) -> Array:
    """Return self ** exponent for a constant base."""
    result: Array = pow_tensor.body(xp, self, exponent)
    return result


@op(
    "SqrtBackward0",
    self=lambda grad, result: grad / (2 * result),
    jvp=ELEMENTWISE,
    promote=TO_FLOAT,
    inplace=True,
    domain=(0.5, 2),
)
def sqrt(xp: Backend, self: Array) -> Array:
    """Return the square root."""
    return xp.sqrt(self)


@op(
    "ExpBackward0",
    self=lambda grad, result: grad * result,
    jvp=ELEMENTWISE,
    promote=TO_FLOAT,
    inplace=True,
)
def exp(xp: Backend, self: Array) -> Array:
    """Return e ** self."""
    return xp.exp(self)


@op(
    "LogBackward0",
    self=lambda grad, self: grad / self,
    jvp=ELEMENTWISE,
    promote=TO_FLOAT,
    inplace=True,
    domain=(0.5, 2),
)
def log(xp: Backend, self: Array) -> Array:
    """Return the natural logarithm."""
    return xp.log(self)


@op(
    "TanhBackward0",
    self=lambda ops, grad, result: ops.tanh_backward(grad, result),
    jvp=ELEMENTWISE,
    promote=TO_FLOAT,
    inplace=True,
)
def tanh(xp: Backend, self: Array) -> Array:
    """Return the hyperbolic tangent."""
    return xp.tanh(self)


@op(
    "TripleProductBackward0",
    self=lambda ops, grad, second, third, scale: ops.triple_product(grad, second, third, scale),
    second=lambda ops, grad, self, third, scale: ops.triple_product(self, grad, third, scale),
    third=lambda ops, grad, self, second, scale: ops.triple_product(self, second, grad, scale),
    jvp=ELEMENTWISE,
    public=False,
)
def triple_product(
    xp: Backend, self: Array, second: Array, third: Array, scale: float = 2.0
) -> Array:
    """Return the product of all four. A higher derivative then has one node, and not three."""
    return self * second * (third * scale)


@op(
    "TanhBackwardBackward0",
    self=lambda ops, grad, output: ops.tanh_backward(grad, output),
    output=lambda ops, grad, self, output: ops.triple_product(grad, self, output, -2.0),
    jvp=ELEMENTWISE,
    public=False,
)
def tanh_backward(xp: Backend, self: Array, output: Array) -> Array:
    """Return the gradient `self` times the slope of tanh, given its output."""
    return self * (1 - output * output)


@op(
    "SigmoidBackward0",
    self=lambda ops, grad, result: ops.sigmoid_backward(grad, result),
    jvp=ELEMENTWISE,
    promote=TO_FLOAT,
    inplace=True,
)
def sigmoid(xp: Backend, self: Array) -> Array:
    """Return 1 / (1 + exp(-self))."""
    return 1 / (1 + xp.exp(-self))


@op(
    "SigmoidBackwardBackward0",
    self=lambda ops, grad, output: ops.sigmoid_backward(grad, output),
    output=lambda grad, self, output: grad * self * (1 - 2 * output),
    jvp=ELEMENTWISE,
    public=False,
)
def sigmoid_backward(xp: Backend, self: Array, output: Array) -> Array:
    """Return the gradient `self` times the slope of the sigmoid, given its output."""
    return self * (1 - output) * output


@op(
    "AddcmulBackward0",
    self=lambda grad: grad,
    tensor1=lambda ops, grad, tensor2, value: grad * ops.scale(tensor2, value),
    tensor2=lambda ops, grad, tensor1, value: grad * ops.scale(tensor1, value),
    jvp=ELEMENTWISE,
    accepts="iufc",
    public=False,
)
def addcmul(xp: Backend, self: Array, tensor1: Array, tensor2: Array, value: Number = 1) -> Array:
    """Return self + value * tensor1 * tensor2."""
    return self + value * tensor1 * tensor2


@op(
    "AddcdivBackward0",
    self=lambda grad: grad,
    tensor1=lambda grad, tensor2, value: grad * (value / tensor2),
    tensor2=lambda grad, tensor1, tensor2, value: -grad * (value * tensor1 / (tensor2 * tensor2)),
    jvp=ELEMENTWISE,
    accepts="fc",
    public=False,
    domain=(0.5, 2),
)
def addcdiv(xp: Backend, self: Array, tensor1: Array, tensor2: Array, value: Number = 1) -> Array:
    """Return self + value * tensor1 / tensor2."""
    return self + value * tensor1 / tensor2


@op(
    "WhereBackward0",
    self=lambda ops, grad, condition: ops.where(condition, grad, 0),
    other=lambda ops, grad, condition: ops.where(condition, 0, grad),
    jvp=ELEMENTWISE,
    public=False,
    samples=lambda rng: [sample(rng.random((2, 3)) > 0.5, (2, 3), (3,))],
)
def where(xp: Backend, condition: Mask, self: Array, other: Array) -> Array:
    """Return self where the condition holds, and other elsewhere."""
    return xp.where(condition, self, other)
