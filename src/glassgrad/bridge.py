"""glassgrad functions inside PyTorch models."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from glassgrad import _api as gg
from glassgrad import _engine
from glassgrad._core import trees
from glassgrad._core.tensor import Tensor
from glassgrad._graph.journal import live_journal

__all__ = ["to_torch"]


def to_torch(fn: Callable[..., Any]) -> Callable[..., Any]:
    """Make a glassgrad function take and return PyTorch tensors, sharing their memory.

    PyTorch's autograd differentiates the result, to any order. Tensors may lie in tuples, lists
    and dicts; other arguments and results pass through. Only arguments receive gradients, so
    pass in whatever is to be trained.
    """
    try:
        torch = importlib.import_module("torch")
    except ImportError as error:
        raise ImportError("glassgrad.bridge needs PyTorch, which is not installed.") from error
    if torch.Tensor is Tensor:  # Under `glassgrad run`, there is nothing to bridge.
        return fn

    @functools.wraps(fn)
    def bridged(*args: Any, **kwargs: Any) -> Any:
        theirs = _found((args, kwargs), torch.Tensor)
        inputs = [_borrow(torch, tensor) for tensor in theirs]
        supply = iter(inputs)
        args = tuple(_replaced(value, torch.Tensor, supply) for value in args)
        kwargs = {name: _replaced(value, torch.Tensor, supply) for name, value in kwargs.items()}
        with gg.set_grad_enabled(torch.is_grad_enabled()):
            result = fn(*args, **kwargs)
        for tensor, ours in zip(theirs, inputs):
            if not tensor.is_inference() and ours._storage.version:
                torch.autograd.graph.increment_version(tensor)
        outputs = _attach(torch, theirs, inputs, _found(result, Tensor))
        return _replaced(result, Tensor, iter(outputs))

    return bridged


def _found(tree: Any, kind: type) -> list[Any]:
    return [leaf for leaf in trees.leaves(tree) if isinstance(leaf, kind)]


def _replaced(tree: Any, kind: type, supply: Iterator[Any]) -> Any:
    """`tree` with the next of `supply` for each leaf of type `kind`; itself if it has none."""
    if not _found(tree, kind):
        return tree
    return trees.map_leaves(lambda leaf: next(supply) if isinstance(leaf, kind) else leaf, tree)


def _borrow(torch: Any, tensor: Any) -> Tensor:
    ours: Tensor = gg.from_dlpack(tensor.detach().resolve_conj().resolve_neg())
    ours.requires_grad_(tensor.requires_grad and torch.is_grad_enabled())
    return ours


def _lend(torch: Any, tensor: Tensor) -> Any:
    # PyTorch takes each result for a fresh tensor, and may add a gradient into it.
    if (tensor._storage.owner or tensor._storage).exported:
        tensor = tensor.detach().clone()
    return torch.from_dlpack(tensor.detach())


def _attach(
    torch: Any, theirs: Sequence[Any], inputs: Sequence[Tensor], outputs: Sequence[Tensor]
) -> Sequence[Any]:
    """PyTorch tensors for `outputs`, which were computed from `inputs`, our side of `theirs`."""
    if any(t.requires_grad for t in inputs) and any(t.requires_grad for t in outputs):
        results: Sequence[Any] = _function(torch).apply((inputs, outputs), *theirs)
        return results
    return [_lend(torch, output) for output in outputs]


@functools.cache
def _function(torch: Any) -> Any:
    class Glassgrad(torch.autograd.Function):  # type: ignore[misc]
        @staticmethod
        def forward(
            ctx: Any, graph: tuple[Sequence[Tensor], Sequence[Tensor]], *theirs: Any
        ) -> Any:
            ctx.graph = graph
            pairs = [(ours, _lend(torch, ours)) for ours in graph[1]]
            ctx.set_materialize_grads(False)
            ctx.mark_non_differentiable(*(lent for ours, lent in pairs if not ours.requires_grad))
            # We cannot see PyTorch write to shared memory, so it must check what our graph reads.
            read = (lent for ours, lent in pairs if live_journal(ours._storage) is not None)
            ctx.save_for_backward(*theirs, *read)
            return tuple(lent for _, lent in pairs)

        @staticmethod
        def backward(ctx: Any, *grads: Any) -> Any:
            saved = ctx.saved_tensors
            if ctx.graph is None:
                raise RuntimeError(
                    "Trying to backward through the graph a second time. "
                    "Specify retain_graph=True the first time."
                )
            inputs, outputs = ctx.graph
            if not _keeps_graph(torch):
                ctx.graph = None
            return None, *_pull_back(torch, saved[: len(inputs)], inputs, outputs, grads)

    return Glassgrad


def _keeps_graph(torch: Any) -> bool:
    # Without this private query, our graph lives as long as PyTorch's node, which is harmless.
    query = getattr(torch._C._autograd, "_get_current_graph_task_keep_graph", None)
    return query is None or bool(query())


def _pull_back(
    torch: Any,
    theirs: Sequence[Any],
    inputs: Sequence[Tensor],
    outputs: Sequence[Tensor],
    grads: Sequence[Any],
) -> list[Any]:
    """The gradient of each input, or None, itself attached to PyTorch's graph if that records."""
    reached = [i for i, grad in enumerate(grads) if grad is not None and outputs[i].requires_grad]
    if not reached:
        return [None] * len(inputs)
    seeds = [_borrow(torch, grads[i]) for i in reached]
    wanted = [i for i, tensor in enumerate(inputs) if tensor.requires_grad]
    gradients = _engine.grad(
        [outputs[i] for i in reached],
        [inputs[i] for i in wanted],
        seeds,
        retain_graph=True,
        create_graph=torch.is_grad_enabled(),
        allow_unused=True,
    )
    found = {i: gradient for i, gradient in zip(wanted, gradients) if gradient is not None}
    sources = [*theirs, *(grads[i] for i in reached)]
    results = dict(zip(found, _attach(torch, sources, [*inputs, *seeds], list(found.values()))))
    return [results.get(i) for i in range(len(inputs))]
