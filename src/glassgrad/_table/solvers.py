"""Linear systems, inverses and determinants.

In the derivations, g is the gradient of the result and ᴴ the conjugate transpose.
"""

from __future__ import annotations

import cmath
from typing import Any

import numpy as np

from glassgrad._core.errors import broadcast_shape
from glassgrad._core.forms import Result, columns, rows
from glassgrad._core.types import Array, Backend, Index, Shape, Shaped
from glassgrad._kernels.numpy import lapack
from glassgrad._table.axes import resized
from glassgrad._table.declare import MATCHING, Ops, OpsOnTensors, op, sample
from glassgrad._table.shapes import (
    IN_COLUMNS,
    IN_ROWS,
    INFO,
    INT64,
    SOLUTION,
    batch_of,
    diagonal_of,
    real_part,
    solution_shape,
)


def _regular(rng: Any, *shape: int) -> Array:
    """Return well-conditioned random matrices."""
    result: Array = rng.uniform(-1, 1, shape) + 4 * np.eye(shape[-2], shape[-1])
    return result


def _one_matrix(rng: Any) -> list[Any]:
    return [sample(_regular(rng, 3, 3)), sample(_regular(rng, 2, 2, 2))]


def _inverse_grad(ops: Ops, grad: Any, inverse: Any) -> Any:
    return -(inverse.mH @ grad @ inverse.mH)


@op(
    "LinalgInvExBackward0",
    self=_inverse_grad,
    form=(IN_COLUMNS, INFO),
    on_tensors=True,
    outputs=("inverse", "info"),
    holomorphic=False,
    public=False,
    samples=_one_matrix,
)
def linalg_inv_ex(xp: Backend, self: Array) -> tuple[Array, Array]:
    """Return the inverse, and the position of the first zero pivot."""
    inverse, info = lapack.solve(self, xp.eye(self.shape[-1], dtype=self.dtype))
    return inverse, info


def _coefficient_grad(grad_other: Any, solution: Any, left: bool) -> Any:
    """From A dX = dB - dA X (or dX A = dB - X dA), given the gradient of B."""
    return -(grad_other @ solution.mH if left else solution.mH @ grad_other)


def _solve_grads(
    ops: Ops, grad: Any, self: Any, solution: Any, left: bool, vector: bool, wanted: Any
) -> tuple[Any, ...]:
    grad_other, _ = ops.linalg_solve_ex(self.mH, grad, left, vector)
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


def _solved_shape(self: Shaped, other: Shaped, vector: bool) -> Shape:
    if vector:
        return (*broadcast_shape([self.shape[:-2], other.shape[:-1]]), other.shape[-1])
    return solution_shape(self, other)


def _solved_layout(result_shape: Shape, left: bool, vector: bool) -> Shape:
    return columns(result_shape) if left else rows(result_shape)


