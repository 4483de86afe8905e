"""Runs the elementwise kernels that are generated from the op table."""

import functools
from typing import Any

import numpy as np

from glassgrad._core.types import Array
from glassgrad._kernels import threads
from glassgrad._kernels.native import buffers, compiler, walks
from glassgrad._kernels.native.walks import FLOATS, THRESHOLD

__all__ = ["THRESHOLD", "try_compiled"]

ndarray = np.ndarray


def try_compiled(name: str, *operands: Any, out: Array | None = None) -> Array | None:
    """Run the compiled kernel `name`, or return None where none applies.

    `name` is an op's, or `OP_grad_OPERAND` for a formula. The result has the operands' memory
    order. `out` may be one of them.
    """
    if out is not None:
        return _check_and_launch(name, operands, out)
    key: tuple[Any, ...] = ()
    handles: tuple[int, ...] = ()
    numbers: tuple[float, ...] = ()
    for operand in operands:
        if type(operand) is ndarray and not numbers:
            key += (operand.shape, operand.strides, operand.dtype)
            handles += (id(operand),)
        elif type(operand) is float:
            numbers += (operand,)
        else:
            return _check_and_launch(name, operands, None)
    if (prepared := _prepared(name, key, len(numbers))) is None:
        return _check_and_launch(name, operands, None)
    kernel, dtype, (shape, strides, plan, tiles, size) = prepared
    out = buffers.empty(shape, dtype, strides)
    parts = threads.parts_for(size, walks.GRAIN)
    threads.parallel_for(kernel, tiles, parts, plan, (id(out),) + handles, numbers)
    return out


@functools.lru_cache(maxsize=2048)
def _prepared(name: str, key: tuple[Any, ...], numbers: int) -> tuple[Any, Any, walks.Walk] | None:
    """The launch for arrays of one float dtype, given by layout and dtype, and then numbers."""
    dtypes = key[2::3]
    found = _kernel(name, dtypes[0]) if len(set(dtypes)) == 1 else None
    if found is None or found[1] != "a" * len(dtypes) + "n" * numbers:
        return None
    walk = walks.plan_walk(tuple(zip(key[::3], key[1::3])), None, dtypes[0].itemsize)
    return None if walk is None else (found[0], dtypes[0], walk)


def _check_and_launch(name: str, operands: tuple[Any, ...], out: Array | None) -> Array | None:
    dtype = None
    for operand in operands:
        if type(operand) is np.ndarray and operand.dtype.kind != "b":
            dtype = operand.dtype
            break
    found = None if dtype is None else _kernel(name, dtype)
    if found is None or (out is not None and (type(out) is not np.ndarray or out.dtype != dtype)):
        return None
    kernel, kinds = found
    arrays, numbers = [], []
    for kind, operand in zip(kinds, operands, strict=True):
        if kind == "n":
            if not isinstance(operand, (float, int)) and operand is not None:
                return None
            numbers.append(operand if operand is None else float(operand))
            continue
        if type(operand) is not np.ndarray:
            if not isinstance(operand, np.generic):
                return None
            operand = np.asarray(operand)
        if operand.dtype != (dtype if kind == "a" else bool):
            return None
        arrays.append(operand)
    return walks.launch(kernel, arrays, tuple(numbers), dtype, out)


@functools.cache
def _kernel(name: str, dtype: Any) -> tuple[Any, str] | None:
    generated = compiler.load("generated.elementwise") if dtype in FLOATS else None
    if generated is None or name not in generated.KERNELS:
        return None
    function, kinds = generated.KERNELS[name]
    return compiler.load("strided").mapping(function, kinds, dtype), kinds


def warm_up(dtype: Any) -> None:
    examples = {"a": np.ones(1, dtype), "m": np.ones(1, bool), "n": 1.0}
    for name, (_, kinds) in compiler.load("generated.elementwise").KERNELS.items():
        try_compiled(name, *(examples[kind] for kind in kinds))
