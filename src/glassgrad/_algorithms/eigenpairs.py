"""A few eigenpairs of a symmetric matrix, by Knyazev's LOBPCG iteration."""

from __future__ import annotations

from typing import Any

from glassgrad import _api as gg
from glassgrad import linalg
from glassgrad._api import Tensor
from glassgrad._core.errors import warn_at_user
from glassgrad._graph.tangents import has_tangent


def lobpcg(
    A: Tensor,
    k: int | None = None,
    B: Tensor | None = None,
    X: Tensor | None = None,
    n: int | None = None,
    iK: Tensor | None = None,
    niter: int | None = None,
    tol: float | None = None,
    largest: bool | None = None,
    method: str | None = None,
    tracker: None = None,
    ortho_iparams: Any = None,
    ortho_fparams: Any = None,
    ortho_bparams: Any = None,
) -> tuple[Tensor, Tensor]:
    """Return the `k` largest, or smallest, values and vectors with `A @ v = value * B @ v`.

    `X` is a first guess of `n` vectors, and `iK` a preconditioner. If a derivative is needed,
    the matrix must be dense, and is decomposed in full.
    """
    if tracker or ortho_iparams or ortho_fparams or ortho_bparams:
        raise NotImplementedError("lobpcg takes no tracker and no ortho_*params")
    if method not in (None, "ortho", "basic"):
        raise ValueError(f"method must be 'ortho' or 'basic', not {method!r}")
    size, largest = A.shape[-1], largest is not False
    k = (1 if X is None else X.shape[-1]) if k is None else k
    n = (k if n is None else n) if X is None else X.shape[-1]
    if A.shape[-2] != size or not 0 < k <= n:
        raise ValueError(f"lobpcg needs a square A and 0 < k <= n, got {A.shape}, k={k}, n={n}")
    if size < 3 * n:
        raise ValueError(
            f"LPBPCG algorithm is not applicable when the number of A rows (={size}) is smaller "
            f"than 3 x the number of requested eigenpairs (={n})"
        )
    given = [A] if B is None else [A, B]
    if any((gg.is_grad_enabled() and x.requires_grad) or has_tangent(x) for x in given):
        if any(x.layout is not gg.strided for x in given):
            raise ValueError("lobpcg.backward does not support sparse input. Call to_dense().")
        return _extreme(A, B, k, largest)
    if A.ndim > 2:

        def at(x: Tensor | None, index: int) -> Any:
            if x is None:
                return None
            return x.expand(*A.shape[:-2], -1, -1).flatten(0, -3)[index]

        pairs = [
            lobpcg(matrix, k, at(B, i), at(X, i), n, at(iK, i), niter, tol, largest)
            for i, matrix in enumerate(A.flatten(0, -3))
        ]
        values, vectors = (gg.stack(part).unflatten(0, A.shape[:-2]) for part in zip(*pairs))
        return values, vectors

    tol = gg.finfo(A.dtype).eps ** 0.5 if tol is None else tol
    space = gg.randn(size, n, dtype=A.dtype, device=A.device) if X is None else X.detach()
    steps = 0
    while True:
        basis = linalg.qr(space)[0]
        images = A @ basis
        weighted = basis if B is None else B @ basis
        metric = None if B is None else basis.mT @ weighted
        values, mixture = _extreme(basis.mT @ images, metric, n, largest)
        vectors = basis @ mixture
        residual = images @ mixture - (weighted @ mixture) * values
        scale = images.norm() / basis.shape[-1] ** 0.5 * vectors.norm(dim=0)
        if (residual.norm(dim=0) <= tol * scale)[:k].all():
            break
        if steps == (1000 if niter is None else niter):
            if niter is None:
                warn_at_user("lobpcg has not converged in 1000 steps.", UserWarning)
            break
        # The part of the step that left the former vectors, which come first in the basis.
        previous = [basis[:, n:] @ mixture[n:]] if steps else []
        space = gg.cat([vectors, residual if iK is None else iK @ residual, *previous], -1)
        steps += 1
    return values[:k], vectors[:, :k]


def _extreme(A: Tensor, B: Tensor | None, count: int, largest: bool) -> tuple[Tensor, Tensor]:
    whiten = None if B is None else linalg.inv(linalg.cholesky((B + B.mT) / 2))
    A = A if whiten is None else whiten @ A @ whiten.mT
    values, vectors = linalg.eigh((A + A.mT) / 2)
    if largest:
        values, vectors = values.flip(-1), vectors.flip(-1)
    vectors = vectors[..., :count]
    return values[..., :count], vectors if whiten is None else whiten.mT @ vectors
