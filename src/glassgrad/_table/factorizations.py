"""Cholesky, LU, QR and LDL factorizations."""

from __future__ import annotations

from typing import Any, NoReturn

import numpy as np

from glassgrad._core.forms import Result, columns
from glassgrad._core.types import Array, Backend, Index, Shaped
from glassgrad._kernels.numpy import lapack
from glassgrad._table.declare import MATCHING, Ops, op, sample
from glassgrad._table.shapes import IN_COLUMNS, INFO, INT32, SOLUTION, batch_of, diagonal_of


def _cholesky_grad(ops: Ops, grad: Any, factor: Any, upper: bool) -> Any:
    # dL = L Φ(L⁻¹ dA L⁻ᴴ), where Φ keeps the lower triangle and half the diagonal.
    lower, grad = (factor.mH, grad.mH) if upper else (factor, grad)
    inner = (lower.mH @ grad).tril()
    inner = (inner + inner.tril(-1).mH) * 0.5
    inner = ops.linalg_solve_triangular(lower.mH, inner, upper=True, left=True, unit=False)
    return ops.linalg_solve_triangular(lower, inner, upper=False, left=False, unit=False)


@op(
    "LinalgCholeskyExBackward0",
    self=_cholesky_grad,
    form=(IN_COLUMNS, INFO),
    on_tensors=True,
    outputs=("factor", "info"),
    holomorphic=False,
    public=False,
    domain=(1, 2),
    samples=[sample((2, 1, 1), upper=False)],
)
def linalg_cholesky_ex(xp: Backend, self: Array, upper: bool) -> tuple[Array, Array]:
    """Return the Cholesky factor, and the order of the first minor that is not positive."""
    factor, info = lapack.cholesky(lapack.adjoint(self) if upper else self)
    return lapack.adjoint(factor) if upper else factor, info


def _lu_pullback(ops: Ops, grad_lower: Any, grad_upper: Any, p: Any, lower: Any, upper: Any) -> Any:
    """In the square block, L⁻¹ dA U⁻¹ splits into L⁻¹ dL below the diagonal and dU U⁻¹ on and
    above it. The rest of a wide U is L⁻¹A, and the rest of a tall L is AU⁻¹.
    """
    k = lower.shape[-1]

    def under_lower(x: Any) -> Any:
        return ops.linalg_solve_triangular(
            lower[..., :k, :].mH, x, upper=True, left=True, unit=True
        )

    def over_upper(x: Any) -> Any:
        return ops.linalg_solve_triangular(
            upper[..., :k].mH, x, upper=False, left=False, unit=False
        )

    right, below = under_lower(grad_upper[..., k:]), over_upper(grad_lower[..., k:, :])
    grad_lower = grad_lower[..., :k, :] - right @ upper[..., k:].mH
    grad_upper = grad_upper[..., :k] - lower[..., k:, :].mH @ below
    inner = (lower[..., :k, :].mH @ grad_lower).tril(-1) + (grad_upper @ upper[..., :k].mH).triu()
    square = over_upper(under_lower(inner))
    return p @ (ops.cat([square, right], -1) if right.numel() else ops.cat([square, below], -2))


def _lu_factor_grad(ops: Ops, grad: Any, packed: Any, pivots: Any) -> Any:
    if packed.numel() == 0:
        return grad
    k = pivots.shape[-1]
    return _lu_pullback(
        ops,
        grad[..., :k],
        grad[..., :k, :],
        ops.lu_permutation(packed, pivots),
        *ops.lu_triangles(packed),
    )


def _lu_samples(rng: Any) -> list[Any]:
    shapes = [(3, 3), (2, 2, 3), (4, 2)]
    return [
        sample(rng.uniform(-1, 1, s) + 4 * np.eye(s[-2], s[-1])[::-1], pivot=True) for s in shapes
    ]


@op(
    "LinalgLuFactorExBackward0",
    self=_lu_factor_grad,
    form=(IN_COLUMNS, Result(diagonal_of, INT32), INFO),
    on_tensors=True,
    outputs=("packed", "pivots", "info"),
    holomorphic=False,
    public=False,
    cpu_only=True,
    samples=_lu_samples,
)
def linalg_lu_factor_ex(xp: Backend, self: Array, pivot: bool) -> tuple[Array, Array, Array]:
    """Return L and U in one matrix, the row swaps, and the position of the first zero pivot."""
    packed, pivots, info = lapack.lu_factor(self, pivot)
    return packed, pivots, info


def _lu_unpack_grad(ops: Ops, grad_lower: Any, grad_upper: Any, self_shape: Any) -> Any:
    total = (grad_upper if grad_lower is None else grad_lower).new_zeros(self_shape)
    k = min(self_shape[-2:])
    if grad_lower is not None:
        total = total + ops.cat([grad_lower.tril(-1), total[..., k:].detach()], -1)
    if grad_upper is not None:
        total = total + ops.cat([grad_upper.triu(), ops.zeros_like(total[..., k:, :])], -2)
    return total


