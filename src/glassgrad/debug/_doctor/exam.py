"""Watches a running program, and tells the checks what it does.

The dear checks see every op and node, but only while a *window* is open: for the first steps of
each optimizer, and from each new evaluation to the next step. A *look* is a step at which the
graph is walked and each parameter measured. Looks grow rarer as the program goes on.
"""

from __future__ import annotations

import contextvars
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from glassgrad._core.clock import next_rank
from glassgrad._core.sites import Site, user_site
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor
from glassgrad._engine.backward_pass import BackwardPass
from glassgrad._graph.node import Node
from glassgrad._graph.op import Op
from glassgrad.autograd.function import BackwardCFunction
from glassgrad.debug._doctor.charts import Course
from glassgrad.debug._doctor.check import Args, Check, Pass
from glassgrad.debug._doctor.marks import Marks
from glassgrad.debug._doctor.patient import Patient
from glassgrad.debug._doctor.values import extent, floats, outputs_of
from glassgrad.nn import Module
from glassgrad.optim import Optimizer

DEAR_STEPS = 5
_LEAST_GAP = 10  # steps between later looks
_MOST_WINDOWS = 16
# A window that no step ends closes after so many passes, or calls of a model without grad.
_MOST_PASSES, _MOST_CALLS = 64, 32
_EVENTS = [name for name in vars(Check) if name.startswith(("on_", "before_", "after_", "forget_"))]


