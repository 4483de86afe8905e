"""Activation functions."""

from __future__ import annotations

import math

from glassgrad._core.forms import Result, as_first
from glassgrad._core.types import Array, Backend, Mask
from glassgrad._dispatch.namespaces import array_ops
from glassgrad._kernels.numpy import special
from glassgrad._table.axes import resized
from glassgrad._table.declare import ELEMENTWISE, MATCHING, Ops, op, sample

_PEAK_DENSITY = 1 / math.sqrt(2 * math.pi)
_TANH_SLOPE = math.sqrt(2 / math.pi)
_TANH_CUBIC = 0.044715


@op(
    "ThresholdBackwardBackward0",
    self=lambda ops, grad, dropped: ops.zeroed(grad, dropped),
    jvp=ELEMENTWISE,
    public=False,
    samples=lambda rng: [sample((2, 3), rng.random((2, 3)) < 0.5)],
)
def zeroed(xp: Backend, self: Array, dropped: Mask) -> Array:
    """The gradient through a flat stretch: zero there, even if what arrives is not finite."""
    return special.masked(self, dropped)


@op(
    "ReluBackward0",
    self=lambda ops, grad, result: ops.zeroed(grad, result <= 0),
    jvp=ELEMENTWISE,
    accepts="iuf",
    inplace=True,
)
def relu(xp: Backend, self: Array) -> Array:
    """Return max(input, 0).

    >>> relu(tensor([-1.0, 2.0]))
    tensor([0., 2.])
    """
    return xp.maximum(self, 0)


@op(
    "ThresholdBackward0",
    self=lambda ops, grad, self, threshold: ops.zeroed(grad, self <= threshold),
    jvp=ELEMENTWISE,
    accepts="iuf",
    inplace=True,
    public=False,
    samples=[sample((2, 3), threshold=0.5, value=3.0)],
)
def thresholded(xp: Backend, self: Array, threshold: float, value: float) -> Array:
    return xp.where(self <= threshold, value, self)


@op(
    "HardtanhBackward0",
    self=lambda ops, grad, self, min_val, max_val: ops.zeroed(
        grad, (self <= min_val) | (self >= max_val)
    ),
    jvp=ELEMENTWISE,
    accepts="iuf",
    inplace=True,
    public=False,
)
def hardtanh(xp: Backend, self: Array, min_val: float = -1.0, max_val: float = 1.0) -> Array:
    return xp.minimum(xp.maximum(self, min_val), max_val)


@op(
    "LeakyReluBackward0",
    self=lambda ops, grad, self, negative_slope: ops.where(self > 0, grad, grad * negative_slope),
    jvp=ELEMENTWISE,
    accepts="f",
    inplace=True,
    public=False,
)
def leaky_relu(xp: Backend, self: Array, negative_slope: float = 0.01) -> Array:
    return xp.where(self > 0, self, self * negative_slope)


@op(
    "LeakyReluBackward1",
    self=lambda ops, grad, result, negative_slope: ops.where(
        result > 0, grad, grad * negative_slope
    ),
    jvp=ELEMENTWISE,
    accepts="f",
    inplace=True,
    public=False,
)
def rising_leaky_relu(xp: Backend, self: Array, negative_slope: float = 0.01) -> Array:
    """With no negative slope the result tells the sign, so the input may be overwritten."""
    return xp.where(self > 0, self, self * negative_slope)


@op(
    "PreluKernelBackward0",
    self=lambda ops, grad, self, weight: ops.where(self > 0, grad, grad * weight),
    weight=lambda ops, grad, self: ops.zeroed(grad * self, self > 0),
    jvp=ELEMENTWISE,
    promote=MATCHING,
    accepts="f",
    public=False,
)
def prelu_kernel(xp: Backend, self: Array, weight: Array) -> Array:
    return xp.where(self > 0, self, self * weight)


@op(
    "RreluWithNoiseBackward0",
    self=lambda grad, noise: grad * noise,
    elementwise=True,
    accepts="f",
    inplace=True,
    public=False,
)
def rrelu_with_noise(xp: Backend, self: Array, noise: Array) -> Array:
    return self * noise


