"""A record of every op that runs, forward and backward."""

from __future__ import annotations

import functools
import json
import operator
import os
import threading
import weakref
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field, fields
from time import perf_counter
from typing import Any, Literal, NamedTuple, Self

from glassgrad._core import dtypes
from glassgrad._core.devices import NUMPY, device_of
from glassgrad._core.layout import root_of
from glassgrad._core.sites import Site, place, source_text, user_site
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.interceptors import watching
from glassgrad._dispatch.outside import WAY_OUT
from glassgrad._dispatch.promotion import is_half, plan_for, ranked_dtype
from glassgrad._graph.messages import name_of
from glassgrad._graph.node import AccumulateGrad, Node
from glassgrad._graph.op import UNCHANGED, Op
from glassgrad._graph.regions import raw
from glassgrad._graph.saved import NUMBER_TYPES
from glassgrad._kernels.kernel import take_last_name
from glassgrad.debug._callers import ModuleNames, public_call, settings_of
from glassgrad.debug._report import Report, columns, size_text

Grouping = Literal["op", "line", "module", "function"]
_HEADS = {
    "op": ("function", "op", "kernel", "dtype", "promotion", "slowest call"),
    "line": ("line", "source"),
    "module": ("module",),
    "function": ("function", "slowest call"),
}


@dataclass(frozen=True, slots=True)
class Event:
    """One op. `time` is in seconds."""

    op: str
    node: str | None  # that it made or, in backward, that ran it
    phase: Literal["forward", "backward"]
    kernel: str
    dtype: dtypes.dtype | None  # that it computed in
    shapes: tuple[tuple[int, ...], ...]
    input_dtypes: tuple[dtypes.dtype, ...]
    promotion: str | None
    time: float
    bytes: int
    line: str
    start: float = field(repr=False)
    # The same as `time`, since no op runs inside another. Programs may pass it.
    _duration: float = field(default=0.0, repr=False, compare=False)
    function: str = ""  # that the program or a layer called; in backward, that of the forward op
    module: str | None = None
    arguments: tuple[tuple[str, Any], ...] = ()  # that are no tensors, such as `dim`


@dataclass(slots=True)
class Total:
    calls: int = 0
    time: float = 0.0
    bytes: int = 0
    backward_time: float = 0.0  # a part of `time`
    slowest: Event | None = field(default=None, repr=False, compare=False)

    def add(self, other: Total) -> None:
        self.calls += other.calls
        self.time += other.time
        self.bytes += other.bytes
        self.backward_time += other.backward_time
        if self.slowest is None or (other.slowest and other.slowest.time > self.slowest.time):
            self.slowest = other.slowest


def _restore(record: Event | Total, state: Any) -> None:
    """The pickles of version 0.1.0 lack the later fields, which then get their defaults."""
    names = [each.name for each in fields(record)]
    given = state[1] if isinstance(state, tuple) else dict(zip(names, state))
    type(record).__init__(record, **given)  # type: ignore[arg-type]


# Set here, since `dataclass` replaces one in the class under Python 3.11.0 to 3.11.3.
Event.__setstate__ = Total.__setstate__ = _restore  # type: ignore[attr-defined]
Total.__module__ = "glassgrad.debug"


class _Origin(NamedTuple):
    function: str
    module: str | None


def _flat(values: Any) -> Iterator[Any]:
    for value in values:
        yield from _flat(value) if isinstance(value, (tuple, list)) else (value,)


def arrays_in(values: Any) -> list[Any]:
    return [raw(value) for value in _flat(values) if isinstance(value, Tensor)]


def _promotion(op: Op, args: tuple[Any, ...]) -> tuple[dtypes.dtype | None, str | None]:
    """The dtype that `op` computes in, and what was converted to it and why."""
    given = _flat(args[i] for i in op.operands)
    operands = [value for value in given if isinstance(value, (Tensor, *NUMBER_TYPES))]
    if op.view or op.writes or op is WAY_OUT or op.promote == UNCHANGED or not operands:
        return None, None
    computed = dtypes.dtype_of(plan_for(op, [*map(ranked_dtype, operands)], NUMPY).dtype)
    changed = dict.fromkeys(
        t.dtype.name for t in operands if isinstance(t, Tensor) and t.dtype is not computed
    )
    if not changed:
        return computed, None
    ranked = [ranked_dtype(value) for value in operands]
    common = dtypes.common_dtype(ranked)
    if is_half(common):
        cause = "half precision is computed in float32"
    elif common is not computed:
        cause = f"{op.name} computes in floating point"
    elif (tier := min((tier for dtype, tier in ranked if dtype is computed), default=None)) is None:
        cause = "it is the smallest dtype that holds them all"
    else:
        cause = f"the dtype of {('another operand', 'a 0-d operand', 'a Python number')[tier]}"
    return computed, f"{', '.join(changed)} -> {computed.name}: {cause}"


