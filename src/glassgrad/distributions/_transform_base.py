"""The base class of transforms, and those that wrap or combine others."""

from __future__ import annotations

import copy
import functools
import math
from collections.abc import Iterable, Sequence
from typing import Any

from glassgrad import _api as gg
from glassgrad._api import Tensor
from glassgrad.distributions import constraints
from glassgrad.distributions.constraints import Constraint
from glassgrad.distributions.utils import _sum_rightmost


def _same(a: Any, b: Any) -> bool:
    equal = a == b
    return bool(equal.all() if isinstance(equal, Tensor) else equal)


def _widened(constraint: Constraint, extra_dims: int) -> Constraint:
    return constraints.independent(constraint, extra_dims) if extra_dims else constraint


class Transform:
    """A map from `domain` to `codomain`, with its inverse and the log-determinant of its Jacobian.

    Subclasses define `_call`, `_inverse` and `log_abs_det_jacobian`. With `cache_size=1`, the
    latest pair of input and output is remembered, so that inverting that output is exact.
    """

    bijective = False
    domain: Any
    codomain: Any
    # The attributes that decide equality. With None, a transform equals only itself.
    _compared: tuple[str, ...] | None = None

    def __init__(self, cache_size: int = 0) -> None:
        self._start_cache(cache_size)
        super().__init__()  # A learnable transform is a Module too.

    def _start_cache(self, cache_size: int) -> None:
        if cache_size not in (0, 1):
            raise ValueError(f"cache_size must be 0 or 1, not {cache_size}")
        self._cache_size = cache_size
        self._cached_x_y: tuple[Any, Any] = None, None

    @property
    def event_dim(self) -> int:
        """How many trailing dimensions one value spans."""
        if self.domain.event_dim != self.codomain.event_dim:
            raise ValueError("Please use either .domain.event_dim or .codomain.event_dim")
        return int(self.domain.event_dim)

    @property
    def inv(self) -> Transform:
        """The inverse transform."""
        return _InverseTransform(self)

    @property
    def sign(self) -> Any:
        """+1 where a scalar transform increases, and -1 where it decreases."""
        raise NotImplementedError(f"{type(self).__name__} does not implement sign")

    def with_cache(self, cache_size: int = 1) -> Transform:
        """Return this transform with the given `cache_size`."""
        if cache_size == self._cache_size:
            return self
        new = copy.copy(self)
        new._start_cache(cache_size)
        return new

    def __call__(self, x: Tensor) -> Tensor:
        return self._mapped(x, forward=True)

    def _mapped(self, value: Tensor, forward: bool) -> Tensor:
        """The map or its inverse. With a cache, the last pair answers for both directions."""
        compute, direction = (self._call, 1) if forward else (self._inverse, -1)
        if not self._cache_size:
            return compute(value)
        known, answer = self._cached_x_y[::direction]
        result: Tensor = answer if known is value else compute(value)
        self._cached_x_y = (value, result) if forward else (result, value)
        return result

    def _call(self, x: Tensor) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} does not implement _call")

    def _inverse(self, y: Tensor) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} does not implement _inverse")

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        """Return log |dy/dx|, given an input and its output."""
        raise NotImplementedError(f"{type(self).__name__} does not implement log_abs_det_jacobian")

    def forward_shape(self, shape: Sequence[int]) -> Sequence[int]:
        """Return the shape of the output for an input of `shape`."""
        return shape

    def inverse_shape(self, shape: Sequence[int]) -> Sequence[int]:
        """Return the shape of the input for an output of `shape`."""
        return shape

    def __eq__(self, other: object) -> bool:
        if self._compared is None or type(other) is not type(self):
            return self is other
        return all(_same(getattr(self, name), getattr(other, name)) for name in self._compared)

    def __hash__(self) -> int:
        return hash(type(self))

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class _InverseTransform(Transform):
    __module__ = "glassgrad.distributions.transforms"  # what pickles name
    _compared = ("_inv",)

    def __init__(self, transform: Transform) -> None:
        super().__init__()
        self._inv, self.bijective = transform, transform.bijective
        self.domain, self.codomain = transform.codomain, transform.domain

    @property
    def inv(self) -> Transform:
        return self._inv

    @property
    def sign(self) -> Any:
        return self._inv.sign

    def with_cache(self, cache_size: int = 1) -> Transform:
        return self._inv.with_cache(cache_size).inv

    def _call(self, x: Tensor) -> Tensor:
        return self._inv._mapped(x, forward=False)

    def _inverse(self, y: Tensor) -> Tensor:
        return self._inv(y)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return -self._inv.log_abs_det_jacobian(y, x)

    def forward_shape(self, shape: Sequence[int]) -> Sequence[int]:
        return self._inv.inverse_shape(shape)

    def inverse_shape(self, shape: Sequence[int]) -> Sequence[int]:
        return self._inv.forward_shape(shape)

    def __repr__(self) -> str:
        return f"_InverseTransform({self._inv!r})"


