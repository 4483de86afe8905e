"""`ops`, through which a formula calls table ops: on arrays, or on tensors under `create_graph`."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from glassgrad._core.devices import backend_of
from glassgrad._core.dtypes import dtype_of
from glassgrad._core.layout import reshaped_strides
from glassgrad._core.tensor import Tensor, wrap
from glassgrad._core.types import Array, Backend, Shape
from glassgrad._graph.node import Edges, Node, Unpack
from glassgrad._graph.regions import Region
from glassgrad._graph.saved import constant
from glassgrad._kernels import copies
from glassgrad._kernels.elementwise import THRESHOLD, try_compiled
from glassgrad._ops.operation import OPS, Op, parameters_of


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

    on_arrays = True

    def __init__(self, xp: Backend, small: bool = False) -> None:
        self.xp = xp
        self.has_kernels = xp is np and not small

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name not in OPS:
            raise AttributeError(f"a formula called ops.{name}, which is not in the op table")
        function = self.__dict__[name] = _on_arrays(OPS[name], self.xp, self.has_kernels)
        return function

    def reshape(self, array: Array, shape: Shape) -> Array:
        if array.size >= THRESHOLD and not array.flags.c_contiguous and -1 not in shape:
            if reshaped_strides(array.shape, array.strides, shape) is None:
                array = copies.copy(array)
        return array.reshape(shape)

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
    body = op.body

    def with_kernel(*args: Any) -> Any:
        if getattr(args[0], "size", 0) >= THRESHOLD:
            defaults = body.__defaults__ or ()
            full = [*args, *defaults[len(defaults) - len(op.parameters) + len(args) :]]
            like: Any = next((full[i] for i in op.operands if hasattr(full[i], "dtype")), None)
            for i in op.operands if like is not None else ():
                if type(full[i]) in (int, float):
                    full[i] = constant(full[i], like.dtype)
            if (result := try_compiled(op.name, *full)) is not None:
                return result
        return body(xp, *args)

    def on_array(first: Any, *args: Any, **kwargs: Any) -> Any:
        # Arithmetic on 0-d arrays gives NumPy scalars, which have no views.
        result = body(
            xp, xp.asarray(first) if isinstance(first, np.generic) else first, *args, **kwargs
        )
        if op.aux:
            return result[: len(op.outputs)] if op.outputs else result[0]
        return result

    if op.elementwise:
        return with_kernel if op.compiled and has_kernels else functools.partial(body, xp)
    return on_array


class TensorOps(_Shared):
    """Each table op as its generated function."""

    on_arrays = False

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name not in OPS:
            raise AttributeError(f"a formula called ops.{name}, which is not in the op table")
        function = self.__dict__[name] = OPS[name].function
        return function

    @property
    def public(self) -> Any:
        """The whole package, for a formula that asks for `gg`."""
        return sys.modules["glassgrad"]

    def reshape(self, tensor: Tensor, shape: Shape) -> Tensor:
        return tensor.reshape(shape)

    def conj(self, tensor: Tensor) -> Tensor:
        return tensor.conj()

    def indices(self, host: Array, like: Tensor) -> Tensor:
        return wrap(backend_of(like._array).asarray(host))

    def zeros_like(self, tensor: Tensor) -> Tensor:
        return wrap(backend_of(tensor._array).zeros_like(tensor._array))

    def ones_like(self, tensor: Tensor) -> Tensor:
        return wrap(backend_of(tensor._array).ones_like(tensor._array))

    def zeros(self, shape: Shape, like: Tensor) -> Tensor:
        return wrap(backend_of(like._array).zeros(shape, like._array.dtype))

    def cast(self, tensor: Tensor, like: Tensor) -> Tensor:
        if tensor._array.dtype.kind == "c" and like._array.dtype.kind != "c":
            tensor = tensor.real
        return tensor.to(dtype_of(like._array.dtype))


array_ops = functools.cache(ArrayOps)
HOST_OPS = array_ops(np)
SMALL_OPS = ArrayOps(np, small=True)
TENSOR_OPS = TensorOps()


def compiled_backward(node: Node, grad: Array, wanted: Edges, unpack: Unpack) -> list[Any]:
    """The backward of a large elementwise op: each formula as one compiled kernel."""
    op = node._op
    values = dict(zip(node._argument_names, node._args), grad=grad, ops=HOST_OPS)
    saved = [name for name, _ in node._sources]
    gradients = []
    for (operand, formula), is_wanted in zip(op.formulas.items(), wanted):
        gradient = None
        if is_wanted:
            names = parameters_of(formula)
            for name in names:
                if name not in values:
                    values[name] = unpack(node, saved.index(name))
            if any(name in saved for name in names):
                operands = [values[name] for name in names if name != "ops"]
                gradient = try_compiled(f"{op.name}_grad_{operand}", *operands)
            if gradient is None:
                gradient = formula(*[values[name] for name in names])
        gradients.append(gradient)
    return gradients
