"""For functions made of several ops, whose results must lie otherwise than the last op's does."""

from __future__ import annotations

from glassgrad._core.forms import as_first, as_image, columns, rows
from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Shape
from glassgrad._dispatch.forms import lies_in_order, order_by
from glassgrad._table.generated.conversion import clone


def in_order(tensor: Tensor, order: Shape) -> Tensor:
    """`tensor` itself if its dimensions are nested as in `order`, and otherwise such a copy."""
    return tensor if lies_in_order(tensor, order) else clone(tensor, order)


def in_rows(tensor: Tensor) -> Tensor:
    return in_order(tensor, rows(tensor._sizes))


def in_columns(tensor: Tensor) -> Tensor:
    return in_order(tensor, columns(tensor._sizes))


def in_order_of(model: Tensor, tensor: Tensor) -> Tensor:
    return in_order(tensor, order_by(as_first, model))


def in_format_of(image: Tensor, tensor: Tensor) -> Tensor:
    """With channels last if `image` has them last, and otherwise in rows."""
    return in_order(tensor, order_by(as_image, image))
