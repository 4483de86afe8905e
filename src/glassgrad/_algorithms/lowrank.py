"""Approximate factorizations by random projection (Halko, Martinsson and Tropp, 2011)."""

from __future__ import annotations

from glassgrad import _api as gg
from glassgrad import linalg
from glassgrad._api import Tensor


def svd_lowrank(
    A: Tensor, q: int | None = 6, niter: int | None = 2, M: Tensor | None = None
) -> tuple[Tensor, Tensor, Tensor]:
    """Return U, S and V of rank `q`, with `A - M` close to `U @ diag(S) @ V.mH`."""
    shift = None if M is None else M.broadcast_to(A.shape)
    is_wide = A.shape[-2] < A.shape[-1]

    def times(x: Tensor, adjoint: bool) -> Tensor:
        """A product with the tall one of `A - M` and its adjoint. A sparse A stays sparse."""
        if adjoint == is_wide:
            return A @ x if shift is None else A @ x - shift @ x
        product = (A.t() if A.ndim == 2 else A.mT) @ x.conj()
        return (product if shift is None else product - shift.mT @ x.conj()).conj()

    probes = gg.randn(min(A.shape[-2:]), 6 if q is None else q, dtype=A.dtype, device=A.device)
    basis = linalg.qr(times(probes, False))[0]
    for _ in range(2 if niter is None else niter):
        basis = linalg.qr(times(linalg.qr(times(basis, True))[0], False))[0]
    left, values, right = linalg.svd(times(basis, True).mH, full_matrices=False)
    return (right.mH, values, basis @ left) if is_wide else (basis @ left, values, right.mH)


def pca_lowrank(
    A: Tensor, q: int | None = None, center: bool = True, niter: int = 2
) -> tuple[Tensor, Tensor, Tensor]:
    """Return U, S and V for the `q` main components of A's rows. V's columns are the directions."""
    rows, columns = A.shape[-2:]
    if q is None:
        q = min(6, rows, columns)
    elif not 0 <= q <= min(rows, columns):
        raise ValueError(
            f"q(={q}) must be non-negative integer and not greater than "
            f"min(m, n)={min(rows, columns)}"
        )
    if niter < 0:
        raise ValueError(f"niter(={niter}) must be non-negative integer")
    if not center:
        return svd_lowrank(A, q, niter)
    if A.layout is gg.strided:
        return svd_lowrank(A - A.mean(-2, keepdim=True), q, niter)
    return svd_lowrank(A, q, niter, (A.t() @ gg.ones(rows, 1, dtype=A.dtype)).mT / rows)