def _cached(parts: Iterable[Transform], cache_size: int) -> list[Transform]:
    parts = list(parts)
    for part in parts:
        if not isinstance(part, Transform):
            raise ValueError(f"Expected a Transform, but got {type(part).__name__}")
    return [part.with_cache(cache_size) for part in parts] if cache_size else parts


class ComposeTransform(Transform):
    """Applies `parts` in order."""

    _compared = ("parts",)

    def __init__(self, parts: Iterable[Transform], cache_size: int = 0) -> None:
        super().__init__()
        self.parts = _cached(parts, cache_size)
        self.bijective = all(part.bijective for part in self.parts)
        # The input must span enough dimensions for every part, as the earlier ones reshape it.
        needed = gained = 0
        for part in self.parts:
            needed = max(needed, part.domain.event_dim - gained)
            gained += part.codomain.event_dim - part.domain.event_dim
        first = self.parts[0].domain if self.parts else constraints.real
        last = self.parts[-1].codomain if self.parts else constraints.real
        self.domain = _widened(first, needed - first.event_dim)
        self.codomain = _widened(last, needed + gained - last.event_dim)

    @property
    def inv(self) -> Transform:
        return ComposeTransform([part.inv for part in reversed(self.parts)])

    @property
    def sign(self) -> Any:
        return math.prod(part.sign for part in self.parts)

    def with_cache(self, cache_size: int = 1) -> Transform:
        return ComposeTransform([part.with_cache(cache_size) for part in self.parts])

    def _call(self, x: Tensor) -> Tensor:
        for part in self.parts:
            x = part(x)
        return x

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        terms, event_dim = [], self.domain.event_dim
        for position, part in enumerate(self.parts, 1):
            output = y if position == len(self.parts) else part(x)
            outer_dims = event_dim - part.domain.event_dim
            terms.append(_sum_rightmost(part.log_abs_det_jacobian(x, output), outer_dims))
            x, event_dim = output, outer_dims + part.codomain.event_dim
        return functools.reduce(gg.add, terms) if terms else gg.zeros_like(x)

    def forward_shape(self, shape: Sequence[int]) -> Sequence[int]:
        for part in self.parts:
            shape = part.forward_shape(shape)
        return shape

    def inverse_shape(self, shape: Sequence[int]) -> Sequence[int]:
        return self.inv.forward_shape(shape)

    def __repr__(self) -> str:
        return "ComposeTransform(\n    " + ",\n    ".join(map(repr, self.parts)) + "\n)"


identity_transform = ComposeTransform([])