def _elu_grad(
    ops: Ops, grad: Array, self: Array, alpha: float, scale: float, input_scale: float
) -> Array:
    # An overflow on the side that is not chosen would turn the second derivative into NaN.
    below = ops.exp(ops.zeroed(self, self > 0) * input_scale) * (alpha * scale * input_scale)
    return grad * ops.where(self > 0, scale, below)


@op(
    "EluBackward0",
    self=_elu_grad,
    jvp=ELEMENTWISE,
    accepts="f",
    inplace=True,
    public=False,
)
def elu(
    xp: Backend, self: Array, alpha: float = 1.0, scale: float = 1.0, input_scale: float = 1.0
) -> Array:
    return xp.where(self > 0, self * scale, xp.expm1(self * input_scale) * (alpha * scale))


@op(
    "CeluBackward0",
    self=lambda ops, grad, self, alpha: _elu_grad(ops, grad, self, alpha, 1.0, 1 / alpha),
    jvp=ELEMENTWISE,
    accepts="f",
    inplace=True,
    public=False,
)
def continuous_elu(xp: Backend, self: Array, alpha: float = 1.0) -> Array:
    return xp.where(self > 0, self, xp.expm1(self / alpha) * alpha)


@op(
    "BellBackward0",
    self=lambda grad, self, result: -grad * (self * result),
    jvp=ELEMENTWISE,
    accepts="f",
    public=False,
)
def bell(xp: Backend, self: Array) -> Array:
    """The standard normal density, scaled to peak at 1."""
    return xp.exp(self * self * -0.5)


def _normal_density(ops: Ops, x: Array) -> Array:
    return ops.bell(x) * _PEAK_DENSITY


@op(
    "GeluGateBackward0",
    self=lambda ops, grad, self: grad * _normal_density(ops, self),
    jvp=ELEMENTWISE,
    accepts="f",
    public=False,
)
def gelu_gate(xp: Backend, self: Array) -> Array:
    """The standard normal distribution function."""
    return special.normal_cdf(self)


@op(
    "GeluBackward0",
    self=lambda ops, grad, self: grad * (ops.gelu_gate(self) + self * _normal_density(ops, self)),
    jvp=ELEMENTWISE,
    accepts="f",
    public=False,
)
def gelu(xp: Backend, self: Array) -> Array:
    return self * special.normal_cdf(self)


def _doubled_tanh_argument(x: Array) -> Array:
    """(1 + tanh(u)) / 2 is sigmoid(2u), which is cheaper and does not cancel."""
    return x * (x * x * (2 * _TANH_SLOPE * _TANH_CUBIC) + 2 * _TANH_SLOPE)


def _gelu_tanh_grad(ops: Ops, grad: Array, self: Array) -> Array:
    gate = ops.sigmoid(_doubled_tanh_argument(self))
    slope = self * self * (6 * _TANH_SLOPE * _TANH_CUBIC) + 2 * _TANH_SLOPE
    return grad * (gate + self * gate * (1 - gate) * slope)


@op("GeluBackward0", self=_gelu_tanh_grad, jvp=ELEMENTWISE, accepts="f", public=False)
def gelu_tanh(xp: Backend, self: Array) -> Array:
    return self / (1 + xp.exp(-_doubled_tanh_argument(self)))


def _silu_grad(ops: Ops, grad: Array, self: Array) -> Array:
    gate = ops.sigmoid(self)
    return grad * gate * (1 + self * (1 - gate))


@op(
    "SiluBackward0",
    self=_silu_grad,
    jvp=ELEMENTWISE,
    accepts="fc",
    inplace=True,
    public=False,
)
def silu(xp: Backend, self: Array) -> Array:
    return self / (1 + xp.exp(-self))


def _softplus_grad(ops: Ops, grad: Array, self: Array, beta: float, threshold: float) -> Array:
    return ops.where(self * beta > threshold, grad, grad * ops.sigmoid(self * beta))