class Exam:
    """It is its thread's `examiner`, and in a window its outermost interceptor."""

    def __init__(
        self, checks: Sequence[type[Check]], most_steps: int | None, enough: Callable[[], None]
    ) -> None:
        self.state, self.began = local.state, next_rank()
        self.patient, self.marks = Patient(), Marks()
        self.steps = self.passes = self.dear_steps = self.evaluations = 0
        self.calls: list[Module] = []  # the modules that are running, outermost first
        self.call_site: Site | None = None  # of the outermost, if it is an evaluation
        self.is_open = self.is_dear = self.is_look = True
        self.is_stepping = self.has_inner_passes = False
        self.is_complete = False  # whether the whole program has run
        self.loss: float | None = None
        self.checks = [kind(self) for kind in checks]
        self._most_steps, self._enough = most_steps, enough
        self._dear_until, self._passes_left, self._calls_left = DEAR_STEPS, _MOST_PASSES, -1
        self._windows: set[Any] = set()
        self._round: set[Course | None] = set()
        self._last_round: set[Course | None] = set()
        self._is_by_hand = False
        self._measured: Course | None = None  # whose update is under way
        self._by_op: dict[Op, list[Any]] = {}
        self._handlers = {
            event: [getattr(check, event) for check in self.checks if event in vars(type(check))]
            for event in _EVENTS
        }
        # The program's own `np.seterr` and warning filters must not see the checks' arithmetic.
        context = contextvars.Context()
        context.run(np.errstate(all="ignore").__enter__)
        self._quiet = context.copy

    def tell(self, event: str, *args: Any) -> None:
        self._quiet().run(self._tell, self._handlers[event], args)

    def _tell(self, handlers: list[Any], args: Args) -> None:
        for handler in handlers:
            try:
                handler(*args)
            except Exception as error:  # A check's trouble is not the program's.
                handler.__self__.gaps[:] = [f"it met {type(error).__name__}: {error}"]

    def sync(self) -> None:
        """Be an interceptor just while a window is open. Other modes may have undone that."""
        state = self.state
        if (self in state.interceptors) != self.is_dear:
            others = [each for each in state.interceptors if each is not self]
            state.interceptors = (*[self] * self.is_dear, *others)

    def _open_window(self, reason: Any, steps: int) -> bool:
        if reason in self._windows or len(self._windows) == _MOST_WINDOWS:
            return False
        self._windows.add(reason)
        self._dear_until = max(self._dear_until, self.steps + steps)
        self.is_dear, self._passes_left = True, _MOST_PASSES
        self.sync()
        return True

    def _close_window(self) -> None:
        self._forget_values()
        self.is_dear, self._calls_left = False, -1
        self.sync()

    def _forget_values(self) -> None:
        self.tell("forget_values")
        self.marks.forget_values()

    def close(self) -> None:
        if self.is_open:
            self._finish_update()
            self._close_window()
            self.is_open = self.is_look = False
            self.state.examiner = None

    def __call__(self, op: Op, args: tuple[Any, ...]) -> Any:
        result = op.function(*args)
        if self.is_dear and self.state.backward_pass is None and not self.is_stepping:
            if (handlers := self._by_op.get(op)) is None:
                handlers = self._by_op[op] = [c.on_op for c in self.checks if c.wants(op)]
            outputs = outputs_of(result)
            self.marks.follow(op, args, outputs)
            self._quiet().run(self._tell, handlers, (op, args, outputs))
        return result

    def enter(self, module: Module, args: Args) -> None:
        state = self.state
        if not self.calls:
            self.call_site = None
            if id(module) not in self.patient.models:
                self.patient.meet_model(module)
            if self.steps and not state.in_function:
                if not state.recording or not module.training:
                    self._evaluate(module)
            if self.is_dear:
                self.sync()
        if self.is_dear:
            self.tell("on_enter", module, args)
        self.calls.append(module)

    def _evaluate(self, module: Module) -> None:
        self.call_site = site = user_site()
        was_dear = self.is_dear
        if self._open_window((site, module.training), 1):
            self.evaluations += not self.state.recording
            if not was_dear or self._calls_left >= 0:
                self._calls_left = _MOST_CALLS
        elif self._calls_left > 0:
            self._calls_left -= 1
        elif self._calls_left == 0:
            self._close_window()

    def leave(self, module: Module, args: Args, result: Any) -> None:
        if self.is_dear or self.is_look:
            self.tell("on_leave", module, args, result)
        if not self.calls:
            self.tell("on_model", module, result)

    def applied(self, ctx: BackwardCFunction, args: Args) -> None:
        if self.is_dear and self.state.backward_pass is None:
            self.tell("on_function", ctx, args)

    def warned(self, message: str, category: type[Warning]) -> None:
        self.tell("on_warning", message, category)

    def backward(self, running: BackwardPass, outputs: Args) -> None:
        state, patient = self.state, self.patient
        if running.capture and running.create_graph:  # a part of the forward pass
            self.has_inner_passes = True
            return self._run(running, observed=False)
        if not self.is_stepping:
            self._finish_update()
        self.passes += 1
        loss = outputs[0] if outputs and isinstance(outputs[0], Tensor) else None
        is_early = self.is_dear or self._passes_left > 0
        current = Pass(running, loss, self.is_dear or (self.is_look and is_early))
        self._passes_left -= 1
        if loss is not None and loss._numel == 1 and (values := floats(loss)) is not None:
            self.loss = current.value = values.real.item()
        if current.is_look:
            patient.meet_leaves(current.nodes, self.steps)
            patient.find_names()
            self.marks.reach(current.nodes)
            if all(course.optimizer is None for course in patient.courses.values()):
                self._is_by_hand = not patient.has_optimizer_for(current.nodes)
        self.tell("before_backward", current)
        self._run(running, observed=self.is_dear)
        self.tell("after_backward", current)
        if self._is_by_hand and not self.calls and not state.in_function:
            if (course := patient.course(None)) is not None:
                self._begin_step(course, has_gradients=True)
                self._end_step(course)
        elif self.is_dear and self._passes_left <= 0:
            self._close_window()
        return None

    def _run(self, running: BackwardPass, observed: bool) -> None:
        state = self.state
        if not self.is_dear:
            return running.run()
        before = state.interceptors, state.node_observers
        state.interceptors = tuple(each for each in state.interceptors if each is not self)
        state.node_observers += (self._observe,) * observed
        try:
            return running.run()
        finally:
            state.interceptors, state.node_observers = before

    def _observe(self, node: Node, grad: Any, proceed: Callable[[], Any]) -> Any:
        results = proceed()
        self._quiet().run(self._measure_results, node, grad, results)
        return results

    def _measure_results(self, node: Node, grad: Any, results: Args) -> None:
        sizes = [
            None if edge is None or (values := floats(result)) is None else extent(values)
            for edge, result in zip(node._edges, results)
        ]
        self._tell(self._handlers["on_node"], (node, grad, sizes, results))

    def before_step(self, optimizer: Optimizer, args: Args, kwargs: dict[str, Any]) -> None:
        if local.state is not self.state or not self.is_open:
            return
        self._is_by_hand = False
        if (course := self.patient.course(optimizer)) is not None:
            has_closure = callable(args[1] if len(args) > 1 else kwargs.get("closure"))
            self._begin_step(course, has_gradients=not has_closure)
            self.is_stepping = not has_closure

    def after_step(self, optimizer: Optimizer, args: Args, kwargs: dict[str, Any]) -> None:
        if local.state is not self.state or not self.is_open:
            return
        had_gradients, self.is_stepping = self.is_stepping, False
        if (course := self.patient.courses.get(id(optimizer))) is None:
            return self._count_step(None)
        if not had_gradients:
            self._note_gradients(course)
        if course.steps >= course.next_look:
            self._measured = course
            self._finish_update()
        if course.steps == 1:
            self._open_window(course, DEAR_STEPS - 1)
        return self._end_step(course)

    def _begin_step(self, course: Course, has_gradients: bool) -> None:
        course.steps += 1
        if course.steps >= course.next_look:
            self.patient.refresh(course)
            for chart in course.charts:
                chart.before_update()
            if course.optimizer is None:  # The update will be there by the next backward.
                self._measured = course
        if has_gradients:
            self._note_gradients(course)

    def _note_gradients(self, course: Course) -> None:
        is_look = course.steps >= course.next_look
        if is_look or course.idle:
            self._quiet().run(_note_gradients, course, is_look)
        if is_look and self.loss is not None:
            course.losses.append(self.loss)
        self.tell("on_step", course, is_look)

    def _finish_update(self) -> None:
        course, self._measured = self._measured, None
        if course is not None:
            for chart in course.charts:
                self._quiet().run(chart.after_update, course.steps)

    def _end_step(self, course: Course) -> None:
        if course.steps >= course.next_look:
            gap = 1 if course.steps < DEAR_STEPS else max(_LEAST_GAP, course.steps // 8)
            course.next_look = course.steps + gap
        self._count_step(course)

    def _count_step(self, course: Course | None) -> None:
        """Optimizers that take turns, as in a GAN, share a step. It ends when one comes again."""
        is_new = not self._round or course in self._round
        if is_new:
            self.steps += 1
            self.dear_steps += self.is_dear
            self._last_round, self._round = self._round, set()
        self._round.add(course)
        active = self._round | self._last_round
        self.is_look = any(c is not None and c.steps + 1 >= c.next_look for c in active)
        self._passes_left = _MOST_PASSES
        if self.is_dear:
            self._forget_values()
            if self.steps >= self._dear_until:
                self._close_window()
        if self._most_steps is not None and self.steps >= self._most_steps:
            if self._round >= self._last_round or self.steps > self._most_steps:
                self._enough()


def _note_gradients(course: Course, is_look: bool) -> None:
    for chart in course.charts if is_look else course.idle:
        chart.note_gradient(course.steps, measure=is_look)
    # What has had no slope is asked at every step, since a rare one may come between the looks.
    pending = course.charts if is_look else course.idle
    course.idle = [c for c in pending if not c.has_had_slope and c.tensor._edge is not None]
