"""How gamma and Dirichlet samples move with their concentrations.

Holding a sample's quantile F(x; α) fixed gives dx/dα = -(∂F/∂α) / density. ∂F/∂α has no closed
form, so it is a central difference in float64, taken on the logarithm of the smaller tail.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from glassgrad._core.devices import NUMPY, moved
from glassgrad._core.types import Array, Backend
from glassgrad._kernels.numpy.special import library_for
from glassgrad._table.declare import op, sample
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


def _on_host(*arrays: Array) -> list[Array]:
    return [moved(array, NUMPY).astype(np.float64) for array in arrays]


@op(None, elementwise=True, public=False, domain=(0.5, 2), samples=[sample((3,), (3,))])
def gamma_velocity(xp: Backend, self: Array, drawn: Array) -> Array:
    """The derivative of each standard gamma sample by its concentration."""
    alpha, x = _on_host(self, drawn)
    special = library_for(x)
    log_density = (alpha - 1) * np.log(x) - x - special.gammaln(alpha)
    tails = (lambda a: special.gammainc(a, x)), lambda a: special.gammaincc(a, x)
    return moved(_velocity(alpha, *tails, log_density).astype(self.dtype), xp)


@op(None, form=IN_ROWS, public=False, domain=(0.1, 0.9), samples=[sample((3,), (3,), (3,))])
def dirichlet_backward(xp: Backend, self: Array, concentration: Array, drawn: Array) -> Array:
    """The gradient of the concentrations, from that of a Dirichlet sample."""
    if self.shape[-1] == 1:
        return xp.zeros_like(self)
    # Each share moves as its beta marginal does, and the others give way in proportion.
    grad, alpha, x = _on_host(self, concentration, drawn)
    special, rest = library_for(x), alpha.sum(-1, keepdims=True) - alpha
    log_density = (alpha - 1) * np.log(x) + (rest - 1) * np.log1p(-x) - special.betaln(alpha, rest)
    tails = (lambda a: special.betainc(a, rest, x)), lambda a: special.betaincc(a, rest, x)
    relative = grad - (grad * x).sum(-1, keepdims=True)
    return moved(
        (relative * _velocity(alpha, *tails, log_density) / (1 - x)).astype(self.dtype), xp
    )
