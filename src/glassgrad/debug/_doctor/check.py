"""The events that a check may ask for."""

from __future__ import annotations

import functools
from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from glassgrad._core.tensor import Tensor
from glassgrad._engine.backward_pass import BackwardPass
from glassgrad._engine.schedule import reachable
from glassgrad._graph.node import Node
from glassgrad._graph.op import Op
from glassgrad.autograd.function import BackwardCFunction
from glassgrad.debug._doctor.charts import Course
from glassgrad.debug._doctor.findings import Finding
from glassgrad.nn import Module

if TYPE_CHECKING:
    from glassgrad.debug._doctor.exam import Exam

Args = Sequence[Any]
Outputs = Sequence[Tensor]


class Pass:
    """One outermost call of `backward` or `grad`."""

    def __init__(self, running: BackwardPass, loss: Tensor | None, is_look: bool) -> None:
        self.running, self.loss = running, loss
        self.is_look = is_look  # whether there is time to walk its graph
        self.value: float | None = None  # of the loss

    @functools.cached_property
    def nodes(self) -> list[Node]:
        """Oldest first, and so the leaves first."""
        return sorted(reachable(self.running.roots), key=lambda node: -node._rank)

    @functools.cached_property
    def ranks(self) -> set[float]:
        return {node._rank for node in self.nodes}


class Check:
    """A check overrides the events that it needs. Those marked dear come only in a window."""

    subject: ClassVar[str]  # for the list of what was checked
    ops: ClassVar[Collection[str] | None] = ()  # the names for `on_op`; None for all

    def __init__(self, exam: Exam) -> None:
        self.exam = exam
        self.found: dict[Any, Finding] = {}
        self.gaps: list[str] = []  # what it could not check

    def wants(self, op: Op) -> bool:
        return self.ops is None or op.name in self.ops

    def on_op(self, op: Op, args: Args, outputs: Outputs) -> None:
        """Dear: after an op outside backward."""

    def on_node(self, node: Node, grad: Any, sizes: Sequence[float | None], results: Args) -> None:
        """Dear: after backward has run a node. `sizes` has the `extent` of each result."""

    def on_function(self, ctx: BackwardCFunction, args: Args) -> None:
        """Dear: after a recorded `Function.apply`."""

    def on_enter(self, module: Module, args: Args) -> None:
        """Dear: before a module's call, with `exam.calls` still without it."""

    def on_leave(self, module: Module, args: Args, result: Any) -> None:
        """Dear, or in a look: after it."""

    def on_model(self, module: Module, result: Any) -> None:
        """After the call of an outermost module."""

    def on_warning(self, message: str, category: type[Warning]) -> None:
        """At each of glassgrad's warnings, whatever the filters."""

    def before_backward(self, current: Pass) -> None:
        """While the saved values are still there."""

    def after_backward(self, current: Pass) -> None:
        """With the gradients in place."""

    def on_step(self, course: Course, is_look: bool) -> None:
        """With the gradients that a step applies."""

    def forget_values(self) -> None:
        """Dear: a step is over, so let go of all that belongs to it."""

    def findings(self) -> Iterable[Finding]:
        return self.found.values()
