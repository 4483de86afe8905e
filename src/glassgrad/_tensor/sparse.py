"""The names of sparse tensors. glassgrad has only dense ones, and these say so."""

from typing import Any, NoReturn

from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.exports import method


def _refuse() -> NoReturn:
    raise NotImplementedError(
        "sparse tensors are not supported by glassgrad. Use a dense matrix, or `index_add` over "
        "the list of nonzero elements."
    )


@method(aliases=("to_sparse_coo", "to_sparse_csr", "to_sparse_csc", "coalesce", "sparse_mask"))
def to_sparse(self: Tensor, *args: Any, **kwargs: Any) -> NoReturn:
    """Raise NotImplementedError: glassgrad has no sparse tensors."""
    _refuse()


@method
def to_dense(self: Tensor) -> Tensor:
    """Return this tensor, which is dense already."""
    return self
