"""Gamma and Dirichlet samples with implicit gradients."""

from __future__ import annotations

from typing import Any

from glassgrad import _api as gg
from glassgrad._api import Tensor
from glassgrad._functions.random.generators import stream_of
from glassgrad._table.generated.random import draw_gamma
from glassgrad._table.generated.reparameterized import sample_velocity
from glassgrad.autograd.function import Function
from glassgrad.overrides import wrap_torch_function


class StandardGamma(Function):
    @staticmethod
    def forward(ctx: Any, concentration: Tensor) -> Tensor:
        sample = draw_gamma(concentration, stream_of(None, concentration))
        sample.clamp_min_(gg.finfo(concentration.dtype).tiny)
        ctx.save_for_backward(concentration, sample)
        return sample

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Tensor:
        concentration, sample = ctx.saved_tensors
        return grad * sample_velocity(concentration, sample, None)


class DirichletSample(Function):
    @staticmethod
    def forward(ctx: Any, concentration: Tensor) -> Tensor:
        draws = draw_gamma(concentration.double(), stream_of(None, concentration))
        draws, limits = draws.clamp_min(gg.finfo(gg.float64).tiny), gg.finfo(concentration.dtype)
        shares = (draws / draws.sum(-1, True)).clamp(limits.tiny, 1 - limits.eps / 2)
        sample = shares.to(concentration.dtype)
        ctx.save_for_backward(concentration, sample)
        return sample

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Tensor:
        if grad.shape[-1] == 1:
            return gg.zeros_like(grad)
        # Each share moves as its beta marginal does, and the others give way in proportion.
        wide, alpha, shares = (tensor.double() for tensor in (grad, *ctx.saved_tensors))
        velocity = sample_velocity(alpha, shares, alpha.sum(-1, True) - alpha)
        relative = wide - (wide * shares).sum(-1, True)
        return (relative * velocity / (1 - shares)).to(grad.dtype)


def _checked(concentration: Tensor) -> Tensor:
    if not concentration.is_floating_point():
        raise RuntimeError(f"Expected a floating point concentration, not {concentration.dtype}")
    return concentration


@wrap_torch_function(lambda concentration: (concentration,))
def standard_gamma(concentration: Tensor) -> Tensor:
    sample: Tensor = StandardGamma.apply(_checked(concentration))
    return sample


@wrap_torch_function(lambda concentration: (concentration,))
def sample_dirichlet(concentration: Tensor) -> Tensor:
    sample: Tensor = DirichletSample.apply(_checked(concentration))
    return sample
