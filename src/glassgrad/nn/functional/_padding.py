"""Padding."""

from __future__ import annotations

import operator
from collections.abc import Sequence

from glassgrad import _api as gg
from glassgrad._core.capacity import check_room
from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Shape
from glassgrad._functions.nn.signatures import by_signature
from glassgrad._functions.orders import in_format_of, in_rows
from glassgrad._kernels.numpy.resampling import padding_map
from glassgrad._table.generated import resampling as table
from glassgrad._table.generated.rearranging import pad_with_number

_OPS = {
    "reflect": (table.reflection_pad1d, table.reflection_pad2d, table.reflection_pad3d),
    "replicate": (table.replication_pad1d, table.replication_pad2d, table.replication_pad3d),
    "circular": (table.resample,) * 3,
}


@by_signature
def _checked_axes(shape: Shape, amounts: Shape, mode: str) -> tuple[tuple[int, int, int], ...]:
    """(size, before, after) for each padded dimension."""
    axes: list[tuple[int, int, int]] = []
    for dim, before, after in zip(reversed(range(len(shape))), amounts[::2], amounts[1::2]):
        size = shape[dim]
        where = f"padding ({before}, {after}) at dimension {dim} of input {list(shape)}"
        if mode == "reflect" and max(before, after) >= size:
            raise RuntimeError(
                "Padding size should be less than the corresponding input dimension, "
                f"but got: {where}"
            )
        if mode == "circular" and max(before, after) > size:
            raise RuntimeError(f"Padding value causes wrapping around more than once: {where}")
        if size == 0 or size + before + after < 1:
            raise RuntimeError(f"The input is too small for {where}")
        axes.insert(0, (size, before, after))
    return tuple(axes)


def pad(
    input: Tensor, pad: Sequence[int], mode: str = "constant", value: float | None = None
) -> Tensor:
    """Add (before, after) elements to each of the last dimensions, the very last first.

    `mode` is "constant", "reflect", "replicate" or "circular". Negative amounts crop.

    >>> from glassgrad import nn
    >>> nn.functional.pad(tensor([[1, 2, 3]]), (2, 1), "reflect")
    tensor([[3, 2, 1, 2, 3, 2]])
    """
    amounts = tuple(map(operator.index, pad))
    if mode == "constant" and amounts and not len(amounts) % 2 and min(amounts) >= 0:
        if value is None and len(amounts) <= 2 * input.ndim:
            return pad_with_number(input, amounts, 0)
    rank, odd = divmod(len(amounts), 2)
    if odd:
        raise RuntimeError(f"Padding length must be divisible by 2, got {list(amounts)}")
    if rank > input.ndim:
        raise RuntimeError(
            "Padding length should be less than or equal to two times the input dimension but "
            f"got padding length {len(amounts)} and input of dimension {input.ndim}"
        )
    if mode == "constant":
        return gg.constant_pad_nd(input, amounts, 0 if value is None else value)
    if mode not in _OPS:
        raise NotImplementedError(f"Unrecognised padding mode {mode}")
    if value:
        raise RuntimeError(f'Padding mode "{mode}" doesn\'t take in value argument')
    if not 1 <= rank <= 3 or input.ndim - rank not in (1, 2):
        raise NotImplementedError(
            f"Padding size {len(amounts)} is not supported for {input.ndim}D input tensor: "
            f'"{mode}" pads 1 to 3 dimensions that follow a channel, or a batch and a channel.'
        )
    axes = _checked_axes(input._sizes, amounts, mode)
    if input.is_cpu:
        check_room((*input._sizes[:-rank], *map(sum, axes)), input.itemsize)
    result = _OPS[mode][rank - 1](input, [padding_map(mode, *axis) for axis in axes])
    if mode == "circular":
        return in_rows(result)
    return in_format_of(input, result) if rank == 3 else result
