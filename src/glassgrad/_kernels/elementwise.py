"""Runs the elementwise kernels that are generated from the op table."""

import functools
from typing import Any

import numpy as np

from glassgrad._core.types import Array
from glassgrad._kernels import compiler, strided
from glassgrad._kernels.strided import FLOATS, THRESHOLD

__all__ = ["THRESHOLD", "try_compiled"]


def try_compiled(name: str, *operands: Any, out: Array | None = None) -> Array | None:
    """Run the compiled kernel `name`, or return None where none applies.

    `name` is an op's, or `OP_grad_OPERAND` for a formula. The result has the operands' memory
    order. `out` may be one of them.
    """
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
    return strided.launch(kernel, arrays, tuple(numbers), dtype, out)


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
