"""Batching rules for pooling, attention, normalization, embeddings and losses."""

from __future__ import annotations

import math
from typing import Any

from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Shape
from glassgrad._dispatch.namespaces import TENSOR_OPS as ops
from glassgrad._graph.op import OPS, Op
from glassgrad._kernels.normalization import BY_BATCH
from glassgrad._transforms.batching.products import as_groups
from glassgrad._transforms.batching.rules import Batch, reshaped, rule, with_tensors

_RESAMPLING = [name for name, op in OPS.items() if op.parameters == ("self", "maps")]
_POOLING = [name for name, op in OPS.items() if op.parameters[:2] == ("self", "axes")]


@rule("unfold_windows", "fold_windows", "channel_shuffle", "scatter_planes", "gather_planes")
@rule("gru_step", "gru_step_backward", "lstm_step", "lstm_step_backward")
@rule("own_class_scores", *_POOLING, *_RESAMPLING)
def _on_each_item(batch: Batch, op: Op, *args: Any) -> Any:
    """An op that treats alike the items along the first dimension of its tensors."""
    spatial = len(args[1]) if op.parameters[1] in ("maps", "axes") else 1
    if args[0].ndim <= spatial:
        return NotImplemented
    return batch.parted(op.function(*with_tensors(op, args, batch.merged)))


@rule("attend", "attend_backward")
def _attend(batch: Batch, op: Op, *args: Any) -> Any:
    items, ndim = args[0]._sizes[0], args[0].ndim
    changed = list(args)
    for at in op.tensors:
        if (tensor := args[at]) is None:
            continue
        if ndim < 3 or tensor.ndim > ndim:
            return NotImplemented
        if op.parameters[at] == "mask" and tensor.ndim < ndim and not batch.has(tensor):
            continue
        whole = batch.aligned(tensor, ndim)
        rest = ((1,) * ndim + tensor._sizes)[1 - ndim :]
        if op.parameters[at] != "mask" and tensor._sizes != (items, *rest):
            return NotImplemented
        spread = ops.expand(whole, (batch.size, items, *rest))
        changed[at] = reshaped(spread, (batch.size * items, *rest))
    return batch.parted(op.function(*changed))


@rule("embedding_rows")
def _embedding(batch: Batch, op: Op, table: Tensor, ids: Tensor, padding: int, scale: bool) -> Any:
    if scale or (padding >= 0 and batch.has(table)):
        return NotImplemented
    if not batch.has(table):
        return op.function(table, batch.lift(ids), padding, scale)
    count = table._sizes[0]
    # An id that is out of range must stay so, and not pick a row of the next slice.
    shifted = batch.lift(ids) + batch.places(ids, ids.ndim) * count
    inside = (batch.lift(ids) >= 0) & (batch.lift(ids) < count)
    return op.function(batch.merged(table), shifted.where(inside, -1), padding, scale)


def _scaled(batch: Batch, x: Tensor, weight: Any, bias: Any, shape: Shape) -> Tensor:
    """All the slices `x`, times a weight and plus a bias that broadcast as `shape`."""
    for change, given in ((ops.mul, weight), (ops.add, bias)):
        if given is not None:
            lined_up = (batch.size, *(1,) * (x.ndim - 1 - len(shape)), *shape)
            x = change(x, reshaped(batch.lift(given), lined_up)).to(x.dtype)
    return x


@rule("normalize_layer", "normalize_rms")
def _layer_norm(batch: Batch, op: Op, x: Tensor, *rest: Any) -> Any:
    *parameters, shape, eps = rest
    is_own = batch.has(*parameters)
    shared = [None] * len(parameters) if is_own else parameters
    result, *statistics = op.function(batch.lift(x), *shared, shape, eps)
    if is_own:
        weight, bias = (*parameters, None)[:2]
        result = _scaled(batch, result, weight, bias, shape)
    return result, *batch.parted(statistics)


@rule("layer_norm_backward")
def _layer_norm_backward(batch: Batch, op: Op, grad: Tensor, x: Tensor, *rest: Any) -> Any:
    weight, mean, variance, shape, eps, centered = rest
    if grad.itemsize < 4:
        return NotImplemented
    grads, whole = batch.lift(grad), batch.lift(x)
    statistics = batch.merged(mean), batch.merged(variance)
    if batch.has(weight):
        weighted, weight = _scaled(batch, grads, weight, None, shape), None
    else:
        weighted = grads
    to_input = op.function(weighted, whole, weight, *statistics, shape, eps, centered)[0]
    rows = (batch.size, mean._numel, math.prod(shape))
    mean, variance = (reshaped(each, (*rows[:2], 1)) for each in statistics)
    grads, whole = reshaped(grads, rows), reshaped(whole, rows)
    standard = (whole - mean) * (variance + eps).rsqrt()
    sums = [ops.sum(each, (1,), False) for each in (grads * standard, grads)]
    return to_input, *[reshaped(each, (batch.size, *shape)) for each in sums]


