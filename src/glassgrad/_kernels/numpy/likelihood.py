"""The negative log likelihood of class indices. Classes lie along dim 1, or dim 0 of a vector."""

import numpy as np

from glassgrad._core.devices import NUMPY, backend_of, checked_index
from glassgrad._core.types import Array, Shape
from glassgrad._kernels import copies, reductions


def checked_classes(target: Array, count: int, ignore_index: int) -> tuple[Array, Array]:
    """The classes as int64, with 0 for each that is ignored; and which are ignored."""
    target = target.astype(np.int64, copy=False)
    ignored = target == ignore_index
    classes = backend_of(target).where(ignored, 0, target)
    if backend_of(target) is not NUMPY:
        return checked_index(classes, count, lowest=0), ignored
    # As unsigned numbers, the negative ones are the largest.
    if classes.size and classes.view(np.uint64).max() >= count:
        wrong = target[classes.view(np.uint64) >= count]
        raise IndexError(f"Target {int(wrong[0])} is out of bounds. There are {count} classes.")
    return classes, ignored


def places(classes: Array, shape: Shape) -> tuple[Array, ...]:
    """The index of each item's own class, in scores of this shape."""
    xp = backend_of(classes)
    if len(shape) <= 2:
        return (xp.arange(shape[0]), classes) if len(shape) == 2 else (classes,)
    batch, *positions = xp.meshgrid(*map(xp.arange, classes.shape), indexing="ij", sparse=True)
    return (batch, classes, *positions)


def spread(values: Array, classes: Array, shape: Shape) -> Array:
    """Scores that are zero, but for each item's value at its own class."""
    xp = backend_of(classes)
    result = copies.zeros(shape, values.dtype) if xp is NUMPY else xp.zeros(shape, values.dtype)
    result[places(classes, shape)] = values
    return result


def weighted_loss(
    log_likelihoods: Array, classes: Array, ignored: Array, weight: Array | None, reduction: str
) -> tuple[Array, Array]:
    """The reduced loss, and its derivative by each item's log likelihood."""
    xp, dtype = backend_of(classes), log_likelihoods.dtype
    if xp is NUMPY and weight is None and reduction == "mean" and not np.count_nonzero(ignored):
        count = dtype.type(ignored.size)
        total = reductions.sum(log_likelihoods, tuple(range(ignored.ndim)), False)
        return (0 - total) / count, np.full(ignored.shape, -1 / count)
    slopes = xp.where(
        ignored, dtype.type(0), dtype.type(-1) if weight is None else -weight[classes]
    )
    losses = xp.where(ignored, 0, log_likelihoods * slopes)
    if reduction == "none":
        return losses, slopes
    dims = tuple(range(losses.ndim))
    loss = reductions.sum(losses, dims, False)
    if reduction == "sum":
        return loss, slopes
    total_weight = -reductions.sum(slopes, dims, False)
    return loss / total_weight, xp.where(ignored, 0, slopes / total_weight)
