"""Linear algebra on batches of real or complex matrices."""

from __future__ import annotations

from glassgrad import _api as gg
from glassgrad._api import Tensor
from glassgrad._dispatch.exports import with_out
from glassgrad._functions.linalg import factors as matrix_factors
from glassgrad._functions.linalg import norms as matrix_norms
from glassgrad._functions.linalg import spectra as matrix_spectra
from glassgrad._functions.linalg import systems as linear_systems
from glassgrad._functions.linalg.checks import check_inexact, check_same_dtype
from glassgrad._functions.math import contractions
from glassgrad._kernels.numpy.lapack import LinAlgError
from glassgrad._namespace import publish as _publish

__all__ = [
    "LinAlgError",
    "cholesky",
    "cholesky_ex",
    "cond",
    "cross",
    "det",
    "diagonal",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "householder_product",
    "inv",
    "inv_ex",
    "ldl_factor",
    "ldl_factor_ex",
    "ldl_solve",
    "lstsq",
    "lu",
    "lu_factor",
    "lu_factor_ex",
    "lu_solve",
    "matmul",
    "matrix_exp",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "multi_dot",
    "norm",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "solve_ex",
    "solve_triangular",
    "svd",
    "svdvals",
    "tensorinv",
    "tensorsolve",
    "vander",
    "vecdot",
    "vector_norm",
]

inv = with_out(linear_systems.inv)
inv_ex = with_out(linear_systems.inv_ex)
solve = with_out(linear_systems.solve)
solve_ex = with_out(linear_systems.solve_ex)
solve_triangular = with_out(linear_systems.solve_triangular)
slogdet = with_out(linear_systems.slogdet)
pinv = with_out(linear_systems.pinv)
lstsq = with_out(linear_systems.lstsq)
matrix_exp = with_out(linear_systems.matrix_exp)
matrix_power = with_out(linear_systems.matrix_power)
tensorinv = with_out(linear_systems.tensorinv)
tensorsolve = with_out(linear_systems.tensorsolve)

cholesky = with_out(matrix_factors.cholesky)
cholesky_ex = with_out(matrix_factors.cholesky_ex)
lu = with_out(matrix_factors.lu)
lu_factor = with_out(matrix_factors.lu_factor)
lu_factor_ex = with_out(matrix_factors.lu_factor_ex)
lu_solve = with_out(matrix_factors.lu_solve)
qr = with_out(matrix_factors.qr)
householder_product = with_out(matrix_factors.householder_product)
ldl_factor = with_out(matrix_factors.ldl_factor)
ldl_factor_ex = with_out(matrix_factors.ldl_factor_ex)
ldl_solve = with_out(matrix_factors.ldl_solve)

eig = with_out(matrix_spectra.eig)
eigvals = with_out(matrix_spectra.eigvals)
eigh = with_out(matrix_spectra.eigh)
eigvalsh = with_out(matrix_spectra.eigvalsh)
svd = with_out(matrix_spectra.svd)
svdvals = with_out(matrix_spectra.svdvals)
matrix_rank = with_out(matrix_spectra.matrix_rank)

norm = with_out(matrix_norms.norm)
matrix_norm = with_out(matrix_norms.matrix_norm)
cond = with_out(matrix_norms.cond)

vector_norm = with_out(matrix_norms.vector_norm)

multi_dot = with_out(contractions.multi_dot)

matmul = gg.matmul


@with_out
def det(A: Tensor) -> Tensor:
    """Return the determinant of each matrix. Its gradient is exact at singular ones too."""
    return linear_systems.det(A)


@with_out
def cross(input: Tensor, other: Tensor, *, dim: int = -1) -> Tensor:
    """Return the cross products of the 3-vectors along `dim`."""
    return gg.cross(input, other, dim)


def diagonal(A: Tensor, *, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    """Return a view of each matrix's diagonal."""
    return A.diagonal(offset, dim1, dim2)


@with_out
def vecdot(x: Tensor, y: Tensor, *, dim: int = -1) -> Tensor:
    """Return the dot products of the vectors along `dim`, conjugating `x`."""
    check_inexact("linalg.vecdot", x, allow_half=True)
    check_same_dtype("linalg.vecdot", x, y)
    return (x.conj() * y).sum(dim)


def vander(x: Tensor, *, N: int | None = None) -> Tensor:
    """Return the powers 0 to N - 1 of each element, along a new last dimension."""
    x = x.reshape(1) if x.ndim == 0 else x
    N = x.shape[-1] if N is None else N
    if N <= 1:
        raise RuntimeError(f"N must be greater than 1, but got {N}")
    powers = x.unsqueeze(-1).expand(*x.shape, N - 1).cumprod(-1)
    return gg.cat([powers.new_ones(*x.shape, 1), powers], -1)


_publish(globals())