class Trace:
    """The first `max_events` events, and exact totals over all. It watches one thread."""

    def __init__(self, max_events: int = 100_000) -> None:
        if operator.index(max_events) < 0:
            raise ValueError(f"max_events must not be negative, but is {max_events}")
        self.events: list[Event] = []
        self.dropped = 0
        self._max_events = max_events
        self._totals: dict[tuple[Any, ...], Total] = {}
        self._modules = ModuleNames()
        self._origins: weakref.WeakKeyDictionary[Node, _Origin] = weakref.WeakKeyDictionary()
        self._origin: _Origin | None = None  # of the running op
        self._began = perf_counter()
        self._exit = ExitStack()
        self._place = functools.cache(place)

    def __enter__(self) -> Self:
        self._exit.enter_context(watching("interceptors", self))
        self._exit.enter_context(watching("recorders", self._note))
        return self

    def __exit__(self, *exception: object) -> None:
        self._exit.close()

    def _note(self, node: Node) -> None:
        self._origins[node] = self._origin or _Origin(name_of(node), self._modules.running())

    def _origin_of(self, name: str, running: Node | None) -> _Origin:
        if running is not None:
            return self._origins.get(running) or _Origin(name_of(running), None)
        call = public_call()
        return _Origin(name if call is None else call.name, self._modules.running())

    def __call__(self, op: Op, args: tuple[Any, ...]) -> Any:
        backward = local.state.backward_pass
        running = None if backward is None else backward.current
        name = args[1].removesuffix("()").strip("_") if op is WAY_OUT else op.name
        origin = self._origin = self._origin_of(name, running)
        take_last_name()
        start = perf_counter()
        try:
            result = op.function(*args)
        finally:
            self._origin = None
        self._record(op, name, args, result, origin, running, start, perf_counter() - start)
        return result

    def _record(
        self,
        op: Op,
        name: str,
        args: tuple[Any, ...],
        result: Any,
        origin: _Origin,
        running: Node | None,
        start: float,
        duration: float,
    ) -> None:
        inputs, outputs = arrays_in(args), arrays_in((result,))
        dtype, promotion = _promotion(op, args)
        kernel = "view" if op.view or op is WAY_OUT else f"{_library(inputs + outputs)}:{name}"
        made = next((t._edge for t in _flat((result,)) if isinstance(t, Tensor)), None)
        if made is not None and not op.writes:
            self._origins.setdefault(made, origin)
            for edge in (made._owner or made)._edges:
                if type(edge) is AccumulateGrad:
                    self._origins[edge] = _Origin(name_of(edge), origin.module)
        maker = running or made
        site = running._site if running else user_site()
        event = Event(
            name,
            None if maker is None else name_of(maker),
            "backward" if running else "forward",
            take_last_name() or kernel,
            dtype or _widest(inputs[:1] or outputs),
            tuple(array.shape for array in inputs),
            tuple(dtypes.dtype_of(array.dtype) for array in inputs),
            promotion,
            duration,
            0 if op.view else allocated(outputs, inputs),
            self._place(site),
            start - self._began,
            function=origin.function,
            module=origin.module,
            arguments=settings_of(op, args),
        )
        self._add(event, site)

    def _add(self, event: Event, site: Site | None) -> None:
        if len(self.events) < self._max_events:
            self.events.append(event)
        else:
            self.dropped += 1
        key = (site, event.module, event.function, event.op, event.kernel, event.dtype)
        backward = event.time if event.phase == "backward" else 0.0
        total = self._totals.setdefault((*key, event.promotion), Total())
        total.add(Total(1, event.time, event.bytes, backward, event))

    def totals(self, by: Grouping = "op") -> dict[str, Total]:
        """Calls, seconds and bytes for each op, `file:line`, module or function, slowest first."""
        return {key[0]: total for key, total in self._grouped(by, detailed=False)}

    def _grouped(self, by: str, detailed: bool) -> list[tuple[tuple[str, ...], Total]]:
        if by not in _HEADS:
            raise ValueError(f"by must be 'op', 'line', 'module' or 'function', not {by!r}")
        groups: dict[tuple[str, ...], Total] = {}
        for (site, module, function, op, kernel, dtype, promotion), part in self._totals.items():
            key: tuple[str, ...]
            if by == "line":
                key = (self._place(site), source_text(site)) if detailed else (self._place(site),)
            elif by == "op" and detailed:
                key = (function, op, kernel, dtype.name if dtype else "", promotion or "")
            else:
                key = ({"op": op, "function": function, "module": module or "(in no module)"}[by],)
            groups.setdefault(key, Total()).add(part)
        return sorted(groups.items(), key=lambda item: -item[1].time)

    def _rows(self, by: Grouping, rows: int | None) -> tuple[list[str], int]:
        """The lines of a table, and how many it leaves out."""
        groups = self._grouped(by, detailed=True)
        whole = sum(total.time for _, total in groups) or 1.0
        body = [
            (
                f"{t.time / whole:.1%}",
                *(f"{s * 1e3:.3f}" for s in (t.time, t.time - t.backward_time, t.backward_time)),
                str(t.calls),
                size_text(t.bytes),
                *(*key, _operands(t.slowest))[: len(_HEADS[by])],
            )
            for key, t in groups[:rows]
        ]
        head = ("share", "ms", "forward", "backward", "calls", "allocated", *_HEADS[by])
        return columns([head, *body], numeric=6), len(groups) - len(body)

    def _sum(self) -> str:
        totals = self._totals.values()
        return f"{sum(t.calls for t in totals)} ops in {sum(t.time for t in totals) * 1e3:.3f} ms"

    def table(self, by: Grouping = "op", rows: int | None = 40) -> Report:
        """The totals as a table. `rows=None` gives every row."""
        lines, rest = self._rows(by, rows)
        return Report([*lines, self._sum() + (f"; {rest} more rows" if rest else "")])

    def summary(self, rows: int | None = 15) -> Report:
        """Where the time went: by line, by module if any ran, and by op."""
        report = [self._sum()]
        has_modules = any(module for _, module, *_ in self._totals)
        by: Grouping
        for by in ("line", "module", "op") if has_modules else ("line", "op"):
            lines, rest = self._rows(by, rows)
            report += ["", f"By {by}:", *lines, *[f"... and {rest} more rows"] * bool(rest)]
        return Report(report)

    def export_chrome_trace(self, path: str | os.PathLike[str]) -> None:
        """Write the events as JSON that Perfetto and chrome://tracing open."""
        process, thread = os.getpid(), threading.get_native_id()
        events = [
            {
                "name": e.op,
                "cat": e.phase,
                "ph": "X",
                "ts": e.start * 1e6,
                "dur": e.time * 1e6,
                "pid": process,
                "tid": thread,
                "args": {
                    "node": e.node,
                    "kernel": e.kernel,
                    "dtype": e.dtype and e.dtype.name,
                    "shapes": e.shapes,
                    "input dtypes": [dtype.name for dtype in e.input_dtypes],
                    "promotion": e.promotion,
                    "bytes": e.bytes,
                    "line": e.line,
                    "function": e.function,
                    "module": e.module,
                    "arguments": _settings(e),
                },
            }
            for e in self.events
        ]
        with open(path, "w", encoding="utf-8") as file:
            json.dump({"traceEvents": events, "otherData": {"dropped events": self.dropped}}, file)

    def __str__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


def _settings(event: Event) -> str:
    return " ".join(f"{name}={value}" for name, value in event.arguments)


def _operands(event: Event | None) -> str:
    if event is None:
        return ""
    shapes = [str(list(shape)) for shape in event.shapes]
    return " ".join([*shapes[:4], *["..."] * (len(shapes) > 4), _settings(event)]).strip()


def _library(arrays: list[Any]) -> str:
    kinds = {device_of(array).type for array in arrays}
    return "meta" if "meta" in kinds else "cupy" if "cuda" in kinds else "numpy"


def allocated(outputs: list[Any], inputs: list[Any]) -> int:
    """The bytes of the results that are new memory."""
    given = {id(root_of(array)) for array in inputs}
    fresh = {id(root): root for root in map(root_of, outputs) if id(root) not in given}
    return sum(root.nbytes for root in fresh.values())


def _widest(arrays: list[Any]) -> dtypes.dtype | None:
    return dtypes.dtype_of(max(arrays, key=lambda array: array.itemsize).dtype) if arrays else None


def trace(max_events: int = 100_000) -> Trace:
    """A context manager that records each op of this thread, forward and backward."""
    return Trace(max_events)