@op(
    "SoftplusBackward0",
    self=_softplus_grad,
    jvp=ELEMENTWISE,
    accepts="f",
    public=False,
)
def softplus(xp: Backend, self: Array, beta: float = 1.0, threshold: float = 20.0) -> Array:
    """Return log(1 + exp(beta * input)) / beta, or the input where beta * input > threshold."""
    return xp.where(self * beta > threshold, self, xp.log1p(xp.exp(self * beta)) / beta)


def _mish_grad(ops: Ops, grad: Array, self: Array) -> Array:
    gate = ops.tanh(ops.softplus(self, 1.0, 20.0))
    return grad * (gate + self * ops.sigmoid(self) * (1 - gate * gate))


@op(
    "MishBackward0",
    self=_mish_grad,
    jvp=ELEMENTWISE,
    accepts="f",
    inplace=True,
    public=False,
)
def mish(xp: Backend, self: Array) -> Array:
    return self * xp.tanh(xp.log1p(xp.exp(self)))


@op(
    "LogSigmoidBackward0",
    self=lambda ops, grad, self: grad * ops.sigmoid(-self),
    jvp=ELEMENTWISE,
    accepts="f",
    public=False,
)
def logsigmoid(xp: Backend, self: Array) -> Array:
    """Return log(sigmoid(input)), without underflow for very negative inputs."""
    return xp.minimum(self, 0) - xp.log1p(xp.exp(-xp.abs(self)))


@op(
    "HardsigmoidBackward0",
    self=lambda ops, grad, self: ops.zeroed(grad / 6, ~((self > -3) & (self < 3))),
    jvp=ELEMENTWISE,
    accepts="f",
    inplace=True,
    public=False,
    domain=(-5, 5),
)
def hardsigmoid(xp: Backend, self: Array) -> Array:
    return xp.minimum(xp.maximum(self + 3, 0), 6) / 6


def _hardswish_grad(ops: Ops, grad: Array, self: Array) -> Array:
    return ops.zeroed(ops.where(self < 3, grad * (self / 3 + 0.5), grad), self <= -3)


@op(
    "HardswishBackward0",
    self=_hardswish_grad,
    jvp=ELEMENTWISE,
    accepts="f",
    inplace=True,
    public=False,
    domain=(-5, 5),
)
def hardswish(xp: Backend, self: Array) -> Array:
    return self * xp.minimum(xp.maximum(self + 3, 0), 6) / 6


def _shrink_grad(ops: Ops, grad: Array, self: Array, lambd: float) -> Array:
    return ops.zeroed(grad, (self >= -lambd) & (self <= lambd))


@op("HardshrinkBackward0", self=_shrink_grad, jvp=ELEMENTWISE, accepts="f")
def hardshrink(xp: Backend, self: Array, lambd: float = 0.5) -> Array:
    """Return the input with zeros where its magnitude is at most `lambd`."""
    return special.masked(self, xp.abs(self) <= lambd)


@op(
    "SoftshrinkBackward0",
    self=_shrink_grad,
    jvp=ELEMENTWISE,
    accepts="f",
    public=False,
)
def softshrink(xp: Backend, self: Array, lambd: float = 0.5) -> Array:
    return self - xp.minimum(xp.maximum(self, -lambd), lambd)


def _halves(x: Array, dim: int) -> tuple[Array, Array]:
    before, half = (slice(None),) * dim, x.shape[dim] // 2
    return x[(*before, slice(half))], x[(*before, slice(half, None))]


def _glu_grad(ops: Ops, grad: Array, self: Array, dim: int) -> Array:
    values, gates = _halves(self, dim)
    gates = ops.sigmoid(gates)
    through = ops.mul(grad, gates)
    return ops.cat([through, ops.mul(ops.mul(through, values), ops.subtract_from(gates, 1))], dim)


@op(
    "GluBackward0",
    self=_glu_grad,
    form=Result(lambda self, dim: resized(self.shape, dim, self.shape[dim] // 2), layout=as_first),
    accepts="f",
    public=False,
    samples=[sample((3, 4), dim=1)],
)
def glu(xp: Backend, self: Array, dim: int) -> Array:
    values, gates = _halves(self, dim)
    return array_ops(xp).mul(values, array_ops(xp).sigmoid(gates))
