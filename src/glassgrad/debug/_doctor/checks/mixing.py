"""Samples of a batch that leak into one another.

The batch is taken to be the first axis of a model's first input, and is followed from op to op.
Running the model again on other samples would be surer, but could change its state.
"""

from __future__ import annotations

import math
import re
from typing import Any, NamedTuple

from glassgrad import nn
from glassgrad._core.dtypes import int64
from glassgrad._core.sites import Site, place, user_site
from glassgrad._core.tensor import Tensor
from glassgrad._engine.schedule import reachable
from glassgrad._graph.op import Op
from glassgrad.debug._doctor.check import Args, Check, Outputs
from glassgrad.debug._doctor.checks.double_activations import maker_of
from glassgrad.debug._doctor.exam import Exam
from glassgrad.debug._doctor.findings import Finding
from glassgrad.debug._doctor.values import (
    Tags,
    outputs_of,
    tensors_in,
)

_ALONG = {"softmax_along", "log_softmax_along", "cumsum_along"}
_REDUCTIONS = {"sum", "mean", "var_over", "std_over", "center_over", "norm_over", "amax_over"}
_REDUCTIONS |= {"amin_over", "logsumexp_over", "max_along", "min_along"}
_TOTALS = {"sum_all", "mean_all"}
_RESHAPES = {"view", "reshaped_copy", "unsqueeze", "squeeze_dim", "squeeze_dims", "squeeze_all"}
# The position of the operand whose rows are those of the result.
_PRODUCTS = {"mm": 0, "mv": 0, "bmm": 0, "matmul": 0, "addmm": 1}
_LOSSES = {"nll_loss", "fused_cross_entropy", "mse_loss", "binary_cross_entropy"}
_LOSSES |= {"binary_cross_entropy_with_logits"}
_RIGHT_AXIS = "Take it along the features, as with dim=-1."


class Leak(NamedTuple):
    site: Site | None
    op: str
    how: str
    repair: str = _RIGHT_AXIS
    # Whether axis 0 may be time after all, unless the result has one row for each of its places.
    may_be_time: bool = False


class Batch(NamedTuple):
    axis: int | None  # None for a statistic of the whole batch
    size: int
    leak: Leak | None = None


