"""The sets in which parameters and samples must lie."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from glassgrad import _api as gg
from glassgrad import linalg
from glassgrad._api import Tensor
from glassgrad._moved import moved_names

__all__ = [
    "Constraint",
    "MixtureSameFamilyConstraint",
    "boolean",
    "cat",
    "corr_cholesky",
    "dependent",
    "dependent_property",
    "greater_than",
    "greater_than_eq",
    "half_open_interval",
    "independent",
    "integer_interval",
    "interval",
    "is_dependent",
    "less_than",
    "lower_cholesky",
    "lower_triangular",
    "multinomial",
    "nonnegative",
    "nonnegative_integer",
    "one_hot",
    "positive",
    "positive_definite",
    "positive_integer",
    "positive_semidefinite",
    "real",
    "real_vector",
    "simplex",
    "square",
    "stack",
    "symmetric",
    "unit_interval",
]

Bound = Tensor | float


class Constraint:
    """A set of values, each spanning the last `event_dim` dimensions of a tensor."""

    is_discrete = False
    event_dim = 0
    _shown: tuple[str, ...] = ()

    def check(self, value: Tensor) -> Tensor:
        """Return, for each value in the batch, whether it is in the set."""
        raise NotImplementedError(f"{type(self).__name__} does not define check")

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={getattr(self, name)}" for name in self._shown)
        title = "".join(word[:1].upper() + word[1:] for word in type(self).__name__.split("_"))
        return f"{title}({fields})"


def _fixed(**properties: Any) -> Callable[[Callable[[Tensor], Tensor]], Constraint]:
    """Turn a check into a constraint with no parameters: the one instance of a class of its own."""

    def define(check: Callable[[Tensor], Tensor]) -> Constraint:
        members = {
            "check": staticmethod(check),
            "__new__": lambda cls: instance if cls is type(instance) else object.__new__(cls),
            "__reduce__": lambda self: check.__name__ if self is instance else (type(self), ()),
        }
        instance: Constraint = object.__new__(
            type(check.__name__, (Constraint,), members | properties)
        )
        return instance

    return define


class Dependent(Constraint):
    """A set that is not known until there is an instance to ask."""

    def __init__(self, *, is_discrete: bool = False, event_dim: int = 0) -> None:
        self.is_discrete, self.event_dim = is_discrete, event_dim

    def __call__(self, **known: Any) -> Dependent:
        return Dependent(**{"is_discrete": self.is_discrete, "event_dim": self.event_dim, **known})

    def check(self, value: Tensor) -> Tensor:
        raise ValueError("Cannot determine validity of dependent constraint")


dependent = Dependent()


class dependent_property(Dependent):
    """A property that, read on the class, is itself a dependent constraint."""

    def __init__(self, fn: Callable[[Any], Constraint] | None = None, **known: Any) -> None:
        super().__init__(**known)
        self._getter = fn

    def __call__(self, fn: Callable[[Any], Constraint]) -> Any:  # type: ignore[override]
        return dependent_property(fn, is_discrete=self.is_discrete, event_dim=self.event_dim)

    def __get__(self, instance: Any, owner: Any = None) -> Constraint:
        return self if instance is None or self._getter is None else self._getter(instance)


def is_dependent(constraint: object) -> bool:
    """Return whether `constraint` is a placeholder that cannot be checked."""
    return isinstance(constraint, Dependent)


class independent(Constraint):
    """Joins the last `reinterpreted_batch_ndims` batch dimensions into one value."""

    def __init__(self, base_constraint: Constraint, reinterpreted_batch_ndims: int) -> None:
        if reinterpreted_batch_ndims < 0:
            raise ValueError(f"reinterpreted_batch_ndims is negative: {reinterpreted_batch_ndims}")
        self.base_constraint = base_constraint
        self.reinterpreted_batch_ndims = reinterpreted_batch_ndims
        self.is_discrete = base_constraint.is_discrete
        self.event_dim = base_constraint.event_dim + reinterpreted_batch_ndims

    def check(self, value: Tensor) -> Tensor:
        if value.ndim < self.event_dim:
            raise ValueError(f"Expected value.dim() >= {self.event_dim} but got {value.ndim}")
        valid, joined = self.base_constraint.check(value), self.reinterpreted_batch_ndims
        return valid.all(tuple(range(-joined, 0))) if joined else valid

    def __repr__(self) -> str:
        return f"IndependentConstraint({self.base_constraint}, {self.reinterpreted_batch_ndims})"


class MixtureSameFamilyConstraint(Constraint):
    """The values that lie in the support of every component of a mixture."""

    def __init__(self, base_constraint: Constraint) -> None:
        self.base_constraint = base_constraint
        self.is_discrete, self.event_dim = base_constraint.is_discrete, base_constraint.event_dim

    def check(self, value: Tensor) -> Tensor:
        return self.base_constraint.check(value.unsqueeze(-1 - self.event_dim)).all(-1)

    def __repr__(self) -> str:
        return f"MixtureSameFamilyConstraint({self.base_constraint})"


@_fixed(is_discrete=True)
def boolean(value: Tensor) -> Tensor:
    return (value == 0) | (value == 1)


@_fixed(is_discrete=True, event_dim=1)
def one_hot(value: Tensor) -> Tensor:
    return boolean.check(value).all(-1) & (value.sum(-1) == 1)


@_fixed()
def real(value: Tensor) -> Tensor:
    return value == value


real_vector = independent(real, 1)


class _BoundedBelow(Constraint):
    _shown = ("lower_bound",)

    def __init__(self, lower_bound: Bound) -> None:
        self.lower_bound = lower_bound


class greater_than(_BoundedBelow):
    def check(self, value: Tensor) -> Tensor:
        return value > self.lower_bound


positive = greater_than(0.0)


class greater_than_eq(_BoundedBelow):
    def check(self, value: Tensor) -> Tensor:
        return value >= self.lower_bound


nonnegative = greater_than_eq(0.0)


def _if_whole(value: Tensor, valid: Tensor) -> Tensor:
    return valid & (value % 1 == 0) if value.dtype.is_floating_point else valid


class integer_greater_than(_BoundedBelow):
    is_discrete = True

    def check(self, value: Tensor) -> Tensor:
        return _if_whole(value, value >= self.lower_bound)


nonnegative_integer, positive_integer = integer_greater_than(0), integer_greater_than(1)


class less_than(Constraint):
    _shown = ("upper_bound",)

    def __init__(self, upper_bound: Bound) -> None:
        self.upper_bound = upper_bound

    def check(self, value: Tensor) -> Tensor:
        return value < self.upper_bound


class _Bounded(Constraint):
    _shown = ("lower_bound", "upper_bound")

    def __init__(self, lower_bound: Bound, upper_bound: Bound) -> None:
        self.lower_bound, self.upper_bound = lower_bound, upper_bound


class interval(_Bounded):
    def check(self, value: Tensor) -> Tensor:
        return (value >= self.lower_bound) & (value <= self.upper_bound)


unit_interval = interval(0.0, 1.0)


class half_open_interval(_Bounded):
    def check(self, value: Tensor) -> Tensor:
        return (value >= self.lower_bound) & (value < self.upper_bound)


class integer_interval(_Bounded):
    is_discrete = True

    def check(self, value: Tensor) -> Tensor:
        return _if_whole(value, (value >= self.lower_bound) & (value <= self.upper_bound))


@_fixed(event_dim=1)
def simplex(value: Tensor) -> Tensor:
    return (value >= 0).all(-1) & ((value.sum(-1) - 1).abs() < 1e-6)


class multinomial(Constraint):
    """Counts that add up to at most `upper_bound`."""

    is_discrete, event_dim = True, 1

    def __init__(self, upper_bound: Bound) -> None:
        self.upper_bound = upper_bound

    def check(self, value: Tensor) -> Tensor:
        return (value >= 0).all(-1) & (value.sum(-1) <= self.upper_bound)


@_fixed(event_dim=2)
def lower_triangular(value: Tensor) -> Tensor:
    return (value.tril() == value).flatten(-2).all(-1)


@_fixed(event_dim=2)
def lower_cholesky(value: Tensor) -> Tensor:
    return lower_triangular.check(value) & (value.diagonal(0, -2, -1) > 0).all(-1)


@_fixed(event_dim=2)
def corr_cholesky(value: Tensor) -> Tensor:
    tolerance = 10 * value.shape[-1] * gg.finfo(value.dtype).eps
    unit_rows = (linalg.vector_norm(value.detach(), dim=-1) - 1).abs() <= tolerance
    return lower_cholesky.check(value) & unit_rows.all(-1)


@_fixed(event_dim=2)
def square(value: Tensor) -> Tensor:
    is_square = value.shape[-2] == value.shape[-1]
    return value.new_full(value.shape[:-2], is_square, dtype=gg.bool)


@_fixed(event_dim=2)
def symmetric(value: Tensor) -> Tensor:
    if value.shape[-2] != value.shape[-1]:
        return square.check(value)
    return gg.isclose(value, value.mT, atol=1e-6).flatten(-2).all(-1)


@_fixed(event_dim=2)
def positive_semidefinite(value: Tensor) -> Tensor:
    valid = symmetric.check(value)
    return valid & (linalg.eigvalsh(value.detach()) >= 0).all(-1) if valid.any() else valid


@_fixed(event_dim=2)
def positive_definite(value: Tensor) -> Tensor:
    valid = symmetric.check(value)
    return valid & (linalg.cholesky_ex(value.detach())[1] == 0) if valid.any() else valid


class _Joined(Constraint):
    def __init__(self, cseq: Iterable[Constraint], dim: int = 0) -> None:
        self.cseq, self.dim = list(cseq), dim
        self.is_discrete = any(part.is_discrete for part in self.cseq)
        self.event_dim = max(part.event_dim for part in self.cseq)


class cat(_Joined):
    """One constraint for each run of `lengths` along `dim`."""

    def __init__(
        self, cseq: Iterable[Constraint], dim: int = 0, lengths: Sequence[int] | None = None
    ) -> None:
        super().__init__(cseq, dim)
        self.lengths = [1] * len(self.cseq) if lengths is None else list(lengths)

    def check(self, value: Tensor) -> Tensor:
        parts = zip(self.cseq, value.split(self.lengths, self.dim), strict=True)
        return gg.cat([constraint.check(part) for constraint, part in parts], self.dim)


class stack(_Joined):
    """One constraint for each slice along `dim`."""

    def check(self, value: Tensor) -> Tensor:
        parts = zip(self.cseq, value.unbind(self.dim), strict=True)
        return gg.stack([constraint.check(part) for constraint, part in parts], self.dim)


if not TYPE_CHECKING:
    __getattr__ = moved_names("distributions.constraints")
