"""The old constructors of sparse tensors, one class for each dtype."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from glassgrad import _api as gg
from glassgrad._core.tensor import Tensor
from glassgrad.sparse._creation import sparse_coo_tensor


class _SparseType(type):
    dtype: gg.dtype

    def __call__(cls, *parts: Any) -> Tensor:
        if parts and isinstance(parts[0], Tensor):
            return sparse_coo_tensor(*parts)
        size = parts[0] if len(parts) == 1 and isinstance(parts[0], Sequence) else parts or (0,)
        return sparse_coo_tensor(size, dtype=cls.dtype)

    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, Tensor) and value.is_sparse and value.dtype is cls.dtype


class FloatTensor(metaclass=_SparseType):
    """The old spelling of `sparse_coo_tensor`: indices, values and a size, or only sizes."""

    dtype = gg.float32


class DoubleTensor(metaclass=_SparseType):
    """`FloatTensor` for float64."""

    dtype = gg.float64


class HalfTensor(metaclass=_SparseType):
    """`FloatTensor` for float16."""

    dtype = gg.float16


class LongTensor(metaclass=_SparseType):
    """`FloatTensor` for int64."""

    dtype = gg.int64
