"""Layers that normalise each channel over the batch."""

from __future__ import annotations

import importlib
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
    "SyncBatchNorm",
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
        return self._normalize(input, mean, var, from_batch, momentum or 0.0)

    def _normalize(
        self, input: Tensor, mean: Tensor | None, var: Tensor | None, from_batch: bool, rate: float
    ) -> Tensor:
        return F.batch_norm(input, mean, var, self.weight, self.bias, from_batch, rate, self.eps)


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


class SyncBatchNorm(_BatchNorm):
    """Normalises each channel of (N, C, ...) in training over the batches of all ranks."""

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        process_group: Any = None,
        device: DeviceLike = None,
        dtype: DTypeLike = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(
            num_features, eps, momentum, affine, track_running_stats, device, dtype, bias=bias
        )
        self.process_group = process_group

    def _check_input_dim(self, input: Tensor) -> None:
        if input.ndim < 2:
            raise ValueError(f"expected at least 2D input (got {input.ndim}D input)")

    def _normalize(
        self, input: Tensor, mean: Tensor | None, var: Tensor | None, from_batch: bool, rate: float
    ) -> Tensor:
        dist = importlib.import_module("glassgrad.distributed")  # Few models need it.
        group = self.process_group
        if not (self.training and dist.is_initialized() and dist.get_world_size(group) > 1):
            return super()._normalize(input, mean, var, from_batch, rate)
        if (channels := input.shape[1]) != self.num_features and (self.affine or mean is not None):
            raise RuntimeError(f"Expected {self.num_features} channels, but got {channels}.")
        values = input.to(gg.promote_types(input.dtype, gg.float32))
        dims, shape = (0, *range(2, input.ndim)), (channels, *[1] * (input.ndim - 2))
        sums = values.sum(dims).double()
        sums = gg.cat([sums, sums.new_full((1,), input.numel() // channels)])
        sums = dist.nn.all_reduce(sums, group=group)
        if (count := sums[-1].item()) < 2:
            raise ValueError(
                f"Expected more than 1 value per channel when training, got {count:g} on all ranks"
            )
        batch_mean = (sums[:-1] / count).to(values.dtype)
        centred = values - batch_mean.view(shape)
        squares = dist.nn.all_reduce(centred.square().sum(dims), group=group)
        with gg.no_grad():
            for running, seen in ((mean, batch_mean), (var, squares / (count - 1))):
                if running is not None:
                    running.data.lerp_(seen.to(running.dtype), rate)
        scale = (squares / count + self.eps).rsqrt()
        output = centred * (scale if self.weight is None else scale * self.weight).view(shape)
        normalized: Tensor = output if self.bias is None else output + self.bias.view(shape)
        return normalized.to(input.dtype)

    @classmethod
    def convert_sync_batchnorm(cls, module: Module, process_group: Any = None) -> Module:
        """Replace each batch norm in `module` by one of these, which shares its tensors."""
        result = module
        if isinstance(module, _BatchNorm):
            settings = module.eps, module.momentum, module.affine, module.track_running_stats
            result = cls(module.num_features, *settings, process_group).train(module.training)
            for name in ("weight", "bias", "running_mean", "running_var", "num_batches_tracked"):
                setattr(result, name, getattr(module, name))
        for name, child in list(module._modules.items()):
            if child is not None:
                result._modules[name] = cls.convert_sync_batchnorm(child, process_group)
        return result
