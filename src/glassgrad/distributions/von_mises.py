"""The von Mises distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence

from glassgrad import _api as gg
from glassgrad import special
from glassgrad._api import Tensor
from glassgrad.distributions import constraints
from glassgrad.distributions._family import Family, Parameter

__all__ = ["VonMises"]


class VonMises(Family):
    """Angles, with a density proportional to exp(concentration · cos(x - loc))."""

    arg_constraints = {"loc": constraints.real, "concentration": constraints.positive}
    support = constraints.real
    loc: Tensor
    concentration: Tensor

    def __init__(
        self, loc: Parameter, concentration: Parameter, validate_args: bool | None = None
    ) -> None:
        self._bind(validate_args, loc=loc, concentration=concentration)

    @property
    def mean(self) -> Tensor:
        """The circular mean."""
        return self.loc

    @property
    def mode(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        """The circular variance."""
        return 1 - special.i1e(self.concentration) / special.i0e(self.concentration)

    def log_prob(self, value: Tensor) -> Tensor:
        half_chord = ((self._checked(value) - self.loc) / 2).sin()
        scaled_integral: Tensor = 2 * math.pi * special.i0e(self.concentration)
        return -2 * self.concentration * half_chord**2 - scaled_integral.log()

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """Draw angles in [-π, π), by Best and Fisher's rejection method (1979)."""
        shape, kappa = self._extended_shape(sample_shape), self.concentration.detach().double()
        # The paper's (1 + ρ²) / 2ρ, in a form that does not cancel for a small concentration.
        r = (1 + (1 + 4 * kappa**2).sqrt()) / (2 * kappa)
        angles = kappa.new_full(shape, math.nan)
        waiting = r.isfinite().expand(shape)
        while waiting.any():
            u, height, side = gg.rand((3, *shape), dtype=gg.float64, device=kappa.device)
            z = (math.pi * u).cos()
            cosine = ((1 + r * z) / (r + z)).clamp(-1, 1)
            c = kappa * (r - cosine)
            accepted = (c * (2 - c) > height) | ((c / height).log() + 1 >= c)
            angles = gg.where(accepted, (side - 0.5).sign() * cosine.acos(), angles)
            waiting = waiting & ~accepted
        turned = angles + math.pi + self.loc.detach()
        return (turned % (2 * math.pi) - math.pi).to(self.loc.dtype)
