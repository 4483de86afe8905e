"""Running sums and products along a dimension."""

from __future__ import annotations

from typing import Any

from glassgrad._core.batched import is_readable
from glassgrad._core.types import Array, Backend
from glassgrad._table.declare import LINEAR, TO_FLOAT, Kernel, Ops, op, sample
from glassgrad._table.shapes import IN_ROWS

_SAMPLES = [sample((2, 5), dim=1), sample((3, 2), dim=0)]


@op(
    "CumsumBackward0",
    self=lambda ops, grad, dim: ops.flip_dims(
        ops.cumsum_along(ops.flip_dims(grad, (dim,)), dim), (dim,)
    ),
    form=IN_ROWS,
    jvp=LINEAR,
    public=False,
    samples=_SAMPLES,
    kernel=Kernel("reductions", "cumsum"),
)
def cumsum_along(xp: Backend, self: Array, dim: int) -> Array:
    """Return the running sum along `dim`."""
    # A running sum cannot be pairwise, so a float32 accumulator would stall at 2^24 terms.
    accumulator = xp.float64 if self.dtype == xp.float32 else self.dtype
    return self.cumsum(axis=dim, dtype=accumulator).astype(self.dtype, copy=False)


def _linked_suffix_sums(ops: Ops, terms: Any, links: Any, dim: int) -> Any:
    """Solve s[i] = terms[i] + links[i] * s[i + 1] along `dim`, doubling the reach at each pass."""
    size, reach = terms.shape[dim], 1
    while reach < size:
        rest = size - reach
        head = terms.narrow(dim, 0, rest) + links * terms.narrow(dim, reach, rest)
        terms = ops.cat([head, terms.narrow(dim, rest, reach)], dim)
        if rest > reach:
            links = links.narrow(dim, 0, rest - reach) * links.narrow(dim, reach, rest - reach)
        reach *= 2
    return terms


def _cumprod_grad(ops: Ops, grad: Any, self: Any, result: Any, dim: int) -> Any:
    if not self.numel() or (ops.first_order and is_readable(result) and result.all()):
        return (grad * result).flip(dim).cumsum(dim).flip(dim) / self
    # No division, so that derivatives of every order are right at zeros, and near them.
    rest = self.shape[dim] - 1
    before = ops.cat([ops.ones_like(self.narrow(dim, 0, 1)), result.narrow(dim, 0, rest)], dim)
    return before * _linked_suffix_sums(ops, grad, self.narrow(dim, 1, rest), dim)


@op(
    "CumprodBackward0",
    self=_cumprod_grad,
    form=IN_ROWS,
    on_tensors=True,
    public=False,
    samples=_SAMPLES,
)
def cumprod_along(xp: Backend, self: Array, dim: int) -> Array:
    """Return the running product along `dim`."""
    return self.cumprod(axis=dim, dtype=self.dtype)


def _logcumsumexp_grad(ops: Ops, grad: Any, self: Any, result: Any, dim: int) -> Any:
    # Every exponent is at most zero, so nothing overflows.
    links = (-result.diff(dim=dim)).exp()
    return (self - result).exp() * _linked_suffix_sums(ops, grad, links, dim)


@op(
    "LogcumsumexpBackward0",
    self=_logcumsumexp_grad,
    form=IN_ROWS,
    on_tensors=True,
    promote=TO_FLOAT,
    accepts="f",
    cpu_only=True,
    public=False,
    samples=_SAMPLES,
)
def logcumsumexp_along(xp: Backend, self: Array, dim: int) -> Array:
    """Return the logarithm of the running sum of exponentials along `dim`."""
    return xp.logaddexp.accumulate(self, axis=dim)
