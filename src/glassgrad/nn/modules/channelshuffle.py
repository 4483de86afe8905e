"""A layer that mixes groups of channels."""

from __future__ import annotations

from glassgrad._core.tensor import Tensor
from glassgrad.nn import functional as F
from glassgrad.nn.modules.module import Module
from glassgrad.nn.modules.utils import _settings

__all__ = ["ChannelShuffle"]


class ChannelShuffle(Module):
    """Interleaves `groups` groups of channels."""

    def __init__(self, groups: int) -> None:
        super().__init__()
        self.groups = groups

    def forward(self, input: Tensor) -> Tensor:
        return F.channel_shuffle(input, self.groups)

    def extra_repr(self) -> str:
        return _settings(self, "groups")
