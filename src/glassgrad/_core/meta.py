"""Arrays that have a form and no memory. Views of them are worked out from the strides alone."""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any, NoReturn, cast

import numpy as np

from glassgrad._core import layout
from glassgrad._core.types import Array, Backend, NumpyDtype, Shape


def refuse_to_read(how: str) -> NoReturn:
    raise NotImplementedError(
        f"Cannot copy out of meta tensor; no data! {how} cannot be called on meta tensors. Give a "
        "module memory with to_empty(), or values with load_state_dict(assign=True)."
    )


class MetaArray:
    """Has the attributes of an array, and the methods that the bodies of view ops call."""

    base = None

    def __init__(self, shape: Shape, dtype: NumpyDtype, strides: Shape, offset: int = 0) -> None:
        if len(shape) > layout.MAX_DIMENSIONS:
            raise RuntimeError(f"a tensor has at most {layout.MAX_DIMENSIONS} dimensions")
        self.shape, self.dtype, self.strides = shape, dtype, strides
        self.ndim, self.size, self.itemsize = len(shape), math.prod(shape), dtype.itemsize
        self.nbytes = self.size * self.itemsize
        if self.nbytes > sys.maxsize:
            raise RuntimeError(f"Storage size calculation overflowed with sizes={list(shape)}")
        self.data = SimpleNamespace(ptr=offset)

    def restrided(self, shape: Sequence[int], strides: Sequence[int], offset: int = 0) -> MetaArray:
        """A view that starts `offset` bytes further on."""
        return MetaArray(tuple(shape), self.dtype, tuple(strides), self.data.ptr + offset)

    @property
    def flags(self) -> SimpleNamespace:
        rows = layout.contiguous_strides(self.shape)
        steps = zip(self.shape, self.strides, rows)
        in_rows = not self.size or all(n == 1 or a == b * self.itemsize for n, a, b in steps)
        return SimpleNamespace(c_contiguous=in_rows)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> MetaArray:
        """Only integers, slices, None and a last `...`."""
        shape, strides, offset, dim = [], [], 0, 0
        parts = key if isinstance(key, tuple) else (key,)
        for position, part in enumerate(parts):
            if part is None:
                shape.append(1)
                strides.append(0)
                continue
            if part is ...:
                end = self.ndim - sum(later is not None for later in parts[position + 1 :])
                shape += self.shape[dim:end]
                strides += self.strides[dim:end]
                dim = end
                continue
            picked = range(self.shape[dim])[part]
            if isinstance(picked, range):
                shape.append(len(picked))
                strides.append(self.strides[dim] * picked.step)
                picked = picked.start if picked else 0
            offset += picked * self.strides[dim]
            dim += 1
        return self.restrided((*shape, *self.shape[dim:]), (*strides, *self.strides[dim:]), offset)

    def transpose(self, dims: Sequence[int]) -> MetaArray:
        return self.restrided([self.shape[d] for d in dims], [self.strides[d] for d in dims])

    @property
    def T(self) -> MetaArray:
        return self.transpose(range(self.ndim)[::-1])

    def swapaxes(self, first: int, second: int) -> MetaArray:
        dims = list(range(self.ndim))
        dims[first], dims[second] = dims[second], dims[first]
        return self.transpose(dims)

    def squeeze(self, dims: int | Shape | None = None) -> MetaArray:
        if dims is None:
            dims = tuple(d for d, size in enumerate(self.shape) if size == 1)
        dropped = {d % self.ndim for d in ((dims,) if isinstance(dims, int) else dims)}
        return self.transpose([d for d in range(self.ndim) if d not in dropped])

    def reshape(self, shape: Shape | int) -> MetaArray:
        """Only of a contiguous array."""
        shape = (self.size,) if isinstance(shape, int) else shape
        return self.restrided(shape, [s * self.itemsize for s in layout.contiguous_strides(shape)])

    def view(self, dtype: Any) -> MetaArray:
        dtype, shape, strides = np.dtype(dtype), self.shape, self.strides
        if dtype.itemsize != self.itemsize:
            shape = (*shape[:-1], shape[-1] * self.itemsize // dtype.itemsize)
            strides = (*strides[:-1], dtype.itemsize)
        return MetaArray(shape, dtype, strides, self.data.ptr)

    def __array__(self, *args: Any, **kwargs: Any) -> NoReturn:
        refuse_to_read("numpy()")


def meta_array(shape: Shape, dtype: NumpyDtype, strides: Shape) -> Array:
    """`strides` count elements."""
    return cast(Array, MetaArray(shape, dtype, tuple(step * dtype.itemsize for step in strides)))


def is_meta(array: object) -> bool:
    return type(array) is MetaArray


# The meta device runs no kernel, so its array library is empty.
META_BACKEND = cast(Backend, SimpleNamespace())
