"""Solvers, inverses, determinants and functions of square matrices."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from glassgrad._core.layout import contiguous_format
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.arguments import as_number
from glassgrad._dispatch.exports import public
from glassgrad._functions.linalg.checks import (
    SINGULAR,
    check_inexact,
    check_matrix,
    check_rank,
    check_same_dtype,
    check_square,
    check_square_shape,
    check_system,
    check_tensor,
)
from glassgrad._functions.linalg.spectra import cutoffs
from glassgrad._functions.orders import in_columns
from glassgrad._functions.returns import results_of
from glassgrad._kernels.numpy.lapack import LinAlgError
from glassgrad._table.generated.solvers import (
    check_info,
    linalg_det,
    linalg_inv_ex,
    linalg_lstsq,
    linalg_matrix_exp,
    linalg_pinv,
    linalg_slogdet,
    linalg_solve_ex,
    linalg_solve_triangular,
)


@results_of("linalg_inv_ex")
class _InvEx(NamedTuple):
    inverse: Tensor
    info: Tensor


@results_of("linalg_solve_ex")
class _SolveEx(NamedTuple):
    result: Tensor
    info: Tensor


@results_of("linalg_slogdet")
class _Slogdet(NamedTuple):
    sign: Tensor
    logabsdet: Tensor


@results_of("triangular_solve")
class _TriangularSolve(NamedTuple):
    solution: Tensor
    cloned_coefficient: Tensor


@results_of("linalg_lstsq")
class _Lstsq(NamedTuple):
    solution: Tensor
    residuals: Tensor
    rank: Tensor
    singular_values: Tensor


def inv_ex(A: Tensor, *, check_errors: bool = False) -> _InvEx:
    """Return the inverse, and `info`: the position of a zero pivot, or 0."""
    check_square("linalg.inv", A)
    inverse, info = linalg_inv_ex(A)
    if check_errors:
        check_info(info, "linalg.inv", SINGULAR)
    return _InvEx(inverse, info)


def inv(A: Tensor) -> Tensor:
    """Return the inverse of each matrix, or raise `LinAlgError`."""
    return inv_ex(A, check_errors=True)[0]


@public(method=True, out=True)
def inverse(input: Tensor) -> Tensor:
    """Return the inverse of each matrix, as `linalg.inv` does."""
    return inv(input)


def _holds_vectors(a: Tensor, b: Tensor) -> bool:
    return b.ndim == 1 or b.shape == a.shape[:-1]


def solve_ex(A: Tensor, B: Tensor, *, left: bool = True, check_errors: bool = False) -> _SolveEx:
    """Return `solve`'s result, and `info`: the position of a zero pivot, or 0."""
    check_rank("linalg.solve", A)
    check_tensor("linalg.solve", B, "B")
    vector = _holds_vectors(A, B)
    check_system("linalg.solve", A, B.detach()[..., None] if vector else B, left)
    check_same_dtype("linalg.solve", A, B)
    solution, info = linalg_solve_ex(A, B, left, vector)
    if check_errors:
        problem = "The solver failed because the input matrix is singular."
        check_info(info, "torch.linalg.solve", problem)
    return _SolveEx(solution, info)


def solve(A: Tensor, B: Tensor, *, left: bool = True) -> Tensor:
    """Return the X of AX = B, or of XA = B. B holds matrices, or one vector per A."""
    return solve_ex(A, B, left=left, check_errors=True)[0]


def solve_triangular(
    input: Tensor, B: Tensor, *, upper: bool, left: bool = True, unitriangular: bool = False
) -> Tensor:
    """Return the X of AX = B, or of XA = B, reading only one triangle of A."""
    check_system("linalg.solve_triangular", input, B, left)
    return linalg_solve_triangular(input, B, upper, left, unitriangular)


@public(method=True, out=True)
def triangular_solve(
    input: Tensor,
    A: Tensor,
    upper: bool = True,
    transpose: bool = False,
    unitriangular: bool = False,
) -> _TriangularSolve:
    """Solve the triangular system AX = `input`; return X and a copy of A."""
    check_system("triangular_solve", A, input)
    x = linalg_solve_triangular(
        A.mT if transpose else A, input, upper != transpose, True, unitriangular
    )
    return _TriangularSolve(
        x, in_columns(A.expand(*x.shape[:-2], *A.shape[-2:]).clone(memory_format=contiguous_format))
    )


@public(method=True)
def det(input: Tensor) -> Tensor:
    """Return the determinant of each matrix. Its gradient is exact at singular ones too."""
    check_square("linalg.det", input)
    return linalg_det(input)


@public(method=True, out=True)
def slogdet(input: Tensor) -> _Slogdet:
    """Return each determinant's sign and the logarithm of its magnitude."""
    check_square("linalg.slogdet", input)
    return _Slogdet(*linalg_slogdet(input))


@public(method=True)
def logdet(input: Tensor) -> Tensor:
    """Return the logarithm of each determinant: NaN where a real one is negative."""
    check_square("logdet", input)
    sign, logabsdet = linalg_slogdet(input)
    return sign.log() + logabsdet if input.is_complex() else logabsdet.where(sign != -1, math.nan)


def pinv(
    input: Tensor,
    rcond: float | Tensor | None = None,
    hermitian: bool = False,
    *,
    atol: float | Tensor | None = None,
    rtol: float | Tensor | None = None,
) -> Tensor:
    """Return the pseudo-inverse. Singular values up to max(atol, rtol · largest) count as 0."""
    check_matrix("linalg.pinv", input)
    if hermitian:
        check_square("linalg.pinv", input)
    if rcond is not None:
        if atol is not None or rtol is not None:
            raise TypeError("linalg.pinv: give either rcond, or atol and rtol")
        rtol = rcond
    return linalg_pinv(input, *cutoffs(input, atol, rtol), hermitian)


