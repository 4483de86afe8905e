"""`ops`, through which a formula calls table ops: on bare arrays, or on tensors in the stream."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from glassgrad._core.devices import NUMPY
from glassgrad._core.layout import contiguous_strides, reshaped_strides
from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Array, Backend, Shape
from glassgrad._dispatch.launches import device_kernel, kernel_of, on_arrays
from glassgrad._graph.op import OPS, Op
from glassgrad._graph.regions import Region
from glassgrad._kernels import copies
from glassgrad._kernels.scatter import Along, along

_INDEX = np.dtype(np.int64)


class _Shared:
    def scattered(self, values: Any, shape: Shape, index: Any) -> Region:
        """The gradient that is zero but for `values`, added at `index`."""
        return Region(values, (), None, index if isinstance(index, tuple) else (index,))

    def restore_dims(self, value: Any, shape: Shape, dims: Sequence[int]) -> Any:
        """A reduction of `shape` over `dims`, with those dimensions back at size 1."""
        kept = tuple([1 if d in dims or d - len(shape) in dims else n for d, n in enumerate(shape)])
        if value.shape == kept or not value.shape:
            return value
        return value.reshape(kept)


class ArrayOps(_Shared):
    """Each table op as its body."""

    on_arrays = first_order = True

    def __init__(self, xp: Backend, has_kernels: bool = True) -> None:
        self.xp = xp
        self.has_kernels = has_kernels and xp is NUMPY

    def __getattr__(self, name: str) -> Callable[..., Array]:
        if name not in OPS:
            raise AttributeError(f"a formula called ops.{name}, which is not in the op table")
        function = self.__dict__[name] = _on_arrays(OPS[name], self.xp, self.has_kernels)
        return function

    def reshape(self, array: Array, shape: Shape) -> Array:
        if not array.flags.c_contiguous and -1 not in shape:
            if reshaped_strides(array.shape, array.strides, tuple(shape)) is None:
                array = copies.copy(array)
        return array.reshape(shape)

    def along(self, index: Array, dim: int) -> tuple[Any, ...]:
        """The index of a `scattered` gradient that lies where `gather` would read."""
        return (Along(index, dim),)

    def is_in_columns(self, matrix: Array) -> bool:
        return bool(matrix.flags.f_contiguous)

    def conj(self, array: Array) -> Array:
        return array.conj() if array.dtype.kind == "c" else array

    def indices(self, host: Array, like: Array) -> Array:
        """A NumPy array of constants, where `like` is."""
        return self.xp.asarray(host)

    def zeros_like(self, array: Array) -> Array:
        return self.xp.zeros_like(array)

    def ones_like(self, array: Array) -> Array:
        return self.xp.ones_like(array)

    def zeros(self, shape: Shape, like: Array) -> Array:
        return self.xp.zeros(shape, like.dtype)

    def cast(self, array: Array, like: Array) -> Array:
        if array.dtype.kind == "c" and like.dtype.kind != "c":
            array = array.real
        return array.astype(like.dtype, copy=False)


def _on_arrays(op: Op, xp: Backend, has_kernels: bool) -> Callable[..., Any]:
    body, defaults = op.body, op.body.__defaults__ or ()

    def on_array(first: Any, *args: Any, **kwargs: Any) -> Any:
        # Arithmetic on 0-d arrays gives NumPy scalars, which have no views.
        return body(
            xp, xp.asarray(first) if isinstance(first, np.generic) else first, *args, **kwargs
        )

    reference = functools.partial(body, xp) if op.elementwise else on_array
    if xp is not NUMPY and op.elementwise:

        def on_device(*args: Any, **kwargs: Any) -> Any:
            result = None if kwargs else device_kernel(op)(*args)
            return reference(*args, **kwargs) if result is None else result

        return on_device
    if not has_kernels or (kernel := kernel_of(op)) is None:
        return reference
    function: Callable[..., Any] = on_arrays(
        kernel, reference, [None] * (len(op.parameters) - len(defaults)) + [*defaults]
    )
    return function


class TensorOps(_Shared):
    """Each table op as its generated function."""

    on_arrays = False

    def __init__(self, first_order: bool) -> None:
        self.first_order = first_order

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name not in OPS:
            raise AttributeError(f"a formula called ops.{name}, which is not in the op table")
        function = self.__dict__[name] = OPS[name].function
        return function

    def reshape(self, tensor: Tensor, shape: Shape) -> Tensor:
        return tensor.reshape(shape)

    def along(self, index: Tensor, dim: int) -> tuple[Any, ...]:
        return along(index, dim, lambda count: self.progression(0, 1, count, _INDEX, index.device))

    def is_in_columns(self, matrix: Tensor) -> bool:
        return matrix.size(0) == 1 or matrix.stride() == (1, matrix.size(0))

    def conj(self, tensor: Tensor) -> Tensor:
        return tensor.conj()

    def indices(self, host: Array, like: Tensor) -> Any:
        return self.from_values(host, host.dtype, like.device)

    def zeros_like(self, tensor: Tensor) -> Any:
        return self._full(tensor._sizes, 0, tensor)

    def ones_like(self, tensor: Tensor) -> Any:
        return self._full(tensor._sizes, 1, tensor)

    def zeros(self, shape: Shape, like: Tensor) -> Any:
        return self._full(tuple(shape), 0, like)

    def _full(self, shape: Shape, value: int, like: Tensor) -> Any:
        return self.filled(shape, contiguous_strides(shape), value, like.dtype._numpy, like.device)

    def cast(self, tensor: Tensor, like: Tensor) -> Tensor:
        return (tensor if like.dtype.is_complex else tensor.real).to(like.dtype)


array_ops = functools.cache(ArrayOps)
HOST_OPS = array_ops(NUMPY)
NUMPY_OPS = ArrayOps(NUMPY, has_kernels=False)
TENSOR_OPS = TensorOps(first_order=False)


FIRST_ORDER_OPS = TensorOps(first_order=True)
