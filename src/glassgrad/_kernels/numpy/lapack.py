"""Factorizations and solvers on batches of matrices.

The backend's batched routines do the work wherever they exist. SciPy's LAPACK, one matrix
at a time, supplies the rest, and the `info` codes once a batched routine has failed.
"""

from __future__ import annotations

import contextlib
import importlib
import math
from typing import Any

import numpy as np

from glassgrad._core.devices import NUMPY, backend_of, moved
from glassgrad._core.types import Array


class LinAlgError(RuntimeError):
    """A matrix is singular or not positive-definite, or an iteration did not converge."""

    __module__ = "glassgrad.linalg"


def _lapack(name: str, like: Array) -> Any:
    from scipy.linalg import get_lapack_funcs

    return get_lapack_funcs(name, dtype=like.dtype)


def _reporting_failures(a: Array) -> Any:
    """A block in which a failed routine raises. CuPy drops the solver's status otherwise."""
    if backend_of(a) is NUMPY:
        return contextlib.nullcontext()
    return importlib.import_module("cupyx").errstate(linalg="raise")


def _by_the_host(routine: Any, *arrays: Array) -> tuple[Array, Array]:
    """Repeat a routine that failed on the device, since only LAPACK says where."""
    result, info = routine(*[moved(array, NUMPY) for array in arrays])
    return moved(result, xp := backend_of(arrays[0])), moved(info, xp)


def adjoint(a: Array) -> Array:
    swapped = a.swapaxes(-1, -2)
    return swapped.conj() if a.dtype.kind == "c" else swapped


def no_failures(a: Array) -> Array:
    """Return an `info` of zero for each matrix of `a`."""
    return backend_of(a).zeros(a.shape[:-2], np.int32)


def _broadcast_batches(a: Array, b: Array) -> tuple[Array, Array]:
    xp, batch = backend_of(a), np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    return xp.broadcast_to(a, batch + a.shape[-2:]), xp.broadcast_to(b, batch + b.shape[-2:])


def cholesky(a: Array) -> tuple[Array, Array]:
    """Return the lower factor, and the order of the first minor that is not positive."""
    xp, info = backend_of(a), no_failures(a)
    try:
        with _reporting_failures(a):
            factor = xp.linalg.cholesky(a)
    except np.linalg.LinAlgError:
        if xp is not NUMPY:
            return _by_the_host(cholesky, a)
        factor, potrf = np.empty(a.shape, a.dtype), _lapack("potrf", a)
        for i in np.ndindex(info.shape):
            factor[i], info[i] = potrf(a[i], lower=True)
    # OpenBLAS and CuPy carry a NaN along without reporting it.
    undefined = xp.isnan(factor.diagonal(0, -2, -1))
    if undefined.any():
        info = xp.where(undefined.any(-1), undefined.argmax(-1) + 1, info).astype(np.int32)
    return factor, info


def solve_triangular(a: Array, b: Array, upper: bool, unit: bool = False) -> Array:
    """Solve AX = B, reading one triangle of A. A zero pivot gives infinities."""
    xp, size = backend_of(a), a.shape[-1]
    a, b = _broadcast_batches(a, b)
    x = xp.array(b, order="C")
    if x.size == 0:
        return x
    # Loop in Python over whichever are fewer: the matrices or the rows.
    if xp is NUMPY and math.prod(a.shape[:-2]) <= size:
        from scipy.linalg import get_blas_funcs

        trsm = get_blas_funcs("trsm", dtype=a.dtype)
        for i in np.ndindex(a.shape[:-2]):
            x[i] = trsm(1, a[i], b[i], lower=not upper, diag=unit)
        return x
    for k in reversed(range(size)) if upper else range(size):
        row, known = slice(k, k + 1), slice(k + 1, size) if upper else slice(0, k)
        x[..., row, :] -= a[..., row, known] @ x[..., known, :]
        if not unit:
            x[..., row, :] /= a[..., row, row]
    return x


def cholesky_solve(factor: Array, b: Array, upper: bool) -> Array:
    lower = adjoint(factor) if upper else factor
    return solve_triangular(adjoint(lower), solve_triangular(lower, b, False), True)


def lu_factor(a: Array, pivot: bool = True) -> tuple[Array, Array, Array]:
    """Return L and U packed together, the 1-based row swaps, and the first zero pivot."""
    packed, info, steps = np.array(a), no_failures(a), min(a.shape[-2:])
    pivots = np.tile(np.arange(1, steps + 1, dtype=np.int32), (*info.shape, 1))
    if a.size and pivot:
        getrf = _lapack("getrf", a)
        for i in np.ndindex(info.shape):
            packed[i], swaps, info[i] = getrf(a[i])
            pivots[i] = swaps + 1
    elif a.size:
        for k in range(steps):
            info[(info == 0) & (packed[..., k, k] == 0)] = k + 1
            column = packed[..., k + 1 :, k : k + 1]
            np.divide(column, packed[..., k : k + 1, k : k + 1], out=column, where=column != 0)
            packed[..., k + 1 :, k + 1 :] -= column * packed[..., k : k + 1, k + 1 :]
    return packed, pivots, info


