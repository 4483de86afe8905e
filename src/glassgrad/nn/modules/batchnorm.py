"""Layers that normalise each channel over the batch."""

from __future__ import annotations

from typing import Any, ClassVar

from glassgrad import _api as gg
from glassgrad._core.devices import DeviceLike
from glassgrad._core.tensor import Tensor
from glassgrad.nn import functional as F
from glassgrad.nn.common_types import DTypeLike
from glassgrad.nn.modules.lazy import LazyModuleMixin
from glassgrad.nn.modules.module import Module
from glassgrad.nn.modules.normalization import _add_affine, _reset_affine
from glassgrad.nn.modules.utils import _settings
from glassgrad.nn.parameter import (
    UninitializedBuffer,
    UninitializedParameter,
    is_lazy,
)

__all__ = [
    "BatchNorm1d",
    "BatchNorm2d",
    "BatchNorm3d",
    "LazyBatchNorm1d",
    "LazyBatchNorm2d",
    "LazyBatchNorm3d",
]


class _NormBase(Module):
    """The parameters and running statistics of batch and instance normalisation."""

    # Version 2 added `num_batches_tracked`.
    _version = 2
    _input_ranks: ClassVar[tuple[int, ...]]

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        device: DeviceLike = None,
        dtype: DTypeLike = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__()
        self.num_features = num_features
        self.eps = eps
        self.momentum = momentum
        self.affine = affine
        self.track_running_stats = track_running_stats
        _add_affine(self, (num_features,), device, dtype, weight=affine, bias=affine and bias)
        statistics = {
            "running_mean": gg.zeros(num_features, device=device, dtype=dtype),
            "running_var": gg.ones(num_features, device=device, dtype=dtype),
            "num_batches_tracked": gg.tensor(0, device=device),
        }
        for name, buffer in statistics.items():
            self.register_buffer(name, buffer if track_running_stats else None)
        self.reset_parameters()

    def reset_running_stats(self) -> None:
        if self.track_running_stats:
            self.running_mean.zero_()
            self.running_var.fill_(1)
            self.num_batches_tracked.zero_()

    def reset_parameters(self) -> None:
        self.reset_running_stats()
        _reset_affine(self.weight, self.bias)

    def _check_input_dim(self, input: Tensor) -> None:
        if input.ndim not in self._input_ranks:
            expected = " or ".join(f"{rank}D" for rank in self._input_ranks)
            raise ValueError(f"expected {expected} input (got {input.ndim}D input)")

    def _channel_dim(self, input: Tensor) -> int:
        return 1

    def _load_from_state_dict(
        self,
        state_dict: dict[str, Any],
        prefix: str,
        local_metadata: dict[str, Any],
        *args: Any,
        **kwargs: Any,
    ) -> None:
        if self.track_running_stats and local_metadata.get("version", 1) < 2:
            state_dict.setdefault(prefix + "num_batches_tracked", self.num_batches_tracked)
        super()._load_from_state_dict(state_dict, prefix, local_metadata, *args, **kwargs)

    def extra_repr(self) -> str:
        return (
            f"{self.num_features}, {_settings(self, 'eps', 'momentum', 'affine')}, "
            f"bias={self.bias is not None}, {_settings(self, 'track_running_stats')}"
        )


class _BatchNorm(_NormBase):
    """Uses the batch's statistics in training, and their running averages otherwise.

    With `momentum=None` the averages weigh all batches equally.
    """

    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        mean, var, momentum = self.running_mean, self.running_var, self.momentum
        if self.training and not self.track_running_stats:
            mean = var = None
        elif self.training and (count := self.num_batches_tracked) is not None:
            count.add_(1)
            if momentum is None:
                momentum = 1 / float(count)
        from_batch = self.training or (mean is None and var is None)
        return F.batch_norm(
            input, mean, var, self.weight, self.bias, from_batch, momentum or 0.0, self.eps
        )


class _LazyNormBase(LazyModuleMixin, _NormBase):
    def __init__(
        self,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        device: DeviceLike = None,
        dtype: DTypeLike = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(0, eps, momentum, affine, track_running_stats, device, dtype, bias=bias)
        for name, _ in list(self.named_parameters()):
            setattr(self, name, UninitializedParameter(device=device, dtype=dtype))
        if track_running_stats:
            self.running_mean = UninitializedBuffer(device=device, dtype=dtype)
            self.running_var = UninitializedBuffer(device=device, dtype=dtype)

    def reset_parameters(self) -> None:
        if self.num_features and not self.has_uninitialized_params():
            super().reset_parameters()

    def initialize_parameters(self, input: Tensor) -> None:
        self._check_input_dim(input)
        self.num_features = input.shape[self._channel_dim(input)]
        if self.has_uninitialized_params():
            for tensor in (self.weight, self.bias, self.running_mean, self.running_var):
                if is_lazy(tensor):
                    tensor.materialize((self.num_features,))
            self.reset_parameters()


class BatchNorm1d(_BatchNorm):
    """Normalises each channel of (N, C, L) over the batch and all positions."""

    _input_ranks = (2, 3)


class BatchNorm2d(_BatchNorm):
    """Normalises each channel of (N, C, H, W) over the batch and all positions."""

    _input_ranks = (4,)


class BatchNorm3d(_BatchNorm):
    """Normalises each channel of (N, C, D, H, W) over the batch and all positions."""

    _input_ranks = (5,)


class LazyBatchNorm1d(_LazyNormBase, _BatchNorm):
    """The `BatchNorm1d` that takes `num_features` from its first input."""

    cls_to_become = BatchNorm1d
    _input_ranks = BatchNorm1d._input_ranks


class LazyBatchNorm2d(_LazyNormBase, _BatchNorm):
    """The `BatchNorm2d` that takes `num_features` from its first input."""

    cls_to_become = BatchNorm2d
    _input_ranks = BatchNorm2d._input_ranks


class LazyBatchNorm3d(_LazyNormBase, _BatchNorm):
    """The `BatchNorm3d` that takes `num_features` from its first input."""

    cls_to_become = BatchNorm3d
    _input_ranks = BatchNorm3d._input_ranks
