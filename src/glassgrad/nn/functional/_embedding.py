"""Embeddings, bags of them, and one-hot codes."""

import numpy as np

from glassgrad import _ops as gg
from glassgrad._core import dtypes
from glassgrad._core.devices import backend_of, moved
from glassgrad._core.tensor import Tensor, wrap
from glassgrad._core.types import Array
from glassgrad._ops.composites.embedding import check_lookup
from glassgrad._ops.generated.embedding import bag_sums

__all__ = ["embedding", "embedding_bag", "one_hot"]


def _padding_row(padding_idx: int | None, weight: Tensor, error: type[Exception]) -> int:
    """The row counted from the front, or -1 for none."""
    if padding_idx is None:
        return -1
    if not -len(weight) <= padding_idx < len(weight):
        raise error(
            f"Padding_idx must be within num_embeddings, but got {padding_idx} for {len(weight)} "
            "rows"
        )
    return padding_idx % len(weight)


def embedding(
    input: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Tensor:
    """Return the rows `input` of `weight`.

    The row `padding_idx` gets no gradient. With `max_norm`, rows that are looked up are first
    scaled down to it, in `weight` itself.
    """
    padding = _padding_row(padding_idx, weight, AssertionError)
    if max_norm is not None:
        gg.embedding_renorm_(weight, input, max_norm, norm_type)
    return gg.embedding(weight, input, padding, scale_grad_by_freq, sparse)


def _bag_sizes(input: Tensor, offsets: Tensor | None, include_last_offset: bool) -> Array:
    if input.ndim == 2:
        if offsets is not None:
            raise ValueError("if input is 2D, then offsets has to be None, as each row is a bag")
        return np.full(len(input), input.shape[1])
    if input.ndim != 1:
        raise ValueError(
            f"input has to be 1D or 2D Tensor, but got Tensor of dimension {input.ndim}"
        )
    if offsets is None or offsets.ndim != 1:
        raise ValueError("offsets has to be a 1D Tensor when the input is 1D")
    if offsets.dtype not in (dtypes.int64, dtypes.int32):
        raise RuntimeError(f"Expected 'offsets' to be Long or Int, but got {offsets.dtype._title}")
    edges = moved(offsets._array, np)
    if include_last_offset and not edges.size:
        raise RuntimeError("include_last_offset: number of offset should be at least 1")
    if edges.size and edges[0] != 0:
        raise RuntimeError(
            "offsets[0] has to be 0, i.e., the first sequence has to start from position 0, but "
            f"got {edges[0]}"
        )
    sizes = np.diff(edges, append=len(input))
    if (sizes < 0).any():
        raise RuntimeError(
            f"offsets must not decrease, nor be greater than input's length {len(input)}"
        )
    return sizes[:-1] if include_last_offset else sizes


def _first_maxima(rows: Array, sizes: Array) -> Array:
    """Which elements of `rows` are the first maximum of their column in their bag."""
    sizes = sizes[sizes > 0]
    starts, chosen = sizes.cumsum() - sizes, np.zeros(rows.shape, bool)
    if rows.size:
        tops = np.maximum.reduceat(rows, starts).repeat(sizes, 0)
        positions = np.where(
            (rows == tops) | (rows != rows), np.arange(len(rows))[:, None], len(rows)
        )
        np.put_along_axis(chosen, np.minimum.reduceat(positions, starts), True, 0)
    return chosen


def embedding_bag(
    input: Tensor,
    weight: Tensor,
    offsets: Tensor | None = None,
    max_norm: float | None = None,
    norm_type: float = 2,
    scale_grad_by_freq: bool = False,
    mode: str = "mean",
    sparse: bool = False,
    per_sample_weights: Tensor | None = None,
    include_last_offset: bool = False,
    padding_idx: int | None = None,
) -> Tensor:
    """Return the "sum", "mean" or "max" of each bag's embeddings; zeros for an empty bag.

    The bags are the rows of a 2-D `input`, or the stretches of a 1-D one that start at `offsets`.
    """
    if mode not in ("sum", "mean", "max"):
        raise ValueError(f"mode has to be one of sum, mean or max, but got {mode!r}")
    if mode == "max" and (scale_grad_by_freq or sparse):
        raise ValueError(
            "max mode does not support scaling the gradient by the frequency, or sparse weights"
        )
    if weight.ndim != 2:
        raise ValueError(f"weight has to be a 2D Tensor, but got Tensor of dimension {weight.ndim}")
    check_lookup(weight, input)
    if per_sample_weights is not None:
        if per_sample_weights.shape != input.shape:
            raise ValueError(
                f"embedding_bag: If per_sample_weights ({list(per_sample_weights.shape)}) is not "
                f"None, then it must have the same shape as the input ({list(input.shape)})"
            )
        if mode != "sum":
            raise NotImplementedError(
                f"per_sample_weights is only supported for mode='sum' (got mode='{mode}')"
            )
        if per_sample_weights.dtype is not weight.dtype:
            raise RuntimeError(
                f"expected per_sample_weights of type {weight.dtype._title}, but got "
                f"{per_sample_weights.dtype._title}"
            )

    def on_device(array: Array) -> Tensor:
        return wrap(moved(array, backend_of(weight._array)))

    sizes, indices = (
        _bag_sizes(input, offsets, include_last_offset),
        moved(input._array, np).reshape(-1),
    )
    bags = np.arange(len(sizes)).repeat(sizes)
    padding = _padding_row(padding_idx, weight, RuntimeError)
    kept = np.flatnonzero(indices[: len(bags)] != padding) if padding >= 0 else np.arange(len(bags))
    bags = bags[kept]
    sizes = np.bincount(bags, minlength=len(sizes))
    if max_norm is not None:
        gg.embedding_renorm_(weight, input, max_norm, norm_type)
    rows = gg.embedding(weight, on_device(indices[kept]), -1, scale_grad_by_freq, sparse)
    if per_sample_weights is not None:
        rows = rows * per_sample_weights.reshape(-1, 1)[on_device(kept)]
    elif mode == "mean":
        rows = rows / on_device(sizes[bags, None])
    elif mode == "max":
        rows = gg.where(on_device(_first_maxima(moved(rows._array, np), sizes)), rows, 0)
    return bag_sums(rows, on_device(bags), len(sizes))


def one_hot(tensor: Tensor, num_classes: int = -1) -> Tensor:
    """Add a last dim that is 1 at each class index and 0 elsewhere."""
    if tensor.dtype is not dtypes.int64:
        raise RuntimeError(
            f"one_hot is only applicable to index tensor of type LongTensor. Got {tensor.dtype}"
        )
    classes = tensor._array
    if not classes.size:
        if num_classes <= 0:
            raise RuntimeError("Can not infer total number of classes from empty tensor.")
        return tensor.new_zeros((*tensor.shape, num_classes))
    lowest, highest = int(classes.min()), int(classes.max())
    if lowest < 0:
        raise RuntimeError(f"Class values must be non-negative. Got {lowest}")
    if num_classes == -1:
        num_classes = highest + 1
    elif highest >= num_classes:
        raise RuntimeError(
            f"Class values must be smaller than num_classes. Got {highest} >= {num_classes}"
        )
    return tensor.new_zeros((*tensor.shape, num_classes)).scatter_(-1, tensor.unsqueeze(-1), 1)
