"""Cross-entropy, negative log likelihood and mean squared error."""

from glassgrad._core import dtypes
from glassgrad._core.errors import broadcast_error, warn_at_user
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.arguments import as_number
from glassgrad._table.generated import softmax as table
from glassgrad.nn.functional._reduction import checked, chosen_reduction, reduced

__all__ = ["cross_entropy", "mse_loss", "nll_loss"]

# From this many logits on, a matrix's cross-entropy stores no log-probabilities.
_ONE_NODE_FROM = 32_769


def _check_weight(weight: Tensor | None, classes: int) -> None:
    if weight is not None and weight.shape != (classes,):
        raise RuntimeError(
            f"weight tensor should be defined either for all {classes} classes or no classes "
            f"but got weight tensor of shape: {list(weight.shape)}"
        )


def _checked_target(input: Tensor, target: Tensor, weight: Tensor | None) -> Tensor:
    """`target`, with one class index for each item of `input`."""
    shape, given = input._sizes, target._sizes
    if weight is None and len(shape) == 2 and given == shape[:1] and target.dtype is dtypes.int64:
        return target
    if not shape:
        raise ValueError("Expected 1 or more dimensions (got 0)")
    if len(shape) > 1 and (batch := given[0] if given else 0) != shape[0]:
        raise ValueError(
            f"Expected input batch_size ({shape[0]}) to match target batch_size ({batch})."
        )
    if len(shape) <= 2 and len(given) > 1:
        raise RuntimeError(
            "0D or 1D target tensor expected, multi-target not supported: "
            f"the input's shape is {list(shape)} and the target's is {list(given)}"
        )
    if len(shape) == 1 and given not in ((), (1,)):
        raise ValueError(
            f"For 1D input, 1D target must have size 1, but got target size: {given[0]}"
        )
    if len(shape) > 1 and given != shape[:1] + shape[2:]:
        raise RuntimeError(
            f"size mismatch (got input: {list(shape)}, target: {list(given)}). "
            f"Expected target size {list(shape[:1] + shape[2:])}, got {list(given)}"
        )
    if target.dtype not in (dtypes.int64, dtypes.uint8):
        raise RuntimeError(
            f"expected target dtype to be Long or Byte, but got {target.dtype._title}"
        )
    _check_weight(weight, shape[min(1, len(shape) - 1)])
    if weight is not None and weight.requires_grad and local.state.recording:
        raise RuntimeError(
            "The function 'nll_loss_forward' is not differentiable with respect to argument "
            "'weight'. This input cannot have requires_grad True."
        )
    return target.reshape(()) if len(shape) == 1 else target


def nll_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Return minus the log-probability in `input` of each `target` class, weighted and reduced."""
    if size_average is not None or reduce is not None or reduction != "mean":
        reduction = checked(chosen_reduction(size_average, reduce, reduction))
    loss = table.nll_loss if len(input._sizes) <= 2 else table.spatial_nll_loss
    return loss(input, _checked_target(input, target, weight), weight, reduction, ignore_index)[0]


def cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    """Return the cross-entropy of logits with class indices, or with probabilities of their shape.

    The classes lie along dim 1, or dim 0 of a vector.
    """
    if type(label_smoothing) is not float:
        label_smoothing = float(as_number(label_smoothing))
    if size_average is not None or reduce is not None or reduction != "mean":
        reduction = checked(chosen_reduction(size_average, reduce, reduction))
    if not (isinstance(input, Tensor) and isinstance(target, Tensor)):
        name, value = ("target", target) if isinstance(input, Tensor) else ("input", input)
        raise TypeError(
            f"cross_entropy_loss(): argument '{name}' must be Tensor, not {type(value).__name__}"
        )
    if label_smoothing > 1:
        raise RuntimeError(f"label_smoothing must be between 0.0 and 1.0. Got: {label_smoothing}")
    ndim = len(input._sizes)
    dim = 0 if ndim == 1 else 1
    if input._sizes == target._sizes:
        if not target.dtype.is_floating_point:
            raise RuntimeError(
                "Expected floating point type for target with class probabilities, got "
                f"{target.dtype._title}"
            )
        if ignore_index >= 0:
            raise RuntimeError("ignore_index is not supported for floating point target")
        return _against_probabilities(
            input.log_softmax(dim), target, weight, dim, reduction, label_smoothing
        )

    if ndim == 2 and label_smoothing <= 0:
        target = _checked_target(input, target, weight)
        if input._numel < _ONE_NODE_FROM and not input.is_cuda:
            logs = table.log_softmax_along(input, 1)
            return table.nll_loss(logs, target, weight, reduction, ignore_index)[0]
        return table.fused_cross_entropy(input, target, weight, reduction, ignore_index)[0]
    logs = input.log_softmax(dim)
    loss = nll_loss(logs, target, weight, None, ignore_index, None, reduction)
    if label_smoothing <= 0:
        return loss
    spread = _against_all_classes(logs, target, weight, dim, reduction, ignore_index)
    return loss * (1 - label_smoothing) + spread * (label_smoothing / logs.shape[dim])


def _weighted(scores: Tensor, weight: Tensor | None, dim: int) -> Tensor:
    return (
        scores
        if weight is None
        else scores * weight.reshape((-1,) + (1,) * (scores.ndim - dim - 1))
    )


def _against_probabilities(
    logs: Tensor, target: Tensor, weight: Tensor | None, dim: int, reduction: str, smoothing: float
) -> Tensor:
    classes = logs.shape[dim]
    _check_weight(weight, classes)
    if smoothing > 0:
        target = target * (1 - smoothing) + smoothing / max(classes, 1)
    terms = _weighted(logs * target, weight, dim)
    if reduction == "none":
        return -terms.sum(dim)
    return -terms.sum() / (logs.numel() // max(classes, 1)) if reduction == "mean" else -terms.sum()


def _against_all_classes(
    logs: Tensor, target: Tensor, weight: Tensor | None, dim: int, reduction: str, ignore_index: int
) -> Tensor:
    """The sum of the losses that each item would have if each class in turn were its target."""
    losses = -_weighted(logs, weight, dim).sum(dim)
    target = target.reshape(losses.shape).long()
    ignored = target == ignore_index
    losses = losses.masked_fill(ignored, 0.0)
    if reduction != "mean":
        return reduced(losses, reduction)
    return (
        losses.sum()
        / (~ignored if weight is None else weight[target.masked_fill(ignored, 0)] * ~ignored).sum()
    )


def mse_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: Tensor | None = None,
) -> Tensor:
    """Return the squared differences, reduced. With `weight`, their mean is a weighted one."""
    reduction = checked(chosen_reduction(size_average, reduce, reduction))
    if input.shape != target.shape:
        warn_at_user(
            f"Using a target size ({target.shape}) that is different to the input size "
            f"({input.shape}). This will likely lead to incorrect results due to broadcasting. "
            "Please ensure they have the same size."
        )
        if error := broadcast_error([input.shape, target.shape]):
            raise error
    if weight is None:
        return table.mse_loss(input, target, reduction)
    if weight.shape != input.shape:
        raise ValueError(
            f"Weights and input must have the same size. Got {list(weight.shape)} and "
            f"{list(input.shape)}"
        )
    losses = table.mse_loss(input, target, "none") * weight
    if reduction != "mean":
        return reduced(losses, reduction)
    return losses.sum() / weight.sum()
