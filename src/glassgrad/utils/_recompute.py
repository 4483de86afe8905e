"""The checkpoint that records its graph as usual, and computes the saved values again."""

from __future__ import annotations

import contextlib
import threading
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

from glassgrad import _api as gg
from glassgrad._core.grad_mode import Mode
from glassgrad._core.modes import is_strict
from glassgrad._core.sites import Site, quote, user_site
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.interceptors import watching
from glassgrad._graph.node import Node
from glassgrad._graph.saved import WriteProof, save, unpack_tensor
from glassgrad._graph.sketch import Sketch
from glassgrad.autograd import Function
from glassgrad.autograd.graph import saved_tensors_hooks
from glassgrad.utils._surroundings import Arguments, Metadata, Surroundings


class CheckpointError(RuntimeError):
    """A checkpointed function did not do the same when it ran again."""


class _Options(threading.local):
    early_stop: bool | None = None
    debug: bool | None = None
    in_reentrant_forward = False


options = _Options()


class _SaveArguments(Function):
    """Saves as any node does, so that an enclosing checkpoint or hook takes these over too."""

    generate_vmap_rule = _only_saves = True

    @staticmethod
    def forward(ctx: Any, anchor: Tensor, *tensors: Tensor | None) -> Tensor:
        ctx.save_for_backward(*tensors)
        return anchor.clone()


class _Value(Node, WriteProof):
    """A value that is saved, not merely held, as the function or a backward may write over it."""

    _sources = (("value", None),)
    _allows_mutation = True

    def __init__(self, tensor: Tensor) -> None:
        self._link((), tensor)
        self.tensor = tensor.detach()
        self._saved = (save(self.tensor),)

    def read(self) -> Tensor:
        tensor: Tensor = unpack_tensor(self, 0)
        return tensor


class _Ticket(WriteProof):
    """What the graph holds in place of a saved value: it has one value for each backward pass."""

    def __init__(self, original: _Value | None) -> None:
        self.values: weakref.WeakKeyDictionary[Any, _Value] = weakref.WeakKeyDictionary()
        # A value such as a weight costs nothing to keep, and then needs no checking.
        self.original = original


class _Expected(NamedTuple):
    """What the forward pass saved at one position."""

    ticket: weakref.ref[_Ticket]
    metadata: Metadata
    sketch: Sketch | None
    site: Site


class _Enough(BaseException):
    """Ends a repeat early. A user's `except Exception` must not swallow it."""


class _LoneRead:
    """Stands for the backward pass when a saved value is read outside any."""


