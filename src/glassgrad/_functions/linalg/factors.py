"""Cholesky, LU, QR and LDL factorizations, and the solvers that take their results."""

from __future__ import annotations

from typing import NamedTuple

from glassgrad._core import dtypes
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.exports import public
from glassgrad._functions.linalg.checks import (
    SINGULAR,
    Pair,
    check_matrix,
    check_rank,
    check_same_dtype,
    check_square,
    check_system,
)
from glassgrad._functions.orders import in_columns
from glassgrad._functions.returns import results_of
from glassgrad._table.generated.factorizations import (
    householder_reflectors,
    linalg_cholesky_ex,
    linalg_ldl_factor_ex,
    linalg_ldl_solve,
    linalg_lu_factor_ex,
    linalg_qr,
    lu_permutation,
    lu_triangles,
)
from glassgrad._table.generated.logic import check_all
from glassgrad._table.generated.solvers import (
    check_info,
    invert_by_cholesky,
    linalg_solve_triangular,
    solve_by_cholesky,
)


@results_of("linalg_cholesky_ex")
class _CholeskyEx(NamedTuple):
    L: Tensor
    info: Tensor


@results_of("linalg_lu_factor")
class _LuFactor(NamedTuple):
    LU: Tensor
    pivots: Tensor


@results_of("linalg_lu_factor_ex")
class _LuFactorEx(NamedTuple):
    LU: Tensor
    pivots: Tensor
    info: Tensor


@results_of("linalg_lu")
class _Lu(NamedTuple):
    P: Tensor
    L: Tensor
    U: Tensor


@results_of("lu_unpack")
class _LuUnpack(NamedTuple):
    P: Tensor
    L: Tensor
    U: Tensor


@results_of("linalg_qr")
class _Qr(NamedTuple):
    Q: Tensor
    R: Tensor


@results_of("qr")
class _LegacyQr(NamedTuple):
    Q: Tensor
    R: Tensor


@results_of("geqrf")
class _Geqrf(NamedTuple):
    a: Tensor
    tau: Tensor


@results_of("linalg_ldl_factor")
class _LdlFactor(NamedTuple):
    LD: Tensor
    pivots: Tensor


@results_of("linalg_ldl_factor_ex")
class _LdlFactorEx(NamedTuple):
    LD: Tensor
    pivots: Tensor
    info: Tensor


def cholesky_ex(input: Tensor, *, upper: bool = False, check_errors: bool = False) -> _CholeskyEx:
    """Return the Cholesky factor, and `info`: the order of a minor that is not positive, or 0."""
    check_square("linalg.cholesky", input)
    factor, info = linalg_cholesky_ex(input, upper)
    if check_errors:
        problem = (
            "The factorization could not be completed because the input is not "
            "positive-definite (the leading minor of order {0} is not positive-definite)."
        )
        check_info(info, "linalg.cholesky", problem)
    return _CholeskyEx(factor, info)


@public(method=True, out=True)
def cholesky(input: Tensor, upper: bool = False) -> Tensor:
    """Return the L of A = LLᴴ, or the U of A = UᴴU, for a positive-definite A."""
    return cholesky_ex(input, upper=upper, check_errors=True)[0]


@public(method=True, out=True)
def cholesky_solve(input: Tensor, input2: Tensor, upper: bool = False) -> Tensor:
    """Return the X of AX = `input`, where `input2` is the Cholesky factor of A."""
    check_system("cholesky_solve", input2, input)
    check_same_dtype("cholesky_solve", input2, input)
    return solve_by_cholesky(input, input2, upper)


@public(method=True, out=True)
def cholesky_inverse(input: Tensor, upper: bool = False) -> Tensor:
    """Return the inverse of the matrix whose Cholesky factor is `input`."""
    check_square("cholesky_inverse", input)
    zero = input.detach().diagonal(0, -2, -1) == 0
    if input.numel():
        check_info((zero.int().argmax(-1) + 1) * zero.any(-1), "cholesky_inverse", SINGULAR)
    return invert_by_cholesky(input, upper)


def lu_factor_ex(A: Tensor, *, pivot: bool = True, check_errors: bool = False) -> _LuFactorEx:
    """Return `lu_factor`'s results, and `info`: the position of a zero pivot, or 0."""
    check_matrix("linalg.lu_factor", A)
    packed, pivots, info = linalg_lu_factor_ex(A, pivot)
    if check_errors:
        problem = (
            "U[{0},{0}] is zero and using it on lu_solve would result in a division by zero. "
            "linalg.lu and linalg.lu_factor_ex factor such a matrix."
        )
        check_info(info, "torch.linalg.lu_factor", problem)
    return _LuFactorEx(packed, pivots, info)


