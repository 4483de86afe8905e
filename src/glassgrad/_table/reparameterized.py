"""How gamma and beta samples move with their concentrations.

Holding a sample's quantile F(x; α) fixed gives dx/dα = -(∂F/∂α) / density. ∂F/∂α has no closed
form, so it is a central difference in float64, taken on the logarithm of the smaller tail.

A beta sample has a second concentration, `rest`. For a gamma sample that is None.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NoReturn

import numpy as np

from glassgrad._core.devices import NUMPY, moved
from glassgrad._core.sites import quote
from glassgrad._core.types import Array, Backend
from glassgrad._graph.node import running_pass
from glassgrad._kernels.numpy.special import library_for
from glassgrad._table.declare import Ops, op
from glassgrad._table.shapes import IN_ROWS

_Tail = Callable[[Array], Array]


def _velocity(alpha: Array, below: _Tail, above: _Tail, log_density: Array) -> Array:
    """Return dx/dα, given the two tails at x as functions of α."""
    is_low, step = below(alpha) < 0.5, 1e-4 * np.minimum(alpha, np.sqrt(alpha))
    with np.errstate(all="ignore"):
        before, here, after = (
            np.log(np.where(is_low, below(a), above(a)))
            for a in (alpha - step, alpha, alpha + step)
        )
        slope = np.where(is_low, before - after, after - before) / (2 * step)
        # A tail underflows only for a sample that was clamped, and so does not move.
        return np.where(np.isinf(before + after), 0, slope * np.exp(here - log_density))


def _sample_velocity(alpha: Array, x: Array, rest: Array | None) -> Array:
    special = library_for(x)
    if rest is None:
        log_density = (alpha - 1) * np.log(x) - x - special.gammaln(alpha)
        tails = (lambda a: special.gammainc(a, x)), lambda a: special.gammaincc(a, x)
    else:
        log_density = (alpha - 1) * np.log(x) + (rest - 1) * np.log1p(-x)
        log_density = log_density - special.betaln(alpha, rest)
        tails = (lambda a: special.betainc(a, rest, x)), lambda a: special.betaincc(a, rest, x)
    return _velocity(alpha, *tails, log_density)


def _difference(function: _Tail, at: Array) -> Array:
    step = 1e-3 * np.minimum(at, np.sqrt(at))
    return (function(at + step) - function(at - step)) / (2 * step)


def _slope_by_sample(alpha: Array, x: Array, rest: Array | None) -> Array:
    """The density p is carried along, so ∂p/∂α + ∂(p v)/∂x = 0."""
    digamma = library_for(x).digamma
    by_alpha = np.log(x) - digamma(alpha) + (0 if rest is None else digamma(alpha + rest))
    by_x = (alpha - 1) / x - (1 if rest is None else (rest - 1) / (1 - x))
    slope: Array = -by_alpha - _sample_velocity(alpha, x, rest) * by_x
    return slope


def _on_host(array: Array) -> Array:
    return moved(array, NUMPY).astype(np.float64)


def _velocity_grad(
    ops: Ops, grad: Array, self: Array, drawn: Array, rest: Array | None, by: str
) -> Array:
    return grad * ops.velocity_slope(self, drawn, rest, by)


@op(
    "SampleVelocityBackward0",
    self=lambda ops, grad, self, drawn, rest: _velocity_grad(ops, grad, self, drawn, rest, "self"),
    drawn=lambda ops, grad, self, drawn, rest: _velocity_grad(
        ops, grad, self, drawn, rest, "drawn"
    ),
    rest=lambda ops, grad, self, drawn, rest: _velocity_grad(ops, grad, self, drawn, rest, "rest"),
    form=IN_ROWS,
    public=False,
    samples=[],
)
def sample_velocity(xp: Backend, self: Array, drawn: Array, rest: Array | None) -> Array:
    """The derivative of each sample by its concentration `self`. All have one shape."""
    other = None if rest is None else _on_host(rest)
    velocity = _sample_velocity(_on_host(self), _on_host(drawn), other)
    return moved(velocity.astype(self.dtype), xp)


def _refuse_third_order() -> NoReturn:
    node = running_pass().current
    raise NotImplementedError(
        "the third derivative of a gamma, beta or Dirichlet sample is not implemented.\n"
        f"  the second was taken at {quote(None if node is None else node._site)}"
    )


@op(
    "VelocitySlopeBackward0",
    self=lambda grad: _refuse_third_order(),
    drawn=lambda grad: _refuse_third_order(),
    rest=lambda grad: _refuse_third_order(),
    form=IN_ROWS,
    public=False,
    samples=[],
)
def velocity_slope(xp: Backend, self: Array, drawn: Array, rest: Array | None, by: str) -> Array:
    """The derivative of `sample_velocity` by the operand named `by`."""
    alpha, x, other = _on_host(self), _on_host(drawn), None if rest is None else _on_host(rest)
    if by == "drawn":
        slope = _slope_by_sample(alpha, x, other)
    elif by == "rest" and other is not None:
        slope = _difference(lambda b: _sample_velocity(alpha, x, b), other)
    else:
        slope = _difference(lambda a: _sample_velocity(a, x, other), alpha)
    return moved(slope.astype(self.dtype), xp)
