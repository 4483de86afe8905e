"""Watches the tensors that a Function keeps in ways that autograd cannot follow."""

from __future__ import annotations

import weakref
from collections.abc import Iterator, Sequence
from typing import Any

from glassgrad._core.errors import OverwrittenValueWarning, warn_at_user
from glassgrad._core.sites import quote
from glassgrad._core.state import local
from glassgrad._core.storage import Storage
from glassgrad._core.tensor import Tensor
from glassgrad._graph import messages
from glassgrad._graph.op import Op
from glassgrad._graph.saved import count_changed, save

_CTX_FIELDS = ("to_save", "saved_for_forward", "dirty_tensors", "non_differentiable")


def _tensors_in(values: Any) -> Iterator[Tensor]:
    for value in values:
        for part in value if isinstance(value, (tuple, list)) else (value,):
            if isinstance(part, Tensor):
                yield part


def _has_slope(op: Op) -> bool:
    """False for ops such as `sign` and `floor`, whose formulas only make zeros."""
    uses = [formula.__code__.co_names for formula in op.formulas.values()]
    return op.node is not None and (not uses or any(names != ("zeros_like",) for names in uses))


class Dependence:
    """An interceptor that follows which values in `forward` depend smoothly on the inputs."""

    def __init__(self, inputs: Sequence[Tensor]) -> None:
        self.storages: weakref.WeakSet[Storage] = weakref.WeakSet(t._storage for t in inputs)

    def __call__(self, op: Op, args: tuple[Any, ...]) -> Any:
        result = op.function(*args)
        if any(tensor._storage in self.storages for tensor in _tensors_in(args)):
            made = (
                [args[at] for at in op.written]
                if op.writes
                else (result,)
                if _has_slope(op)
                else ()
            )
            self.storages.update(t._storage for t in _tensors_in(made) if t.dtype._category >= 2)
        return result


class Watch:
    """The attributes of one ctx that are tensors, and its intermediates that have no history."""

    def __init__(self, ctx: Any, dependence: Dependence | None) -> None:
        named = [
            (f"ctx.{name}", tensor)
            for name, value in vars(ctx).items()
            if name not in _CTX_FIELDS
            for tensor in _tensors_in((value,))
            if not tensor.is_inference()
        ]
        self.attributes = [(name, save(tensor)) for name, tensor in named]
        named += [("a saved tensor", tensor) for tensor in _tensors_in(ctx.to_save or ())]
        self.intermediates = [
            name
            for name, tensor in (named if dependence is not None else ())
            if tensor._edge is None
            and dependence is not None
            and tensor._storage in dependence.storages
        ]

    def __bool__(self) -> bool:
        return bool(self.attributes or self.intermediates)

    def check(self, ctx: Any) -> None:
        """Warn, once, before `backward` reads what is no longer right."""
        if ctx._overwritten:
            return
        for name, (array, journal, clock, storage, version, _) in self.attributes:
            past = journal.past(storage, array, clock) if journal.clock != clock else None
            if past is not None and (changed := count_changed(past.saved, array)):
                ctx._overwritten = True
                site = (
                    storage.last_write if storage.version != version else storage.last_hidden_write
                )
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
