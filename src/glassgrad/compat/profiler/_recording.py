"""Turns one thread's op stream into nested events."""

from __future__ import annotations

import math
import threading
import traceback
from collections.abc import Callable
from contextlib import ExitStack
from time import perf_counter
from typing import Any

from glassgrad._core.sites import IN_LIBRARY, user_frame
from glassgrad._core.state import local
from glassgrad._dispatch.interceptors import watching, watching_outermost
from glassgrad._graph.node import AccumulateGrad, Node
from glassgrad._graph.op import Op
from glassgrad.compat.profiler._events import FunctionEvent, Interval
from glassgrad.debug._callers import public_call
from glassgrad.debug._trace import allocated, arrays_in
from glassgrad.optim.optimizer import (
    register_optimizer_step_post_hook,
    register_optimizer_step_pre_hook,
)
from glassgrad.utils._aten import aten_name


class Recording:
    """Appends to `events` from its making until `close`."""

    def __init__(
        self, events: list[Any], *, shapes: bool, memory: bool, stacks: bool, flops: bool
    ) -> None:
        self.is_paused = False
        self._events = events
        self._shapes, self._memory, self._stacks, self._flops = shapes, memory, stacks, flops
        self._thread = threading.get_native_id()
        self._open: list[FunctionEvent] = []
        self._steps: list[FunctionEvent] = []
        # The public function whose ops are running: its frame or node, and its event.
        self._function: tuple[object, FunctionEvent] | None = None
        self._exit = ExitStack()
        self._exit.enter_context(watching_outermost(self))
        self._exit.enter_context(watching("node_observers", self._run_node))
        self._exit.callback(register_optimizer_step_pre_hook(self._begin_step).remove)
        self._exit.callback(register_optimizer_step_post_hook(self._end_step).remove)

    def close(self) -> None:
        self._end_function()
        if self._open:
            self.end(self._open[0])
        self.is_paused = True
        self._exit.close()

    def begin(self, name: str, *, is_label: bool = False) -> FunctionEvent:
        self._end_function()
        event = self._push(name)
        event.is_user_annotation = is_label
        return event

    def end(self, event: FunctionEvent) -> None:
        """End `event`, and whatever began inside it and is still open."""
        if event in self._open:
            self._end_function()
            now = perf_counter() * 1e6
            while event in self._open:
                self._pop(now)

    def _push(self, name: str) -> FunctionEvent:
        key = "ProfilerStep*" if name.startswith("ProfilerStep#") else name
        event = FunctionEvent(key, 1, name=name, id=len(self._events), thread=self._thread)
        if self._open:
            event.cpu_parent = self._open[-1]
            event.cpu_parent.cpu_children.append(event)
        if self._stacks:
            event.stack = [
                f"{frame.f_code.co_filename}({line}): {frame.f_code.co_name}"
                for frame, line in traceback.walk_stack(user_frame())
                if not IN_LIBRARY[frame.f_code.co_filename]
            ]
        self._events.append(event)
        self._open.append(event)
        now = perf_counter() * 1e6
        event.time_range = Interval(now, now)
        return event

    def _pop(self, now: float) -> None:
        event = self._open.pop()
        event.time_range.end = now
        event.cpu_time_total = event.time_range.elapsed_us()
        inside = event.cpu_children
        event.self_cpu_time_total = event.cpu_time_total - sum(e.cpu_time_total for e in inside)
        event.cpu_memory_usage = sum(e.cpu_memory_usage for e in inside)

    def _end_function(self) -> None:
        """A function is seen only through its ops, so it ends with the last of them."""
        if self._function is not None:
            event, self._function = self._function[1], None
            if self._open[-1] is event:
                self._pop(event.cpu_children[-1].time_range.end)

    def _enter_function(self, name: str) -> None:
        running = local.state.backward_pass
        owner: object = None
        if running is not None:
            if type(running.current) is AccumulateGrad:
                owner, name = running.current, running.current.name()
        elif (call := public_call()) is not None and "." not in call.name:
            if call.name != name or (self._function and self._function[0] is call.frame):
                owner, name = call.frame, f"aten::{call.name}"
        if self._function is None or self._function[0] is not owner:
            self._end_function()
            if owner is not None:
                self._function = owner, self._push(name)

    def __call__(self, op: Op, args: tuple[Any, ...]) -> Any:
        if self.is_paused:
            return op.function(*args)
        name, inputs = aten_name(op), arrays_in(args)
        self._enter_function(name)
        shapes = [list(array.shape) for array in inputs] if self._shapes else []
        if self._function is not None and not self._function[1].input_shapes:
            self._function[1].input_shapes = shapes
        # Hooks for saved tensors run inside the op, and may open labels.
        function, self._function = self._function, None
        event = self._push(f"aten::{name}")
        try:
            result = op.function(*args)
        finally:
            self.end(event)
            self._function = function if self._open else None
        event.input_shapes = shapes
        if self._memory and not op.view:
            event.self_cpu_memory_usage = allocated(arrays_in((result,)), inputs)
            event.cpu_memory_usage += event.self_cpu_memory_usage
        if self._flops:
            event.flops = _flops(op, args, result)
        return result

    def _run_node(self, node: Node, grad: Any, proceed: Callable[[], Any]) -> Any:
        if self.is_paused:
            return proceed()
        event = self.begin(f"autograd::engine::evaluate_function: {node.name()}")
        self.begin(node.name())
        try:
            return proceed()
        finally:
            self.end(event)

    def _begin_step(self, optimizer: Any, args: Any, kwargs: Any) -> None:
        if not self.is_paused and threading.get_native_id() == self._thread:
            name = f"Optimizer.step#{type(optimizer).__name__}.step"
            self._steps.append(self.begin(name, is_label=True))

    def _end_step(self, optimizer: Any, args: Any, kwargs: Any) -> None:
        if self._steps and threading.get_native_id() == self._thread:
            self.end(self._steps.pop())


def _flops(op: Op, args: tuple[Any, ...], result: Any) -> int:
    """Of products and convolutions: a multiplication and an addition for each term."""
    if op.name in ("mm", "bmm", "matmul", "linear_without_bias"):
        return int(2 * result._numel * args[0]._sizes[-1])
    if op.name in ("addmm", "linear_with_bias"):
        return int(2 * result._numel * args[1]._sizes[-1])
    if op.name in ("convolve", "convolve_transposed"):
        positions = result if op.name == "convolve" else args[0]
        return int(2 * positions._numel * math.prod(args[1]._sizes[1:]))
    return 0


def _running() -> list[Recording]:
    return [each for each in local.state.interceptors if isinstance(each, Recording)]


def _profiler_enabled() -> bool:
    return bool(_running())


def _disable_profiler() -> None:
    for recording in _running():
        recording.close()
