"""Watches the tensors that a Function keeps in ways that autograd cannot follow."""

from __future__ import annotations

import functools
import sys
import weakref
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from glassgrad._core.clock import next_leaf_rank
from glassgrad._core.errors import OverwrittenValueWarning, warn_at_user
from glassgrad._core.sites import quote
from glassgrad._core.state import local
from glassgrad._core.storage import Storage
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.outside import WAY_OUT
from glassgrad._graph import messages
from glassgrad._graph.journal import keeper_of
from glassgrad._graph.memory import memory_of
from glassgrad._graph.op import Op
from glassgrad._graph.saved import count_changed, save

_CTX_FIELDS = ("to_save", "saved_for_forward", "dirty_tensors", "non_differentiable")

# The ways in which values leave the op stream and can be computed with.
AS_ARRAY = ("numpy()", "DLPack", "torch.tensor()")
AS_NUMBERS = ("item()", "tolist()")


def is_inexact(value: Any) -> bool:
    """Whether `value` is a tensor of a dtype that can have derivatives."""
    return isinstance(value, Tensor) and value.dtype._category >= 2


def tensors_in(values: Any) -> Iterator[Tensor]:
    for value in values:
        for part in value if isinstance(value, (tuple, list)) else (value,):
            if isinstance(part, Tensor):
                yield part


@functools.cache
def has_slope(op: Op) -> bool:
    """False for ops such as `sign` and `floor`, whose formulas only make zeros."""
    uses = [formula.__code__.co_names for formula in op.formulas.values()]
    return op.node is not None and (not uses or any(names != ("zeros_like",) for names in uses))


class Dependence:
    """An interceptor that follows which values in `forward` depend smoothly on the inputs."""

    def __init__(self, inputs: Sequence[Tensor]) -> None:
        self.storages: weakref.WeakSet[Storage] = weakref.WeakSet(map(memory_of, inputs))
        # How such values have left the op stream, and the arrays of the others that have.
        self.ways_out: set[str] = set()
        self.constants: list[Any] = []
        self._leaf_rank = next_leaf_rank()

    def __call__(self, op: Op, args: tuple[Any, ...]) -> Any:
        result = op.function(*args)
        depends = any(memory_of(tensor) in self.storages for tensor in tensors_in(args))
        if op is WAY_OUT:
            if not depends:
                self.constants.append(result)
            elif args[0].dtype._category >= 2:
                self.ways_out.add(args[1])
        elif op.name == "from_values" and self.ways_out.intersection(AS_ARRAY):
            if result.dtype._category >= 2 and result.ndim:
                self.storages.add(result._storage)
        elif depends:
            made = (
                [args[at] for at in op.written] if op.writes else (result,) if has_slope(op) else ()
            )
            self.storages.update(memory_of(t) for t in tensors_in(made) if t.dtype._category >= 2)
        return result

    def lacks_history(self, tensor: Tensor) -> bool:
        """Whether it depends on the inputs, and is a constant or a leaf that `forward` made."""
        edge = tensor._edge
        return (edge is None or edge._rank > self._leaf_rank) and memory_of(tensor) in self.storages

    def kept_outside(self, ctx: Any, operands: Sequence[Any]) -> str | None:
        """What `ctx` keeps that `forward` computed from the inputs in NumPy or in Python."""
        if not self.ways_out.intersection(AS_ARRAY + AS_NUMBERS):
            return None
        attributes = vars(ctx)
        for name in attributes:
            # What only `ctx` and this call hold was made by `forward`, and is no constant.
            if sys.getrefcount(attributes[name]) == 2 and self._is_computed(attributes[name]):
                return f"ctx.{name} was computed outside autograd"
        known = {memory_of(tensor) for tensor in tensors_in(operands)}
        for tensor in tensors_in((*attributes.values(), *(ctx.to_save or ()))):
            memory = memory_of(tensor)
            if memory.exported and memory not in known and tensor.dtype._category >= 2:
                return "a saved tensor was computed outside autograd"
        return None

    def _is_computed(self, value: Any) -> bool:
        if isinstance(value, tuple | list):
            return any(isinstance(part, np.ndarray) and self._is_computed(part) for part in value)
        if not isinstance(value, np.ndarray):
            return isinstance(value, float | complex | np.inexact)
        arrays = (each for each in self.constants if isinstance(each, np.ndarray))
        return value.dtype.kind in "fc" and not any(np.may_share_memory(value, a) for a in arrays)


class Watch:
    """The attributes of one ctx that are tensors, and its intermediates that have no history."""

    def __init__(
        self, ctx: Any, dependence: Dependence | None, inputs: list[Tensor], outputs: list[Any]
    ) -> None:
        named = [
            (f"ctx.{name}", tensor)
            for name, value in vars(ctx).items()
            if name not in _CTX_FIELDS
            for tensor in tensors_in((value,))
            if not tensor.is_inference()
        ]
        self.attributes = [(name, save(tensor)) for name, tensor in named]
        named += [("a saved tensor", tensor) for tensor in tensors_in(ctx.to_save or ())]
        self.intermediates = [
            name
            for name, tensor in (named if dependence is not None else ())
            if dependence is not None
            and dependence.lacks_history(tensor)
            and not any(tensor is given for given in inputs)
        ]
        self.kept_outside = dependence and dependence.kept_outside(ctx, (*inputs, *outputs))

    def __bool__(self) -> bool:
        return bool(self.attributes or self.intermediates or self.kept_outside)

    def check(self, ctx: Any) -> None:
        """Warn, once, before `backward` reads what is no longer right."""
        if ctx._overwritten:
            return
        for name, (array, journal, clock, storage, version, _) in self.attributes:
            past = journal.past(storage, array, clock) if journal.clock != clock else None
            if past is not None and (changed := count_changed(past.saved, array)):
                ctx._overwritten = True
                hidden = (keeper_of(storage) or storage).last_hidden_write
                site = storage.last_write if storage.version != version else hidden
                details = messages.overwritten(
                    ctx, array, site, (version, storage.version), changed
                )
                advice = (
                    f"\nIt is kept as {name}. With ctx.save_for_backward, the old values are kept."
                )
                warn_at_user(
                    messages.overwritten_warning(details) + advice, OverwrittenValueWarning
                )
                return
        if self.intermediates and local.state.recording:
            ctx._overwritten = True
            warn_at_user(
                f"The backward of {type(ctx).__name__} is being recorded for a second derivative, "
                f"but {self.intermediates[0]} is an intermediate of its forward, with no history.\n"
                f"  made at {quote(ctx._site)}\n"
                "As in PyTorch, second derivatives will treat it as a constant. Save the inputs "
                "and compute it again in backward,\nor return it as an output too.",
                OverwrittenValueWarning,
            )
