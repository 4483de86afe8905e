"""Rearrangements of channels and pixels. The derivative of each is its inverse."""

from __future__ import annotations

from glassgrad._core.forms import Result, as_image
from glassgrad._core.types import Array, Backend, Shape, Shaped
from glassgrad._table.declare import LINEAR, op, sample


def _check_shuffle(name: str, ndim: int, what: str, factor: int) -> None:
    if ndim < 3:
        raise RuntimeError(f"{name} expects input to have at least 3 dimensions, but got {ndim}")
    if factor <= 0:
        raise RuntimeError(f"{name} expects a positive {what}, but got {factor}")


def _check_divisible(name: str, what: str, size: int, divisor: int) -> None:
    if size % divisor:
        raise RuntimeError(f"{name} expects {what} to be divisible by {divisor}, but it is {size}")


def _shuffled(self: Shaped, upscale_factor: int) -> Shape:
    r = upscale_factor
    _check_shuffle("pixel_shuffle", self.ndim, "upscale_factor", r)
    *batch, channels, height, width = self.shape
    _check_divisible("pixel_shuffle", "the number of channels", channels, r * r)
    return (*batch, channels // (r * r), height * r, width * r)


def _unshuffled(self: Shaped, downscale_factor: int) -> Shape:
    r = downscale_factor
    _check_shuffle("pixel_unshuffle", self.ndim, "downscale_factor", r)
    *batch, channels, height, width = self.shape
    _check_divisible("pixel_unshuffle", "height", height, r)
    _check_divisible("pixel_unshuffle", "width", width, r)
    return (*batch, channels * r * r, height // r, width // r)


def _grouped(self: Shaped, groups: int) -> Shape:
    _check_shuffle("channel_shuffle", self.ndim, "number of groups", groups)
    _check_divisible("channel_shuffle", "the number of channels", self.shape[1], groups)
    return self.shape


@op(
    "PixelShuffleBackward0",
    self=lambda ops, grad, upscale_factor: ops.pixel_unshuffle(grad, upscale_factor),
    form=Result(_shuffled, layout=as_image),
    jvp=LINEAR,
    method=False,
    samples=[sample((2, 4, 1, 2), upscale_factor=2)],
)
def pixel_shuffle(xp: Backend, self: Array, upscale_factor: int) -> Array:
    """Rearrange (..., C · r², H, W) into (..., C, H · r, W · r)."""
    r, shape = upscale_factor, _shuffled(self, upscale_factor)
    blocks = self.reshape(*shape[:-2], r, r, *self.shape[-2:])
    return xp.moveaxis(blocks, (-4, -3), (-3, -1)).reshape(shape)


@op(
    "PixelUnshuffleBackward0",
    self=lambda ops, grad, downscale_factor: ops.pixel_shuffle(grad, downscale_factor),
    form=Result(_unshuffled, layout=as_image),
    jvp=LINEAR,
    method=False,
    samples=[sample((2, 2, 4), downscale_factor=2)],
)
def pixel_unshuffle(xp: Backend, self: Array, downscale_factor: int) -> Array:
    """Rearrange (..., C, H · r, W · r) into (..., C · r², H, W)."""
    r, shape = downscale_factor, _unshuffled(self, downscale_factor)
    blocks = self.reshape(*self.shape[:-2], shape[-2], r, shape[-1], r)
    return xp.moveaxis(blocks, (-3, -1), (-4, -3)).reshape(shape)


@op(
    "ChannelShuffleBackward0",
    self=lambda ops, grad, groups: ops.channel_shuffle(grad, grad.shape[1] // groups or 1),
    form=Result(_grouped, layout=as_image),
    jvp=LINEAR,
    method=False,
    samples=[sample((2, 6, 2), groups=2)],
)
def channel_shuffle(xp: Backend, self: Array, groups: int) -> Array:
    """Interleave `groups` groups of the channels of (N, C, ...)."""
    batch, channels, *rest = _grouped(self, groups)
    return self.reshape(batch, groups, channels // groups, *rest).swapaxes(1, 2).reshape(self.shape)
