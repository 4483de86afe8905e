"""From an op's arguments to the arrays that its body takes: one device, one dtype."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from glassgrad._core import dtypes
from glassgrad._core.batched import BatchedArray
from glassgrad._core.devices import NUMPY, backend_of, device_of, moved
from glassgrad._core.dtypes import DIMENSIONED, F32, F64, NUMBER, ZERO_DIM, dtype_of
from glassgrad._core.errors import mixed_devices
from glassgrad._core.meta import META_BACKEND, is_meta
from glassgrad._core.tensor import Tensor, wrap
from glassgrad._core.types import Array, Backend
from glassgrad._graph.op import MATCHING, TO_FLOAT, UNCHANGED, Op
from glassgrad._graph.saved import NUMBER_TYPES, constant
from glassgrad._kernels.conversions import converted

ndarray = np.ndarray


class Plan:
    """How an op ran, where that was not simply on the CPU in its operands' float32 or float64."""

    # In an op on the GPU, the names of the 0-d operands that are on the CPU.
    on_host: tuple[str, ...] = ()

    def __init__(self, xp: Backend, dtype: Any, narrow: Any = None) -> None:
        self.xp = xp
        self.dtype = dtype  # that the operands were cast to; None if each kept its own
        self.narrow = narrow  # the half-precision dtype that float32 results are rounded to

    def constant(self, number: Any) -> Array:
        array = constant(number, self.dtype or dtypes.dtype_of_number(number)._numpy)
        # CuPy takes a NumPy scalar as a kernel argument, with no transfer.
        return array if self.xp is NUMPY else array[()]

    def placed(self, array: Array) -> Array:
        """A NumPy array in a form that the device's kernels take."""
        return moved(array, self.xp) if array.ndim else array[()]

    def dtype_for(self, dtype: Any, is_operand: bool) -> Any:
        """The dtype in which the body, and so the formulas, see a value of `dtype`."""
        if is_operand and self.dtype is not None:
            return self.dtype
        return F32 if self.narrow is not None and is_half(dtype_of(dtype)) else dtype


def is_half(dtype: dtypes.dtype) -> bool:
    return dtype.itemsize == 2 and dtype.is_floating_point


def ranked_dtype(value: Any) -> tuple[dtypes.dtype, int]:
    if isinstance(value, Tensor):
        return dtype_of(value._array.dtype), DIMENSIONED if value._array.ndim else ZERO_DIM
    return dtypes.dtype_of_number(value), NUMBER


def prepare(op: Op, args: Sequence[Any]) -> tuple[Plan | None, list[Any]]:
    """The plan, which is None in the plain case, and the body's arguments."""
    arrays = list(args)
    operands: list[Any] = []
    indices: list[Any] = []

    def visit(positions: tuple[int, ...], action: Callable[[Any, int], Any]) -> None:
        for position in positions:
            value = arrays[position]
            if position in op.sequences:
                if not isinstance(value, (tuple, list)):
                    name, kind = op.parameters[position], type(value).__name__
                    raise TypeError(
                        f"{op.name}(): argument '{name}' must be tuple of Tensors, not {kind}"
                    )
                gaps = position in op.optional
                arrays[position] = [v if v is None and gaps else action(v, position) for v in value]
            elif value is not None or position not in op.optional:
                arrays[position] = action(value, position)

    def collect(value: Any, position: int) -> Any:
        is_operand = position in op.operands
        if op.elementwise and type(value) is ndarray:
            value = wrap(np.array(value, dtype_of(value.dtype.newbyteorder("="))._numpy))
        if not isinstance(value, Tensor) and not (
            op.elementwise and is_operand and isinstance(value, NUMBER_TYPES)
        ):
            name = op.parameters[position].replace("self", "input")
            raise TypeError(
                f"{op.name}(): argument '{name}' (position {position + 1}) must be Tensor, "
                f"not {type(value).__name__}"
            )
        (operands if is_operand else indices).append(value)
        return value

    visit(op.operands + op.passed, collect)
    plan = plan_for(op, [*map(ranked_dtype, operands)], _backend(op, operands, indices))

    if plan.xp is META_BACKEND:
        plan.on_host = tuple(
            op.parameters[at] for at in op.operands if getattr(args[at], "is_cpu", False)
        )
        return plan, arrays

    def convert(value: Any, position: int) -> Array:
        if not isinstance(value, Tensor):
            if plan.narrow is not None and op.node_name is None:
                value = float(constant(value, plan.narrow))  # compare as the tensor was rounded
            return plan.constant(value)
        array = value._array
        dtype = plan.dtype_for(array.dtype, position in op.operands)
        if plan.xp is not NUMPY and type(array) is ndarray:
            if position in op.operands:
                plan.on_host += (op.parameters[position],)
            return (
                array.astype(dtype)[()]
                if not array.ndim and op.elementwise
                else moved(array.astype(dtype), plan.xp)
            )
        return array if array.dtype is dtype else converted(array, dtype)

    visit(op.operands + op.passed, convert)
    native = plan.xp is NUMPY and (plan.dtype is F32 or plan.dtype is F64)
    plain = native and all(isinstance(v, Tensor) and v._array.dtype is plan.dtype for v in operands)
    return None if plain else plan, arrays


def _backend(op: Op, operands: list[Any], indices: list[Any]) -> Backend:
    arrays = [value._array for value in operands + indices if isinstance(value, Tensor)]
    elsewhere = next((array for array in arrays if type(array) is not ndarray), None)
    if elsewhere is None:
        return NUMPY
    if isinstance(elsewhere, BatchedArray):  # No level has taken the call.
        elsewhere.refuse()
    if op.cpu_only and not is_meta(elsewhere):
        raise NotImplementedError(f"{op.name} has no CUDA kernel. Move its inputs to the CPU.")
    # Indices may stay on the CPU, and so may 0-d operands of elementwise ops.
    for value in operands + indices * op.elementwise:
        if isinstance(value, Tensor) and type(value._array) is ndarray:
            if value._array.ndim or not op.elementwise:
                raise mixed_devices(device_of(elsewhere), "cpu")
    for array in arrays:
        if type(array) not in (ndarray, type(elsewhere)):
            raise mixed_devices(device_of(elsewhere), device_of(array))
    return backend_of(elsewhere)


def plan_for(op: Op, ranked: list[tuple[dtypes.dtype, int]], xp: Backend) -> Plan:
    if not ranked:
        return Plan(xp, None)
    if op.check is not None:
        op.check([dtype for dtype, _ in ranked])
    if op.promote == UNCHANGED:
        for dtype, _ in ranked:
            _check_accepted(op, dtype)
        halves = [dtype._numpy for dtype, _ in ranked if is_half(dtype) and op.widen]
        return Plan(xp, None, halves[0] if halves else None)
    common = dtypes.common_dtype(ranked)
    if op.promote == MATCHING and any(dtype is not ranked[0][0] for dtype, _ in ranked):
        other = next(dtype for dtype, _ in ranked if dtype is not ranked[0][0])
        raise RuntimeError(
            f"{op.name}: expected the operands to have the same dtype, but got "
            f"{ranked[0][0]._title} and {other._title}"
        )
    if op.promote == TO_FLOAT and common._category < 2:
        common = dtypes.get_default_dtype()
    _check_accepted(op, common)
    return Plan(xp, F32, common._numpy) if is_half(common) and op.widen else Plan(xp, common._numpy)


def _check_accepted(op: Op, dtype: dtypes.dtype) -> None:
    if dtype.kind not in op.accepts:
        raise NotImplementedError(f"\"{op.name}\" not implemented for '{dtype._title}'")
