"""`ops`, through which a formula calls table ops: on arrays, or on tensors under `create_graph`."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from glassgrad._core.devices import backend_of
from glassgrad._core.dtypes import dtype_of
from glassgrad._core.forms import Form, is_large
from glassgrad._core.layout import reshaped_strides
from glassgrad._core.tensor import Tensor, wrap
from glassgrad._core.types import Array, Backend, Shape
from glassgrad._graph.node import Edges, Node, Unpack
from glassgrad._graph.regions import Region
from glassgrad._graph.saved import constant, unpack_array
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
            if reshaped_strides(array.shape, array.strides, tuple(shape)) is None:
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
    body, defaults = op.body, op.body.__defaults__ or ()

    def with_kernel(*args: Any) -> Any:
        if type(args[0]) is np.ndarray and is_large(args[0]):
            full = [*args, *defaults[len(defaults) - len(op.parameters) + len(args) :]]
            for i in op.operands:
                if type(full[i]) is float or type(full[i]) is int:
                    like = next((full[j] for j in op.operands if hasattr(full[j], "dtype")), None)
                    if like is None:
                        return body(xp, *args)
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


def _backward_small(node: Node, grad: Array, wanted: Edges, form: Form) -> Sequence[Any]:
    return node._backward(SMALL_OPS, grad, wanted, unpack_array)


Node._backward_small = _backward_small


def compiled_backward(node: Node, grad: Array, wanted: Edges, unpack: Unpack) -> list[Any]:
    """The backward of a large elementwise op: each formula as one compiled kernel."""
    values = [grad, HOST_OPS, *node._args]
    first_saved = len(values)
    values += [None] * len(node._sources)
    gradients = []
    for (kernel, formula, places), is_wanted in zip(_recipes(node._op), wanted):
        gradient = None
        if is_wanted:
            operands = []
            for place in places:
                if place >= first_saved and values[place] is None:
                    values[place] = unpack(node, place - first_saved)
                if place != 1:
                    operands.append(values[place])
            gradient = try_compiled(kernel, *operands) if kernel else None
            if gradient is None:
                gradient = formula(*[values[place] for place in places])
        gradients.append(gradient)
    return gradients


@functools.cache
def _recipes(op: Op) -> list[tuple[str | None, Any, list[int]]]:
    """For each formula: its kernel, itself, and where `compiled_backward` has its arguments."""
    saved = [name for name, _ in op.node._sources]
    names = ["grad", "ops", *op.node._argument_names, *saved]
    recipes = []
    for operand, formula in op.formulas.items():
        asked = parameters_of(formula)
        kernel = f"{op.name}_grad_{operand}" if set(asked) & set(saved) else None
        recipes.append((kernel, formula, [names.index(name) for name in asked]))
    return recipes