@public(method=True)
def pinverse(input: Tensor, rcond: float = 1e-15) -> Tensor:
    """Return the pseudo-inverse, as `linalg.pinv` does."""
    return pinv(input, rcond)


def _check_lstsq(a: Tensor, b: Tensor, driver: str) -> None:
    name = "torch.linalg.lstsq"
    check_matrix(name, a)
    check_tensor(name, b, "b")
    if b.ndim < 1 or not 0 <= a.ndim - b.ndim <= 1:
        raise RuntimeError(
            f"{name}: input.dim() must be greater or equal to other.dim() and "
            f"(input.dim() - other.dim()) <= 1, but they are {a.ndim} and {b.ndim}"
        )
    check_same_dtype(name, a, b)
    if b.shape[-1 if _holds_vectors(a, b) else -2] != a.shape[-2]:
        raise RuntimeError(
            f"{name}: input.size(-2) should match other.size(-2), "
            f"but the shapes are {list(a.shape)} and {list(b.shape)}"
        )
    if driver not in ("gels", "gelsy", "gelsd", "gelss"):
        raise RuntimeError(
            f"{name}: parameter `driver` should be one of (gels, gelsy, gelsd, gelss), "
            f"not {driver!r}"
        )


def lstsq(
    input: Tensor, b: Tensor, rcond: float | None = None, *, driver: str | None = None
) -> _Lstsq:
    """Return the shortest X that minimises ‖AX - B‖, the residuals, rank and singular values.

    Every `driver` solves by the SVD. It decides which of the last three are left empty, and
    "gels" assumes full rank instead of reading `rcond`.
    """
    rcond = as_number(rcond)
    driver = "gelsy" if driver is None else driver.lower()
    _check_lstsq(input, b, driver)
    vector, (rows, columns) = _holds_vectors(input, b), input.shape[-2:]
    b = b.unsqueeze(-1) if vector else b
    if driver == "gels":
        rcond = 0.0
    elif rcond is None or rcond < 0:
        # To LAPACK, a negative cutoff means the machine's precision.
        rcond = float(cutoffs(input, None, None)[1]) / (1 if rcond is None else max(rows, columns))
    solution, rank, values = linalg_lstsq(input, b, rcond)
    batch = solution.shape[:-2]
    full_rank = rank.is_meta or bool((rank == min(rows, columns)).all())
    if driver == "gels" and not full_rank:
        raise LinAlgError(
            "torch.linalg.lstsq: The least squares solution could not be computed because the "
            "input matrix does not have full rank."
        )
    if driver != "gelsy" and rows > columns and full_rank:
        error = input @ solution - b
        residuals = (error * error.conj()).real.sum(-2)
    else:
        residuals = solution.real.reshape(-1)[:0].clone()  # empty, but in the graph
    return _Lstsq(
        solution.squeeze(-1) if vector else solution,
        residuals,
        rank.new_empty(0) if driver == "gels" else rank.expand(batch).contiguous(),
        values.expand(*batch, min(rows, columns)).contiguous()
        if driver in ("gelsd", "gelss")
        else values.new_empty(0),
    )


@public(method=True)
def matrix_exp(input: Tensor) -> Tensor:
    """Return the exponential of each square matrix."""
    check_square_shape("linalg.matrix_exp", input)
    check_inexact("linalg.matrix_exp", input, allow_half=True)
    return linalg_matrix_exp(input)


@public(method=True, out=True)
def matrix_power(input: Tensor, n: int) -> Tensor:
    """Return each square matrix to the integer power `n`, by repeated squaring."""
    check_square_shape("linalg.matrix_power", input)
    if not hasattr(n, "__index__"):
        raise TypeError(f"matrix_power(): argument 'n' must be int, not {type(n).__name__}")
    if n == 0:
        identity = input.new_ones(input.shape[:-1]).diag_embed()
        return input.clone().copy_(identity)  # stays in the graph, with a zero gradient
    if n == 1:
        return input.clone()
    base, result = inv(input) if n < 0 else input, None
    for bit in f"{abs(int(n)):b}"[:0:-1]:
        if bit == "1":
            result = base if result is None else result @ base
        base = base @ base
    return base if result is None else result @ base


def _as_square(a: Tensor, split: int, label: str) -> Tensor:
    rows, columns = math.prod(a.shape[:split]), math.prod(a.shape[split:])
    if rows != columns:
        raise RuntimeError(
            f"Expected self to satisfy the requirement prod(self.shape[{label}:]) == "
            f"prod(self.shape[:{label}]), but got {columns} != {rows}"
        )
    return a.reshape(rows, columns)


def tensorinv(input: Tensor, ind: int = 2) -> Tensor:
    """Return the inverse of `input` under `tensordot` over `ind` dimensions."""
    if ind <= 0:
        raise RuntimeError(f"Expected a strictly positive integer for 'ind', but got {ind}")
    return inv(_as_square(input, ind, "ind")).reshape(*input.shape[ind:], *input.shape[:ind])


def tensorsolve(input: Tensor, other: Tensor, dims: Sequence[int] | None = None) -> Tensor:
    """Return the X of `tensordot(input, X, X.ndim) == other`, after moving `dims` to the end."""
    if dims:
        input = input.movedim(tuple(dims), tuple(range(-len(dims), 0)))
    matrix = _as_square(input, other.ndim, "other.ndim")
    return solve(matrix, other.flatten()).reshape(input.shape[other.ndim :])
