"""Rearrangements of channels and pixels. The derivative of each is its inverse."""

from __future__ import annotations

from glassgrad._core.types import Array, Backend
from glassgrad._ops.declare import LINEAR, op, sample


def _check_shuffle(name: str, ndim: int, what: str, factor: int) -> None:
    if ndim < 3:
        raise RuntimeError(f"{name} expects input to have at least 3 dimensions, but got {ndim}")
    if factor <= 0:
        raise RuntimeError(f"{name} expects a positive {what}, but got {factor}")


def _check_divisible(name: str, what: str, size: int, divisor: int) -> None:
    if size % divisor:
        raise RuntimeError(f"{name} expects {what} to be divisible by {divisor}, but it is {size}")


@op(
    "PixelShuffleBackward0",
    self=lambda ops, grad, upscale_factor: ops.pixel_unshuffle(grad, upscale_factor),
    jvp=LINEAR,
    method=False,
    samples=[sample((2, 4, 1, 2), upscale_factor=2)],
)
def pixel_shuffle(xp: Backend, self: Array, upscale_factor: int) -> Array:
    """Rearrange (..., C · r², H, W) into (..., C, H · r, W · r)."""
    r = upscale_factor
    _check_shuffle("pixel_shuffle", self.ndim, "upscale_factor", r)
    *batch, channels, height, width = self.shape
    _check_divisible("pixel_shuffle", "the number of channels", channels, r * r)
    blocks = self.reshape(*batch, channels // (r * r), r, r, height, width)
    blocks = xp.moveaxis(blocks, (-4, -3), (-3, -1))
    return blocks.reshape(*batch, channels // (r * r), height * r, width * r)


@op(
    "PixelUnshuffleBackward0",
    self=lambda ops, grad, downscale_factor: ops.pixel_shuffle(grad, downscale_factor),
    jvp=LINEAR,
    method=False,
    samples=[sample((2, 2, 4), downscale_factor=2)],
)
def pixel_unshuffle(xp: Backend, self: Array, downscale_factor: int) -> Array:
    """Rearrange (..., C, H · r, W · r) into (..., C · r², H, W)."""
    r = downscale_factor
    _check_shuffle("pixel_unshuffle", self.ndim, "downscale_factor", r)
    *batch, channels, height, width = self.shape
    _check_divisible("pixel_unshuffle", "height", height, r)
    _check_divisible("pixel_unshuffle", "width", width, r)
    blocks = self.reshape(*batch, channels, height // r, r, width // r, r)
    blocks = xp.moveaxis(blocks, (-3, -1), (-4, -3))
    return blocks.reshape(*batch, channels * r * r, height // r, width // r)


@op(
    "ChannelShuffleBackward0",
    self=lambda ops, grad, groups: ops.channel_shuffle(grad, grad.shape[1] // groups or 1),
    jvp=LINEAR,
    method=False,
    samples=[sample((2, 6, 2), groups=2)],
)
def channel_shuffle(xp: Backend, self: Array, groups: int) -> Array:
    """Interleave `groups` groups of the channels of (N, C, ...)."""
    _check_shuffle("channel_shuffle", self.ndim, "number of groups", groups)
    batch, channels, *rest = self.shape
    _check_divisible("channel_shuffle", "the number of channels", channels, groups)
    return self.reshape(batch, groups, channels // groups, *rest).swapaxes(1, 2).reshape(self.shape)
