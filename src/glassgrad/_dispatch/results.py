"""What comes out of an op's body: results that are made fit, and errors in PyTorch's words."""

from __future__ import annotations

from collections.abc import Sequence
from opcode import opmap
from types import TracebackType
from typing import Any, cast

import numpy as np

from glassgrad._core.devices import NUMPY, backend_of
from glassgrad._core.dtypes import F32
from glassgrad._core.errors import broadcast_error, reworded_index_error
from glassgrad._core.layout import is_dense
from glassgrad._core.meta import META_BACKEND
from glassgrad._core.sites import IN_LIBRARY
from glassgrad._core.types import Array
from glassgrad._dispatch.forms import laid_out
from glassgrad._dispatch.promotion import Plan
from glassgrad._graph.op import Op
from glassgrad._kernels.buffers import is_pooled
from glassgrad._kernels.conversions import converted

ndarray = np.ndarray


def tidied(op: Op, result: Any, args: Sequence[Any], arrays: list[Any], plan: Plan | None) -> Any:
    """The body's results, each in its declared form and sharing no memory with an input."""
    if len(op.form) == 1:
        result = _fresh(result, op, arrays, plan)
        return laid_out(result, op, 0, args) if result.ndim > 1 else result
    count = len(op.form) - len(op.aux)
    results = [
        array if array is None else laid_out(_fresh(array, op, arrays, plan), op, position, args)
        for position, array in zip(range(count), result or ())
    ]
    if count > 1:
        _separate(results)
    xp = NUMPY if plan is None else plan.xp
    for position in range(count, len(op.form)):
        results.append(laid_out(xp.asarray(result[position]), op, position, args))
    return tuple(results)


def _fresh(result: Any, op: Op, arrays: list[Any], plan: Plan | None) -> Array:
    if type(result) is not ndarray:
        xp = backend_of(result) if hasattr(result, "dtype") else plan.xp if plan else NUMPY
        if xp is META_BACKEND:
            return cast(Array, result)
        result = xp.asarray(result)
    array: Array = result
    if plan is not None and plan.narrow is not None and array.dtype == F32:
        return converted(array, plan.narrow)
    owns_memory = array.base is None or is_pooled(array)
    if not owns_memory and not is_dense(array.shape, array.strides, array.itemsize):
        return array.copy()
    for position in op.tensors:
        given = arrays[position]
        for other in given if type(given) is list else (given,):
            if other is array or (
                not owns_memory
                and type(other) is type(array)
                and backend_of(array).may_share_memory(other, array)
            ):
                return array.copy(order="K")
    return array if owns_memory or getattr(array.flags, "writeable", True) else array.copy()


def _separate(results: list[Any]) -> None:
    for i, result in enumerate(results):
        earlier = () if result is None else (other for other in results[:i] if other is not None)
        if any(backend_of(result).may_share_memory(result, other) for other in earlier):
            results[i] = result.copy(order="K")


def explained(op: Op, error: Exception, arrays: Sequence[Any]) -> Exception:
    """What to raise for a ValueError or an IndexError from the body."""
    if isinstance(error, np.exceptions.AxisError):
        return IndexError(f"Dimension out of range in {op.name}: {error}")
    if isinstance(error, IndexError):
        return reworded_index_error(error)
    shapes = [arrays[i].shape for i in op.tensors if op.elementwise and arrays[i] is not None]
    if mismatch := broadcast_error(shapes):
        return mismatch
    if error.__traceback__ and _raised_by_the_table(error.__traceback__):
        return error
    return RuntimeError(f"{op.name}: {error}")


def _raised_by_the_table(traceback: TracebackType) -> bool:
    """Whether a `raise` of ours made the error, and so chose its type, rather than NumPy."""
    while traceback.tb_next is not None:
        traceback = traceback.tb_next
    code = traceback.tb_frame.f_code
    return (
        IN_LIBRARY[code.co_filename] is True
        and code.co_code[traceback.tb_lasti] == opmap["RAISE_VARARGS"]
    )
