"""Resizing and non-constant padding.

All are one linear operation, whose derivative is itself with the maps transposed. It is declared
once for each of PyTorch's node names.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from glassgrad._core.forms import Result, has_channels_last, image_order
from glassgrad._core.types import Array, Backend, Shape, Shaped
from glassgrad._kernels.numpy import resampling
from glassgrad._kernels.numpy.resampling import AxisMap
from glassgrad._table.declare import LINEAR, Ops, op, sample


def _resampled(self: Shaped, maps: Sequence[AxisMap]) -> Shape:
    return (*self.shape[: -len(maps)], *(axis_map.size_out for axis_map in maps))


def _as_batch(result_shape: Shape, self: Shaped, maps: Sequence[AxisMap]) -> Shape:
    return image_order(result_shape, self.ndim == len(maps) + 2 and has_channels_last(self))


_FORM = Result(_resampled, layout=_as_batch)


def _pull_back(ops: Ops, grad: Any, maps: Sequence[AxisMap]) -> Any:
    return ops.resample(grad, [axis_map.transposed for axis_map in maps])


def _samples(rng: Any) -> list[Any]:
    shrink = resampling.resizing_map("cubic", 4, 3, None, False, False, True)
    grow = resampling.padding_map("reflect", 3, 2, -1)
    return [sample(rng.normal(size=(2, 4, 3)), maps=[shrink, grow])]


@op("ResampleBackward0", self=_pull_back, form=_FORM, jvp=LINEAR, public=False, samples=_samples)
def resample(xp: Backend, self: Array, maps: Sequence[AxisMap]) -> Array:
    """Apply one sparse map to each of the last axes."""
    return resampling.resample(self, maps)


@op(
    "ReflectionPad1DBackward0",
    self=_pull_back,
    form=_FORM,
    jvp=LINEAR,
    public=False,
    samples=_samples,
)
def reflection_pad1d(xp: Backend, self: Array, maps: Sequence[AxisMap]) -> Array:
    return resampling.resample(self, maps)


@op(
    "ReflectionPad2DBackward0",
    self=_pull_back,
    form=_FORM,
    jvp=LINEAR,
    public=False,
    samples=_samples,
)
def reflection_pad2d(xp: Backend, self: Array, maps: Sequence[AxisMap]) -> Array:
    return resampling.resample(self, maps)


@op(
    "ReflectionPad3DBackward0",
    self=_pull_back,
    form=_FORM,
    jvp=LINEAR,
    public=False,
    samples=_samples,
)
def reflection_pad3d(xp: Backend, self: Array, maps: Sequence[AxisMap]) -> Array:
    return resampling.resample(self, maps)


@op(
    "ReplicationPad1DBackward0",
    self=_pull_back,
    form=_FORM,
    jvp=LINEAR,
    public=False,
    samples=_samples,
)
def replication_pad1d(xp: Backend, self: Array, maps: Sequence[AxisMap]) -> Array:
    return resampling.resample(self, maps)


@op(
    "ReplicationPad2DBackward0",
    self=_pull_back,
    form=_FORM,
    jvp=LINEAR,
    public=False,
    samples=_samples,
)
def replication_pad2d(xp: Backend, self: Array, maps: Sequence[AxisMap]) -> Array:
    return resampling.resample(self, maps)


@op(
    "ReplicationPad3DBackward0",
    self=_pull_back,
    form=_FORM,
    jvp=LINEAR,
    public=False,
    samples=_samples,
)
def replication_pad3d(xp: Backend, self: Array, maps: Sequence[AxisMap]) -> Array:
    return resampling.resample(self, maps)


@op(
    "UpsampleNearest1DBackward0",
    self=_pull_back,
    form=_FORM,
    jvp=LINEAR,
    public=False,
    samples=_samples,
)
def upsample_nearest1d(xp: Backend, self: Array, maps: Sequence[AxisMap]) -> Array:
    return resampling.resample(self, maps)


@op(
    "UpsampleNearest2DBackward0",
    self=_pull_back,
    form=_FORM,
    jvp=LINEAR,
    public=False,
    samples=_samples,
)
def upsample_nearest2d(xp: Backend, self: Array, maps: Sequence[AxisMap]) -> Array:
    return resampling.resample(self, maps)


@op(
    "UpsampleNearest3DBackward0",
    self=_pull_back,
    form=_FORM,
    jvp=LINEAR,
    public=False,
    samples=_samples,
)
def upsample_nearest3d(xp: Backend, self: Array, maps: Sequence[AxisMap]) -> Array:
    return resampling.resample(self, maps)


@op(
    "UpsampleNearestExact1DBackward0",
    self=_pull_back,
    form=_FORM,
    jvp=LINEAR,
    public=False,
    samples=_samples,
)
def upsample_nearest_exact1d(xp: Backend, self: Array, maps: Sequence[AxisMap]) -> Array:
    return resampling.resample(self, maps)


@op(
    "UpsampleNearestExact2DBackward0",
    self=_pull_back,
    form=_FORM,
    jvp=LINEAR,
    public=False,
    samples=_samples,
)
def upsample_nearest_exact2d(xp: Backend, self: Array, maps: Sequence[AxisMap]) -> Array:
    return resampling.resample(self, maps)


@op(
    "UpsampleNearestExact3DBackward0",
    self=_pull_back,
    form=_FORM,
    jvp=LINEAR,
    public=False,
    samples=_samples,
)
def upsample_nearest_exact3d(xp: Backend, self: Array, maps: Sequence[AxisMap]) -> Array:
    return resampling.resample(self, maps)


@op(
    "UpsampleLinear1DBackward0",
    self=_pull_back,
    form=_FORM,
    jvp=LINEAR,
    public=False,
    samples=_samples,
)
def upsample_linear1d(xp: Backend, self: Array, maps: Sequence[AxisMap]) -> Array:
    return resampling.resample(self, maps)


@op(
    "UpsampleBilinear2DBackward0",
    self=_pull_back,
    form=_FORM,
    jvp=LINEAR,
    public=False,
    samples=_samples,
)
def upsample_bilinear2d(xp: Backend, self: Array, maps: Sequence[AxisMap]) -> Array:
    return resampling.resample(self, maps)


@op(
    "UpsampleTrilinear3DBackward0",
    self=_pull_back,
    form=_FORM,
    jvp=LINEAR,
    public=False,
    samples=_samples,
)
def upsample_trilinear3d(xp: Backend, self: Array, maps: Sequence[AxisMap]) -> Array:
    return resampling.resample(self, maps)


@op(
    "UpsampleBicubic2DBackward0",
    self=_pull_back,
    form=_FORM,
    jvp=LINEAR,
    public=False,
    samples=_samples,
)
def upsample_bicubic2d(xp: Backend, self: Array, maps: Sequence[AxisMap]) -> Array:
    return resampling.resample(self, maps)


@op(
    "UpsampleBilinear2DAaBackward0",
    self=_pull_back,
    form=_FORM,
    jvp=LINEAR,
    public=False,
    samples=_samples,
)
def upsample_bilinear2d_aa(xp: Backend, self: Array, maps: Sequence[AxisMap]) -> Array:
    return resampling.resample(self, maps)


@op(
    "UpsampleBicubic2DAaBackward0",
    self=_pull_back,
    form=_FORM,
    jvp=LINEAR,
    public=False,
    samples=_samples,
)
def upsample_bicubic2d_aa(xp: Backend, self: Array, maps: Sequence[AxisMap]) -> Array:
    return resampling.resample(self, maps)


@op(
    "UpsampleLanczos2DAaBackward0",
    self=_pull_back,
    form=_FORM,
    jvp=LINEAR,
    public=False,
    samples=_samples,
)
def upsample_lanczos2d_aa(xp: Backend, self: Array, maps: Sequence[AxisMap]) -> Array:
    return resampling.resample(self, maps)
