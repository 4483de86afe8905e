"""Parameters that get no gradient, or only zeros, and the line that cuts their path."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from glassgrad._core.sites import Site, user_site
from glassgrad._dispatch.outside import WAY_OUT
from glassgrad._engine.schedule import reachable
from glassgrad._graph.messages import name_of
from glassgrad._graph.node import Node
from glassgrad._graph.op import Op
from glassgrad.debug._doctor.charts import Chart, Course
from glassgrad.debug._doctor.check import Args, Check, Outputs, Pass
from glassgrad.debug._doctor.exam import Exam
from glassgrad.debug._doctor.findings import Finding, counted, listed
from glassgrad.debug._doctor.source import (
    is_installed,
)
from glassgrad.debug._doctor.values import (
    floats,
    tensors_in,
)

_MOST_PER_LINE = 8
_LEAST_ZERO_STEPS = 3  # Behind a layer that starts at zero, the first gradients are zeros.
_UNDERFLOW = 1e-30
FLAT = {"sign", "sgn", "round", "floor", "ceil", "trunc", "heaviside", "floor_divide"}
_STRAIGHT_THROUGH = "To train through it, use a smooth form, or `x + (f(x) - x).detach()`."


class Cut(NamedTuple):
    site: Site
    how: str


class Cuts(Check):
    subject = "parameters with no gradient, or only zeros"
    ops = None

    def __init__(self, exam: Exam) -> None:
        super().__init__(exam)
        self._pending: dict[Cut, list[Node]] = {}
        self._zeroing: dict[Cut, list[Node]] = {}
        self._before_loss: set[Cut] = set()
        self._of_results: set[Cut] = set()  # the others only read parameters, as saving does
        self._cuts: dict[Chart, dict[Cut, None]] = {}
        self._zeroed: dict[Chart, Cut] = {}
        self._trainable: set[Chart] = set()  # at a step, and not only afterwards

    def on_op(self, op: Op, args: Args, outputs: Outputs) -> None:
        if outputs and outputs[0]._edge is not None and self.exam.state.recording:
            if op.outputs[1:2] != ("indices",):
                return
            outputs = outputs[1:]
        state = self.exam.state
        if state.in_function or op.writes:
            return
        edges = [tensor._edge for tensor in tensors_in(args) if tensor._edge is not None]
        if not edges:
            return
        if op is WAY_OUT or op.name == "detach":
            how = args[1]
        elif not state.recording:
            how = "no_grad()"
        elif op.name == "convert":
            how = f"a cast to {outputs[0].dtype}"
        elif op.outputs[1:2] == ("indices",):
            how = f"the indices of {op.name.removesuffix('_along')}"
        else:
            how = op.name.removesuffix("_along")
        cut = Cut(user_site(), how)
        if any(edge._edges for edge in edges):
            self._of_results.add(cut)
        pending = self._pending.setdefault(cut, [])
        if len(pending) < _MOST_PER_LINE or how == "no_grad()":
            pending += [e for e in edges if how != "no_grad()" or e not in pending[-64:]]
        if op is WAY_OUT:
            self.exam.marks.left.setdefault(cut, how)
        self.exam.marks.put(outputs, cut)

    def before_backward(self, current: Pass) -> None:
        if self.exam.is_dear:
            self._before_loss.update(self._pending)

    def on_node(self, node: Node, grad: Any, sizes: Sequence[float | None], results: Args) -> None:
        if 0 in sizes and node._site and (values := floats(grad)) is not None and values.any():
            how = node._op.name if node._op else name_of(node)
            edges = [edge for edge, size in zip(node._edges, sizes) if edge and size == 0]
            self._zeroing.setdefault(Cut(node._site, how), []).extend(edges)

    def on_step(self, course: Course, is_look: bool) -> None:
        if is_look:
            self._trainable.update(course.idle)

    def forget_values(self) -> None:
        pending, zeroing, self._pending, self._zeroing = self._pending, self._zeroing, {}, {}
        patient = self.exam.patient
        idle = {chart for course in patient.courses.values() for chart in course.idle}
        for cuts in (pending, zeroing) if idle else ():
            for cut, edges in cuts.items():
                for chart in idle.intersection(map(patient.chart_of, reachable(edges))):
                    if cuts is pending:
                        self._cuts.setdefault(chart, {})[cut] = None
                    elif chart not in self._zeroed or cut.how in FLAT:
                        self._zeroed[chart] = cut

    def _culprit(self, chart: Chart) -> Cut | None:
        """The cut whose values come back into the loss, or else one that may have."""
        marks, cuts = self.exam.marks, list(self._cuts.get(chart, ()))
        if fed := [cut for cut in cuts if cut in marks.fed]:
            return fed[0] if fed[0].how == "no_grad()" else fed[-1]
        if is_installed(chart.site):
            cuts = [cut for cut in cuts if cut in self._of_results]
        early = [cut for cut in cuts if cut in self._before_loss]
        left = [cut for cut in early if marks.left.get(cut, "printing") != "printing"]
        # These two also serve to initialize a weight, and a library has its own reasons.
        rest = [cut for cut in early or cuts if cut.how not in ("no_grad()", ".data")]
        rest = [] if is_installed(chart.site) else rest
        left.sort(key=lambda cut: (cut.how == "no_grad()", marks.left[cut] != "numpy()"))
        return next(iter(left or rest), None)

    def findings(self) -> Iterator[Finding]:
        cut_off: dict[Cut | None, list[Chart]] = {}
        zeroed: dict[Cut | None, list[Chart]] = {}
        for chart in self.exam.patient.charts.values():
            if (
                chart.has_had_slope
                or chart not in self._trainable
                or not chart.tensor.requires_grad
            ):
                continue
            if chart.steps_with_gradient:
                cut = self._zeroed.get(chart)
                if chart.steps_with_gradient >= _LEAST_ZERO_STEPS or (cut and cut.how in FLAT):
                    zeroed.setdefault(cut, []).append(chart)
            elif chart.order is None and any(course.optimizer for course in chart.courses):
                cut = self._culprit(chart)
                # A library's model may have parts that this task does not use.
                steps = max(course.steps for course in chart.courses)
                if cut is not None or (steps > 1 and not is_installed(chart.site)):
                    cut_off.setdefault(cut, []).append(chart)
        for cut, charts in cut_off.items():
            if self.exam.passes:
                yield self._without_gradient(cut, charts)
        for cut, charts in zeroed.items():
            if cut and cut.how in FLAT:
                yield self._with_zeros(cut, charts)
            elif any(map(self._matters, charts)) and not self._has_underflowed(charts[0]):
                yield self._with_zeros(cut, charts)

    def _has_underflowed(self, chart: Chart) -> bool:
        """Whether its zeros are the end of a gradient that vanishes, which is another finding."""
        norms = (size for other in chart.courses[0].weights() for size in other.gradients.values())
        return any(0 < size < _UNDERFLOW for size in norms)

    def _matters(self, chart: Chart) -> bool:
        """A lone bias can have no slope by design, as before a normalization."""
        others = self.exam.patient.charts.values()
        if is_installed(chart.site):  # as for the parts of its model that get no gradient
            return not any(other.has_had_slope for other in others if other.tensor.ndim > 1)
        return chart.tensor.ndim > 1 or not any(
            other.has_had_slope and other.layer == chart.layer for other in others
        )

    def _without_gradient(self, cut: Cut | None, charts: list[Chart]) -> Finding:
        names, course = [chart.label for chart in charts], charts[0].courses[0]
        evidence = (
            f"{counted(len(charts), 'parameter')} of {course.name} had no "
            f"gradient in {counted(course.steps, 'step')}: {listed(names)}."
        )
        facts: dict[str, Any] = {"parameters": names, "steps": course.steps}
        if cut is None:
            title, site = "Parameters get no gradient: the loss does not use them", charts[0].site
            repair = "Call the layer on the way to the loss, or leave it out of the optimizer."
        else:
            way = self.exam.marks.left.get(cut, cut.how)
            how = cut.how + " and NumPy" * (way == "numpy()" and cut not in self.exam.marks.fed)
            title, site = f"Parameters get no gradient: their path is cut by {how}", cut.site
            facts["cut"] = how
            repair = (
                "Keep the value in the graph, with tensor ops and grad mode on. If these are "
                "meant to stay as they are, call requires_grad_(False) on them."
                if cut.how.endswith("()") or cut.how == ".data"
                else f"Integers and booleans have no gradient. {_STRAIGHT_THROUGH}"
            )
        return Finding("no-gradient", title, site, evidence, repair, facts)

    def _with_zeros(self, cut: Cut | None, charts: list[Chart]) -> Finding:
        names = [chart.label for chart in charts]
        steps = max(chart.steps_with_gradient for chart in charts)
        return Finding(
            "zero-gradient",
            "Gradients are all zeros" + (f": {cut.how} passes none back" if cut else ""),
            cut.site if cut else charts[0].site,
            f"{counted(len(charts), 'parameter')} had only zeros in {counted(steps, 'step')}: "
            f"{listed(names)}.",
            f"Its slope is zero everywhere. {_STRAIGHT_THROUGH}"
            if cut and cut.how in FLAT
            else "Look for weights that all start at zero, a factor of zero, or inputs that all "
            "lie where this op is flat.",
            {"parameters": names, "steps": steps, "cut": cut and cut.how},
        )
