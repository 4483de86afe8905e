"""Applies the rules that an op declares for its results: on the meta device, and to real ones."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Sequence
from typing import Any

import numpy as np

from glassgrad._core.forms import Form, Rule
from glassgrad._core.layout import strides_in_order
from glassgrad._core.meta import meta_array
from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Array, Shape
from glassgrad._dispatch.promotion import Plan
from glassgrad._graph.op import Op
from glassgrad._kernels import copies

_asked_by = functools.cache(lambda rule: tuple(inspect.signature(rule).parameters))


def _readable(op: Op, args: Sequence[Any]) -> dict[str, Any]:
    """What the rules may ask for."""
    values = dict(zip(op.parameters, args))
    operands: list[Array] = []
    for position in op.tensors:
        given = args[position]
        parts = given if position in op.sequences and given is not None else (given,)
        arrays = [part._array if isinstance(part, Tensor) else part for part in parts]
        operands += [array for array in arrays if hasattr(array, "strides")]
        values[op.parameters[position]] = arrays if parts is given else arrays[0]
    values["operands"] = operands
    return values


def _apply(rule: Rule, values: dict[str, Any]) -> Any:
    return rule(*[values[name] for name in _asked_by(rule)])


def forms_of(op: Op, args: Sequence[Any], plan: Plan | None) -> list[Form | None]:
    """The form of each result, from those of the arguments."""
    values = _readable(op, args)
    forms: list[Form | None] = []
    if plan is not None and plan.dtype is not None:
        computed = plan.dtype
    else:
        computed = values["operands"][0].dtype if values["operands"] else None
    for position, result in enumerate(op.form):
        is_aux = position >= len(op.form) - len(op.aux)
        values["computed"] = computed if is_aux or plan is None else plan.narrow or computed
        shape = _apply(result.shape, values)
        if shape is None:
            forms.append(None)
            continue
        values["result_shape"] = shape = tuple(shape)
        dtype = values["computed"] if result.dtype is None else result.dtype
        dtype = _apply(dtype, values) if inspect.isfunction(dtype) else np.dtype(dtype)
        order = _apply(result.layout, values)
        # A factory's rule gives the strides themselves, as they may leave gaps.
        strides = strides_in_order(shape, order) if op.tensors else order
        forms.append(Form(shape, strides, dtype))
    return forms


def on_meta(op: Op, args: Sequence[Any], plan: Plan | None) -> Any:
    """What the body would return, with no values."""
    try:
        forms = forms_of(op, args, plan)
    except NotImplementedError as error:
        raise NotImplementedError(f"{op.name} cannot run on meta tensors: {error}") from None
    arrays = [form and meta_array(form.shape, form.dtype, form.strides) for form in forms]
    return arrays[0] if len(arrays) == 1 else tuple(arrays)


def laid_out(result: Array, op: Op, position: int, args: Sequence[Any]) -> Array:
    """Result `position` of `op` in its declared layout: itself, or else a copy."""
    if result.flags.c_contiguous and (op.gives_rows or result.ndim < 2):
        return result
    if result.flags.c_contiguous and op.keeps_rows and not op.sequences:
        for at in op.tensors:
            if isinstance(args[at], Tensor) and not args[at]._array.flags.c_contiguous:
                break
        else:
            return result
    values = _readable(op, args)
    values["result_shape"] = result.shape
    order = _apply(op.form[position].layout, values)
    return result if result.transpose(order).flags.c_contiguous else copies.in_order(result, order)


def order_by(rule: Rule, tensor: Tensor) -> Shape:
    """The order that a layout rule gives to a result of the shape of its one operand."""
    order: Shape = _apply(rule, {"operands": [tensor._array], "result_shape": tensor._sizes})
    return order


def lies_in_order(tensor: Tensor, order: Shape) -> bool:
    return bool(tensor._array.transpose(order).flags.c_contiguous)
