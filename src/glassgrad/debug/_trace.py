"""A record of every op that runs, forward and backward."""

from __future__ import annotations

import functools
import json
import operator
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any, Literal, Self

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
from glassgrad._graph.op import UNCHANGED, Op
from glassgrad._graph.regions import raw
from glassgrad._graph.saved import NUMBER_TYPES
from glassgrad._kernels.kernel import take_last_name
from glassgrad.debug._report import Report, columns, size_text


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


@dataclass(slots=True)
class Total:
    calls: int = 0
    time: float = 0.0
    bytes: int = 0


def _flat(values: Any) -> Iterator[Any]:
    for value in values:
        yield from _flat(value) if isinstance(value, (tuple, list)) else (value,)


def _arrays(values: Any) -> list[Any]:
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
        self._totals: dict[tuple[str, str, str, str, Site | None], Total] = {}
        self._began = perf_counter()
        self._exit = ExitStack()
        self._place = functools.cache(place)

    def __enter__(self) -> Self:
        self._exit.enter_context(watching("interceptors", self))
        return self

    def __exit__(self, *exception: object) -> None:
        self._exit.close()

    def __call__(self, op: Op, args: tuple[Any, ...]) -> Any:
        take_last_name()
        start = perf_counter()
        result = op.function(*args)
        self._record(op, args, result, start, perf_counter() - start)
        return result

    def _record(
        self, op: Op, args: tuple[Any, ...], result: Any, start: float, duration: float
    ) -> None:
        state = local.state
        running = state.backward_pass and state.backward_pass.current
        name = args[1].removesuffix("()").strip("_") if op is WAY_OUT else op.name
        inputs, outputs = _arrays(args), _arrays((result,))
        dtype, promotion = _promotion(op, args)
        kernel = "view" if op.view or op is WAY_OUT else f"{_library(inputs + outputs)}:{name}"
        made = next((t._edge for t in _flat((result,)) if isinstance(t, Tensor)), None)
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
            0 if op.view else _allocated(outputs, inputs),
            self._place(site),
            start - self._began,
        )
        self._add(event, site)

    def _add(self, event: Event, site: Site | None) -> None:
        if len(self.events) < self._max_events:
            self.events.append(event)
        else:
            self.dropped += 1
        dtype = event.dtype.name if event.dtype else ""
        total = self._totals.setdefault(
            (event.op, event.kernel, dtype, event.promotion or "", site), Total()
        )
        total.calls += 1
        total.time += event.time
        total.bytes += event.bytes

    def totals(self, by: Literal["op", "line"] = "op") -> dict[str, Total]:
        """Calls, seconds and bytes for each op or each `file:line`, slowest first."""
        return {key[0]: total for key, total in self._grouped(by, detailed=False)}

    def _grouped(self, by: str, detailed: bool) -> list[tuple[tuple[str, ...], Total]]:
        if by not in ("op", "line"):
            raise ValueError(f"by must be 'op' or 'line', not {by!r}")
        groups: dict[tuple[str, ...], Total] = {}
        for (*about, site), part in self._totals.items():
            key = tuple(about) if by == "op" else (self._place(site), source_text(site))
            total = groups.setdefault(key if detailed else key[:1], Total())
            total.calls += part.calls
            total.time += part.time
            total.bytes += part.bytes
        return sorted(groups.items(), key=lambda item: -item[1].time)

    def table(self, by: Literal["op", "line"] = "op", rows: int = 40) -> Report:
        """The totals as a table, by op or by line."""
        groups = self._grouped(by, detailed=True)
        head = ("op", "kernel", "dtype", "promotion") if by == "op" else ("line", "source")
        body = [
            (str(t.calls), f"{t.time * 1e3:.3f}", size_text(t.bytes), *key) for key, t in groups
        ]
        calls, seconds = sum(t.calls for _, t in groups), sum(t.time for _, t in groups)
        rest = f"; {len(body) - rows} more rows" if len(body) > rows else ""
        lines = columns([("calls", "ms", "allocated", *head), *body[:rows]], numeric=3)
        return Report([*lines, f"{calls} ops in {seconds * 1e3:.3f} ms{rest}"])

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
                },
            }
            for e in self.events
        ]
        with open(path, "w", encoding="utf-8") as file:
            json.dump({"traceEvents": events, "otherData": {"dropped events": self.dropped}}, file)

    def __str__(self) -> str:
        return str(self.table())

    def _repr_html_(self) -> str:
        return self.table()._repr_html_()


def _library(arrays: list[Any]) -> str:
    kinds = {device_of(array).type for array in arrays}
    return "meta" if "meta" in kinds else "cupy" if "cuda" in kinds else "numpy"


def _allocated(outputs: list[Any], inputs: list[Any]) -> int:
    """The bytes of the results that are new memory."""
    given = {id(root_of(array)) for array in inputs}
    fresh = {id(root): root for root in map(root_of, outputs) if id(root) not in given}
    return sum(root.nbytes for root in fresh.values())


def _widest(arrays: list[Any]) -> dtypes.dtype | None:
    return dtypes.dtype_of(max(arrays, key=lambda array: array.itemsize).dtype) if arrays else None


def trace(max_events: int = 100_000) -> Trace:
    """A context manager that records each op of this thread, forward and backward."""
    return Trace(max_events)
