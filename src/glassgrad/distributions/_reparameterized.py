"""Gamma and Dirichlet samples with implicit gradients.

Holding a sample's quantile F(x; α) fixed gives dx/dα = -(∂F/∂α) / density. ∂F/∂α has no closed
form, so it is a central difference in float64, taken on the logarithm of the smaller tail.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from glassgrad import _ops as gg
from glassgrad._core.types import Array
from glassgrad._kernels import rejection
from glassgrad._ops import Tensor
from glassgrad._ops.composites.generators import stream_of
from glassgrad.autograd.function import Function, once_differentiable

_Tail = Callable[[Array], Array]


def _to_array(tensor: Tensor) -> Array:
    return tensor.detach().to("cpu", gg.float64).numpy()


def _to_tensor(array: Array, like: Tensor) -> Tensor:
    return gg.tensor(array, dtype=like.dtype, device=like.device)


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


class StandardGamma(Function):
    @staticmethod
    def forward(ctx: Any, concentration: Tensor) -> Tensor:
        draws = rejection.gamma(stream_of(None), _to_array(concentration))
        sample = _to_tensor(np.maximum(draws, gg.finfo(concentration.dtype).tiny), concentration)
        ctx.save_for_backward(concentration, sample)
        return sample

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> Tensor:
        from scipy.special import gammainc, gammaincc, gammaln

        alpha, x = map(_to_array, ctx.saved_tensors)
        log_density = (alpha - 1) * np.log(x) - x - gammaln(alpha)
        speed = _velocity(alpha, lambda a: gammainc(a, x), lambda a: gammaincc(a, x), log_density)
        return grad * _to_tensor(speed, grad)


class DirichletSample(Function):
    @staticmethod
    def forward(ctx: Any, concentration: Tensor) -> Tensor:
        draws = rejection.gamma(stream_of(None), _to_array(concentration))
        draws, limits = np.maximum(draws, np.finfo(float).tiny), gg.finfo(concentration.dtype)
        shares = np.clip(draws / draws.sum(-1, keepdims=True), limits.tiny, 1 - limits.eps / 2)
        sample = _to_tensor(shares, concentration)
        ctx.save_for_backward(concentration, sample)
        return sample

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> Tensor:
        from scipy.special import betainc, betaincc, betaln

        # Each share moves as its beta marginal does, and the others give way in proportion.
        alpha, x = map(_to_array, ctx.saved_tensors)
        rest = alpha.sum(-1, keepdims=True) - alpha
        if alpha.shape[-1] == 1:
            return gg.zeros_like(grad)
        log_density = (alpha - 1) * np.log(x) + (rest - 1) * np.log1p(-x) - betaln(alpha, rest)
        speed = _velocity(
            alpha, lambda a: betainc(a, rest, x), lambda a: betaincc(a, rest, x), log_density
        )
        relative = _to_array(grad) - (_to_array(grad) * x).sum(-1, keepdims=True)
        return _to_tensor(relative * speed / (1 - x), grad)


def _checked(concentration: Tensor) -> Tensor:
    if not concentration.is_floating_point():
        raise RuntimeError(f"Expected a floating point concentration, not {concentration.dtype}")
    return concentration


def standard_gamma(concentration: Tensor) -> Tensor:
    sample: Tensor = StandardGamma.apply(_checked(concentration))
    return sample


def sample_dirichlet(concentration: Tensor) -> Tensor:
    sample: Tensor = DirichletSample.apply(_checked(concentration))
    return sample
