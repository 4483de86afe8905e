"""Forms: everything about a tensor but its values. Each op declares those of its results.

A result that is no view has no gaps, so its strides follow from the order of its dimensions in
memory. The layouts here are the rules for that order.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, NoReturn, TypeAlias

from glassgrad._core import layout
from glassgrad._core.errors import broadcast_shape
from glassgrad._core.types import NumpyDtype, Shape, Shaped

# A rule's parameters name what it reads: any of the op's, `operands` for all of its tensors,
# `computed` for the dtype that it computes in and, in a layout, `result_shape`.
Rule: TypeAlias = Callable[..., Any]


class Form(NamedTuple):
    shape: Shape
    strides: Shape  # in elements
    dtype: NumpyDtype


def by_values() -> NoReturn:
    """The rule for a shape that the operands' values decide."""
    raise NotImplementedError("its result's shape depends on the values of its inputs")


def broadcast(operands: Sequence[Shaped]) -> Shape:
    return broadcast_shape([operand.shape for operand in operands])


def like_first(operands: Sequence[Shaped]) -> Shape:
    return operands[0].shape


def rows(result_shape: Shape) -> Shape:
    """The last dimension is innermost."""
    return tuple(range(len(result_shape)))


def columns(result_shape: Shape) -> Shape:
    """Each matrix lies column by column, as LAPACK leaves it."""
    order = rows(result_shape)
    return (*order[:-2], *order[:-3:-1])


def as_operands(result_shape: Shape, operands: Sequence[Shaped]) -> Shape:
    """Of two dimensions, the first operand that moves along both decides which is inside."""
    return _agreed(result_shape, tuple([(each.shape, each.strides) for each in operands]))


def as_first(operands: Sequence[Shaped]) -> Shape:
    """The order of the first tensor, which a copy of it keeps."""
    return as_operands(operands[0].shape, operands[:1])


def as_image(result_shape: Shape, operands: Sequence[Shaped]) -> Shape:
    """Channels last if the first tensor has them last, and otherwise rows."""
    return image_order(result_shape, has_channels_last(operands[0]))


def image_order(shape: Shape, channels_last: bool) -> Shape:
    return (0, *range(2, len(shape)), 1) if channels_last and len(shape) > 3 else rows(shape)


def has_channels_last(image: Shaped) -> bool:
    """Whether a batch of images or volumes, gaps or no gaps, has its channels innermost."""
    shape, strides = image.shape, image.strides
    if len(shape) not in (4, 5) or 0 in shape or shape[1] == 1 or max(shape[2:]) == 1:
        return False
    reach = 1
    for dim in (1, *range(len(shape) - 1, 1, -1), 0):
        if shape[dim] > 1:
            if strides[dim] < reach:
                return False
            reach = strides[dim] * shape[dim]
    return True


@functools.lru_cache(4096)
def _agreed(shape: Shape, layouts: tuple[tuple[Shape, Shape], ...]) -> Shape:
    return layout.agreed_order(shape, [layout.broadcast_strides(*each, shape) for each in layouts])


class Result(NamedTuple):
    """The rules for one result of an op. A shape of None means that there is no such result."""

    shape: Rule
    # A NumPy dtype, or a rule. By default, the one that the op computes in.
    dtype: Any = None
    layout: Rule = rows
