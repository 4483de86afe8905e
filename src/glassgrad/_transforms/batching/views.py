"""The view of all the slices that corresponds to a view of one."""

from __future__ import annotations

from typing import Any

from glassgrad._core.layout import span
from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Shape
from glassgrad._graph.op import OPS, Op
from glassgrad._graph.regions import Step

_ON_ANY_SHAPE = ("alias", "view_as_real", "view_as_complex")
_RESHAPING = ("view", "final_view", "squeeze_all", "squeeze_dim", "squeeze_dims")


def whole_view(op: Op, args: tuple[Any, ...], before: Shape, after: Shape, whole: Tensor) -> Tensor:
    """The view of `whole`, for one that takes a slice from the shape `before` to `after`."""
    if op.name == "expand" and len(after) > len(before):
        whole = whole[(slice(None), *[None] * (len(after) - len(before)))]
    step, given = _step(op, args, before, after, whole)
    view: Tensor = step.function(whole, *given)
    return view


def _step(op: Op, args: tuple[Any, ...], before: Shape, after: Shape, whole: Tensor) -> Step:
    name, ndim, size = op.name, len(before), whole._sizes[0]
    if name in _RESHAPING or (not ndim and name != "expand" and name not in _ON_ANY_SHAPE):
        return OPS["view"], ((size, *after),)
    match name:
        case "select" | "sliced" | "unfold":
            return op, (args[0] % ndim + 1, *args[1:])
        case "unsqueeze":
            return op, (args[0] % (ndim + 1) + 1,)
        case "t":
            return OPS["transpose"], (1, ndim)
        case "transpose":
            return op, (args[0] % ndim + 1, args[1] % ndim + 1)
        case "permute":
            return op, ((0, *[dim % ndim + 1 for dim in args[0]]),)
        case "subscript":
            return op, ((slice(None), *args[0]),)
        case "diagonal":
            return op, (args[0], args[1] % ndim + 1, args[2] % ndim + 1)
        case "expand":
            return op, ((size, *after),)
        case "window":
            shape, strides, offset = args
            outer, *inner = whole.stride()
            if whole.is_contiguous() and 0 <= offset <= span(before, tuple(inner)) - span(
                *args[:2]
            ):
                return op, ((size, *shape), (outer, *strides), offset)
    if name in _ON_ANY_SHAPE:
        return op, args
    raise NotImplementedError("no view of all the slices is known for it")
