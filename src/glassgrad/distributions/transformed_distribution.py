"""Distributions of transformed samples."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any, Self

from glassgrad import _api as gg
from glassgrad._api import Size, Tensor
from glassgrad.distributions import constraints
from glassgrad.distributions._family import Family
from glassgrad.distributions._transform_base import Transform
from glassgrad.distributions.distribution import Distribution
from glassgrad.distributions.independent import Independent
from glassgrad.distributions.transforms import ComposeTransform
from glassgrad.distributions.utils import _sum_rightmost

__all__ = ["TransformedDistribution"]


def of_base(name: str) -> Tensor:
    """A parameter that `base_dist` holds."""
    return property(  # type: ignore[return-value]  # Instances give a Tensor.
        lambda self: getattr(self.base_dist, name),
        lambda self, value: setattr(self.base_dist, name, value),
    )


class TransformedDistribution(Family):
    """The distribution of `base_distribution`'s samples after `transforms`, applied in order."""

    def __init__(
        self,
        base_distribution: Distribution,
        transforms: Transform | Sequence[Transform],
        validate_args: bool | None = None,
    ) -> None:
        if not isinstance(transforms, (Transform, list, tuple)):
            raise ValueError(f"transforms must be a Transform or list, but was {transforms}")
        whole = ComposeTransform([transforms] if isinstance(transforms, Transform) else transforms)
        base, base_event_dim = base_distribution, len(base_distribution.event_shape)
        base_shape = base._extended_shape()
        if len(base_shape) < whole.domain.event_dim:
            raise ValueError(
                "base_distribution needs to have shape with size at least "
                f"{whole.domain.event_dim}, but got {base_shape}."
            )
        shape = whole.forward_shape(base_shape)
        # A transform with batched parameters needs its own draw for each of them.
        needed = whole.inverse_shape(shape)
        if needed != base_shape:
            base = base.expand(Size(needed[: len(needed) - base_event_dim]))
        if whole.domain.event_dim > base_event_dim:
            base = Independent(base, whole.domain.event_dim - base_event_dim)
        self.base_dist, self.transforms, self.has_rsample = base, whole.parts, base.has_rsample
        cut = len(base.batch_shape)
        super().__init__(shape[:cut], shape[cut:], validate_args)

    def expand(self, batch_shape: Sequence[int], _instance: Any = None) -> Self:
        new = super().expand(batch_shape, _instance)
        new.base_dist = self.base_dist.expand(batch_shape)
        return new

    @constraints.dependent_property
    def support(self) -> Any:
        support = self.transforms[-1].codomain if self.transforms else self.base_dist.support
        extra = len(self._event_shape) - support.event_dim
        return constraints.independent(support, extra) if extra > 0 else support

    def _forward(self, x: Tensor) -> Tensor:
        for transform in self.transforms:
            x = transform(x)
        return x

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        with gg.no_grad():
            return self._forward(self.base_dist.sample(sample_shape))

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self._forward(self.base_dist.rsample(sample_shape))

    def log_prob(self, value: Tensor) -> Tensor:
        y, event_dim, stretches = self._checked(value), len(self._event_shape), []
        for transform in reversed(self.transforms):
            x, outer_dims = transform.inv(y), event_dim - transform.codomain.event_dim
            stretches.append(_sum_rightmost(transform.log_abs_det_jacobian(x, y), outer_dims))
            y, event_dim = x, outer_dims + transform.domain.event_dim
        return functools.reduce(gg.sub, stretches, self.base_dist.log_prob(y))

    def _oriented(self, probability: Tensor) -> Tensor:
        """Turn p into 1 - p where the transforms decrease."""
        sign = math.prod(transform.sign for transform in self.transforms)
        if isinstance(sign, int) and sign == 1:
            return probability
        flipped: Tensor = 0.5 + sign * (probability - 0.5)
        return flipped

    def cdf(self, value: Tensor) -> Tensor:
        return self._oriented(self.base_dist.cdf(ComposeTransform(self.transforms).inv(value)))

    def icdf(self, value: Tensor) -> Tensor:
        return self._forward(self.base_dist.icdf(self._oriented(value)))
