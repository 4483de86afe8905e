"""Reading an image or a volume at arbitrary coordinates."""

import itertools
import math

from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.exports import public
from glassgrad._kernels.numpy.resampling import cubic_weight

# The integers by which the `grid_sampler` functions name their modes.
INTERPOLATION_MODES = ("bilinear", "nearest", "bicubic")
PADDING_MODES = ("zeros", "border", "reflection")


def _reflected(position: Tensor, low: float, span: float) -> Tensor:
    """Fold positions into [low, low + span], as between two mirrors."""
    if span <= 0:
        return position * 0
    offset = position - low
    distance = offset.where(offset >= 0, -offset)
    folds = (distance.detach() / span).floor()
    rest = distance - folds * span
    return rest.where(folds % 2 == 0, span - rest) + low


def _padded(position: Tensor, size: int, padding: str, align_corners: bool) -> Tensor:
    if padding == "zeros":
        return position
    if padding == "reflection":
        position = _reflected(position, *((0, size - 1) if align_corners else (-0.5, size)))
    # A position on the border itself has no gradient, like one beyond it.
    return position.where(
        (position > 0) & (position < size - 1), position.detach().clamp(0, size - 1)
    )


def _taps(
    coordinate: Tensor, size: int, mode: str, padding: str, align_corners: bool
) -> list[tuple[Tensor, Tensor]]:
    """The (index, weight) of each neighbour along one axis. A negative index reads zero."""
    position = (
        (coordinate + 1) * ((size - 1) / 2)
        if align_corners
        else (coordinate + 1) * (size / 2) - 0.5
    )
    if mode != "bicubic":
        position = _padded(position, size, padding, align_corners)
    left = position.detach().floor()
    t = position - left
    if mode == "nearest":
        # The weight is one, and stays in the graph so that the grid's gradient is zero, not None.
        taps = [(position.detach().round(), t.nan_to_num() * 0 + 1)]
    elif mode == "bilinear":
        taps = [(left, 1 - t), (left + 1, t)]
    else:
        distances = {-1: t + 1, 0: t, 1: 1 - t, 2: 2 - t}
        taps = [
            (
                _padded(left + tap, size, padding, align_corners),
                cubic_weight(distance, tap in (0, 1)),
            )
            for tap, distance in distances.items()
        ]
    return [
        (index.where((index >= 0) & (index < size), -1).long(), weight) for index, weight in taps
    ]


def _check(input: Tensor, grid: Tensor, rank: int, mode: str) -> None:
    shapes = f"input with sizes {list(input.shape)} and grid with sizes {list(grid.shape)}"
    if rank not in (2, 3) or not input.ndim == grid.ndim == rank + 2:
        raise RuntimeError(
            "grid_sampler(): expected 4D or 5D input and grid with same number of dimensions, "
            f"but got {shapes}"
        )
    if len(input) != len(grid):
        raise RuntimeError(
            f"grid_sampler(): expected grid and input to have same batch size, but got {shapes}"
        )
    if grid.shape[-1] != rank:
        raise RuntimeError(
            f"grid_sampler(): expected grid to have size {rank} in last dimension, but got {shapes}"
        )
    if 0 in input.shape[2:]:
        raise RuntimeError(
            f"grid_sampler(): expected input to have non-empty spatial dimensions, but got {shapes}"
        )
    if input.dtype != grid.dtype or not input.dtype.is_floating_point:
        raise RuntimeError(
            "grid_sampler(): expected input and grid to have the same floating-point dtype, "
            f"but got {input.dtype} and {grid.dtype}"
        )
    if mode == "bicubic" and rank != 2:
        raise RuntimeError("grid_sampler(): bicubic interpolation only supports 4D input")


def _sample(
    input: Tensor, grid: Tensor, rank: int, interpolation: int, padding: int, align_corners: bool
) -> Tensor:
    mode = INTERPOLATION_MODES[interpolation]
    _check(input, grid, rank, mode)
    dtype = input.dtype
    if dtype.itemsize < 4:
        input, grid = input.float(), grid.float()
    batch, channels, *sizes = input.shape
    points = grid.reshape(batch, 1, math.prod(grid.shape[1:-1]), rank)
    # The grid lists x first, and x is the input's last dimension.
    axes = [
        _taps(coordinate, size, mode, PADDING_MODES[padding], align_corners)
        for coordinate, size in zip(points.unbind(-1)[::-1], sizes)
    ]
    flat = input.flatten(2)
    total = input.new_zeros(())
    for (index, weight), *others in itertools.product(*axes):
        outside = index < 0
        for (inner, inner_weight), size in zip(others, sizes[1:]):
            index, weight = index * size + inner, weight * inner_weight
            outside = outside | (inner < 0)
        values = flat.gather(2, index.masked_fill(outside, 0).expand(-1, channels, -1))
        total = total + values.masked_fill(outside, 0) * weight
    return total.reshape(batch, channels, *grid.shape[1:-1]).to(dtype)


@public()
def grid_sampler(
    input: Tensor, grid: Tensor, interpolation_mode: int, padding_mode: int, align_corners: bool
) -> Tensor:
    """`nn.functional.grid_sample`, with the modes given as integers."""
    return _sample(input, grid, input.ndim - 2, interpolation_mode, padding_mode, align_corners)


@public()
def grid_sampler_2d(
    input: Tensor, grid: Tensor, interpolation_mode: int, padding_mode: int, align_corners: bool
) -> Tensor:
    """`grid_sampler` for images."""
    return _sample(input, grid, 2, interpolation_mode, padding_mode, align_corners)


@public()
def grid_sampler_3d(
    input: Tensor, grid: Tensor, interpolation_mode: int, padding_mode: int, align_corners: bool
) -> Tensor:
    """`grid_sampler` for volumes."""
    return _sample(input, grid, 3, interpolation_mode, padding_mode, align_corners)
