"""Embeddings, bags of them, and one-hot codes."""

from glassgrad import _api as gg
from glassgrad._core import dtypes
from glassgrad._core.tensor import Tensor
from glassgrad._functions.nn.embedding import check_lookup
from glassgrad._table.generated.embedding import (
    bag_sums,
    check_offsets,
    class_codes,
    first_maxima,
    occurrences,
)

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


def _bag_of_each(
    input: Tensor, offsets: Tensor | None, include_last_offset: bool
) -> tuple[Tensor, int]:
    """The bag of each index, and the number of bags. One after the last bag gets that number."""
    places = gg.arange(input.numel(), device=input.device)
    if input.ndim == 2:
        if offsets is not None:
            raise ValueError("if input is 2D, then offsets has to be None, as each row is a bag")
        return places // max(input.shape[1], 1), len(input)
    if input.ndim != 1:
        raise ValueError(
            f"input has to be 1D or 2D Tensor, but got Tensor of dimension {input.ndim}"
        )
    if offsets is None or offsets.ndim != 1:
        raise ValueError("offsets has to be a 1D Tensor when the input is 1D")
    if offsets.dtype not in (dtypes.int64, dtypes.int32):
        raise RuntimeError(f"Expected 'offsets' to be Long or Int, but got {offsets.dtype._title}")
    if include_last_offset and not len(offsets):
        raise RuntimeError("include_last_offset: number of offset should be at least 1")
    check_offsets(offsets, len(input))
    bags = gg.searchsorted(offsets.to(input.device, dtypes.int64), places, right=True) - 1
    return bags.clamp_min(0), len(offsets) - include_last_offset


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

    bags, count = _bag_of_each(input, offsets, include_last_offset)
    indices, padding = input.reshape(-1), _padding_row(padding_idx, weight, RuntimeError)
    if max_norm is not None:
        gg.embedding_renorm_(weight, input, max_norm, norm_type)
    if (padding >= 0 or include_last_offset or not count) and not input.is_meta:
        kept = (bags < count) & (indices != padding) if padding >= 0 else bags < count
        bags, indices = bags[kept], indices[kept]
        if per_sample_weights is not None:
            per_sample_weights = per_sample_weights.reshape(-1)[kept]
    rows = gg.embedding(weight, indices, -1, scale_grad_by_freq, sparse)
    if per_sample_weights is not None:
        rows = rows * per_sample_weights.reshape(-1, 1)
    elif mode == "mean":
        rows = rows / occurrences(bags)[:, None]
    elif mode == "max":
        rows = gg.where(first_maxima(rows, bags), rows, 0)
    return bag_sums(rows, bags, count)


def one_hot(tensor: Tensor, num_classes: int = -1) -> Tensor:
    """Add a last dim that is 1 at each class index and 0 elsewhere."""
    if tensor.dtype is not dtypes.int64:
        raise RuntimeError(
            f"one_hot is only applicable to index tensor of type LongTensor. Got {tensor.dtype}"
        )
    if not tensor._numel:
        if num_classes <= 0:
            raise RuntimeError("Can not infer total number of classes from empty tensor.")
        return tensor.new_zeros((*tensor.shape, num_classes))
    if num_classes == -1:
        num_classes = int(tensor.max()) + 1
    return class_codes(tensor, num_classes)