class IndependentTransform(Transform):
    """Treats `reinterpreted_batch_ndims` more dimensions as one value, summing the Jacobian."""

    _compared = ("base_transform", "reinterpreted_batch_ndims")

    def __init__(
        self, base_transform: Transform, reinterpreted_batch_ndims: int, cache_size: int = 0
    ) -> None:
        super().__init__(cache_size)
        self.base_transform, self.bijective = base_transform, base_transform.bijective
        self.reinterpreted_batch_ndims = reinterpreted_batch_ndims
        self.domain = constraints.independent(base_transform.domain, reinterpreted_batch_ndims)
        self.codomain = constraints.independent(base_transform.codomain, reinterpreted_batch_ndims)

    @property
    def sign(self) -> Any:
        return self.base_transform.sign

    def _call(self, x: Tensor) -> Tensor:
        require_dims(x.shape, self.domain.event_dim)
        return self.base_transform(x)

    def _inverse(self, y: Tensor) -> Tensor:
        require_dims(y.shape, self.codomain.event_dim)
        return self.base_transform.inv(y)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        each = self.base_transform.log_abs_det_jacobian(x, y)
        return _sum_rightmost(each, self.reinterpreted_batch_ndims)

    def forward_shape(self, shape: Sequence[int]) -> Sequence[int]:
        return self.base_transform.forward_shape(shape)

    def inverse_shape(self, shape: Sequence[int]) -> Sequence[int]:
        return self.base_transform.inverse_shape(shape)

    def __repr__(self) -> str:
        return f"IndependentTransform({self.base_transform!r}, {self.reinterpreted_batch_ndims})"


def require_dims(shape: Sequence[int], count: int) -> None:
    if len(shape) < count:
        raise ValueError(f"Too few dimensions on input: expected {count}, but got {len(shape)}")


class _Piecewise(Transform):
    """Applies one transform to each piece of a tensor along `dim`."""

    def __init__(self, tseq: Iterable[Transform], dim: int = 0, cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.transforms, self.dim = _cached(tseq, 0), dim
        self.bijective = all(part.bijective for part in self.transforms)

    def _pieces(self, value: Tensor) -> Sequence[Tensor]:
        raise NotImplementedError

    def _join(self, pieces: list[Tensor]) -> Tensor:
        raise NotImplementedError

    def _call(self, x: Tensor) -> Tensor:
        return self._join([t(a) for t, a in zip(self.transforms, self._pieces(x), strict=True)])

    def _inverse(self, y: Tensor) -> Tensor:
        return self._join([t.inv(b) for t, b in zip(self.transforms, self._pieces(y), strict=True)])

    def _log_determinants(self, x: Tensor, y: Tensor) -> list[Tensor]:
        parts = zip(self.transforms, self._pieces(x), self._pieces(y), strict=True)
        return [
            _sum_rightmost(t.log_abs_det_jacobian(a, b), self.event_dim - t.event_dim)
            for t, a, b in parts
        ]


class CatTransform(_Piecewise):
    """Applies each of `tseq` to its own run of `lengths` along `dim`."""

    _compared = ("transforms", "dim", "lengths")

    def __init__(
        self,
        tseq: Iterable[Transform],
        dim: int = 0,
        lengths: Sequence[int] | None = None,
        cache_size: int = 0,
    ) -> None:
        super().__init__(tseq, dim, cache_size)
        self.lengths = [1] * len(self.transforms) if lengths is None else list(lengths)
        self.length = sum(self.lengths)
        self.domain = constraints.cat([t.domain for t in self.transforms], dim, self.lengths)
        self.codomain = constraints.cat([t.codomain for t in self.transforms], dim, self.lengths)

    def _pieces(self, value: Tensor) -> Sequence[Tensor]:
        return list(value.split(self.lengths, self.dim))

    def _join(self, pieces: list[Tensor]) -> Tensor:
        return gg.cat(pieces, self.dim)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        terms, dim = self._log_determinants(x, y), self.dim % x.ndim
        # Pieces of one value add up; pieces of the batch stay side by side.
        return gg.cat(terms, dim) if dim < terms[0].ndim else functools.reduce(gg.add, terms)


class StackTransform(_Piecewise):
    """Applies each of `tseq` to its own slice along `dim`."""

    _compared = ("transforms", "dim")

    def __init__(self, tseq: Iterable[Transform], dim: int = 0, cache_size: int = 0) -> None:
        super().__init__(tseq, dim, cache_size)
        self.domain = constraints.stack([t.domain for t in self.transforms], dim)
        self.codomain = constraints.stack([t.codomain for t in self.transforms], dim)

    def _pieces(self, value: Tensor) -> Sequence[Tensor]:
        return list(value.unbind(self.dim))

    def _join(self, pieces: list[Tensor]) -> Tensor:
        return gg.stack(pieces, self.dim)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return gg.stack(self._log_determinants(x, y), self.dim % x.ndim)
