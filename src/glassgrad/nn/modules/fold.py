"""Layers that go between images and their patches."""

from __future__ import annotations

from glassgrad._core.tensor import Tensor
from glassgrad.nn import functional as F
from glassgrad.nn.common_types import Sizes
from glassgrad.nn.modules.module import Module
from glassgrad.nn.modules.utils import _settings

__all__ = ["Fold", "Unfold"]


class Fold(Module):
    """Adds patches (N, C · kernel area, L) up into images (N, C, H, W)."""

    def __init__(
        self,
        output_size: Sizes,
        kernel_size: Sizes,
        dilation: Sizes = 1,
        padding: Sizes = 0,
        stride: Sizes = 1,
    ) -> None:
        super().__init__()
        self.output_size = output_size
        self.kernel_size = kernel_size
        self.dilation = dilation
        self.padding = padding
        self.stride = stride

    def forward(self, input: Tensor) -> Tensor:
        return F.fold(
            input, self.output_size, self.kernel_size, self.dilation, self.padding, self.stride
        )

    def extra_repr(self) -> str:
        return _settings(self, "output_size", "kernel_size", "dilation", "padding", "stride")


class Unfold(Module):
    """Cuts images (N, C, H, W) into patches (N, C · kernel area, L)."""

    def __init__(
        self, kernel_size: Sizes, dilation: Sizes = 1, padding: Sizes = 0, stride: Sizes = 1
    ) -> None:
        super().__init__()
        self.kernel_size = kernel_size
        self.dilation = dilation
        self.padding = padding
        self.stride = stride

    def forward(self, input: Tensor) -> Tensor:
        return F.unfold(input, self.kernel_size, self.dilation, self.padding, self.stride)

    def extra_repr(self) -> str:
        return _settings(self, "kernel_size", "dilation", "padding", "stride")
