"""Scaled dot-product attention on `[batch, head, position, feature]`, and its gradients, on NumPy.

A mask is added to the scores. A query that sees no key gets an output of zeros.
"""

import numpy as np

from glassgrad._core.devices import NUMPY, backend_of
from glassgrad._core.types import Array
from glassgrad._kernels import copies, products, softmax
from glassgrad._kernels.gpu import rows
from glassgrad._kernels.kernel import Kernel

FORWARD, BACKWARD = Kernel("attention", "attend"), Kernel("attention", "attend_backward")


def forward(
    query: Array, key: Array, value: Array, mask: Array | None, causal: bool, scale: float
) -> Array:
    """`softmax(scale * query @ key.mT + mask) @ value`."""
    return products.on_numpy(_weights(query, key, mask, causal, scale), value)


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
    weights = _weights(query, key, mask, causal, scale)
    grad, query, key, value = map(copies.aligned, (grad, query, key, value))
    changes = grad @ value.swapaxes(2, 3)
    if (fused := rows.softmax(3, False, changes, weights)) is not None:
        changes = fused
        changes *= scale
    else:
        changes -= (weights * changes).sum(3, keepdims=True)
        changes *= weights * scale
    return changes @ key, changes.swapaxes(2, 3) @ query, weights.swapaxes(2, 3) @ grad


def softmax_or_zeros(scores: Array) -> Array:
    """The softmax of each row, or zeros where every score is minus infinity."""
    xp, weights = backend_of(scores), softmax.softmax(scores, scores.ndim - 1, False)
    if xp is not NUMPY or np.isnan(weights[..., :1]).any():
        weights = xp.where((scores == -xp.inf).all(-1, keepdims=True), 0, weights)
    return weights


def _weights(query: Array, key: Array, mask: Array | None, causal: bool, scale: float) -> Array:
    xp = backend_of(query)
    scores = products.on_numpy(query * scale, key.swapaxes(2, 3))
    if mask is not None:
        scores += mask
    if (weights := rows.attention_weights(scores, causal)) is not None:
        return weights
    if causal:
        scores = xp.where(xp.tri(*scores.shape[2:], dtype=bool), scores, -xp.inf)
    return softmax_or_zeros(scores)
