"""Linear systems, inverses and determinants.

In the derivations, g is the gradient of the result and ᴴ the conjugate transpose.
"""

from __future__ import annotations

import cmath
from typing import Any

import numpy as np

from glassgrad._core.types import Array, Backend, Index
from glassgrad._kernels import lapack
from glassgrad._ops.declare import MATCHING, op, sample


def _regular(rng: Any, *shape: int) -> Array:
    """Return well-conditioned random matrices."""
    return rng.uniform(-1, 1, shape) + 4 * np.eye(shape[-2], shape[-1])


def _one_matrix(rng: Any) -> list[Any]:
    return [sample(_regular(rng, 3, 3)), sample(_regular(rng, 2, 2, 2))]


def _inverse_grad(gg: Any, grad: Any, inverse: Any) -> Any:
    return -(inverse.mH @ grad @ inverse.mH)


@op(
    "LinalgInvExBackward0",
    self=_inverse_grad,
    outputs=("inverse", "info"),
    holomorphic=False,
    public=False,
    samples=_one_matrix,
)
def linalg_inv_ex(xp: Backend, self: Array) -> tuple[Array, Array]:
    """Return the inverse, and the position of the first zero pivot."""
    inverse, info = lapack.solve(self, xp.eye(self.shape[-1], dtype=self.dtype))
    return lapack.column_major(inverse), info


def _coefficient_grad(grad_other: Any, solution: Any, left: bool) -> Any:
    """From A dX = dB - dA X (or dX A = dB - X dA), given the gradient of B."""
    return -(grad_other @ solution.mH if left else solution.mH @ grad_other)


def _solve_grads(
    gg: Any, grad: Any, self: Any, solution: Any, left: bool, vector: bool, wanted: Any
) -> tuple[Any, ...]:
    grad_other, _ = gg._table.linalg_solve_ex(self.mH, grad, left, vector)
    if not wanted[0]:
        return None, grad_other
    if vector:
        return _coefficient_grad(grad_other[..., None], solution[..., None], left), grad_other
    return _coefficient_grad(grad_other, solution, left), grad_other


def _solve_samples(rng: Any) -> list[Any]:
    return [
        sample(_regular(rng, 3, 3), rng.normal(size=(2, 3, 2)), left=True, vector=False),
        sample(_regular(rng, 2, 3, 3), rng.normal(size=(2, 3)), left=False, vector=False),
        sample(_regular(rng, 2, 3, 3), rng.normal(size=(3,)), left=True, vector=True),
    ]


@op(
    "LinalgSolveExBackward0",
    joint=_solve_grads,
    differentiable=("self", "other"),
    outputs=("solution", "info"),
    promote=MATCHING,
    holomorphic=False,
    public=False,
    samples=_solve_samples,
)
def linalg_solve_ex(
    xp: Backend, self: Array, other: Array, left: bool, vector: bool
) -> tuple[Array, Array]:
    """Solve AX = B, or XA = B. With `vector`, B is a batch of columns."""
    if vector:
        solution, info = lapack.solve(self, other[..., None])
        return solution[..., 0], info
    if left:
        solution, info = lapack.solve(self, other)
        return lapack.column_major(solution), info
    solution, info = lapack.solve(self.swapaxes(-1, -2), other.swapaxes(-1, -2))
    return xp.ascontiguousarray(solution.swapaxes(-1, -2)), info


def _triangular_grads(
    gg: Any, grad: Any, self: Any, result: Any, upper: bool, left: bool, unit: bool, wanted: Any
) -> tuple[Any, ...]:
    grad_other = gg._table.linalg_solve_triangular(self.mH, grad, not upper, left, unit)
    if not wanted[0]:
        return None, grad_other
    dense = _coefficient_grad(grad_other, result, left)
    return dense.triu(int(unit)) if upper else dense.tril(-int(unit)), grad_other


def _triangular_samples(rng: Any) -> list[Any]:
    b = rng.normal(size=(2, 2))
    return [
        sample(_regular(rng, 2, 2), b, upper=True, left=True, unit=False),
        sample(_regular(rng, 3, 2, 2), b, upper=False, left=False, unit=True),
    ]


@op(
    "LinalgSolveTriangularBackward0",
    joint=_triangular_grads,
    differentiable=("self", "other"),
    holomorphic=False,
    public=False,
    samples=_triangular_samples,
)
def linalg_solve_triangular(
    xp: Backend, self: Array, other: Array, upper: bool, left: bool, unit: bool
) -> Array:
    """Solve AX = B, or XA = B, reading one triangle of A."""
    if left:
        return lapack.column_major(lapack.solve_triangular(self, other, upper, unit))
    x = lapack.solve_triangular(self.swapaxes(-1, -2), other.swapaxes(-1, -2), not upper, unit)
    return lapack.column_major(x.swapaxes(-1, -2))


