"""Layers that normalise each channel of each sample."""

from __future__ import annotations

from glassgrad._core.devices import DeviceLike
from glassgrad._core.errors import warn_at_user
from glassgrad._core.tensor import Tensor
from glassgrad.nn import functional as F
from glassgrad.nn.common_types import DTypeLike
from glassgrad.nn.modules.batchnorm import _LazyNormBase, _NormBase

__all__ = [
    "InstanceNorm1d",
    "InstanceNorm2d",
    "InstanceNorm3d",
    "LazyInstanceNorm1d",
    "LazyInstanceNorm2d",
    "LazyInstanceNorm3d",
]


class _InstanceNorm(_NormBase):
    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = False,
        track_running_stats: bool = False,
        device: DeviceLike = None,
        dtype: DTypeLike = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(
            num_features, eps, momentum, affine, track_running_stats, device, dtype, bias=bias
        )

    def _channel_dim(self, input: Tensor) -> int:
        return input.ndim - self._input_ranks[0]

    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        dim = self._channel_dim(input)
        if input.shape[dim] != self.num_features:
            problem = (
                f"expected input's size at dim={dim} to match num_features "
                f"({self.num_features}), but got: {input.shape[dim]}."
            )
            if self.affine:
                raise ValueError(problem)
            warn_at_user(problem, UserWarning)
        from_input = self.training or not self.track_running_stats
        batch = input if dim else input.unsqueeze(0)
        output = F.instance_norm(
            batch, self.running_mean, self.running_var, self.weight, self.bias, from_input,
            self.momentum or 0.0, self.eps,
        )  # fmt: skip
        return output if dim else output.squeeze(0)


class InstanceNorm1d(_InstanceNorm):
    """Normalises each channel of each sample of (N, C, L) over its positions."""

    _input_ranks = (2, 3)


class InstanceNorm2d(_InstanceNorm):
    """Normalises each channel of each sample of (N, C, H, W) over its positions."""

    _input_ranks = (3, 4)


class InstanceNorm3d(_InstanceNorm):
    """Normalises each channel of each sample of (N, C, D, H, W) over its positions."""

    _input_ranks = (4, 5)


class LazyInstanceNorm1d(_LazyNormBase, _InstanceNorm):
    """The `InstanceNorm1d` that takes `num_features` from its first input."""

    cls_to_become = InstanceNorm1d
    _input_ranks = InstanceNorm1d._input_ranks


class LazyInstanceNorm2d(_LazyNormBase, _InstanceNorm):
    """The `InstanceNorm2d` that takes `num_features` from its first input."""

    cls_to_become = InstanceNorm2d
    _input_ranks = InstanceNorm2d._input_ranks


class LazyInstanceNorm3d(_LazyNormBase, _InstanceNorm):
    """The `InstanceNorm3d` that takes `num_features` from its first input."""

    cls_to_become = InstanceNorm3d
    _input_ranks = InstanceNorm3d._input_ranks
