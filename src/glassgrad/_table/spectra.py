"""Eigenvalue and singular value decompositions.

Each op can leave out its vectors. Its formula then computes them from the input.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from glassgrad._core.errors import SingularPointWarning, warn_at_user
from glassgrad._core.forms import Result, columns
from glassgrad._core.sites import quote
from glassgrad._core.state import local
from glassgrad._core.types import Array, Backend, Shape, Shaped
from glassgrad._kernels.numpy import lapack
from glassgrad._table.declare import UNCHANGED, Ops, op, sample
from glassgrad._table.shapes import as_complex, diagonal_of, real_part

# Within this many roundings of the largest value, a gap leaves a gradient one good digit at best.
_ROUNDINGS = 16


def _warn_of_rounding(problem: str) -> None:
    running = local.state.backward_pass
    node = None if running is None else running.current
    where = "" if node is None else f"  {node.name()} at {quote(node._site)}\n"
    warn_at_user(
        f"The gradient of a decomposition is mostly rounding error: {problem}.\n{where}"
        "Separate the values with a small perturbation, or use an op that needs no vectors, such "
        "as cholesky, solve or matrix_exp.",
        SingularPointWarning,
    )


@op(None, promote=UNCHANGED, public=False, samples=[sample((2, 3), (2, 3), name="values")])
def check_gaps(xp: Backend, self: Array, pulls: Array, name: str) -> None:
    """Warn if backward divides by a gap between the values `self` that is only rounding.

    `pulls` has the size of each vector's gradient, in which the numerators' errors are measured.
    Exactly equal values give NaN, which has its own warning.
    """
    if not self.size:
        return
    noise = _ROUNDINGS * np.finfo(self.dtype).eps * xp.abs(self).max(-1, keepdims=True)
    reach = noise * (pulls / xp.maximum(pulls.max(-1, keepdims=True), np.finfo(pulls.dtype).tiny))
    gaps = xp.abs(self[..., None, :] - self[..., :, None])
    if ((gaps > 0) & (gaps < reach[..., None])).any():
        _warn_of_rounding(f"two {name} differ only by rounding, and it divides by their gap")


@op(None, public=False, samples=[sample((2, 3, 3))])
def check_independent(xp: Backend, self: Array) -> None:
    """Warn if the unit eigenvectors whose inverse is `self` are parallel but for rounding."""
    if (xp.abs(self) * (_ROUNDINGS * np.finfo(self.dtype).eps) > 1).any():
        _warn_of_rounding("two eigenvectors are parallel but for rounding")


def _pulls(projected_grad: Any) -> Any:
    return projected_grad.detach().abs().sum(-2)


def _over_gaps(ops: Ops, numerator: Any, values: Any) -> Any:
    """Divide entry (i, j) by values[j] - values[i], and zero the diagonal."""
    diagonal = values.new_ones(values.shape[-1], dtype=bool).diag_embed()
    gaps = ops.where(diagonal, 1.0, values[..., None, :] - values[..., :, None])
    return ops.where(diagonal, 0.0, numerator / gaps)


def _refuse_phase(name: str, vectors: str, projected_grad: Any) -> None:
    """Raise if turning a vector in the complex plane would change the loss."""
    if not projected_grad.is_complex() or projected_grad.is_meta:
        return
    projected_grad = projected_grad.detach()
    rounding = 1e-2 + 1e-4 * projected_grad.abs().sum((-2, -1))[..., None]
    if bool((projected_grad.diagonal(0, -2, -1).imag.abs() > rounding).any()):
        raise RuntimeError(
            f"{name}: The {vectors} in the complex case are specified up to multiplication by "
            "e^{i phi}. The specified loss function depends on this quantity, so it is ill-defined."
        )


def _eigh_grad(
    ops: Ops, grad_values: Any, grad_vectors: Any, self: Any, values: Any, vectors: Any, uplo: str
) -> Any:
    if vectors.ndim == 1:
        vectors, grad_vectors = ops.linalg_eigh(self, uplo, True)[1], None
    if grad_vectors is None:
        return None if grad_values is None else (vectors * grad_values[..., None, :]) @ vectors.mH
    projected = vectors.mH @ grad_vectors
    _refuse_phase("linalg_eigh_backward", "eigenvectors", projected)
    ops.check_gaps(values, _pulls(projected), "eigenvalues")
    inner = _over_gaps(ops, (projected - projected.mH) * 0.5, values)
    if grad_values is not None:
        inner = inner + grad_values.diag_embed()
    return vectors @ inner @ vectors.mH


def _vectors(self: Shaped, compute_v: bool) -> Shape:
    return self.shape if compute_v else (0,)


@op(
    "LinalgEighBackward0",
    self=_eigh_grad,
    form=(Result(diagonal_of, real_part), Result(_vectors, layout=columns)),
    on_tensors=True,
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
    return values, vectors


def _eig_grad(
    ops: Ops, grad_values: Any, grad_vectors: Any, self: Any, values: Any, vectors: Any
) -> Any:
    if vectors.ndim == 1:
        (values, vectors), grad_vectors = ops.linalg_eig(self, True), None
    grad_values = ops.zeros_like(values) if grad_values is None else grad_values
    inner = grad_values.diag_embed()
    if grad_vectors is not None:
        projected = vectors.mH @ grad_vectors
        _refuse_phase("linalg_eig_backward", "eigenvectors", projected)
        ops.check_gaps(values, _pulls(projected), "eigenvalues")
        # The vectors keep unit length, so the gradient along each has no effect.
        along = projected.diagonal(0, -2, -1).real[..., None, :]
        inner = inner + _over_gaps(ops, projected - vectors.mH @ (vectors * along), values.conj())
    ops.check_independent(ops.linalg_inv_ex(vectors.detach())[0])
    total = ops.linalg_solve_ex(vectors.mH, inner @ vectors.mH, True, False)[0]
    return total if self.is_complex() else total.real


@op(
    "LinalgEigBackward0",
    self=_eig_grad,
    form=(Result(diagonal_of, as_complex), Result(_vectors, as_complex, columns)),
    on_tensors=True,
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
    return values.astype(dtype), vectors.astype(dtype, copy=False)


def _svd_grad(
    ops: Ops, grad_u: Any, grad_s: Any, grad_vh: Any, self: Any, u: Any, s: Any, vh: Any
) -> Any:
    if u.ndim == 1:
        (u, s, vh), grad_u, grad_vh = ops.linalg_svd(self, False, True), None, None
    # Vectors beyond the first k are an arbitrary basis, and carry no gradient.
    k = s.shape[-1]
    u, vh = u[..., :k], vh[..., :k, :]
    if grad_u is None and grad_vh is None:
        return None if grad_s is None else (u * grad_s[..., None, :]) @ vh
    grad_u = ops.zeros_like(u) if grad_u is None else grad_u[..., :k]
    grad_vh = ops.zeros_like(vh) if grad_vh is None else grad_vh[..., :k, :]
    left, right = u.mH @ grad_u, vh @ grad_vh.mH
    _refuse_phase("svd_backward", "singular vectors", left + right)
    values, pulls = s, _pulls(grad_u) + _pulls(grad_vh.mT)
    if u.shape[-2] != vh.shape[-1]:  # the longer side has more vectors, whose value is zero
        values, pulls = (ops.pad_with_number(x.detach(), (0, 1), 0) for x in (values, pulls))
    ops.check_gaps(values, pulls, "singular values")
    columns, rows = s[..., None, :], s[..., :, None]
    inner = _over_gaps(ops, (left - left.mH) * columns + rows * (right - right.mH), s * s)
    if grad_s is not None:
        inner = inner + grad_s.diag_embed()
    if u.is_complex():
        inner = inner + (1j * left.diagonal(0, -2, -1).imag / s).diag_embed()
    if u.shape[-2] > k:
        return (u @ inner + (grad_u - u @ left) / columns) @ vh
    if vh.shape[-1] > k:
        return u @ (inner @ vh + (grad_vh - right.mH @ vh) / rows)
    return u @ inner @ vh


def _left_vectors(self: Shaped, full_matrices: bool, compute_uv: bool) -> Shape:
    count = self.shape[-2] if full_matrices else min(self.shape[-2:])
    return (*self.shape[:-1], count) if compute_uv else (0,)


def _right_vectors(self: Shaped, full_matrices: bool, compute_uv: bool) -> Shape:
    count = self.shape[-1] if full_matrices else min(self.shape[-2:])
    return (*self.shape[:-2], count, self.shape[-1]) if compute_uv else (0,)


@op(
    "LinalgSvdBackward0",
    self=_svd_grad,
    form=(
        Result(_left_vectors, layout=columns),
        Result(diagonal_of, real_part),
        Result(_right_vectors, layout=columns),
    ),
    on_tensors=True,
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
    return u, s, vh
