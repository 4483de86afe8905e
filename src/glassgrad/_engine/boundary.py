"""Gradients on their way to and from the user's hooks and Functions."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from glassgrad._core.batched import require_slices
from glassgrad._core.devices import backend_of
from glassgrad._core.layout import root_of
from glassgrad._core.meta import is_meta
from glassgrad._core.sites import printable
from glassgrad._core.storage import Storage
from glassgrad._core.tensor import Tensor, share, twin
from glassgrad._dispatch.namespaces import FIRST_ORDER_OPS, TENSOR_OPS
from glassgrad._engine.gradients import as_tensor
from glassgrad._engine.ownership import Box, is_shared
from glassgrad._graph.hooks import Hooks
from glassgrad._graph.nans import array_in
from glassgrad._graph.op import Ops
from glassgrad._graph.regions import raw
from glassgrad._graph.sparse import is_sparse, with_those_set_aside


class Boundary:
    """Lends gradients out so that editing one in place harms no other branch."""

    def __init__(self, tensor_ops: Ops | None, waiting: Sequence[dict[Any, Any]]) -> None:
        self.tensor_ops = tensor_ops
        self.waiting = waiting
        # Memory that came in from user code, by the id of the array that owns it.
        self.foreign: dict[int, weakref.ref[Storage]] = {}

    def take(self, tensor: Any) -> Any:
        """A gradient from user code, in the engine's form."""
        if not isinstance(tensor, Tensor):
            return tensor
        if is_sparse(tensor):  # It has no bare form.
            return tensor if self.tensor_ops is TENSOR_OPS else twin(tensor)
        self.foreign[id(root_of(raw(tensor)))] = weakref.ref(tensor._storage)
        if self.tensor_ops is None:
            return raw(tensor)
        return twin(tensor) if self.tensor_ops.first_order else tensor

    def storage_of(self, array: Any) -> Storage | None:
        """The user's storage that `array` lies in, if there is one."""
        reference = self.foreign.get(id(root_of(array)))
        return None if reference is None else reference()

    def lend(self, box: Box, siblings: Iterable[Any] = ()) -> Tensor | None:
        """The gradient in `box` as a tensor, copied first if another edge holds its memory."""
        if box[0] is None:
            box.clear()
            return None
        is_tensor = isinstance(box[0], Tensor)
        if is_tensor and is_sparse(box[0]):
            sparse: Tensor = box.pop()
            return sparse
        if not is_tensor:
            box[0] = backend_of(box[0]).asarray(box[0])
        maybe_shared = is_tensor or is_shared(box)
        grad = box.pop()
        others = (
            (*siblings, *(value for table in self.waiting for value in table.values()))
            if maybe_shared
            else ()
        )
        if not is_meta(raw(grad)) and _overlaps(array_in(grad), others):
            return grad.clone() if is_tensor else as_tensor(grad.copy(order="K"))
        if is_tensor:
            return twin(grad) if self.tensor_ops is FIRST_ORDER_OPS else as_tensor(grad)
        storage = self.storage_of(grad)
        return as_tensor(grad) if storage is None else share(grad, storage)

    def lend_all(self, grads: list[Any]) -> tuple[Tensor | None, ...]:
        lent: list[Tensor | None] = []
        while grads:
            lent.append(self.lend([grads.pop(0)], lent))
        return tuple(lent)


def _overlaps(array: Any, others: Iterable[Any]) -> bool:
    xp = backend_of(array)
    for other in others:
        if type(other) is list:
            if _overlaps(array, other):
                return True
        elif type(other := array_in(other)) is type(array) and xp.may_share_memory(array, other):
            return True
    return False


def run_tensor_hooks(hooks: Hooks, grad: Tensor | None) -> Tensor | None:
    """Apply `register_hook`'s hooks, and then `retain_grad`."""
    grad = with_those_set_aside(hooks, grad)
    for hook in tuple(hooks.tensor.values()):
        if (result := hook(grad)) is not None:
            _check_replacement(hook, grad, result)
            grad = result
    if grad is not None:
        for reference in tuple(hooks.retained.values()):
            if (tensor := reference()) is not None:
                require_slices(grad, "it retains a gradient")
                held = tensor._grad
                first = grad if is_sparse(grad) or held is not None else grad.contiguous()
                tensor._grad = first.clone() if held is None else held + grad
    return grad


def run_node_hooks(
    hooks: Iterable[Callable[..., Any]], grads: tuple[Any, ...], *others: Any
) -> tuple[Any, ...]:
    """Let each hook in turn replace `grads`."""
    for hook in tuple(hooks):
        result = hook(grads, *others)
        if result is None:
            continue
        if not isinstance(result, tuple):
            raise TypeError(f"expected tuple, but hook returned '{type(result).__name__}'")
        if len(result) != len(grads):
            raise RuntimeError(
                f"hook '{_name(hook)}' has returned an incorrect number of values (got "
                f"{len(result)}, but expected {len(grads)})"
            )
        for old, new in zip(grads, result):
            if new is not None:
                _check_replacement(hook, old, new)
        grads = result
    return grads


def _name(hook: Any) -> str:
    return printable(str(getattr(hook, "__name__", "<unknown>")))


def _check_replacement(hook: Any, old: Tensor | None, new: Any) -> None:
    if old is None:
        raise RuntimeError("can't replace a None gradient with a non-None value")
    if not isinstance(new, Tensor):
        raise TypeError(f"expected Variable, but hook returned '{type(new).__name__}'")
    for aspect, before, after in (
        ("type", old.type(), new.type()),
        ("size", old.shape, new.shape),
    ):
        if before != after:
            raise RuntimeError(
                f"hook '{_name(hook)}' has changed the {aspect} of value (was {before} got {after})"
            )
