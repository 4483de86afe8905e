"""Convolution whose taps read bilinearly at learned offsets."""

from __future__ import annotations

import glassgrad as gg
from glassgrad._core.tensor import Tensor


def convolve(
    input: Tensor,
    weight: Tensor,
    offset: Tensor,
    mask: Tensor,
    bias: Tensor,
    *settings: int,
) -> Tensor:
    """`settings` are two strides, paddings and dilations, two counts of groups, and `use_mask`."""
    strides, paddings, dilations = settings[:2], settings[2:4], settings[4:6]
    groups, offset_groups, use_mask = settings[6:]
    batch, channels, height, width = input.shape
    taps = weight.shape[2] * weight.shape[3]

    def centres(axis: int) -> Tensor:
        """Where each tap reads for each output, before its offset."""
        reach = gg.arange(weight.shape[2 + axis], device=input.device) * dilations[axis]
        room = input.shape[2 + axis] + 2 * paddings[axis] - (len(reach) - 1) * dilations[axis]
        return reach[:, None] + gg.arange(0, room, strides[axis]).to(reach) - paddings[axis]

    down, across = centres(0), centres(1)
    size = (down.shape[1], across.shape[1])
    for name, tensor, count in [("offset", offset, 2), ("mask", mask, 1)][: 1 + use_mask]:
        if tensor.shape != (expected := (batch, count * offset_groups * taps, *size)):
            raise RuntimeError(
                f"{name}.shape is not valid: got {list(tensor.shape)}, expected {list(expected)}"
            )
    if weight.shape[1] * groups != channels:
        raise RuntimeError(f"{groups} groups of {weight.shape[1]} channels cannot read {channels}")

    shifts = offset.unflatten(1, (offset_groups, *weight.shape[2:], 2))
    y = (shifts[:, :, :, :, 0] + down[:, None, :, None]).flatten(2)[:, :, None]
    x = (shifts[:, :, :, :, 1] + across[:, None, :]).flatten(2)[:, :, None]
    pixels = input.flatten(2).unflatten(1, (offset_groups, -1))
    top, left = y.detach().floor(), x.detach().floor()
    read = input.new_zeros(())
    for row, by_row in [(top, top + 1 - y), (top + 1, y - top)]:
        for column, by_column in [(left, left + 1 - x), (left + 1, x - left)]:
            inside = (row >= 0) & (row < height) & (column >= 0) & (column < width)
            index = (row.long() * width + column.long()) * inside
            corner = pixels.gather(3, index.expand(-1, -1, pixels.shape[2], -1))
            read = read + corner.where(inside, 0) * (by_row * by_column)
    if use_mask:
        read = read * mask.reshape(y.shape)
    patches = read.reshape(batch, groups, weight.shape[1] * taps, size[0] * size[1])
    result = weight.flatten(1).unflatten(0, (groups, -1)) @ patches
    return result.reshape(batch, len(weight), *size) + bias[:, None, None]


def gradients(
    grad: Tensor, operands: tuple[Tensor, ...], settings: tuple[int, ...]
) -> tuple[Tensor, ...]:
    input, weight, offset, mask, bias = leaves = [t.detach().requires_grad_() for t in operands]
    with gg.enable_grad():
        result = convolve(input, weight, offset, mask, bias, *settings)
    found = gg.autograd.grad(result, leaves, grad, materialize_grads=True)
    return tuple(found)