def _factor_grad(grad_product: Any, factor: Any, upper: bool) -> Any:
    """Pull a gradient back through A = LLᴴ, or A = UᴴU."""
    both_sides = grad_product + grad_product.mH
    return factor @ both_sides if upper else both_sides @ factor


def _cholesky_solve_grads(
    gg: Any, grad: Any, factor: Any, result: Any, upper: bool, wanted: Any
) -> tuple[Any, ...]:
    grad_self = gg._table.solve_by_cholesky(grad, factor, upper)
    if not wanted[1]:
        return grad_self, None
    return grad_self, _factor_grad(_coefficient_grad(grad_self, result, True), factor, upper)


def _cholesky_solve_samples(rng: Any) -> list[Any]:
    return [sample(rng.normal(size=(2, 1, 3)), _regular(rng, 1, 1), upper=False)]


@op(
    "CholeskySolveBackward0",
    joint=_cholesky_solve_grads,
    differentiable=("self", "factor"),
    promote=MATCHING,
    holomorphic=False,
    public=False,
    samples=_cholesky_solve_samples,
)
def solve_by_cholesky(xp: Backend, self: Array, factor: Array, upper: bool) -> Array:
    """Solve AX = `self`, given the Cholesky factor of A."""
    return lapack.column_major(lapack.cholesky_solve(factor, self, upper))


def _cholesky_inverse_grad(gg: Any, grad: Any, self: Any, result: Any, upper: bool) -> Any:
    return _factor_grad(-(result @ grad @ result), self, upper)


def _cholesky_inverse_samples(rng: Any) -> list[Any]:
    return [sample(_regular(rng, 2, 1, 1), upper=True)]


@op(
    "CholeskyInverseBackward0",
    self=_cholesky_inverse_grad,
    holomorphic=False,
    public=False,
    samples=_cholesky_inverse_samples,
)
def invert_by_cholesky(xp: Backend, self: Array, upper: bool) -> Array:
    """Return the inverse of the matrix whose Cholesky factor is `self`."""
    identity = xp.eye(self.shape[-1], dtype=self.dtype)
    return lapack.column_major(lapack.cholesky_solve(self, identity, upper))


def _singular_adjugate(gg: Any, a: Any) -> Any:
    """Return det(A)·A⁻¹ where the inverse does not exist, differentiably.

    Let E fill in the k null directions of A. The adjugate of A + tE is a polynomial of degree
    at most k in t, so its value at 0 is its mean over k + 1 roots of unity, where it is regular.
    """
    u, s, vh = gg.linalg.svd(a.detach())
    null = s <= s[..., :1] * (100 * gg.finfo(s.dtype).eps)
    scale = gg.where(null, s[..., :1], s).amin(-1, keepdim=True)
    filler = (u * (null * gg.where(scale > 0, scale, 1.0))[..., None, :]) @ vh
    count = int(null.sum(-1).max()) + 1
    roots = (
        [1.0, -1.0] if count == 2 else [cmath.rect(1, cmath.tau * i / count) for i in range(count)]
    )
    total: Any = 0
    for root in roots:
        regular = a + root * filler
        total = total + gg.linalg.det(regular)[..., None, None] * gg.linalg.inv_ex(regular)[0]
    return (total if a.is_complex() else total.real) / count


def _det_grad(gg: Any, grad: Any, self: Any, result: Any) -> Any:
    inverse, info = gg.linalg.inv_ex(self)
    singular = bool(info.any())
    if inverse.requires_grad and inverse.numel() and not singular:
        # The product below survives near-singularity, but its derivative cancels to noise.
        condition = inverse.detach().abs().amax((-2, -1)) * self.detach().abs().amax((-2, -1))
        singular = bool((condition > 0.01 / gg.finfo(condition.dtype).eps).any())
    if singular and bool(self.isfinite().all()):
        return grad[..., None, None] * _singular_adjugate(gg, self).mH
    return (grad * result.conj())[..., None, None] * inverse.mH


@op("LinalgDetBackward0", self=_det_grad, holomorphic=False, public=False, samples=_one_matrix)
def linalg_det(xp: Backend, self: Array) -> Array:
    """Return the determinant."""
    return xp.linalg.det(self)


def _slogdet_grad(gg: Any, grad_sign: Any, grad_logabsdet: Any, self: Any, sign: Any) -> Any:
    # tr(A⁻¹ dA) holds the change of log|det| in its real part and of the phase in the other.
    grad = gg.zeros_like(sign) if grad_logabsdet is None else grad_logabsdet
    if grad_sign is not None and sign.is_complex():
        grad = grad + 1j * (sign.conj() * grad_sign).imag
    return grad[..., None, None] * gg.linalg.inv_ex(self)[0].mH