@rule("normalize_groups", "normalize_batch", "normalize_by_running", "channel_norm_backward")
def _channel_norm(batch: Batch, op: Op, *args: Any) -> Any:
    """Each slice's channels become further channels, in groups of their own."""
    named = dict(zip(op.parameters, args))
    groups, count = named.get("groups", BY_BATCH), args[0]._sizes[0]
    statistics = ("mean", "variance") if groups != BY_BATCH else ()
    for name, value in named.items():
        if name in statistics:
            by_item = reshaped(batch.lift(value), (batch.size, count, groups))
            named[name] = ops.transpose(by_item, 0, 1).reshape(-1)
        elif isinstance(value, Tensor):
            named[name] = as_groups(batch, value) if value.ndim > 1 else batch.merged(value)
    if statistics:
        named["groups"] = groups * batch.size
    results = op.function(*named.values())

    def apart(result: Tensor, position: int) -> Any:
        if not position:
            return ops.transpose(reshaped(result, (count, batch.size, *args[0]._sizes[1:])), 0, 1)
        if not statistics or not op.aux:
            return batch.parted(result)
        by_slice = ops.transpose(reshaped(result, (count, batch.size, groups)), 0, 1)
        return by_slice.reshape(batch.size, count * groups)

    if isinstance(results, Tensor):
        return apart(results, 0)
    return [apart(result, position) for position, result in enumerate(results)]


def _reduced(losses: Tensor, reduction: str) -> Any:
    """Each slice's sum or mean."""
    if reduction == "none" or losses.ndim == 1:
        return losses
    reduce = ops.mean if reduction == "mean" else ops.sum
    return reduce(losses, tuple(range(1, losses.ndim)), False)


@rule("mse_loss", "huber_loss", "smooth_l1_loss", "soft_margin_loss", "binary_cross_entropy")
@rule("binary_cross_entropy_with_logits")
def _pointwise_loss(batch: Batch, op: Op, *args: Any) -> Any:
    x, target = args[:2]
    if x._sizes != target._sizes or x.dtype is not target.dtype:
        return NotImplemented
    changed, at = list(args), op.parameters.index("reduction")
    for other in op.tensors[2:]:
        if args[other] is not None and args[other].ndim > x.ndim:
            return NotImplemented
        changed[other] = batch.aligned(args[other], x.ndim)
    changed[0], changed[1], changed[at] = batch.lift(x), batch.lift(target), "none"
    return _reduced(op.function(*changed), args[at])


@rule("nll_loss", "spatial_nll_loss", "fused_cross_entropy")
def _likelihood(
    batch: Batch, op: Op, scores: Tensor, target: Tensor, weight: Any, reduction: str, ignored: int
) -> Any:
    if batch.has(weight) or scores.itemsize < 4:
        return NotImplemented
    join = batch.merged if target.ndim else batch.lift
    results = op.function(join(scores), join(target), weight, "none", ignored)
    losses, classes, slopes, *others = batch.parted(results) if target.ndim else results
    if reduction == "none":
        return losses, classes, slopes, *others
    loss = _reduced(losses, "sum")
    if reduction == "mean":  # Each slope is minus the weight of its item.
        total = ops.neg(_reduced(slopes, "sum"))
        # With every item ignored the loss is NaN, but the gradient is zero.
        is_empty = total == 0
        total = total.masked_fill(is_empty, 1)
        loss = (loss / total).masked_fill(is_empty, math.nan)
        slopes = slopes / reshaped(total, (batch.size, *(1,) * target.ndim))
    return loss, classes, slopes, *others


@rule("cross_entropy_backward")
def _cross_entropy_backward(batch: Batch, op: Op, logits: Tensor, grad: Tensor, *rest: Any) -> Any:
    for_each_item = ops.expand(batch.aligned(grad, 1), (batch.size, logits._sizes[0]))
    grads = reshaped(for_each_item, (for_each_item._numel,))
    return batch.parted(op.function(batch.merged(logits), grads, *map(batch.merged, rest)))


@rule("nll_loss_backward")
def _likelihood_backward(
    batch: Batch, op: Op, grad: Tensor, slopes: Tensor, classes: Tensor, shape: Shape
) -> Any:
    each = ops.expand(batch.aligned(grad, classes.ndim), (batch.size, *classes._sizes))
    if not classes.ndim:
        return op.function(each, batch.lift(slopes), batch.lift(classes), (batch.size, *shape))
    slopes, merged = batch.merged(slopes), (batch.size * shape[0], *shape[1:])
    grads = reshaped(each, slopes._sizes)
    return batch.parted(op.function(grads, slopes, batch.merged(classes), merged))


@rule("spread_to_classes")
def _spread_to_classes(batch: Batch, op: Op, values: Tensor, classes: Tensor, shape: Shape) -> Any:
    if values._sizes != classes._sizes:
        return NotImplemented
    if not classes.ndim:
        return op.function(batch.lift(values), batch.lift(classes), (batch.size, *shape))
    merged = (batch.size * shape[0], *shape[1:])
    return batch.parted(op.function(batch.merged(values), batch.merged(classes), merged))