def row_order(pivots: Array, rows: int) -> Array:
    """Turn LAPACK's successive swaps into the row of A that each row of LU stands for."""
    count = math.prod(pivots.shape[:-1])
    order, each = np.tile(np.arange(rows), (count, 1)), np.arange(count)
    for k, other in enumerate(pivots.reshape(count, pivots.shape[-1]).T - 1):
        order[each, k], order[each, other] = order[each, other], order[each, k]
    return order.reshape(*pivots.shape[:-1], rows)


def permutation_matrix(pivots: Array, rows: int, dtype: Any) -> Array:
    """Return the P of A = PLU."""
    matrix: Array = (np.arange(rows)[:, None] == row_order(pivots, rows)[..., None, :]).astype(
        dtype
    )
    return matrix


def lu_triangles(packed: Array) -> tuple[Array, Array]:
    rows, k = packed.shape[-2], min(packed.shape[-2:])
    lower = np.tril(packed[..., :k], -1) + np.eye(rows, k, dtype=packed.dtype)
    return lower, np.triu(packed[..., :k, :])


def solve(a: Array, b: Array) -> tuple[Array, Array]:
    """Return the X of AX = B, and the first zero pivot of each A."""
    try:
        with _reporting_failures(a):
            return backend_of(a).linalg.solve(*_broadcast_batches(a, b)), no_failures(a)
    except np.linalg.LinAlgError:
        if backend_of(a) is not NUMPY:
            return _by_the_host(solve, a, b)
        packed, pivots, info = lu_factor(a)
        b = adjoint(permutation_matrix(pivots, a.shape[-1], a.dtype)) @ b
        return solve_triangular(packed, solve_triangular(packed, b, False, True), True), info


def svd(a: Array, full_matrices: bool, compute_uv: bool = True) -> Any:
    xp = backend_of(a)
    failure = "linalg.svd: The algorithm failed to converge because the input matrix"
    if not xp.isfinite(a).all():
        raise LinAlgError(f"{failure} contained non-finite values.")
    try:
        with _reporting_failures(a):
            return xp.linalg.svd(a, full_matrices=full_matrices, compute_uv=compute_uv)
    except np.linalg.LinAlgError:
        raise LinAlgError(
            f"{failure} is ill-conditioned or has too many repeated singular values."
        ) from None


def eigh(a: Array, triangle: str, compute_v: bool = True) -> Any:
    linalg = backend_of(a).linalg
    try:
        with _reporting_failures(a):
            return (linalg.eigh if compute_v else linalg.eigvalsh)(a, triangle)
    except np.linalg.LinAlgError:
        raise LinAlgError(
            "linalg.eigh: The algorithm failed to converge because the input matrix is "
            "ill-conditioned or has too many repeated eigenvalues."
        ) from None


def truncated_reciprocal(values: Array, atol: Array | float, rtol: Array | float) -> Array:
    """Invert the singular values or eigenvalues above the cutoff, and zero the others."""
    xp, sizes = backend_of(values), abs(values)
    if values.size == 0:
        return values
    cutoff = xp.maximum(atol, rtol * sizes.max(-1))
    return xp.where(sizes > cutoff[..., None], 1 / values, 0)


def ldl_factor(a: Array, hermitian: bool) -> tuple[Array, Array, Array]:
    """Return the Bunch-Kaufman factors of the lower triangle, their pivots, and `info`."""
    packed, pivots, info = np.array(a), np.zeros(a.shape[:-1], np.int32), no_failures(a)
    if a.size:
        factor = _lapack("hetrf" if hermitian and a.dtype.kind == "c" else "sytrf", a)
        for i in np.ndindex(info.shape):
            packed[i], pivots[i], info[i] = factor(a[i], lower=True)
    return np.tril(packed), pivots, info


def ldl_solve(packed: Array, pivots: Array, b: Array, hermitian: bool) -> Array:
    packed, b = _broadcast_batches(packed, b)
    x, pivots = np.array(b), np.broadcast_to(pivots, packed.shape[:-1])
    if x.size:
        substitute = _lapack("hetrs" if hermitian and b.dtype.kind == "c" else "sytrs", b)
        for i in np.ndindex(x.shape[:-2]):
            _check_ldl_pivots(pivots[i].tolist())
            x[i], _ = substitute(packed[i], pivots[i], b[i], lower=True)
    return x


def _check_ldl_pivots(pivots: list[int]) -> None:
    # LAPACK trusts them, and would read and write outside the matrix.
    remaining = iter(pivots)
    for pivot in remaining:
        if not 1 <= abs(pivot) <= len(pivots) or (pivot < 0 and next(remaining, 0) != pivot):
            raise RuntimeError(
                f"linalg.ldl_solve: {pivots} are not valid pivots. "
                "Did you properly pass the result of ldl_factor?"
            )