@op(
    "LinalgSlogdetBackward0",
    self=_slogdet_grad,
    outputs=("sign", "logabsdet"),
    holomorphic=False,
    public=False,
    samples=_one_matrix,
)
def linalg_slogdet(xp: Backend, self: Array) -> tuple[Array, Array]:
    """Return the determinant's sign and the logarithm of its magnitude."""
    sign, logabsdet = xp.linalg.slogdet(self)
    return sign, logabsdet


def _pinv_grad(gg: Any, grad: Any, self: Any, result: Any) -> Any:
    """Differentiate at constant rank, never forming a square of the longer side."""
    wide = self.shape[-2] < self.shape[-1]
    a, p, g = (self.mH, result.mH, grad.mH) if wide else (self, result, grad)
    off_columns = (g.mH - a @ (p @ g.mH)) @ (p @ p.mH)
    along_rows = p.mH @ (p @ g.mH)
    total = off_columns + along_rows - along_rows @ (p @ a) - p.mH @ (g @ p.mH)
    return total.mH if wide else total


def _pinv_samples(rng: Any) -> list[Any]:
    zero = np.zeros(())
    shapes = [(3, 2), (2, 2, 3)]
    return [sample(_regular(rng, *shape), zero, zero, hermitian=False) for shape in shapes]


@op("LinalgPinvBackward0", self=_pinv_grad, holomorphic=False, public=False, samples=_pinv_samples)
def linalg_pinv(xp: Backend, self: Array, atol: Index, rtol: Index, hermitian: bool) -> Array:
    """Return the pseudo-inverse, dropping singular values up to max(atol, rtol · largest)."""
    if hermitian:
        values, u = lapack.eigh(self, "L")
        v = u
    else:
        u, values, vh = lapack.svd(self, False)
        v = lapack.adjoint(vh)
    return (v * lapack.truncated_reciprocal(values, atol, rtol)[..., None, :]) @ lapack.adjoint(u)


def _lstsq_grads(
    gg: Any, grad: Any, self: Any, other: Any, solution: Any, rcond: float, wanted: Any
) -> tuple[Any, ...]:
    inverse = gg.linalg.pinv(self, rtol=rcond)
    grad_self = _pinv_grad(gg, grad @ other.mH, self, inverse) if wanted[0] else None
    return grad_self, inverse.mH @ grad


def _lstsq_samples(rng: Any) -> list[Any]:
    return [
        sample(_regular(rng, rows, 3), rng.normal(size=(rows, 2)), rcond=1e-12) for rows in (2, 4)
    ]


@op(
    "LinalgLstsqBackward0",
    joint=_lstsq_grads,
    differentiable=("self", "other"),
    outputs=("solution", "rank", "singular_values"),
    promote=MATCHING,
    holomorphic=False,
    public=False,
    samples=_lstsq_samples,
)
def linalg_lstsq(
    xp: Backend, self: Array, other: Array, rcond: float
) -> tuple[Array, Array, Array]:
    """Return the shortest X that minimises ‖AX - B‖, with A's rank and singular values."""
    u, values, vh = lapack.svd(self, False)
    reciprocal = lapack.truncated_reciprocal(values, 0.0, rcond)
    solution = lapack.adjoint(vh) @ (reciprocal[..., None] * (lapack.adjoint(u) @ other))
    return lapack.column_major(solution), (reciprocal != 0).sum(-1), values


def _matrix_exp_grad(gg: Any, grad: Any, self: Any) -> Any:
    # exp([[X, E], [0, X]]) holds the derivative of exp at X along E in its corner.
    size = self.shape[-1]
    if size == 0:
        return grad
    # A large gradient would otherwise force extra squarings, and lose accuracy.
    scale = grad.detach().abs().amax((-2, -1), keepdim=True).clamp_min(1.0)
    top = gg.cat([self.mH, grad / scale], -1)
    bottom = gg.cat([gg.zeros_like(self), self.mH], -1)
    return gg._table.linalg_matrix_exp(gg.cat([top, bottom], -2))[..., :size, size:] * scale


@op(
    "LinalgMatrixExpBackward0",
    self=_matrix_exp_grad,
    holomorphic=False,
    public=False,
    cpu_only=True,
    domain=(-1, 1),
    samples=[sample((3, 3)), sample((2, 2, 2))],
)
def linalg_matrix_exp(xp: Backend, self: Array) -> Array:
    """Return the matrix exponential."""
    from scipy.linalg import expm

    if self.size == 0 or self.shape[-1] == 1:
        return xp.exp(self)
    finite = xp.isfinite(self).all((-2, -1), keepdims=True)
    return xp.where(finite, expm(xp.where(finite, self, 0)), xp.nan)
