"""Eigenvalue and singular value decompositions.

Each op can leave out its vectors. Its formula then computes them from the input.
"""

from __future__ import annotations

from typing import Any

from glassgrad._core.types import Array, Backend
from glassgrad._kernels import lapack
from glassgrad._ops.declare import op, sample


def _over_gaps(gg: Any, numerator: Any, values: Any) -> Any:
    """Divide entry (i, j) by values[j] - values[i], and zero the diagonal."""
    diagonal = gg.eye(values.shape[-1], dtype=gg.bool, device=values.device)
    gaps = gg.where(diagonal, 1.0, values[..., None, :] - values[..., :, None])
    return gg.where(diagonal, 0.0, numerator / gaps)


def _refuse_phase(name: str, vectors: str, projected_grad: Any) -> None:
    """Raise if turning a vector in the complex plane would change the loss."""
    if not projected_grad.is_complex():
        return
    projected_grad = projected_grad.detach()
    rounding = 1e-2 + 1e-4 * projected_grad.abs().sum((-2, -1))[..., None]
    if bool((projected_grad.diagonal(0, -2, -1).imag.abs() > rounding).any()):
        raise RuntimeError(
            f"{name}: The {vectors} in the complex case are specified up to multiplication by "
            "e^{i phi}. The specified loss function depends on this quantity, so it is ill-defined."
        )


def _eigh_grad(
    gg: Any, grad_values: Any, grad_vectors: Any, self: Any, values: Any, vectors: Any, uplo: str
) -> Any:
    if vectors.ndim == 1:
        vectors, grad_vectors = gg.linalg.eigh(self, uplo)[1], None
    if grad_vectors is None:
        return None if grad_values is None else (vectors * grad_values[..., None, :]) @ vectors.mH
    projected = vectors.mH @ grad_vectors
    _refuse_phase("linalg_eigh_backward", "eigenvectors", projected)
    inner = _over_gaps(gg, (projected - projected.mH) * 0.5, values)
    if grad_values is not None:
        inner = inner + gg.diag_embed(grad_values)
    return vectors @ inner @ vectors.mH


@op(
    "LinalgEighBackward0",
    self=_eigh_grad,
    outputs=("values", "vectors"),
    kept=("self",),
    holomorphic=False,
    public=False,
    samples=[sample((2, 1, 1), uplo="L", compute_v=True)],
)
def linalg_eigh(xp: Backend, self: Array, uplo: str, compute_v: bool) -> tuple[Array, Array]:
    """Return the ascending eigenvalues and the eigenvectors of a Hermitian matrix."""
    if not compute_v:
        return lapack.eigh(self, uplo, False), xp.empty(0, self.dtype)
    values, vectors = lapack.eigh(self, uplo)
    return values, lapack.column_major(vectors)


def _eig_grad(
    gg: Any, grad_values: Any, grad_vectors: Any, self: Any, values: Any, vectors: Any
) -> Any:
    if vectors.ndim == 1:
        (values, vectors), grad_vectors = gg.linalg.eig(self), None
    inner = gg.diag_embed(gg.zeros_like(values) if grad_values is None else grad_values)
    if grad_vectors is not None:
        projected = vectors.mH @ grad_vectors
        _refuse_phase("linalg_eig_backward", "eigenvectors", projected)
        # The vectors keep unit length, so the gradient along each has no effect.
        along = projected.diagonal(0, -2, -1).real[..., None, :]
        inner = inner + _over_gaps(gg, projected - vectors.mH @ (vectors * along), values.conj())
    total = gg.linalg.solve_ex(vectors.mH, inner @ vectors.mH)[0]
    return total if self.is_complex() else total.real


@op(
    "LinalgEigBackward0",
    self=_eig_grad,
    outputs=("values", "vectors"),
    kept=("self",),
    holomorphic=False,
    public=False,
    cpu_only=True,
    samples=[sample((3, 3), compute_v=False)],
)
def linalg_eig(xp: Backend, self: Array, compute_v: bool) -> tuple[Array, Array]:
    """Return the complex eigenvalues and unit eigenvectors of a square matrix."""
    if not xp.isfinite(self).all():
        raise RuntimeError("torch.linalg.eig: input tensor should not contain infs or NaNs.")
    dtype = xp.promote_types(self.dtype, xp.complex64)
    if not compute_v:
        return xp.linalg.eigvals(self).astype(dtype), xp.empty(0, dtype)
    values, vectors = xp.linalg.eig(self)
    return values.astype(dtype), lapack.column_major(vectors.astype(dtype, copy=False))


def _svd_grad(
    gg: Any, grad_u: Any, grad_s: Any, grad_vh: Any, self: Any, u: Any, s: Any, vh: Any
) -> Any:
    if u.ndim == 1:
        (u, s, vh), grad_u, grad_vh = gg.linalg.svd(self, False), None, None
    # Vectors beyond the first k are an arbitrary basis, and carry no gradient.
    k = s.shape[-1]
    u, vh = u[..., :k], vh[..., :k, :]
    if grad_u is None and grad_vh is None:
        return None if grad_s is None else (u * grad_s[..., None, :]) @ vh
    grad_u = gg.zeros_like(u) if grad_u is None else grad_u[..., :k]
    grad_vh = gg.zeros_like(vh) if grad_vh is None else grad_vh[..., :k, :]
    left, right = u.mH @ grad_u, vh @ grad_vh.mH
    _refuse_phase("svd_backward", "singular vectors", left + right)
    columns, rows = s[..., None, :], s[..., :, None]
    inner = _over_gaps(gg, (left - left.mH) * columns + rows * (right - right.mH), s * s)
    if grad_s is not None:
        inner = inner + gg.diag_embed(grad_s)
    if u.is_complex():
        inner = inner + gg.diag_embed(1j * left.diagonal(0, -2, -1).imag / s)
    if u.shape[-2] > k:
        return (u @ inner + (grad_u - u @ left) / columns) @ vh
    if vh.shape[-1] > k:
        return u @ (inner @ vh + (grad_vh - right.mH @ vh) / rows)
    return u @ inner @ vh


@op(
    "LinalgSvdBackward0",
    self=_svd_grad,
    outputs=("u", "s", "vh"),
    kept=("self",),
    holomorphic=False,
    public=False,
    samples=[
        sample((3, 2), full_matrices=False, compute_uv=True),
        sample((2, 2, 3), full_matrices=False, compute_uv=True),
        sample((3, 3), full_matrices=False, compute_uv=False),
    ],
)
def linalg_svd(
    xp: Backend, self: Array, full_matrices: bool, compute_uv: bool
) -> tuple[Array, Array, Array]:
    """Return U, the descending singular values, and Vᴴ."""
    if not compute_uv:
        return xp.empty(0, self.dtype), lapack.svd(self, False, False), xp.empty(0, self.dtype)
    u, s, vh = lapack.svd(self, full_matrices)
    return lapack.column_major(u), s, lapack.column_major(vh)
