"""Scaled dot-product attention on `[batch, head, position, feature]`, and its gradients.

A mask is added to the scores. A query that sees no key gets an output of zeros.
"""

from typing import Any

import numpy as np

from glassgrad._core.devices import NUMPY, backend_of
from glassgrad._core.layout import memory_order
from glassgrad._core.types import Array, Shape
from glassgrad._kernels import copies, products, softmax, threads
from glassgrad._kernels.native import buffers, compiler
from glassgrad._kernels.numpy import windows

# With fewer queries, as when decoding, most lanes of the fused kernel would be idle.
FEWEST_QUERIES = 6


def forward(
    query: Array, key: Array, value: Array, mask: Array | None, causal: bool, scale: float
) -> Array:
    """`softmax(scale * query @ key.mT + mask) @ value`."""
    cost = _cost(query, key, value, mask)
    if not cost:
        return windows.in_order(
            products.on_numpy(_weights(query, key, mask, causal, scale), value), _order(query)
        )
    compiled = compiler.load("attention")
    output = buffers.empty_in_order((*query.shape[:3], value.shape[3]), query.dtype, _order(query))
    count = query.shape[0] * query.shape[1] * -(-query.shape[2] // compiled.QUERIES)
    _launch(compiled.attend, count, cost, (query, key, value, mask), causal, scale, [output])
    return output


def backward(
    grad: Array,
    query: Array,
    key: Array,
    value: Array,
    mask: Array | None,
    causal: bool,
    scale: float,
) -> tuple[Array, Array, Array]:
    """The gradients of the query, the key and the value."""
    cost = _cost(query, key, value, mask)
    if cost and grad.shape == (*query.shape[:3], value.shape[3]) and products.compilable(grad, key):
        grads = [buffers.empty_in_order(x.shape, x.dtype, _order(x)) for x in (query, key, value)]
        kernel, heads = compiler.load("attention").attend_backward, query.shape[0] * query.shape[1]
        _launch(kernel, heads, cost, (query, key, value, mask), causal, scale, [grad, *grads])
        return grads[0], grads[1], grads[2]
    weights = _weights(query, key, mask, causal, scale)
    grad, query, key, value = map(copies.aligned, (grad, query, key, value))
    changes = grad @ value.swapaxes(2, 3)
    changes -= (weights * changes).sum(3, keepdims=True)
    changes *= weights * scale
    return changes @ key, changes.swapaxes(2, 3) @ query, weights.swapaxes(2, 3) @ grad


def softmax_or_zeros(scores: Array) -> Array:
    """The softmax of each row, or zeros where every score is minus infinity."""
    xp, weights = backend_of(scores), softmax.softmax(scores, scores.ndim - 1, False)
    if xp is not NUMPY or np.isnan(weights[..., :1]).any():
        weights = xp.where((scores == -xp.inf).all(-1, keepdims=True), 0, weights)
    return weights


def warm_up(dtype: Any) -> None:
    operand = np.ones((1, 2, 64, 32), dtype)
    arguments = (operand, operand, operand, None, True, 1.0)
    backward(forward(*arguments), *arguments)


def _weights(query: Array, key: Array, mask: Array | None, causal: bool, scale: float) -> Array:
    xp = backend_of(query)
    scores = products.on_numpy(query * scale, key.swapaxes(2, 3))
    if mask is not None:
        scores += mask
    if causal:
        scores = xp.where(xp.tri(*scores.shape[2:], dtype=bool), scores, -xp.inf)
    return softmax_or_zeros(scores)


def _cost(query: Array, key: Array, value: Array, mask: Array | None) -> int:
    """The number of multiply-adds, or 0 if this is not for the compiled kernel."""
    batch, heads, queries, features = query.shape
    keys, width = value.shape[2:]
    if key.shape != (batch, heads, keys, features) or value.shape[:2] != (batch, heads):
        raise ValueError(f"cannot attend with {query.shape}, {key.shape} and {value.shape}")
    cost: int = batch * heads * queries * keys * (features + width)
    suitable = cost > products.LEAST_COST and queries >= FEWEST_QUERIES and features and width
    return cost if suitable and products.compilable(query, key, value, mask) else 0


def _order(operand: Array) -> Shape | None:
    """A result lies in memory as its operand does, so that joining the heads copies nothing."""
    order = memory_order(operand.shape[:3], operand.strides[:3])
    return None if order == (0, 1, 2) else (*order, 3)


def _launch(
    kernel: Any,
    count: int,
    cost: int,
    operands: tuple[Array, Array, Array, Array | None],
    causal: bool,
    scale: float,
    arrays: list[Array],
) -> None:
    compiled = compiler.load("attention")
    query, key, value, mask = operands
    dtype, keys = query.dtype, key.shape[2]
    if mask is not None:
        mask = np.broadcast_to(mask, (*query.shape[:3], keys))
    parts = min(threads.parts_for(cost, products.GRAIN), count)
    rows = max(key.shape[3], value.shape[3])
    transposes = products.aligned_empty((parts, rows, compiled.QUERIES), dtype)
    tiles = products.aligned_empty((parts, 2, keys, compiled.QUERIES), dtype)
    arrays = [*arrays, products.scratch_for(parts), transposes, tiles]
    threads.parallel_for(
        kernel,
        count,
        parts,
        compiled.routines(dtype),
        (id(query), id(key), id(value), 0 if mask is None else id(mask)),
        (bool(causal), dtype.type(scale), np.finfo(dtype).min),
        tuple(map(id, arrays)),
    )
