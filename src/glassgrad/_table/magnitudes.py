"""Magnitude and phase, and complex numbers made from parts."""

from __future__ import annotations

from typing import Any

from glassgrad._core.forms import Result, as_operands, broadcast
from glassgrad._core.types import Array, Backend
from glassgrad._table.declare import ELEMENTWISE, TO_FLOAT, Ops, Tips, op, sample
from glassgrad._table.shapes import MAGNITUDE, as_complex


@op(
    "AbsBackward0",
    self=lambda ops, grad, self: grad * ops.sgn(self),
    tips=lambda self: Tips(self == 0, is_round=self.dtype.kind == "c"),
    form=MAGNITUDE,
    elementwise=True,
    holomorphic=False,
    accepts="iufc",
    inplace=True,
    aliases=("absolute",),
)
def abs(xp: Backend, self: Array) -> Array:
    """Return the magnitude of each element."""
    return xp.abs(self)


def _root_grad(ops: Ops, grad: Array, self: Array, result: Array, degree: float) -> Array:
    zero = self == 0
    return ops.where(zero, 0, grad * (result / (ops.where(zero, 1, self) * degree)))


@op(
    "PowBackward0",
    self=_root_grad,
    tips=lambda self: Tips(self == 0, of_powers=True),
    jvp=ELEMENTWISE,
    accepts="f",
    public=False,
    domain=(0.5, 2),
    samples=[sample((2, 3), degree=degree) for degree in (2, 3)],
)
def root_of_powers(xp: Backend, self: Array, degree: float) -> Array:
    """Return the norm whose `degree`th power is `self`. Like a norm, it has no slope at zero."""
    return self ** (1 / degree) if degree > 0 else xp.where(self == 0, 0, self ** (1 / degree))


def _sgn_grad(ops: Ops, grad: Any, self: Any, result: Any) -> Any:
    if not self.is_complex():
        return ops.zeros_like(grad)
    zero = self == 0
    across = grad - result * result * grad.conj()
    return ops.where(zero, 0, across / (2 * self.abs().masked_fill(zero, 1)))


@op(
    "SgnBackward0",
    self=_sgn_grad,
    on_tensors=True,
    elementwise=True,
    holomorphic=False,
    inplace=True,
)
def sgn(xp: Backend, self: Array) -> Array:
    """Return x / |x|, or zero where x is zero: `sign`, extended to complex numbers."""
    if self.dtype.kind == "c":
        return xp.where(self == 0, 0, self / xp.abs(self))
    return (
        self
        if self.dtype.kind == "b"
        else (self > 0).astype(self.dtype) - (self < 0).astype(self.dtype)
    )


def _angle_grad(ops: Ops, grad: Any, self: Any) -> Any:
    if not self.is_complex():
        return ops.zeros_like(grad)
    zero = self == 0
    return ops.where(zero, 0, grad * 1j / self.conj().masked_fill(zero, 1))


@op(
    "AngleBackward0",
    self=_angle_grad,
    form=MAGNITUDE,
    on_tensors=True,
    elementwise=True,
    holomorphic=False,
    promote=TO_FLOAT,
)
def angle(xp: Backend, self: Array) -> Array:
    """Return the phase of each element, in radians: π for a negative real number."""
    # Adding zero turns -0.0, which is not negative, into 0.0.
    return xp.arctan2(self.imag, self.real if self.dtype.kind == "c" else self + 0)


@op(
    "ComplexBackward0",
    self=lambda grad: grad.real,
    imag=lambda grad: grad.imag,
    form=Result(broadcast, as_complex, as_operands),
    on_tensors=True,
    elementwise=True,
    holomorphic=False,
    accepts="f",
    public=False,
)
def from_parts(xp: Backend, self: Array, imag: Array) -> Array:
    """Return input + imag * i."""
    # Multiplying by i would turn the real part into NaN where `imag` is infinite.
    shape = xp.broadcast_shapes(self.shape, imag.shape)
    result = xp.empty(shape, xp.promote_types(self.dtype, xp.complex64))
    result.real, result.imag = self, imag
    return result