class Mixing(Check):
    subject = "samples of a batch that leak into one another"
    ops = None

    def __init__(self, exam: Exam) -> None:
        super().__init__(exam)
        self._batches: Tags[Batch] = Tags()

    def on_enter(self, module: nn.Module, args: Args) -> None:
        given = tensors_in(args)
        if not self.exam.calls and given and given[0].ndim > 1 and given[0]._sizes[0] > 1:
            if self._batches.get(given[0]) is None and self.exam.state.recording:
                if not any(_is_adjacency(other, given[0]._sizes[0]) for other in given[1:]):
                    self._batches.set(given[0], Batch(0, given[0]._sizes[0]))

    def on_leave(self, module: nn.Module, args: Args, result: Any) -> None:
        if not self._batches.entries:
            return
        outputs = outputs_of(result)
        if isinstance(module, (nn.RNNBase, nn.MultiheadAttention)) and args and outputs:
            self._through_sequence_layer(module, args[0], outputs[0])
            if isinstance(module, nn.RNNBase) and (batch := self._batches.get(outputs[0])):
                if batch.axis == 0 and module.batch_first and outputs[0].ndim == 3:
                    for state in outputs[1:]:
                        self._batches.set(state, batch._replace(axis=1))
        if not self.exam.calls:
            for output in filter(self._batches.get, outputs):
                # What another result is computed from is only shown, as attention weights are.
                others = [e for each in outputs if (e := each._edge) and e is not output._edge]
                if output._edge not in reachable(others):
                    self._judge(output)

    def _through_sequence_layer(self, module: Any, given: Any, output: Tensor) -> None:
        batch = self._batches.get(given)
        if batch is None or given.ndim != 3 or output._sizes[:2] != given._sizes[:2]:
            return
        if batch.axis == 0 and not module.batch_first and given._sizes[1] > 1 and not batch.leak:
            name = type(module).__name__
            how = f"It takes dim 0 of {list(given._sizes)} for time"
            leak = Leak(user_site(), name, how, f"Make the {name} with batch_first=True.", True)
            batch = batch._replace(leak=leak)
        self._batches.set(output, batch)

    def on_op(self, op: Op, args: Args, outputs: Outputs) -> None:
        if op.name in _LOSSES:
            self._judge(args[0])
            if op.name == "nll_loss":
                self._judge_classes(args[0])
        elif outputs and self._batches.entries:
            operands = [args[_PRODUCTS[op.name]]] if op.name in _PRODUCTS else tensors_in(args)
            best = leak = None
            for tensor in operands:
                if (batch := self._batches.get(tensor)) is not None:
                    if (moved := self._through(op, args, tensor, batch, outputs[0])) is not None:
                        leak = leak or moved.leak
                        best = moved if best is None or best.axis is None else best
            if best is not None:
                self._batches.set(outputs[0], best if best.leak is leak else Batch(*best[:2], leak))

    def _through(
        self, op: Op, args: Args, tensor: Tensor, batch: Batch, result: Tensor
    ) -> Batch | None:
        axis, name, before, after = batch.axis, op.name, tensor._sizes, result._sizes
        if axis is None:
            return batch if op.elementwise or op.view or name in _REDUCTIONS else None
        if op.elementwise:
            shift = len(after) - len(before)
            return batch._replace(axis=axis + shift) if shift else batch
        if name in _TOTALS or name in _REDUCTIONS or name in _ALONG:
            return self._across(op, args, batch, before, after)
        if name in _RESHAPES:
            return self._reshaped(batch, axis, before, after)
        if name == "permute":
            return batch._replace(axis=[dim % len(before) for dim in args[1]].index(axis))
        if name in ("transpose", "t") and len(before) > 1:
            first, second = (dim % len(before) for dim in args[1:] or (0, 1))
            return batch._replace(axis={first: second, second: first}.get(axis, axis))
        if name in ("select", "stack"):
            dim = args[1] % max(len(before), len(after))
            if name == "stack":
                return batch._replace(axis=axis + (dim <= axis))
            return None if dim == axis else batch._replace(axis=axis - (dim < axis))
        if name == "subscript" and not _keeps_leading_axes(args[1], axis):
            return None
        if name in _PRODUCTS and axis == len(before) - 1:
            return None
        if name in ("mm", "matmul") and after == (batch.size, batch.size):
            return None  # a table of pairs, as in a contrastive loss
        return batch if before[: axis + 1] == after[: axis + 1] else None

    def _across(self, op: Op, args: Args, batch: Batch, before: Args, after: Args) -> Batch | None:
        assert batch.axis is not None
        given = None if op.name in _TOTALS else args[2 if op.name == "norm_over" else 1]
        dims = [given] if isinstance(given, int) else given or range(len(before))
        dims = [dim % len(before) for dim in dims]
        if batch.axis not in dims:
            lost = sum(dim < batch.axis for dim in dims) * (len(after) < len(before))
            return batch._replace(axis=batch.axis - lost)
        if self._is_batch_layer() or before[batch.axis] != batch.size:
            return batch if op.name in _ALONG else None
        name = re.sub("_(along|over|all)$", "", op.name).replace("center", "mean")
        how = f"It runs over dim {batch.axis} of {list(before)}"
        leak = batch.leak or Leak(user_site(), name, how)
        return Batch(batch.axis if op.name in _ALONG else None, batch.size, leak)

    def _is_batch_layer(self) -> bool:
        """Whether the running module is there for statistics of the batch, as a batch norm is."""
        if not self.exam.calls:
            return True  # A loss may compare samples.
        module = self.exam.calls[-1]
        has_statistics = any(re.search("mean|var|running|std", name) for name in module._buffers)
        return has_statistics or "batch" in type(module).__name__.lower()

    def _reshaped(self, batch: Batch, axis: int, before: Args, after: Args) -> Batch | None:
        outer = math.prod(before[:axis])
        for dim, size in enumerate(after):
            if math.prod(after[:dim]) == outer and size % batch.size == 0:
                return batch._replace(axis=dim)
        is_split = any(math.prod(after[:dim]) == batch.size for dim in range(len(after) + 1))
        is_moved = after[:1] == (batch.size,) if axis else batch.size in after and not is_split
        if not is_moved or before[axis] != batch.size:
            return None
        if before.count(batch.size) > 1 or not self.exam.calls:
            return None
        how = f"It turns {list(before)} into {list(after)} in memory order"
        leak = Leak(user_site(), "view", how, "Move an axis with transpose or permute.")
        return Batch(after.index(batch.size), batch.size, batch.leak or leak)

    def _judge(self, tensor: Tensor) -> None:
        batch = self._batches.get(tensor)
        if batch is None or batch.axis is None or batch.leak is None or tensor._edge is None:
            return
        if not batch.leak.may_be_time or (tensor.ndim < 3 and tensor._sizes[0] == batch.size):
            self._report(batch.leak, batch.size)

    def _judge_classes(self, scores: Tensor) -> None:
        """With no module to say so, the loss tells that the rows are the samples."""
        node = scores._edge
        if node is not None and node._op and node._op.name == "log":
            node = node._edges[0]
        if node is None or node is not maker_of(node) or not node._op or scores.ndim != 2:
            return
        rows, columns = scores._sizes
        if node._op.name in _ALONG and node._args[0] % 2 == 0 and rows != columns:
            how = f"It runs over dim 0 of {[rows, columns]}"
            self._report(Leak(node._site, node._op.name.removesuffix("_along"), how), rows)

    def _report(self, leak: Leak, size: int) -> None:
        self.found.setdefault(
            place(leak.site),
            Finding(
                "mixed-samples",
                f"{leak.op} mixes the samples of a batch",
                leak.site,
                f"{leak.how}, so the result for each of the {size} samples depends on the others.",
                leak.repair,
                {"op": leak.op, "batch": size},
            ),
        )

    def forget_values(self) -> None:
        self._batches.entries.clear()


def _keeps_leading_axes(key: Any, axis: int) -> bool:
    parts = key if isinstance(key, tuple) else (key,)
    return all(part is ... or isinstance(part, slice) for part in parts[: axis + 1])


def _is_adjacency(tensor: Tensor, rows: int) -> bool:
    """Whether it says which rows meet, so that they are a graph's nodes and no batch."""
    if tensor.dtype is int64:
        return tensor.ndim == 2 and tensor._sizes[0] == 2 != rows
    return tensor._sizes == (rows, rows)