def lu_factor(A: Tensor, *, pivot: bool = True) -> _LuFactor:
    """Return L and U in one matrix, and the 1-based row swaps, for `lu_solve`."""
    return _LuFactor(*lu_factor_ex(A, pivot=pivot, check_errors=True)[:2])


def _check_pivots(name: str, packed: Tensor, pivots: Tensor) -> None:
    expected = (*packed.shape[:-2], min(packed.shape[-2:]))
    if pivots.dtype != dtypes.int32:
        raise RuntimeError(
            f"{name}: pivots should be a Tensor of scalar type torch.int32, not {pivots.dtype}"
        )
    if pivots.shape != expected:
        raise RuntimeError(
            f"{name}: Expected pivots of shape {list(expected)}, but got {list(pivots.shape)}"
        )


def _permutation(name: str, packed: Tensor, pivots: Tensor) -> Tensor:
    _check_pivots(name, packed, pivots)
    check_all(
        (pivots >= 1) & (pivots <= packed.shape[-2]),
        f"Pivots given to {name} must all be greater or equal to 1, and at most "
        f"{packed.shape[-2]}. Did you properly pass the result of lu_factor?",
    )
    return lu_permutation(packed, pivots)


@public(out=True)
def lu_unpack(
    LU_data: Tensor, LU_pivots: Tensor, unpack_data: bool = True, unpack_pivots: bool = True
) -> _LuUnpack:
    """Turn the results of `linalg.lu_factor` into P, L and U; those not asked for are empty."""
    check_matrix("lu_unpack", LU_data)
    p = _permutation("lu_unpack", LU_data, LU_pivots) if unpack_pivots else LU_data.new_empty(0)
    if not unpack_data:
        return _LuUnpack(p, LU_data.new_empty(0), LU_data.new_empty(0))
    return _LuUnpack(p, *lu_triangles(LU_data))


def lu(A: Tensor, *, pivot: bool = True) -> _Lu:
    """Return the P, L and U of A = PLU. Without `pivot`, P is empty."""
    return _Lu(*lu_unpack(*lu_factor_ex(A, pivot=pivot)[:2], unpack_pivots=pivot))


@public(method=True, out=True, name="lu")
def legacy_lu(A: Tensor, pivot: bool = True, get_infos: bool = False) -> tuple[Tensor, ...]:
    """Return the results of `linalg.lu_factor`, or of `lu_factor_ex` with `get_infos`."""
    return tuple(lu_factor_ex(A, pivot=pivot) if get_infos else lu_factor(A, pivot=pivot))


def lu_solve(
    LU: Tensor, pivots: Tensor, B: Tensor, *, left: bool = True, adjoint: bool = False
) -> Tensor:
    """Solve AX = B, or XA = B, from `lu_factor(A)`. With `adjoint`, Aᴴ takes A's place."""
    check_system("linalg.lu_solve", LU, B, left)
    check_same_dtype("linalg.lu_solve", LU, B)
    p = _permutation("linalg.lu_solve", LU, pivots)
    b = B if left else B.mH
    if adjoint == left:  # Aᴴ = UᴴLᴴPᵀ
        partial = linalg_solve_triangular(LU.mH, b, False, True, False)
        x = in_columns(p @ linalg_solve_triangular(LU.mH, partial, True, True, True))
    else:
        partial = linalg_solve_triangular(LU, p.mT @ b, False, True, True)
        x = linalg_solve_triangular(LU, partial, True, True, False)
    return x if left else x.mH


@public(method=True, out=True, name="lu_solve")
def legacy_lu_solve(input: Tensor, LU_data: Tensor, LU_pivots: Tensor) -> Tensor:
    """Solve AX = `input` from the results of `linalg.lu_factor(A)`."""
    return lu_solve(LU_data, LU_pivots, input)


def qr(A: Tensor, mode: str = "reduced") -> _Qr:
    """Return the Q and R of A = QR. Q is square in the mode "complete", and empty in "r"."""
    check_matrix("linalg.qr", A)
    if mode not in ("reduced", "r", "complete"):
        raise RuntimeError(
            f"qr received unrecognized mode {mode!r} but expected one of 'reduced' (default), "
            "'r', or 'complete'"
        )
    q, r = linalg_qr(A, "reduced" if mode == "r" else mode)
    return _Qr(A.new_empty(0) if mode == "r" else q, r)


@public(method=True, out=True, name="qr")
def legacy_qr(input: Tensor, some: bool = True) -> _LegacyQr:
    """Return the reduced QR decomposition, or the complete one without `some`."""
    return _LegacyQr(*qr(input, "reduced" if some else "complete"))


