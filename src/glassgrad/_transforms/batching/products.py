"""Batching rules for matrix products, linear layers and convolutions."""

from __future__ import annotations

import math
from typing import Any

from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Shape
from glassgrad._dispatch.namespaces import TENSOR_OPS as ops
from glassgrad._graph.op import Op
from glassgrad._transforms.batching.rules import Batch, reshaped, rule


def _products(first: Tensor, second: Tensor) -> Any:
    """Of two batches of matrices."""
    if first._sizes[2] == second._sizes[1] == 1 and first.dtype is second.dtype:
        return ops.mul(first, second)
    return ops.bmm(first, second)


def _as_rows(batch: Batch, x: Tensor) -> Tensor:
    """For each slice, a matrix of the vectors along its last dimension."""
    return reshaped(batch.lift(x), (batch.size, math.prod(x._sizes[:-1]), x._sizes[-1]))


def _times(batch: Batch, x: Tensor, matrix: Tensor) -> Tensor:
    """`x @ matrix`, where `x` has any number of dimensions."""
    *leading, width = x._sizes
    if batch.has(matrix):
        result = _products(_as_rows(batch, x), batch.lift(matrix))
    else:
        result = ops.mm(reshaped(batch.lift(x), (batch.size * math.prod(leading), width)), matrix)
    return reshaped(result, (batch.size, *leading, matrix._sizes[1]))


@rule("mm")
def _mm(batch: Batch, op: Op, x: Tensor, matrix: Tensor) -> Any:
    return _times(batch, x, matrix) if x.ndim == matrix.ndim == 2 else NotImplemented


@rule("matmul")
def _matmul(batch: Batch, op: Op, x: Tensor, y: Tensor) -> Any:
    if x.ndim and y.ndim == 2:
        return _times(batch, x, y)
    if x.ndim < 2 or y.ndim < 2:
        return NotImplemented
    ndim = max(x.ndim, y.ndim)
    return op.function(batch.aligned(x, ndim), batch.aligned(y, ndim))


@rule("addmm")
def _addmm(batch: Batch, op: Op, x: Tensor, a: Tensor, b: Tensor, beta: Any, alpha: Any) -> Any:
    if not a.ndim == b.ndim == 2 or x.ndim > 2 or x.dtype is not a.dtype or beta == 0:
        return NotImplemented
    product = _times(batch, a, b) if batch.has(a, b) else batch.lift(ops.mm(a, b))
    x = ops.expand(batch.aligned(x, 2), product._sizes)
    return (product if alpha == 1 else product * alpha) + (x if beta == 1 else x * beta)


@rule("mv")
def _mv(batch: Batch, op: Op, matrix: Tensor, vector: Tensor) -> Any:
    if matrix.ndim != 2 or vector.ndim != 1:
        return NotImplemented
    if not batch.has(matrix):
        return ops.linear_without_bias(batch.lift(vector), matrix)
    if not batch.has(vector):
        return batch.parted(ops.mv(batch.merged(matrix), vector))
    columns = ops.bmm(batch.lift(matrix), ops.unsqueeze(batch.lift(vector), 2))
    return reshaped(columns, columns._sizes[:2])


@rule("dot")
def _dot(batch: Batch, op: Op, x: Tensor, y: Tensor) -> Any:
    if x.ndim != 1 or x._sizes != y._sizes or x.dtype is not y.dtype:
        return NotImplemented
    if not batch.has(x):
        x, y = y, x
    if not batch.has(y):
        return ops.mv(batch.lift(x), y)
    product = ops.bmm(ops.unsqueeze(batch.lift(x), 1), ops.unsqueeze(batch.lift(y), 2))
    return reshaped(product, (batch.size,))


@rule("bmm")
def _bmm(batch: Batch, op: Op, x: Tensor, y: Tensor) -> Any:
    return batch.parted(ops.bmm(batch.merged(x), batch.merged(y)))