@op(
    "LinalgSolveExBackward0",
    joint=_solve_grads,
    read_for={"solution": ("self",)},
    form=(Result(_solved_shape, layout=_solved_layout), INFO),
    on_tensors=True,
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
        return solution, info
    solution, info = lapack.solve(self.swapaxes(-1, -2), other.swapaxes(-1, -2))
    return solution.swapaxes(-1, -2), info


def _triangular_grads(
    ops: Ops, grad: Any, self: Any, result: Any, upper: bool, left: bool, unit: bool, wanted: Any
) -> tuple[Any, ...]:
    grad_other = ops.linalg_solve_triangular(self.mH, grad, not upper, left, unit)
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
    read_for={"result": ("self",)},
    form=SOLUTION,
    on_tensors=True,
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
        return lapack.solve_triangular(self, other, upper, unit)
    x = lapack.solve_triangular(self.swapaxes(-1, -2), other.swapaxes(-1, -2), not upper, unit)
    return x.swapaxes(-1, -2)


def _factor_grad(grad_product: Any, factor: Any, upper: bool) -> Any:
    """Pull a gradient back through A = LLᴴ, or A = UᴴU."""
    both_sides = grad_product + grad_product.mH
    return factor @ both_sides if upper else both_sides @ factor


def _cholesky_solve_grads(
    ops: Ops, grad: Any, factor: Any, result: Any, upper: bool, wanted: Any
) -> tuple[Any, ...]:
    grad_self = ops.solve_by_cholesky(grad, factor, upper)
    if not wanted[1]:
        return grad_self, None
    return grad_self, _factor_grad(_coefficient_grad(grad_self, result, True), factor, upper)


def _cholesky_solve_samples(rng: Any) -> list[Any]:
    return [sample(rng.normal(size=(2, 1, 3)), _regular(rng, 1, 1), upper=False)]


@op(
    "CholeskySolveBackward0",
    joint=_cholesky_solve_grads,
    read_for={"result": ("factor",)},
    form=Result(lambda self, factor: solution_shape(factor, self), layout=columns),
    on_tensors=True,
    differentiable=("self", "factor"),
    promote=MATCHING,
    holomorphic=False,
    public=False,
    samples=_cholesky_solve_samples,
)
def solve_by_cholesky(xp: Backend, self: Array, factor: Array, upper: bool) -> Array:
    """Solve AX = `self`, given the Cholesky factor of A."""
    return lapack.cholesky_solve(factor, self, upper)


def _cholesky_inverse_grad(ops: Ops, grad: Any, self: Any, result: Any, upper: bool) -> Any:
    return _factor_grad(-(result @ grad @ result), self, upper)


def _cholesky_inverse_samples(rng: Any) -> list[Any]:
    return [sample(_regular(rng, 2, 1, 1), upper=True)]


@op(
    "CholeskyInverseBackward0",
    self=_cholesky_inverse_grad,
    form=IN_COLUMNS,
    on_tensors=True,
    holomorphic=False,
    public=False,
    samples=_cholesky_inverse_samples,
)
def invert_by_cholesky(xp: Backend, self: Array, upper: bool) -> Array:
    """Return the inverse of the matrix whose Cholesky factor is `self`."""
    identity = xp.eye(self.shape[-1], dtype=self.dtype)
    return lapack.cholesky_solve(self, identity, upper)


def _eps(values: Any) -> float:
    return float(np.finfo(values.dtype._numpy).eps)


def _singular_adjugate(ops: OpsOnTensors, a: Any) -> Any:
    """Return det(A)·A⁻¹ where the inverse does not exist, differentiably.

    Let E fill in the k null directions of A. The adjugate of A + tE is a polynomial of degree
    at most k in t, so its value at 0 is its mean over k + 1 roots of unity, where it is regular.
    """
    u, s, vh = ops.linalg_svd(a.detach(), True, True)
    null = s <= s[..., :1] * (100 * _eps(s))
    scale = ops.where(null, s[..., :1], s).amin(-1, keepdim=True)
    filler = (u * (null * ops.where(scale > 0, scale, 1.0))[..., None, :]) @ vh
    count = int(null.sum(-1).max()) + 1
    roots = (
        [1.0, -1.0] if count == 2 else [cmath.rect(1, cmath.tau * i / count) for i in range(count)]
    )
    total: Any = 0
    for root in roots:
        regular = a + root * filler
        total = total + ops.linalg_det(regular)[..., None, None] * ops.linalg_inv_ex(regular)[0]
    return (total if a.is_complex() else total.real) / count


def _det_grad(ops: OpsOnTensors, grad: Any, self: Any, result: Any) -> Any:
    inverse, info = ops.linalg_inv_ex(self)
    singular = not self.is_meta and bool(info.any())
    if inverse.requires_grad and inverse.numel() and not singular and not self.is_meta:
        # The product below survives near-singularity, but its derivative cancels to noise.
        condition = inverse.detach().abs().amax((-2, -1)) * self.detach().abs().amax((-2, -1))
        singular = bool((condition > 0.01 / _eps(condition)).any())
    if singular and bool(self.isfinite().all()):
        return grad[..., None, None] * _singular_adjugate(ops, self).mH
    return (grad * result.conj())[..., None, None] * inverse.mH


@op(
    "LinalgDetBackward0",
    self=_det_grad,
    form=batch_of,
    on_tensors=True,
    holomorphic=False,
    public=False,
    samples=_one_matrix,
)
def linalg_det(xp: Backend, self: Array) -> Array:
    """Return the determinant."""
    return xp.linalg.det(self)


def _slogdet_grad(
    ops: OpsOnTensors, grad_sign: Any, grad_logabsdet: Any, self: Any, sign: Any
) -> Any:
    # tr(A⁻¹ dA) holds the change of log|det| in its real part and of the phase in the other.
    grad = ops.zeros_like(sign) if grad_logabsdet is None else grad_logabsdet
    if grad_sign is not None and sign.is_complex():
        grad = grad + 1j * (sign.conj() * grad_sign).imag
    return grad[..., None, None] * ops.linalg_inv_ex(self)[0].mH


@op(
    "LinalgSlogdetBackward0",
    self=_slogdet_grad,
    form=(batch_of, Result(batch_of, real_part)),
    on_tensors=True,
    outputs=("sign", "logabsdet"),
    holomorphic=False,
    public=False,
    samples=_one_matrix,
)
def linalg_slogdet(xp: Backend, self: Array) -> tuple[Array, Array]:
    """Return the determinant's sign and the logarithm of its magnitude."""
    sign, logabsdet = xp.linalg.slogdet(self)
    return sign, logabsdet


def _pinv_grad(ops: Ops, grad: Any, self: Any, result: Any) -> Any:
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


@op(
    "LinalgPinvBackward0",
    self=_pinv_grad,
    form=lambda self, atol, rtol: (
        *broadcast_shape([batch_of(self), atol.shape, rtol.shape]),
        *self.shape[:-3:-1],
    ),
    on_tensors=True,
    holomorphic=False,
    public=False,
    samples=_pinv_samples,
)
def linalg_pinv(xp: Backend, self: Array, atol: Index, rtol: Index, hermitian: bool) -> Array:
    """Return the pseudo-inverse, dropping singular values up to max(atol, rtol · largest)."""
    if hermitian:
        values, u = lapack.eigh(self, "L")
        v = u
    else:
        u, values, vh = lapack.svd(self, False)
        v = lapack.adjoint(vh)
    result: Array = (
        v * lapack.truncated_reciprocal(values, atol, rtol)[..., None, :]
    ) @ lapack.adjoint(u)
    return result


def _lstsq_grads(
    ops: OpsOnTensors, grad: Any, self: Any, other: Any, rcond: float, wanted: Any
) -> tuple[Any, ...]:
    cutoffs = (self.real.new_full((), value) for value in (0, rcond))
    inverse = ops.linalg_pinv(self, *cutoffs, False)
    grad_self = _pinv_grad(ops, grad @ other.mH, self, inverse) if wanted[0] else None
    return grad_self, inverse.mH @ grad


def _lstsq_samples(rng: Any) -> list[Any]:
    return [
        sample(_regular(rng, rows, 3), rng.normal(size=(rows, 2)), rcond=1e-12) for rows in (2, 4)
    ]


def _fitted_shape(self: Shaped, other: Shaped) -> Shape:
    return resized(solution_shape(self, other), max(self.ndim, other.ndim) - 2, self.shape[-1])


@op(
    "LinalgLstsqBackward0",
    joint=_lstsq_grads,
    read_for={"other": ("self",)},
    form=(
        Result(_fitted_shape, layout=columns),
        Result(batch_of, INT64),
        Result(diagonal_of, real_part),
    ),
    on_tensors=True,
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
    return solution, (reciprocal != 0).sum(-1), values


def _matrix_exp_grad(ops: Ops, grad: Any, self: Any) -> Any:
    # exp([[X, E], [0, X]]) holds the derivative of exp at X along E in its corner.
    size = self.shape[-1]
    if size == 0:
        return grad
    # A large gradient would otherwise force extra squarings, and lose accuracy.
    scale = grad.detach().abs().amax((-2, -1), keepdim=True).clamp_min(1.0)
    top = ops.cat([self.mH, grad / scale], -1)
    bottom = ops.cat([ops.zeros_like(self), self.mH], -1)
    return ops.linalg_matrix_exp(ops.cat([top, bottom], -2))[..., :size, size:] * scale


@op(
    "LinalgMatrixExpBackward0",
    self=_matrix_exp_grad,
    form=IN_ROWS,
    on_tensors=True,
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


@op(None, public=False, samples=[sample(np.zeros(2, np.int32), name="inv", problem="")])
def check_info(xp: Backend, self: Index, name: str, problem: str) -> None:
    """Raise for the first matrix that failed. Its code replaces `{0}` in `problem`."""
    codes = self.reshape(-1)
    if codes.any():
        first = int((codes != 0).argmax())
        where = f"(Batch element {first}): " if self.ndim else ""
        raise lapack.LinAlgError(f"{name}: {where}{problem.format(int(codes[first]))}")
