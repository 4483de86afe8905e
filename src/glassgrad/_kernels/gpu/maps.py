"""Elementwise kernels on a GPU: a function of symbols, on arrays of any shapes and strides."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from glassgrad._core.devices import HOST_TYPES, backend_of
from glassgrad._core.dtypes import F64
from glassgrad._core.types import NumpyDtype, Shape
from glassgrad._kernels import compiler
from glassgrad._kernels.gpu import launch

_WORD = np.dtype(np.int64)


class DeviceMap:
    """`function`'s results replace the first `written` arguments, or else are new arrays.

    A call gives the result, a tuple of several, or None if it declines.
    """

    def __init__(self, function: Callable[..., Any], written: int = 0) -> None:
        self._function, self._written = function, written
        self._variants: dict[Any, tuple[launch.Program, list[NumpyDtype]] | None] = {}

    def __call__(self, *args: Any) -> Any:
        kinds = tuple(map(_kind, args))
        if None in kinds or not (arrays := [a for a, k in zip(args, kinds) if k[0] == "array"]):
            return None
        if not launch.takes(arrays[0]) or not compiler.can_build():
            return None
        xp, targets = backend_of(arrays[0]), args[: self._written]
        try:
            shape, order, sizes, steps = _walk(*[(each.shape, each.strides) for each in arrays])
        except ValueError:
            return None
        count, here = math.prod(shape), xp.cuda.Device().id
        if not count or any(target.shape != shape for target in targets):
            return None
        if any(array.device.id != here for array in arrays):
            return None
        if (variant := self._variant(kinds, len(sizes))) is None:
            return None
        program, dtypes = variant
        results = targets or [_empty(xp, shape, order, dtype) for dtype in dtypes]
        dense = [math.prod(sizes[:dim]) for dim in range(len(sizes))]
        own = steps[: len(targets)] or [[n * dtype.itemsize for n in dense] for dtype in dtypes]
        given = [arg for arg, kind in zip(args, kinds) if kind[0] != "fixed"]
        numbers = [step for each in (*own, *steps) for step in each]
        program.launch_for(count, *results, *given, count, *sizes, *numbers)
        return results[0] if len(results) == 1 else tuple(results)

    def can_take(self, *examples: Any) -> bool:
        """Whether it has code for such arguments. Anything with a `dtype` stands for an array."""
        kinds = tuple(map(_kind, examples))
        return None not in kinds and self._variant(kinds, 1) is not None

    def _variant(self, kinds: Any, ndim: int) -> tuple[launch.Program, list[NumpyDtype]] | None:
        if (key := (kinds, ndim)) not in self._variants:
            source = compiler.imported("glassgrad._kernels.gpu.source")
            found = source.write(self._function, self._written, kinds, ndim)
            self._variants[key] = found and (launch.Program(found[0]), found[1])
        return self._variants[key]


def _kind(value: Any) -> Any:
    """What the code depends on, or None for what no kernel takes."""
    if value is None or isinstance(value, (bool, str)):
        return "fixed", value
    if type(value) is float:
        return "number", F64
    if type(value) is int:
        return ("number", _WORD) if -(2**63) <= value < 2**63 else None
    if not isinstance(getattr(value, "dtype", None), np.dtype) or value.dtype.kind == "c":
        return None
    if isinstance(value, HOST_TYPES):
        return ("scalar", value.dtype) if isinstance(value, np.generic) else None
    return "array", value.dtype


@functools.lru_cache(4096)
def _walk(*layouts: tuple[Shape, Shape]) -> tuple[Shape, list[int], list[int], list[list[int]]]:
    """For arrays of these shapes and strides: their common shape, its `_order`, and `_merged`."""
    shape = np.broadcast_shapes(*[own for own, _ in layouts])
    strides = [_spread(*layout, shape) for layout in layouts]
    order = _order(shape, strides)
    return shape, order, *_merged(shape, order, strides)


def _spread(own: Shape, strides: Shape, shape: Shape) -> list[int]:
    kept = [stride if size > 1 else 0 for size, stride in zip(own, strides)]
    return [0] * (len(shape) - len(own)) + kept


def _order(shape: Shape, strides: list[list[int]]) -> list[int]:
    """The dimensions from the outermost, as they lie in the first array that is not broadcast."""
    dims = [dim for dim, size in enumerate(shape) if size > 1]
    model = next((each for each in strides if all(each[dim] for dim in dims)), None)
    ranked = iter(dims if model is None else sorted(dims, key=lambda dim: -abs(model[dim])))
    return [next(ranked) if size > 1 else dim for dim, size in enumerate(shape)]


def _merged(
    shape: Shape, order: list[int], strides: list[list[int]]
) -> tuple[list[int], list[list[int]]]:
    """The sizes and each array's strides, from the innermost, in as few dimensions as can be."""
    sizes: list[int] = []
    steps: list[list[int]] = [[] for _ in strides]
    for dim in (dim for dim in reversed(order) if shape[dim] > 1):
        if sizes and all(own[dim] == kept[-1] * sizes[-1] for own, kept in zip(strides, steps)):
            sizes[-1] *= shape[dim]
            continue
        sizes.append(shape[dim])
        for own, kept in zip(strides, steps):
            kept.append(own[dim])
    return sizes or [1], [kept or [0] for kept in steps]


def _empty(xp: Any, shape: Shape, order: Sequence[int], dtype: NumpyDtype) -> Any:
    array = xp.empty([shape[dim] for dim in order], dtype)
    return array if order == sorted(order) else array.transpose(np.argsort(order).tolist())