@rule("linear_without_bias")
def _linear(batch: Batch, op: Op, x: Tensor, weight: Tensor) -> Any:
    if not batch.has(weight):
        return ops.linear_without_bias(batch.lift(x), weight)
    result = _products(_as_rows(batch, x), ops.transpose(batch.lift(weight), 1, 2))
    return reshaped(result, (batch.size, *x._sizes[:-1], weight._sizes[0]))


@rule("linear_with_bias")
def _affine(batch: Batch, op: Op, bias: Tensor, x: Tensor, weight: Tensor) -> Any:
    if not batch.has(bias, weight):
        return op.function(bias, batch.lift(x), weight)
    if bias.dtype is not x.dtype or bias._sizes != weight._sizes[:1]:
        return NotImplemented
    if x.itemsize == 2 and x.dtype is weight.dtype and x.is_floating_point():
        # The op rounds only once, after it has added the bias.
        rows, columns = _as_rows(batch, x).float(), ops.transpose(batch.lift(weight), 1, 2).float()
        total = ops.add(ops.bmm(rows, columns), batch.aligned(bias, 2)).to(x.dtype)
        return reshaped(total, (batch.size, *x._sizes[:-1], weight._sizes[0]))
    if batch.has(x, weight):
        product = _linear(batch, op, x, weight)
    else:
        product = ops.linear_without_bias(x, weight)
    return ops.add(product, batch.aligned(bias, x.ndim))


@rule("linear_backward")
def _linear_backward(
    batch: Batch, op: Op, grad: Tensor, x: Tensor | None, weight: Tensor | None, with_bias: bool
) -> Any:
    rows = _as_rows(batch, grad)
    return (
        ops.sum(rows, (1,), False) if with_bias else None,
        None if weight is None else _times(batch, grad, weight),
        None if x is None else _products(ops.transpose(rows, 1, 2), _as_rows(batch, x)),
    )


def as_groups(batch: Batch, images: Tensor) -> Tensor:
    """One batch of images, with the channels of every slice side by side."""
    count, channels, *size = images._sizes
    return reshaped(ops.transpose(batch.lift(images), 0, 1), (count, batch.size * channels, *size))


def _from_groups(batch: Batch, images: Tensor) -> Any:
    count, channels, *size = images._sizes
    apart = reshaped(images, (count, batch.size, channels // batch.size, *size))
    return ops.transpose(apart, 0, 1)


@rule("convolve", "convolve_transposed")
def _convolve(
    batch: Batch,
    op: Any,
    images: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    size: Shape,
    sliding: Any,
    groups: int,
) -> Any:
    convolve = getattr(op, "function", op)
    if not batch.has(weight, bias):
        return batch.parted(convolve(batch.merged(images), weight, bias, size, sliding, groups))
    weight, bias = batch.merged(weight), None if bias is None else batch.merged(bias)
    result = convolve(as_groups(batch, images), weight, bias, size, sliding, groups * batch.size)
    return _from_groups(batch, result)


@rule("convolve_for_weight")
def _convolve_for_weight(
    batch: Batch, op: Op, images: Tensor, grad: Tensor, kernel: Shape, sliding: Any, groups: int
) -> Any:
    both = as_groups(batch, images), as_groups(batch, grad)
    return batch.parted(ops.convolve_for_weight(*both, kernel, sliding, groups * batch.size))


@rule("convolve_backward")
def _convolve_backward(
    batch: Batch,
    op: Op,
    grad: Tensor,
    images: Tensor | None,
    weight: Tensor | None,
    images_shape: Shape,
    filters_shape: Shape,
    sliding: Any,
    groups: int,
    with_bias: bool,
) -> Any:
    to_images = to_weight = to_bias = None
    if weight is not None:
        to_images = _convolve(
            batch, ops.convolve_transposed, grad, weight, None, images_shape[2:], sliding, groups
        )
    if images is not None:
        kernel = filters_shape[2:]
        to_weight = _convolve_for_weight(batch, op, images, grad, kernel, sliding, groups)
    if with_bias:
        to_bias = ops.sum(batch.lift(grad), (1, *range(3, grad.ndim + 1)), False)
    return to_images, to_weight, to_bias
