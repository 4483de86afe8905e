"""What only the page needs: each layer's activations, and the graphs that findings link to."""

from __future__ import annotations

from typing import Any

from glassgrad._core.sites import Site, place
from glassgrad._graph.node import Node
from glassgrad.debug._doctor.check import Args, Check, Pass
from glassgrad.debug._doctor.exam import Exam
from glassgrad.debug._doctor.values import floats, outputs_of, rms, sample
from glassgrad.debug._names import Scene
from glassgrad.debug._page import Page, Stacks
from glassgrad.nn import Module

_MOST_GRAPHS = 3  # one for each line that calls backward


class Pictures(Check):
    subject = "the graphs for the page"

    def __init__(self, exam: Exam) -> None:
        super().__init__(exam)
        # Each one's page, and the lines that made its nodes.
        self.graphs: dict[Site, tuple[str, set[str]]] = {}
        self._stacks = Stacks()
        self._page: Page | None = None
        exam.state.recorders += (self._record,)

    def _record(self, node: Node) -> None:
        if self.exam.is_dear and self.exam.steps < 2:
            self._stacks(node)

    def stop_recording(self) -> None:
        state = self.exam.state
        state.recorders = tuple(each for each in state.recorders if each != self._record)
        self._stacks.close()

    def on_leave(self, module: Module, args: Args, result: Any) -> None:
        if self.exam.state.recording and (outputs := outputs_of(result)):
            weight = next(iter(module._parameters.values()), None)
            chart = None if weight is None else self.exam.patient.chart(weight)
            if chart is not None and (values := floats(outputs[0])) is not None:
                chart.activations.setdefault(self.exam.steps + 1, rms(sample(values)))

    def before_backward(self, current: Pass) -> None:
        self._stacks.close()
        site = current.running.site
        if self.exam.steps < 2 and site not in self.graphs and len(self.graphs) < _MOST_GRAPHS:
            for node in current.nodes:
                if (stack := self._stacks.of.get(node)) is not None:
                    self._stacks.of[node] = tuple(
                        (call, offset)
                        for call, offset in stack
                        if call.code is None or call.code.co_name != "examined_call"
                    )
            caption = f"backward at {place(site)}"
            self._page = Page(current.running.roots, Scene(), self._stacks, caption=caption)
            self._page.note_saved_values()

    def after_backward(self, current: Pass) -> None:
        page, self._page = self._page, None
        if page is not None:
            lines = set(map(place, {node._site for node in current.nodes if node._edges}))
            self.graphs[current.running.site] = page.html(), lines

    def forget_values(self) -> None:
        self._stacks.close()
        if self.exam.steps >= 2 or not self.exam.is_dear:
            self.stop_recording()