@public(method=True, out=True)
def geqrf(input: Tensor) -> _Geqrf:
    """Return R with the Householder vectors of Q below it, and their scales. Has no gradient."""
    check_matrix("geqrf", input)
    return _Geqrf(*householder_reflectors(input))


def _block_reflector(name: str, packed: Tensor, tau: Tensor) -> Pair:
    """Return V and W such that the product of the reflectors I - τvvᴴ is I - VW."""
    if tau.shape[:-1] != packed.shape[:-2] or tau.ndim != packed.ndim - 1:
        raise RuntimeError(
            f"{name}: Expected tau to have one dimension less than input and the same batch "
            f"dimensions, but their shapes are {list(tau.shape)} and {list(packed.shape)}"
        )
    check_same_dtype(name, packed, tau)
    if tau.shape[-1] > packed.shape[-1]:
        raise RuntimeError(
            f"{name}: input.shape[-1] must be greater than or equal to tau.shape[-1]"
        )
    count, scales = tau.shape[-1], tau.unsqueeze(-1)
    v = packed[..., :count].tril(-1) + _identity(packed, packed.shape[-2], count)
    return v, linalg_solve_triangular(scales * (v.mH @ v), scales * v.mH, True, True, True)


def _identity(like: Tensor, rows: int, columns: int) -> Tensor:
    return like.new_ones(rows, columns).tril().triu()


def householder_product(input: Tensor, tau: Tensor) -> Tensor:
    """Return the leading columns of the Q whose reflectors `geqrf` gave."""
    name = "torch.linalg.householder_product"
    check_matrix(name, input)
    rows, columns = input.shape[-2:]
    if rows < columns:
        raise RuntimeError(
            f"{name}: input.shape[-2] must be greater than or equal to input.shape[-1]"
        )
    v, w = _block_reflector(name, input, tau)
    return in_columns(_identity(input, rows, columns) - v @ w[..., :columns])


@public(method=True, out=True)
def orgqr(input: Tensor, input2: Tensor) -> Tensor:
    """Multiply out Householder reflectors, as `linalg.householder_product` does."""
    return householder_product(input, input2)


@public(method=True, out=True)
def ormqr(
    input: Tensor, input2: Tensor, input3: Tensor, left: bool = True, transpose: bool = False
) -> Tensor:
    """Multiply `input3` by the Q, or Qᴴ, of the reflectors `input` with the scales `input2`."""
    name = "torch.ormqr"
    check_matrix(name, input)
    check_rank(name, input3, "other")
    side = -2 if left else -1
    if input3.shape[side] != input.shape[-2] or input3.shape[:-2] != input.shape[:-2]:
        raise RuntimeError(
            f"{name}: other.shape[{side}] must be equal to input.shape[-2], and the batch "
            f"dimensions must match, but the shapes are {list(input3.shape)} and "
            f"{list(input.shape)}"
        )
    if input2.shape[-1:] != (min(input.shape[-2:]),):
        raise RuntimeError(
            f"{name}: tau.shape[-1] must be equal to min(other.shape[{side}], input.shape[-1])"
        )
    v, w = _block_reflector(name, input, input2)
    if transpose:
        v, w = w.mH, v.mH
    return in_columns(input3 - (v @ (w @ input3) if left else input3 @ v @ w))


def ldl_factor_ex(
    input: Tensor, *, hermitian: bool = False, check_errors: bool = False
) -> _LdlFactorEx:
    """Return `ldl_factor`'s results, and `info`: the position of a zero in D, or 0."""
    check_square("torch.linalg.ldl_factor", input)
    packed, pivots, info = linalg_ldl_factor_ex(input, hermitian)
    if check_errors:
        check_info(info, "torch.linalg.ldl_factor", "D[{0},{0}] is zero: the matrix is singular.")
    return _LdlFactorEx(packed, pivots, info)


def ldl_factor(input: Tensor, *, hermitian: bool = False) -> _LdlFactor:
    """Factor a symmetric or Hermitian matrix for `ldl_solve`. Has no gradient."""
    return _LdlFactor(*ldl_factor_ex(input, hermitian=hermitian, check_errors=True)[:2])


def ldl_solve(LD: Tensor, pivots: Tensor, B: Tensor, *, hermitian: bool = False) -> Tensor:
    """Solve AX = B from `ldl_factor(A)`. Has no gradient."""
    name = "torch.linalg.ldl_solve"
    check_system(name, LD, B)
    check_same_dtype(name, LD, B)
    pivots = pivots.int() if pivots.dtype == dtypes.int64 else pivots
    _check_pivots(name, LD, pivots)
    return linalg_ldl_solve(LD, pivots, B, hermitian)
