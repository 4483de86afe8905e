"""Eigenvalues, singular values and rank."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from glassgrad._core.dtypes import dtype_of
from glassgrad._core.grad_mode import is_grad_enabled
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.exports import public
from glassgrad._functions.linalg.checks import Pair, check_matrix, check_square
from glassgrad._functions.returns import results_of
from glassgrad._graph.tangents import has_tangent
from glassgrad._table.generated.spectra import linalg_eig, linalg_eigh, linalg_svd


@results_of("linalg_eig")
class _Eig(NamedTuple):
    eigenvalues: Tensor
    eigenvectors: Tensor


@results_of("linalg_eigh")
class _Eigh(NamedTuple):
    eigenvalues: Tensor
    eigenvectors: Tensor


@results_of("linalg_svd")
class _Svd(NamedTuple):
    U: Tensor
    S: Tensor
    Vh: Tensor


@results_of("svd")
class _LegacySvd(NamedTuple):
    U: Tensor
    S: Tensor
    V: Tensor


def _backward_needs_vectors(a: Tensor) -> bool:
    return (a.requires_grad and is_grad_enabled()) or has_tangent(a)


def eig(input: Tensor) -> _Eig:
    """Return the complex eigenvalues, and the unit eigenvectors as columns."""
    check_square("linalg.eig", input)
    return _Eig(*linalg_eig(input, True))


def eigvals(input: Tensor) -> Tensor:
    """Return the complex eigenvalues of each square matrix."""
    check_square("linalg.eigvals", input)
    return linalg_eig(input, _backward_needs_vectors(input))[0]


def _triangle(uplo: str) -> str:
    if uplo not in ("L", "U", "l", "u"):
        raise RuntimeError(f"Expected UPLO argument to be 'L' or 'U', but got {uplo}")
    return uplo.upper()


def eigh(input: Tensor, UPLO: str = "L") -> _Eigh:
    """Return a Hermitian matrix's ascending eigenvalues, and its eigenvectors as columns."""
    check_square("linalg.eigh", input)
    return _Eigh(*linalg_eigh(input, _triangle(UPLO), True))


def eigvalsh(input: Tensor, UPLO: str = "L") -> Tensor:
    """Return a Hermitian matrix's ascending eigenvalues, reading the triangle `UPLO`."""
    check_square("linalg.eigvalsh", input)
    return linalg_eigh(input, _triangle(UPLO), _backward_needs_vectors(input))[0]


def _check_svd(a: Tensor, driver: str | None) -> None:
    check_matrix("linalg.svd", a)
    if driver is not None:
        raise RuntimeError(
            f"torch.linalg.svd: keyword argument `driver=` is not supported, but got {driver!r}"
        )


def svd(A: Tensor, full_matrices: bool = True, *, driver: str | None = None) -> _Svd:
    """Return the U, descending S and Vh of A = U diag(S) Vh."""
    _check_svd(A, driver)
    return _Svd(*linalg_svd(A, full_matrices, True))


def svdvals(A: Tensor, *, driver: str | None = None) -> Tensor:
    """Return the singular values of each matrix, in descending order."""
    _check_svd(A, driver)
    return linalg_svd(A, False, _backward_needs_vectors(A))[1]


@public(method=True, out=True, name="svd")
def legacy_svd(input: Tensor, some: bool = True, compute_uv: bool = True) -> _LegacySvd:
    """Return U, S and V (not Vh). Without `compute_uv`, U and V are zeros."""
    if compute_uv:
        u, s, vh = svd(input, not some)
        return _LegacySvd(u, s, vh.mH)
    s = svdvals(input)
    u, v = (input.new_zeros(*input.shape[:-2], size, size) for size in input.shape[-2:])
    return _LegacySvd(u, s, v)


def cutoffs(a: Tensor, atol: float | Tensor | None, rtol: float | Tensor | None) -> Pair:
    """Fill in the absolute and relative tolerances below which a singular value is zero."""
    precision = np.finfo(a.dtype._numpy)

    def as_real(tolerance: float | Tensor) -> Tensor:
        if not isinstance(tolerance, Tensor):
            return a.new_full((), tolerance, dtype=dtype_of(precision.dtype))
        if tolerance.is_complex():
            raise RuntimeError(f"A tolerance must be real, but got {tolerance.dtype}")
        return tolerance.detach().to(dtype_of(precision.dtype))

    absolute = as_real(0.0 if atol is None else atol)
    if rtol is None:  # a positive atol replaces the default
        return absolute, as_real(float(precision.eps) * max(a.shape[-2:])) * (absolute <= 0)
    return absolute, as_real(rtol)


def matrix_rank(
    input: Tensor,
    tol: float | Tensor | None = None,
    hermitian: bool = False,
    *,
    atol: float | Tensor | None = None,
    rtol: float | Tensor | None = None,
) -> Tensor:
    """Count the singular values above max(atol, rtol · largest). `tol` is an `atol` alone."""
    check_matrix("linalg.matrix_rank", input)
    if tol is not None:
        if atol is not None or rtol is not None:
            raise TypeError("linalg.matrix_rank: give either tol, or atol and rtol")
        atol, rtol = tol, 0.0
    values = eigvalsh(input.detach()).abs() if hermitian else svdvals(input.detach())
    if values.numel() == 0:
        return (values > 0).sum(-1)
    absolute, relative = cutoffs(input, atol, rtol)
    return (values > absolute.maximum(relative * values.amax(-1)).unsqueeze(-1)).sum(-1)
