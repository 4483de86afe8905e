"""The base class of all distributions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

from glassgrad import _api as gg
from glassgrad._api import Size, Tensor
from glassgrad.distributions import constraints
from glassgrad.distributions.utils import lazy_property

__all__ = ["Distribution"]


class Distribution:
    """A batch of distributions. A sample has the shape `sample_shape + batch_shape + event_shape`.

    Subclasses declare `arg_constraints` (by parameter name) and `support`. Unless validation is
    off, parameters are checked against the first and `log_prob`'s argument against the second.
    """

    has_rsample = False
    has_enumerate_support = False
    arg_constraints: Any = {}
    support: Any = None
    _validate_args = __debug__

    def __init__(
        self,
        batch_shape: Sequence[int] = (),
        event_shape: Sequence[int] = (),
        validate_args: bool | None = None,
    ) -> None:
        self._batch_shape, self._event_shape = Size(batch_shape), Size(event_shape)
        if validate_args is not None:
            self._validate_args = validate_args
        if self._validate_args:
            self._validate_parameters()
        super().__init__()  # A subclass may be a Module too.

    @staticmethod
    def set_default_validate_args(value: bool) -> None:
        """Turn validation on or off for distributions that do not say."""
        if value not in (True, False):
            raise ValueError(f"validate_args must be True or False, not {value!r}")
        Distribution._validate_args = value

    def _validate_parameters(self) -> None:
        for name, constraint in self.arg_constraints.items():
            if isinstance(constraint, constraints.Dependent) or (
                name not in self.__dict__
                and isinstance(getattr(type(self), name, None), lazy_property)
            ):
                continue
            value = getattr(self, name)
            if not _holds(constraint, value if isinstance(value, Tensor) else gg.as_tensor(value)):
                raise ValueError(
                    f"Expected parameter {name} ({_describe(value)}) of distribution {self!r} to "
                    f"satisfy the constraint {constraint!r}, but found invalid values:\n{value}"
                )

    def _validate_sample(self, value: Tensor) -> None:
        if not isinstance(value, Tensor):
            raise ValueError(
                f"The value argument to log_prob must be a Tensor, not {type(value).__name__}"
            )
        if value._sizes != (*self._batch_shape, *self._event_shape):
            self._validate_shape(value)
        support = self.support
        if support is not None and not _holds(support, value):
            raise ValueError(
                f"Expected value argument ({_describe(value)}) to be within the support "
                f"({support!r}) of the distribution {self!r}, but found invalid values:\n{value}"
            )

    def _validate_shape(self, value: Tensor) -> None:
        if value.shape[max(value.ndim - len(self._event_shape), 0) :] != self._event_shape:
            raise ValueError(
                "The right-most size of value must match event_shape: "
                f"{value.shape} vs {self._event_shape}."
            )
        expected = self._extended_shape()
        if any(a != b and 1 not in (a, b) for a, b in zip(value.shape[::-1], expected[::-1])):
            raise ValueError(
                "Value is not broadcastable with batch_shape+event_shape: "
                f"{value.shape} vs {expected}."
            )

    def _checked(self, value: Tensor) -> Tensor:
        if self._validate_args:
            self._validate_sample(value)
        return value

    def _extended_shape(self, sample_shape: Sequence[int] = ()) -> Size:
        return Size((*sample_shape, *self._batch_shape, *self._event_shape))

    def _get_checked_instance(self, cls: type[Distribution], _instance: Any = None) -> Any:
        """The blank that a subclass's `expand` fills in: `_instance`, if a subclass passed one."""
        if _instance is not None:
            return _instance
        own = type(self)
        if own.__init__ is cls.__init__:
            return object.__new__(own)
        raise NotImplementedError(
            f"{cls.__name__}.expand() cannot know what {own.__name__}.__init__ sets up. A subclass "
            "with its own __init__ must also define a custom .expand() method."
        )

    def _lacks(self, name: str) -> NotImplementedError:
        return NotImplementedError(f"{type(self).__name__} does not implement {name}")

    @property
    def batch_shape(self) -> Size:
        """The shape over which the parameters are batched."""
        return self._batch_shape

    @property
    def event_shape(self) -> Size:
        """The shape of one draw from one distribution of the batch."""
        return self._event_shape

    @property
    def mean(self) -> Tensor:
        """The expected value."""
        raise self._lacks("mean")

    @property
    def mode(self) -> Tensor:
        """The most likely value."""
        raise self._lacks("mode")

    @property
    def variance(self) -> Tensor:
        """The variance of each element."""
        raise self._lacks("variance")

    @property
    def stddev(self) -> Tensor:
        """The standard deviation of each element."""
        return self.variance.sqrt()

    def expand(self, batch_shape: Sequence[int], _instance: Any = None) -> Self:
        """Return this distribution with its parameters broadcast, not copied, to `batch_shape`."""
        raise self._lacks("expand")

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """Draw `sample_shape` samples, outside the graph."""
        with gg.no_grad():
            return self.rsample(sample_shape)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """Draw `sample_shape` samples that are differentiable functions of the parameters."""
        raise self._lacks("rsample")

    def sample_n(self, n: int) -> Tensor:
        """Draw `n` samples."""
        return self.sample((n,))

    def log_prob(self, value: Tensor) -> Tensor:
        """Return the logarithm of the density, or of the probability, at `value`."""
        raise self._lacks("log_prob")

    def cdf(self, value: Tensor) -> Tensor:
        """Return the probability of a sample of at most `value`."""
        raise self._lacks("cdf")

    def icdf(self, value: Tensor) -> Tensor:
        """Return the quantile: the inverse of `cdf`."""
        raise self._lacks("icdf")

    def enumerate_support(self, expand: bool = True) -> Tensor:
        """List every possible value along dimension 0, across the batch if `expand`."""
        raise self._lacks("enumerate_support")

    def entropy(self) -> Tensor:
        """Return the entropy in nats."""
        raise self._lacks("entropy")

    def perplexity(self) -> Tensor:
        """Return the exponential of the entropy."""
        return self.entropy().exp()

    def __repr__(self) -> str:
        given = {name: vars(self)[name] for name in self.arg_constraints if name in vars(self)}
        fields = (
            f"{name}: {value.shape if isinstance(value, Tensor) and value.numel() != 1 else value}"
            for name, value in given.items()
        )
        return f"{type(self).__name__}({', '.join(fields)})"


def _holds(constraint: constraints.Constraint, value: Tensor) -> bool:
    return bool(constraint.check(value.detach() if value.requires_grad else value).all())


def _describe(value: Any) -> str:
    return f"{type(value).__name__} of shape {tuple(getattr(value, 'shape', ()))}"
