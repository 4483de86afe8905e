"""The checkpoint that records no graph until backward, and then runs a backward of its own."""

from __future__ import annotations

import contextlib
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from glassgrad import _api as gg
from glassgrad._core import trees
from glassgrad._core.clock import next_leaf_rank, next_rank
from glassgrad._core.errors import RecomputationWarning, warn_at_user
from glassgrad._core.grad_mode import Mode
from glassgrad._core.sites import Site, quote, user_site
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.interceptors import watching
from glassgrad._engine.schedule import reachable
from glassgrad._graph.node import Node
from glassgrad._graph.op import Op
from glassgrad._graph.sketch import Sketch
from glassgrad._graph.views import edge_of
from glassgrad.autograd import backward
from glassgrad.autograd._attributes import has_slope, is_inexact, tensors_in
from glassgrad.utils._surroundings import Arguments, Metadata, Surroundings


def _outputs(result: Any) -> tuple[Any, ...]:
    return result if isinstance(result, tuple) else (result,)


def _made_since(rank: float, outputs: Sequence[Any]) -> Iterator[Node]:
    yield from (n for n in reachable(filter(None, map(edge_of, outputs)), rank) if n._rank < rank)


class _Descendants:
    """An interceptor that follows which tensors a gradient would pass through to its `tensors`."""

    def __init__(self, tensors: Sequence[Tensor] = ()) -> None:
        # With none given, every tensor that requires grad is an ancestor.
        self._from_any_history = not tensors
        self.tensors = weakref.WeakValueDictionary({id(tensor): tensor for tensor in tensors})
        self.first_read: Site | None = None

    def __call__(self, op: Op, args: tuple[Any, ...]) -> Any:
        result = op.function(*args)
        # `no_grad` in the function itself turns this off, which `Function.apply` does not.
        if not local.state.grad_asked_for or not (op.writes or has_slope(op)):
            return result
        for tensor in tensors_in(args):
            if id(tensor) in self.tensors or (self._from_any_history and tensor._edge is not None):
                if not self._from_any_history:
                    self.first_read = self.first_read or user_site()
                for made in tensors_in([args[at] for at in op.written] or (result,)):
                    if is_inexact(made):
                        self.tensors[id(made)] = made
                break
        return result


class Call:
    """One call of a checkpointed function."""

    def __init__(
        self, function: Callable[..., Any], surroundings: Surroundings, args: Sequence[Any]
    ) -> None:
        self._function, self._surroundings = function, surroundings
        self._arguments = Arguments(args)

    def run(self, args: Sequence[Any]) -> Any:
        made = _Descendants()
        with (
            self._surroundings.noted(self._function, args),
            Mode(grad_asked_for=True),
            watching("interceptors", made),
        ):
            result = self._function(*args)
        # What the function has left elsewhere, as in a cache, has no history.
        self._left = made.tensors
        for key, tensor in list(self._left.items()):
            if self._surroundings.reads.has_read(tensor) or any(
                tensor is y for y in _outputs(result)
            ):
                del self._left[key]
        self._expected = {
            position: (Metadata.of(output), Sketch(output))
            for position, output in enumerate(_outputs(result))
            if isinstance(output, Tensor)
        }
        if not self._expected and any(map(is_inexact, trees.leaves(result))):
            warn_at_user(
                "A reentrant checkpoint gives a history only to a tensor or a flat tuple of them, "
                "so no gradient will pass through these results.\n"
                f"  checkpoint at {quote(self._surroundings.site)}\n"
                "Return a tuple, or pass use_reentrant=False.",
                RecomputationWarning,
            )
        self._given = {edge_of(x) for x in args}
        return result

    def backward(self, saved: Sequence[Any], grads: Sequence[Any]) -> list[Tensor | None]:
        """Run the function again on the `saved` arguments, and return the gradient of each."""
        if gg.is_grad_enabled():
            warn_at_user(
                "Backward was given create_graph=True, but a reentrant checkpoint records nothing "
                f"of its part.\n  checkpoint at {quote(self._surroundings.site)}\n"
                "As in PyTorch, second derivatives will lack its terms. Pass use_reentrant=False.",
                RecomputationWarning,
            )
        with gg.enable_grad():
            args = self._arguments.around(saved)
            (leaves, outputs), difference = self._surroundings.repeat(self._attempt, args)
        if difference is not None:
            self._surroundings.warn(difference)
        live = [(y, g) for y, g in zip(outputs, grads) if isinstance(y, Tensor) and y.requires_grad]
        if not live:
            raise RuntimeError(
                "none of output has requires_grad=True, this checkpoint() is not necessary"
            )
        backward([y for y, _ in live], [g for _, g in live])
        return [leaf.grad if isinstance(leaf, Tensor) else None for leaf in leaves]

    def _attempt(self, given: list[Any]) -> tuple[tuple[list[Any], tuple[Any, ...]], str | None]:
        """Run the function on new leaves. Return them, its outputs, and how it differed."""
        rank, leaf_rank = next_rank(), next_leaf_rank()
        leaves = [
            x.detach().requires_grad_(x.requires_grad) if isinstance(x, Tensor) else x
            for x in given
        ]
        left = [tensor for tensor in self._left.values() if tensor._edge is None]
        reused = _Descendants(left)
        with watching("interceptors", reused) if left else contextlib.nullcontext():
            outputs = _outputs(self._function(*self._arguments.around(leaves)))
        self._surroundings.reads.check_repeated(_made_since(rank, outputs))
        difference = self._other_values(outputs) or self._other_source(outputs, rank, leaf_rank)
        if difference is None and any(id(output) in reused.tensors for output in outputs):
            difference = (
                "a tensor that the first run left behind with no history, as in a cache, read at "
                + quote(reused.first_read)
            )
        return (leaves, outputs), difference

    def _other_values(self, outputs: Sequence[Any]) -> str | None:
        for position, (metadata, sketch) in self._expected.items():
            output = outputs[position] if position < len(outputs) else None
            if not isinstance(output, Tensor) or Metadata.of(output) != metadata:
                return f"output {position} is no longer {metadata}"
            if output.requires_grad and not sketch.matches(output):
                return f"the values of output {position}, {metadata}"
        return None

    def _other_source(self, outputs: Sequence[Any], rank: float, leaf_rank: float) -> str | None:
        """Copies of one layer give the same values, but each has gradients of its own."""
        nodes = reachable(filter(None, map(edge_of, outputs)), rank)
        used = {edge for node in nodes if node._rank < rank for edge in node._edges if edge}
        used -= set(nodes)
        noted = self._surroundings.reads.edges()
        unused = {edge._shape for edge in noted - used - self._given}
        for node in nodes:
            for edge in used.intersection(node._edges) - noted:
                if edge._shape in unused and edge._rank < leaf_rank:
                    return f"another tensor that requires grad, read at {quote(node._site)}"
        return None
