"""Find a transform from unconstrained reals onto a constraint's set.

`biject_to` gives a bijection with a Jacobian, for densities. `transform_to` may give a cheaper
map that is not one to one, for optimisation.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from glassgrad._api import Tensor
from glassgrad.distributions import constraints, transforms
from glassgrad.distributions._transform_base import Transform
from glassgrad.distributions.constraints import Constraint

__all__ = ["ConstraintRegistry", "biject_to", "transform_to"]

Factory = Callable[[Any], Transform]


class ConstraintRegistry:
    """Maps each type of constraint to a function that builds its transform."""

    def __init__(self) -> None:
        self._registry: dict[type, Factory] = {}

    def register(self, constraint: Any, factory: Factory | None = None) -> Any:
        """Register `factory` for a constraint or its class. Without one, return a decorator."""
        if factory is None:
            return functools.partial(self.register, constraint)
        kind = constraint if isinstance(constraint, type) else type(constraint)
        if not issubclass(kind, Constraint):
            raise TypeError(
                "Expected constraint to be either a Constraint subclass or instance, "
                f"but got {constraint}"
            )
        self._registry[kind] = factory
        return factory

    def __call__(self, constraint: Constraint) -> Transform:
        if type(constraint) not in self._registry:
            # People search for the name with PyTorch's spelling.
            words = type(constraint).__name__.strip("_").split("_")
            name = "".join(word[:1].upper() + word[1:] for word in words)
            raise NotImplementedError(f"Cannot transform _{name} constraints")
        return self._registry[type(constraint)](constraint)


def _half_line(bound: Any, direction: int) -> Transform:
    shift = transforms.AffineTransform(bound, direction)
    return transforms.ComposeTransform([transforms.ExpTransform(), shift])


def _interval(constraint: Any) -> Transform:
    low, high, squash = (
        constraint.lower_bound,
        constraint.upper_bound,
        transforms.SigmoidTransform(),
    )
    if not isinstance(high - low, Tensor) and (low, high) == (0, 1):
        return squash
    return transforms.ComposeTransform([squash, transforms.AffineTransform(low, high - low)])


def _with_common_factories() -> ConstraintRegistry:
    registry = ConstraintRegistry()
    factories: dict[Any, Factory] = {
        constraints.real: lambda c: transforms.identity_transform,
        constraints.greater_than: lambda c: _half_line(c.lower_bound, 1),
        constraints.greater_than_eq: lambda c: _half_line(c.lower_bound, 1),
        constraints.less_than: lambda c: _half_line(c.upper_bound, -1),
        constraints.interval: _interval,
        constraints.half_open_interval: _interval,
        constraints.corr_cholesky: lambda c: transforms.CorrCholeskyTransform(),
        constraints.independent: lambda c: transforms.IndependentTransform(
            registry(c.base_constraint), c.reinterpreted_batch_ndims
        ),
        constraints.cat: lambda c: transforms.CatTransform(map(registry, c.cseq), c.dim, c.lengths),
        constraints.stack: lambda c: transforms.StackTransform(map(registry, c.cseq), c.dim),
    }
    for constraint, factory in factories.items():
        registry.register(constraint, factory)
    return registry


biject_to = _with_common_factories()
biject_to.register(constraints.simplex, lambda c: transforms.StickBreakingTransform())

transform_to = _with_common_factories()
transform_to.register(constraints.simplex, lambda c: transforms.SoftmaxTransform())
transform_to.register(constraints.lower_cholesky, lambda c: transforms.LowerCholeskyTransform())
for _definite in (constraints.positive_definite, constraints.positive_semidefinite):
    transform_to.register(_definite, lambda c: transforms.PositiveDefiniteTransform())
