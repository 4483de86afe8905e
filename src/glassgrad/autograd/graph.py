"""Working with the graph itself: its nodes and edges, and the tensors that it saves."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, Literal

from glassgrad._core.grad_mode import Mode
from glassgrad._core.modes import is_strict
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.interceptors import watching
from glassgrad._engine import GradientEdge
from glassgrad._graph.hooks import RemovableHandle
from glassgrad._graph.node import Node, running_pass
from glassgrad._graph.saved import pack_all
from glassgrad._graph.views import edge_of
from glassgrad._graph.writes import report_write
from glassgrad._namespace import publish as _publish

__all__ = [
    "GradientEdge",
    "Node",
    "allow_mutation_on_saved_tensors",
    "disable_saved_tensors_hooks",
    "get_gradient_edge",
    "increment_version",
    "register_multi_grad_hook",
    "save_on_cpu",
    "saved_tensors_hooks",
]


def get_gradient_edge(tensor: Tensor) -> GradientEdge:
    """The place in the graph where the gradient of `tensor` arrives."""
    edge = edge_of(tensor)
    if edge is None:
        raise RuntimeError(
            "It is not possible to get the gradient edge for a Tensor that does not "
            "require gradients"
        )
    return GradientEdge(edge._owner or edge, edge._output_nr)


def increment_version(tensor: Tensor | Iterable[Tensor]) -> None:
    """Report a write that glassgrad could not see, such as one through a NumPy array."""
    if not isinstance(tensor, Iterable):
        raise RuntimeError(f"increment_version expect a Iterable[Tensor] as input, not {tensor!r}")
    for each in (tensor,) if isinstance(tensor, Tensor) else tensor:
        if not each.is_inference():
            report_write(each)


class _Refusal(threading.local):
    message: str | None = None


_refusal = _Refusal()


def _pack(node: Node) -> None:
    if (hooks := local.state.saved_hooks) is not None and node._saved:
        pack_all(node, hooks)


class saved_tensors_hooks:
    """Inside the block, ops keep `pack_hook(tensor)`; backward uses `unpack_hook` of that."""

    def __init__(
        self, pack_hook: Callable[[Tensor], Any], unpack_hook: Callable[[Any], Tensor]
    ) -> None:
        self.pack_hook, self.unpack_hook = pack_hook, unpack_hook
        self._entered: list[ExitStack] = []

    def __enter__(self) -> None:
        if _refusal.message is not None:
            raise RuntimeError(_refusal.message)
        stack = ExitStack()
        stack.enter_context(Mode(saved_hooks=(self.pack_hook, self.unpack_hook)))
        if _pack not in local.state.recorders:
            stack.enter_context(watching("recorders", _pack))
        self._entered.append(stack)

    def __exit__(self, *exception: object) -> None:
        self._entered.pop().close()


class save_on_cpu(saved_tensors_hooks):
    """Keep saved tensors in the CPU's memory until backward needs them."""

    def __init__(self, pin_memory: bool = False, device_type: str = "cuda") -> None:
        def pack(tensor: Tensor) -> Any:
            return tensor.detach() if tensor.is_cpu else (tensor.device, tensor.cpu())

        def unpack(packed: Any) -> Tensor:
            tensor: Tensor = packed if isinstance(packed, Tensor) else packed[1].to(packed[0])
            return tensor

        super().__init__(pack, unpack)


@contextmanager
def disable_saved_tensors_hooks(error_message: str) -> Iterator[None]:
    """Inside the block, `saved_tensors_hooks` raises `error_message`."""
    if local.state.saved_hooks is not None:
        raise RuntimeError(error_message)
    previous, _refusal.message = _refusal.message, error_message
    try:
        yield
    finally:
        _refusal.message = previous


class _MutationAllowance:
    """Marks the nodes that are made inside one `allow_mutation_on_saved_tensors` block."""

    is_open = True

    def __call__(self, node: Node) -> None:
        node._allows_mutation = True
        if is_strict() and any(type(saved) in (tuple, list) for saved in node._saved):
            node.register_prehook(self.check_open)

    def check_open(self, grads: Any) -> None:
        if not self.is_open:
            raise AssertionError(
                "Trying to backward outside of the 'allow_mutation_on_saved_tensors' context in "
                "which the graph was recorded. Move the backward call into the block."
            )


@contextmanager
def allow_mutation_on_saved_tensors() -> Iterator[None]:
    """Backward uses the old values of what is saved inside the block, whatever writes to it.

    Writes in grad mode work without this. It adds those with grad mode off, and strict mode.
    """
    if is_strict() and _MutationAllowance in map(type, local.state.recorders):
        raise RuntimeError("allow_mutation_on_saved_tensors contexts cannot be nested")
    allowance = _MutationAllowance()
    try:
        with watching("recorders", allowance):
            yield
    finally:
        allowance.is_open = False


class _Handles(RemovableHandle):
    def __init__(self, handles: Sequence[RemovableHandle]) -> None:
        self.handles = tuple(handles)

    def remove(self) -> None:
        for handle in self.handles:
            handle.remove()


def register_multi_grad_hook(
    tensors: Sequence[Tensor], fn: Callable[[Any], None], *, mode: Literal["all", "any"] = "all"
) -> RemovableHandle:
    """Call `fn` once in each backward: with all these gradients, or with the first to arrive."""
    if mode not in ("all", "any"):
        raise ValueError(f"Expects mode to be one of ('all', 'any') but got {mode}")
    # Weak, because each of these nodes holds the hook.
    edges = [weakref.ref(edge) if (edge := edge_of(t)) else lambda: None for t in tensors]
    arrived: weakref.WeakKeyDictionary[Any, dict[int, Tensor | None]] = weakref.WeakKeyDictionary()

    def hook_for(position: int) -> Callable[[Tensor], None]:
        def hook(grad: Tensor | None) -> None:
            running = running_pass()
            if grad is None and edges[position]() not in running.reached:
                return  # an unused output of a node that has several
            grads = arrived.setdefault(running, {})
            grads[position] = grad if mode == "all" else None
            if mode == "any":
                if len(grads) == 1:
                    fn(grad)
            elif len(grads) == sum(edge() in running.reached for edge in edges):
                del arrived[running]
                fn([grads.get(i) for i in range(len(edges))])

        return hook

    return _Handles([t.register_hook(hook_for(i)) for i, t in enumerate(tensors) if edge_of(t)])


_publish(globals())
