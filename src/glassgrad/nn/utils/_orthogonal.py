"""The parametrization of matrices with orthonormal columns, or rows if they are wide."""

from __future__ import annotations

from glassgrad import _api as gg
from glassgrad import linalg
from glassgrad._core.tensor import Tensor
from glassgrad.nn.modules.module import Module


class _Orthogonal(Module):
    """Maps a lower triangle to a rotation. With a `base`, the rotation is applied after that."""

    base: Tensor

    def __init__(self, weight: Tensor, orthogonal_map: str | None, has_base: bool) -> None:
        super().__init__()
        if weight.ndim < 2:
            raise ValueError(
                f"Expected a matrix or batch of matrices. Got a tensor of {weight.ndim} dimensions."
            )
        if orthogonal_map is None:
            is_square = weight.shape[-2] == weight.shape[-1]
            orthogonal_map = "matrix_exp" if is_square or weight.is_complex() else "householder"
        if orthogonal_map not in ("matrix_exp", "cayley", "householder"):
            raise ValueError(
                'orthogonal_map has to be one of "matrix_exp", "cayley", "householder". '
                f"Got: {orthogonal_map}"
            )
        if orthogonal_map == "householder" and weight.is_complex():
            raise ValueError("The householder parametrization does not support complex tensors.")
        self.shape, self.orthogonal_map, self.has_base = weight.shape, orthogonal_map, has_base
        self.is_wide = weight.shape[-2] < weight.shape[-1]
        if has_base:
            self.register_buffer("base", None)

    def _turned(self, matrix: Tensor) -> Tensor:
        return matrix.mT if self.is_wide else matrix

    def forward(self, X: Tensor) -> Tensor:
        X = self._turned(X)
        rows, columns = X.shape[-2:]
        if self.orthogonal_map == "householder":
            below = X.tril(-1)
            # The diagonal holds signs. Rounding would not undo weight decay's pull on them.
            signs = X.diagonal(0, -2, -1).detach().sign().unsqueeze(-2)
            Q = linalg.householder_product(below, 2 / (1 + (below * below).sum(-2))) * signs
        else:
            lower = gg.constant_pad_nd(X.tril(), (0, rows - columns))
            skew = lower - lower.mH
            if self.orthogonal_map == "matrix_exp":
                Q = gg.matrix_exp(skew)[..., :columns]
            else:
                identity = gg.eye(rows, dtype=X.dtype, device=X.device)
                Q = linalg.solve(identity - skew / 2, identity + skew / 2)[..., :columns]
        return self._turned(self.base @ Q if self.has_base else Q)

    @gg.no_grad()
    def right_inverse(self, Q: Tensor) -> Tensor:
        if Q.shape != self.shape:
            raise ValueError(
                f"Expected a matrix or batch of matrices of shape {self.shape}. "
                f"Got a tensor of shape {Q.shape}."
            )
        Q = self._turned(Q)
        *batch, rows, columns = Q.shape
        if self.has_base:
            filling = gg.randn(*batch, rows, rows - columns, dtype=Q.dtype, device=Q.device)
            base, triangle = linalg.qr(gg.cat([Q, filling], -1))
            signs = triangle.diagonal(0, -2, -1).sgn()
            self.base = base * signs.masked_fill(signs == 0, 1).unsqueeze(-2)
            start = gg.zeros(self.shape, dtype=Q.dtype, device=Q.device)
            start.diagonal(0, -2, -1).fill_(-1)  # Every map takes this to the identity.
            return start
        if self.orthogonal_map != "householder":
            raise NotImplementedError(
                "It is not possible to assign to the matrix exponential or the Cayley "
                "parametrizations when use_trivialization=False."
            )
        reflectors, scales = gg.geqrf(Q)
        diagonal = reflectors.diagonal(0, -2, -1)
        # `forward` reflects even where the factorization had no need to.
        diagonal.copy_(gg.where(scales == 0, -diagonal.sign(), diagonal.sign()))
        return self._turned(reflectors)
