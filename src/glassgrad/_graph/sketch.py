"""A few numbers that stand for a tensor's values, to tell later whether another has the same."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from glassgrad._core.batched import BatchedArray
from glassgrad._core.devices import NUMPY, backend_of, moved
from glassgrad._core.layout import memory_order
from glassgrad._core.meta import is_meta
from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Array, Backend

# Each number stands for a block of at most this many elements. Small tensors have smaller blocks.
_WIDEST = 1024
_FEWEST_BLOCKS = 32
# What stands for a NaN, an infinity or a huge mask value, any of which would drown its block.
_NOT_A_NUMBER, _LARGEST = 7.0, 1e30
# By the size of a real number: well above the differences between two kernels for one op.
_TOLERANCES = {2: 3e-2, 4: 1e-4, 8: 1e-9}


class Sketch:
    """Weighted sums of blocks of elements. Unlike a checksum, it overlooks rounding."""

    __slots__ = ("order", "sums")

    def __init__(self, tensor: Tensor) -> None:
        array = tensor._array
        in_rows = array.flags.c_contiguous
        self.order = None if in_rows else memory_order(array.shape, array.strides)
        self.sums = self._sums_of(array)

    def matches(self, tensor: Tensor) -> bool:
        """Whether `tensor`, which has the same shape, dtype and device, has the same values."""
        then, now = self.sums, self._sums_of(tensor._array)
        if then is None or now is None or (then == now).all():
            return True
        dtype = tensor.dtype
        if dtype._category < 2:
            return False
        tolerance = _TOLERANCES.get(dtype.itemsize // (1 + dtype.is_complex), _TOLERANCES[2])
        then, now = moved(then, NUMPY), moved(now, NUMPY)
        sizes = abs(then)
        # A sum that cancels is off by the rounding of its terms, which are of the usual size.
        usual = np.median(sizes[sizes > 0]) if sizes.any() else 0
        return bool((abs(then - now) <= tolerance * (sizes + usual)).all())

    def _sums_of(self, array: Array) -> Array | None:
        if is_meta(array) or isinstance(array, BatchedArray) or not array.size:
            return None
        xp: Any = backend_of(array)
        flat = (array if self.order is None else array.transpose(self.order)).reshape(-1)
        if flat.dtype.kind not in "fc" or flat.itemsize < 4:
            flat = flat.astype(np.float32 if flat.itemsize < 4 else np.float64)
        with np.errstate(all="ignore"):
            sums = _block_sums(xp, flat)
            if abs(sums).max() < _LARGEST:
                return sums
            return _block_sums(xp, xp.where(abs(flat) < _LARGEST / _WIDEST, flat, _NOT_A_NUMBER))


def _block_sums(xp: Any, flat: Array) -> Array:
    width = min(flat.size // _FEWEST_BLOCKS, _WIDEST)
    if width < 2:
        return flat.copy()
    whole = flat.size - flat.size % width
    blocks, weights = flat[:whole].reshape(-1, width), _weights(xp, flat.dtype)[:width]
    # `vecdot` wakes none of BLAS's threads, which would then spin beside ours.
    sums: Array = np.vecdot(weights, blocks) if xp is np else (blocks * weights).sum(1)
    return sums if whole == flat.size else xp.concatenate([sums, flat[whole:]])


@functools.cache
def _weights(xp: Backend, dtype: Any) -> Array:
    """All different, so that a change of order shows, and none near zero."""
    rng = np.random.default_rng(0)
    return xp.asarray((rng.uniform(1, 2, _WIDEST) * rng.choice([-1, 1], _WIDEST)).astype(dtype))
