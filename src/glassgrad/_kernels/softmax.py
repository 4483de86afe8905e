"""Softmax and log-softmax. `dim` is never negative, and results are C-ordered."""

from glassgrad._core.devices import backend_of
from glassgrad._core.types import Array
from glassgrad._kernels import reductions
from glassgrad._kernels.copies import contiguous
from glassgrad._kernels.gpu import rows
from glassgrad._kernels.kernel import Kernel

SOFTMAX, LOG_SOFTMAX = Kernel("softmax", "softmax"), Kernel("softmax", "log_softmax")
BACKWARD = Kernel("softmax", "softmax_backward")


def softmax(x: Array, dim: int, logs: bool) -> Array:
    """The softmax of `x` along `dim`, or with `logs` its logarithm."""
    result: Array | None = (LOG_SOFTMAX if logs else SOFTMAX).on_arrays(x, dim)
    if result is not None or (result := rows.softmax(dim, logs, x)) is not None:
        return result
    xp = backend_of(x)
    if x.ndim == 0 or x.size == 0:
        return x - x if logs else xp.exp(x - x)
    x = contiguous(x)
    shifted = x - x.max(dim, keepdims=True)
    exps = xp.exp(shifted)
    total = reductions.sum(exps, (dim,), True)
    return xp.subtract(shifted, xp.log(total), shifted) if logs else xp.divide(exps, total, exps)