class Segment:
    """One call of a checkpointed function."""

    def __init__(
        self,
        function: Callable[..., Any],
        context: contextlib.AbstractContextManager[Any],
        surroundings: Surroundings,
        *,
        early_stop: bool,
        checked: bool,
        debug: bool,
    ) -> None:
        self._function, self._context, self._surroundings = function, context, surroundings
        self._early_stop, self._checked = early_stop, checked
        self._logs: dict[str, list[str]] | None = {} if debug else None
        self._expected: list[_Expected] = []
        self._repeated_in: weakref.WeakSet[Any] = weakref.WeakSet()
        self._finished = False

    def run(self, args: tuple[Any, ...]) -> Any:
        self._arguments = Arguments(args)
        with Mode(forward_grad=False):
            self._keeper = _SaveArguments.apply(
                gg.zeros((), requires_grad=True),
                *(x if isinstance(x, Tensor) else None for x in args),
            ).grad_fn
        with (
            saved_tensors_hooks(self._pack, self._unpack),
            self._surroundings.noted(self._function, args),
            self._logged("the original forward"),
        ):
            result = self._function(*args)
        self._finished = True
        return result

    def _pack(self, tensor: Tensor) -> _Ticket:
        is_kept = self._surroundings.reads.is_from_outside(tensor)
        ticket = _Ticket(_Value(tensor) if is_kept else None)
        sketch = None if is_kept else Sketch(tensor)
        self._expected.append(
            _Expected(weakref.ref(ticket), Metadata.of(tensor), sketch, user_site())
        )
        return ticket

    def _unpack(self, ticket: _Ticket) -> Tensor:
        backward = local.state.backward_pass or _LoneRead()
        running = local.state.backward_pass
        if ticket.original is not None and running is not None and running.current is not None:
            self._surroundings.reads.check_weight(running.current, ticket.original.tensor)
        # Outside strict mode, a value that is read a second time is just computed again.
        if backward not in self._repeated_in or (backward not in ticket.values and not is_strict()):
            self._repeat(backward)
            self._repeated_in.add(backward)
        if backward not in ticket.values:
            self._fail(
                "Unpack is being triggered for a tensor that was already unpacked once. "
                "Read ctx.saved_tensors only once in each backward."
            )
        return ticket.values.pop(backward).read()

    def _repeat(self, backward: Any) -> None:
        with Mode(recording=True, inference=False, forward_grad=False):
            args = self._arguments.around(self._keeper.saved_tensors)
            with self._context:
                values, difference = self._surroundings.repeat(self._attempt, args)
        if difference is not None and self._checked:
            self._surroundings.warn(difference)
        for expected, value in zip(self._expected, values):
            if (ticket := expected.ticket()) and value is not None:
                ticket.values[backward] = ticket.original or value

    def _attempt(self, args: list[Any]) -> tuple[list[_Value | None], str | None]:
        """Run the function. Return what it saved, and the first value that is not as it was."""
        values: list[_Value | None] = []
        seen: list[Metadata] = []
        differences: list[str] = []

        def pack(tensor: Tensor) -> _Value:
            value = _Value(tensor)
            if len(seen) < len(self._expected):
                ticket, metadata, sketch, site = self._expected[len(seen)]
                is_needed = ticket() is not None
                values.append(value if is_needed else None)
                seen.append(Metadata.of(tensor))
                if is_needed and sketch is not None and not differences:
                    if seen[-1] != metadata or not sketch.matches(tensor):
                        differences.append(f"{metadata} saved at {quote(site)}")
            elif self._finished:
                self._fail(
                    "trying to save more tensors during recomputation than during the original "
                    "forward pass."
                )
            if self._early_stop and len(seen) == len(self._expected):
                raise _Enough
            return value

        with saved_tensors_hooks(pack, _Value.read):
            with contextlib.suppress(_Enough), self._logged("recomputation"):
                self._function(*args)
        self._compare(seen)
        return values, next(iter(differences), None)

    def _compare(self, seen: list[Metadata]) -> None:
        if len(seen) != len(self._expected):
            self._fail(
                "A different number of tensors was saved during the original forward and "
                f"recomputation.\nNumber of tensors saved during forward: {len(self._expected)}\n"
                f"Number of tensors saved during recomputation: {len(seen)}."
            )
        differences = [
            f"\ntensor at position {position}:\nsaved metadata: {then.metadata._asdict()}\n"
            f"recomputed metadata: {now._asdict()}\n  saved at {quote(then.site)}"
            for position, (then, now) in enumerate(zip(self._expected, seen))
            if then.metadata != now
        ]
        if differences and self._checked:
            self._fail(
                "Recomputed values for the following tensors have different metadata than during "
                "the forward pass." + "".join(differences)
            )

    def _logged(self, title: str) -> contextlib.AbstractContextManager[None]:
        if self._logs is None:
            return contextlib.nullcontext()
        lines = self._logs[title] = []

        def log(op: Any, args: tuple[Any, ...]) -> Any:
            operands = ", ".join(
                f"{x.dtype.name}{list(x.shape)}" for x in args if isinstance(x, Tensor)
            )
            lines.append(f"\n  {op.name}({operands}) at {quote(user_site())}")
            return op.function(*args)

        return watching("interceptors", log)

    def _fail(self, problem: str) -> NoReturn:
        if self._logs is None:
            advice = "Pass `debug=True` to checkpoint to list the ops of both runs."
        else:
            advice = "You are seeing this error because you passed `debug=True` to checkpoint."
            for title, lines in self._logs.items():
                advice += f"\nOperations executed during {title}:" + "".join(lines)
        where = f"  checkpoint at {quote(self._surroundings.site)}"
        raise CheckpointError(f"torch.utils.checkpoint: {problem}\n{where}\n{advice}")
