"""The checkpoint that records its graph as usual, and computes the saved values again."""

from __future__ import annotations

import contextlib
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

from glassgrad import _api as gg
from glassgrad._core.grad_mode import Mode
from glassgrad._core.modes import is_strict
from glassgrad._core.sites import quote, user_site
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.interceptors import watching
from glassgrad._graph.node import Node
from glassgrad._graph.saved import save, unpack_tensor
from glassgrad.autograd import Function
from glassgrad.autograd.graph import saved_tensors_hooks


class CheckpointError(RuntimeError):
    """A checkpointed function did not do the same when it ran again."""


class _Options(threading.local):
    early_stop: bool | None = None
    debug: bool | None = None


options = _Options()


class Stream:
    """A position in the random stream, to which a repeat goes back."""

    def __init__(self, preserve: bool) -> None:
        self._state = gg.get_rng_state() if preserve else None

    @contextlib.contextmanager
    def replayed(self) -> Iterator[None]:
        if self._state is None:
            yield
            return
        current = gg.get_rng_state()
        gg.set_rng_state(self._state)
        try:
            yield
        finally:
            gg.set_rng_state(current)


class _SaveArguments(Function):
    """Saves as any node does, so that an enclosing checkpoint or hook takes these over too."""

    @staticmethod
    def forward(ctx: Any, anchor: Tensor, *tensors: Tensor | None) -> Tensor:
        ctx.save_for_backward(*tensors)
        return anchor.clone()


class _Value(Node):
    """A value from the repeat. It is saved, not merely held, as the function may write over it."""

    _sources = (("value", None),)

    def __init__(self, tensor: Tensor) -> None:
        self._link((), tensor)
        self._tensor = tensor.detach() if tensor.requires_grad else tensor
        self._saved = (save(self._tensor),)

    def read(self) -> Tensor:
        tensor: Tensor = unpack_tensor(self, 0)
        return tensor


class _Ticket:
    """What the graph holds in place of a saved value: it has one value for each backward pass."""

    def __init__(self) -> None:
        self.values: weakref.WeakKeyDictionary[Any, _Value] = weakref.WeakKeyDictionary()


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
        stream: Stream,
        *,
        early_stop: bool,
        check_metadata: bool,
        debug: bool,
    ) -> None:
        self._function, self._context, self._stream = function, context, stream
        self._early_stop, self._check_metadata = early_stop, check_metadata
        self._logs: dict[str, list[str]] | None = {} if debug else None
        self._tickets: list[weakref.ref[_Ticket]] = []
        self._metadata: list[dict[str, Any]] = []
        self._repeated_in: weakref.WeakSet[Any] = weakref.WeakSet()
        self._finished = False

    def run(self, args: tuple[Any, ...]) -> Any:
        self._constants = {i: x for i, x in enumerate(args) if not isinstance(x, Tensor)}
        tensors = [x if isinstance(x, Tensor) else None for x in args]
        with Mode(forward_grad=False):
            self._arguments = _SaveArguments.apply(
                gg.zeros((), requires_grad=True), *tensors
            ).grad_fn
        versions = {i: x._storage.version for i, x in enumerate(tensors) if x is not None}
        self._overwritten: set[int] = set()
        with saved_tensors_hooks(self._pack, self._unpack), self._logged("the original forward"):
            result = self._function(*args)
        self._overwritten = {i for i, was in versions.items() if args[i]._storage.version != was}
        self._finished = True
        return result

    def _pack(self, tensor: Tensor) -> _Ticket:
        ticket = _Ticket()
        self._tickets.append(weakref.ref(ticket))
        self._metadata.append(self._describe(tensor))
        return ticket

    def _describe(self, tensor: Tensor) -> dict[str, Any]:
        names = ("shape", "dtype", "device") if self._check_metadata else ()
        return {name: getattr(tensor, name) for name in names}

    def _unpack(self, ticket: _Ticket) -> Tensor:
        backward = local.state.backward_pass or _LoneRead()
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
        expected = len(self._tickets)
        seen: list[dict[str, Any]] = []

        def pack(tensor: Tensor) -> _Value:
            value = _Value(tensor)
            if len(seen) < expected:
                if ticket := self._tickets[len(seen)]():
                    ticket.values[backward] = value
                seen.append(self._describe(tensor))
            elif self._finished:
                self._fail(
                    "trying to save more tensors during recomputation than during the original "
                    "forward pass."
                )
            if self._early_stop and len(seen) == expected:
                raise _Enough
            return value

        with Mode(recording=True, inference=False, forward_grad=False), self._stream.replayed():
            args = [self._constants.get(i, x) for i, x in enumerate(self._arguments.saved_tensors)]
            for position in self._overwritten:
                args[position] = args[position].clone()
            with self._context, saved_tensors_hooks(pack, _Value.read):
                with contextlib.suppress(_Enough), self._logged("recomputation"):
                    self._function(*args)
        self._compare(seen)

    def _compare(self, seen: list[dict[str, Any]]) -> None:
        if len(seen) != len(self._metadata):
            self._fail(
                "A different number of tensors was saved during the original forward and "
                f"recomputation.\nNumber of tensors saved during forward: {len(self._metadata)}\n"
                f"Number of tensors saved during recomputation: {len(seen)}."
            )
        differences = [
            f"\ntensor at position {position}:\nsaved metadata: {then}\nrecomputed metadata: {now}"
            for position, (then, now) in enumerate(zip(self._metadata, seen))
            if then != now
        ]
        if differences:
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
        raise CheckpointError(f"torch.utils.checkpoint: {problem}\n{advice}")
