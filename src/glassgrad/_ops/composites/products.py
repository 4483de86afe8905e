"""`matmul`, which picks the product that fits its operands' dimensions."""

from __future__ import annotations

import math

import numpy as np

from glassgrad._core.errors import broadcast_error
from glassgrad._core.tensor import Tensor
from glassgrad._ops.composites.views import reshape, reshape_result
from glassgrad._ops.declare import public
from glassgrad._ops.generated.products import bmm, dot, mm, mv
from glassgrad._ops.generated.views import expand, transpose, unsqueeze


@public(method=True, out=True)
def matmul(input: Tensor, other: Tensor) -> Tensor:
    """Return the matrix product, broadcast over leading dimensions. Either may be a vector."""
    if not isinstance(input, Tensor) or not isinstance(other, Tensor):
        kinds = f"{type(input).__name__} and {type(other).__name__}"
        raise TypeError(f"matmul(): both arguments must be Tensor, not {kinds}")
    left, right = input._array.shape, other._array.shape
    if not left or not right:
        raise RuntimeError(
            "both arguments to matmul need to be at least 1D, but they are "
            f"{len(left)}D and {len(right)}D"
        )
    if len(right) <= 2:
        product = mm if len(right) == 2 else mv
        if len(left) == 2:
            return product(input, other)
        if len(left) == 1:
            return (
                dot(input, other)
                if len(right) == 1
                else reshape_result(mm(unsqueeze(input, 0), other), right[1:])
            )
        rows = reshape(input, (math.prod(left[:-1]), left[-1]))
        return reshape_result(product(rows, other), left[:-1] + right[1:])
    if len(left) == 1:
        return matmul(transpose(other, -1, -2), input)
    if error := broadcast_error([left[:-2], right[:-2]]):
        raise error
    batch = left[:-2] if left[:-2] == right[:-2] else np.broadcast_shapes(left[:-2], right[:-2])
    batches = [
        reshape(expand(factor, batch + shape[-2:]), (math.prod(batch), *shape[-2:]))
        for factor, shape in ((input, left), (other, right))
    ]
    return reshape_result(bmm(*batches), (*batch, left[-2], right[-1]))
