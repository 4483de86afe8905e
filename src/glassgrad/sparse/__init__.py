"""Sparse tensors, in the layouts COO, CSR and CSC."""

from glassgrad._namespace import lazy_attributes as _lazy_attributes
from glassgrad._namespace import publish as _publish
from glassgrad.sparse import _conversion, _elementwise  # noqa: F401  (they add their routes)
from glassgrad.sparse._creation import (
    sparse_compressed_tensor,
    sparse_coo_tensor,
    sparse_csc_tensor,
    sparse_csr_tensor,
    spdiags,
)
from glassgrad.sparse._invariants import check_sparse_tensor_invariants
from glassgrad.sparse._legacy import DoubleTensor, FloatTensor, HalfTensor, LongTensor
from glassgrad.sparse._products import addmm, mm, sampled_addmm, spmm
from glassgrad.sparse._reductions import log_softmax, softmax, sum

__all__ = [
    "DoubleTensor",
    "FloatTensor",
    "HalfTensor",
    "LongTensor",
    "addmm",
    "check_sparse_tensor_invariants",
    "log_softmax",
    "mm",
    "sampled_addmm",
    "softmax",
    "sparse_compressed_tensor",
    "sparse_coo_tensor",
    "sparse_csc_tensor",
    "sparse_csr_tensor",
    "spdiags",
    "spmm",
    "sum",
]


__getattr__ = _lazy_attributes(__name__)
_publish(globals())