@op(
    "LuUnpackBackward0",
    self=_lu_unpack_grad,
    form=(
        lambda self: (*self.shape[:-1], min(self.shape[-2:])),
        lambda self: (*diagonal_of(self), self.shape[-1]),
    ),
    on_tensors=True,
    outputs=("lower", "upper"),
    holomorphic=False,
    public=False,
    cpu_only=True,
    samples=[sample((2, 3)), sample((2, 3, 2))],
)
def lu_triangles(xp: Backend, self: Array) -> tuple[Array, Array]:
    """Separate a packed LU factorization into L and U."""
    return lapack.lu_triangles(self)


@op(
    None,
    form=lambda self: (*self.shape[:-1], self.shape[-2]),
    samples=[sample((3, 2), np.array([2, 3], np.int32))],
    public=False,
    cpu_only=True,
)
def lu_permutation(xp: Backend, self: Array, pivots: Index) -> Array:
    """Return the P of A = PLU, given the packed factorization `self` and its row swaps."""
    return lapack.permutation_matrix(pivots, self.shape[-2], self.dtype)


def _qr_grad(ops: Ops, grad_q: Any, grad_r: Any, q: Any, r: Any) -> Any:
    k = r.shape[-2]
    if k > r.shape[-1]:
        raise RuntimeError(
            "The QR decomposition is not differentiable when mode='complete' and nrows > ncols."
        )
    grad_q = ops.zeros_like(q) if grad_q is None else grad_q
    grad_r = ops.zeros_like(r) if grad_r is None else grad_r
    # The columns of a wide R beyond the square are QᴴA.
    grad_q = grad_q + q @ (r[..., k:] @ grad_r[..., k:].mH)
    # Qᴴ dA R⁻¹ splits into the skew-Hermitian Qᴴ dQ and the upper triangular dR R⁻¹.
    m = r[..., :k] @ grad_r[..., :k].mH - grad_q.mH @ q
    hermitian = m.tril(-1) + m.tril(-1).mH + m.diagonal(0, -2, -1).real.diag_embed()
    square = ops.linalg_solve_triangular(
        r[..., :k].mH, grad_q + q @ hermitian, upper=False, left=False, unit=False
    )
    return ops.cat([square, q @ grad_r[..., k:]], -1)


def _qr_size(self: Shaped, mode: str) -> int:
    return self.shape[-2] if mode == "complete" else min(self.shape[-2:])


@op(
    "LinalgQrBackward0",
    self=_qr_grad,
    form=(
        Result(lambda self, mode: (*self.shape[:-1], _qr_size(self, mode)), layout=columns),
        Result(
            lambda self, mode: (*batch_of(self), _qr_size(self, mode), self.shape[-1]),
            layout=columns,
        ),
    ),
    on_tensors=True,
    outputs=("q", "r"),
    holomorphic=False,
    public=False,
    samples=[sample((4, 2), mode="reduced"), sample((2, 2, 3), mode="complete")],
)
def linalg_qr(xp: Backend, self: Array, mode: str) -> tuple[Array, Array]:
    """Return Q and R, in the mode "reduced" or "complete"."""
    q, r = xp.linalg.qr(self, mode)
    return q, r


def _underivable(name: str) -> NoReturn:
    raise NotImplementedError(f"the derivative for '{name}' is not implemented.")


@op(
    "GeqrfBackward0",
    self=lambda grad_packed, grad_tau: _underivable("geqrf"),
    form=(IN_COLUMNS, diagonal_of),
    on_tensors=True,
    outputs=("packed", "tau"),
    public=False,
    samples=[],
)
def householder_reflectors(xp: Backend, self: Array) -> tuple[Array, Array]:
    """Return R with the reflectors that make up Q below it, and their scales."""
    transposed, tau = xp.linalg.qr(self, "raw")
    return transposed.swapaxes(-1, -2), tau


@op(
    "LinalgLdlFactorExBackward0",
    self=lambda grad: _underivable("linalg_ldl_factor_ex"),
    form=(IN_COLUMNS, Result(diagonal_of, INT32), INFO),
    on_tensors=True,
    outputs=("packed", "pivots", "info"),
    public=False,
    cpu_only=True,
    samples=[],
)
def linalg_ldl_factor_ex(xp: Backend, self: Array, hermitian: bool) -> tuple[Array, Array, Array]:
    """Return L and D in one matrix, the pivots, and the position of the first zero in D."""
    packed, pivots, info = lapack.ldl_factor(self, hermitian)
    return packed, pivots, info


@op(
    "LinalgLdlSolveBackward0",
    self=lambda grad: _underivable("linalg_ldl_solve"),
    other=lambda grad: _underivable("linalg_ldl_solve"),
    form=SOLUTION,
    on_tensors=True,
    promote=MATCHING,
    public=False,
    cpu_only=True,
    samples=[],
)
def linalg_ldl_solve(
    xp: Backend, self: Array, pivots: Index, other: Array, hermitian: bool
) -> Array:
    """Solve AX = B, given the LDL factorization of A."""
    return lapack.ldl_solve(self, pivots, other, hermitian)
