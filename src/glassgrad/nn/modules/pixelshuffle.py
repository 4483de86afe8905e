"""Layers that trade channels for resolution."""

from __future__ import annotations

from glassgrad._core.tensor import Tensor
from glassgrad.nn import functional as F
from glassgrad.nn.modules.module import Module
from glassgrad.nn.modules.utils import _settings

__all__ = ["PixelShuffle", "PixelUnshuffle"]


class PixelShuffle(Module):
    """Rearranges (..., C · r², H, W) into (..., C, H · r, W · r)."""

    def __init__(self, upscale_factor: int) -> None:
        super().__init__()
        self.upscale_factor = upscale_factor

    def forward(self, input: Tensor) -> Tensor:
        return F.pixel_shuffle(input, self.upscale_factor)

    def extra_repr(self) -> str:
        return _settings(self, "upscale_factor")


class PixelUnshuffle(Module):
    """Rearranges (..., C, H · r, W · r) into (..., C · r², H, W)."""

    def __init__(self, downscale_factor: int) -> None:
        super().__init__()
        self.downscale_factor = downscale_factor

    def forward(self, input: Tensor) -> Tensor:
        return F.pixel_unshuffle(input, self.downscale_factor)

    def extra_repr(self) -> str:
        return _settings(self, "downscale_factor")
