"""The first NaN or infinity that does harm: one that reaches the loss or a step."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from glassgrad._core.sites import Site, user_site
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.outside import WAY_OUT
from glassgrad._graph.messages import name_of
from glassgrad._graph.node import AccumulateGrad, Node
from glassgrad._graph.op import Op
from glassgrad.debug._doctor.charts import Chart, Course
from glassgrad.debug._doctor.check import Args, Check, Outputs, Pass
from glassgrad.debug._doctor.exam import Exam
from glassgrad.debug._doctor.findings import Finding, counted
from glassgrad.debug._doctor.values import (
    Tags,
    extent,
    floats,
    saved_by,
    tensors_in,
)

# They put in a value that the program asked for, such as the -inf of a mask.
_FILLS = {"filled", "masked_fill_number", "masked_fill_tensor", "where", "pad_with_number"}
_MOST_INDICES = 4
_REPAIRS = {
    "data": "Clean or drop these values before they enter the model; torch.isfinite finds them.",
    "forward": "Keep this op's input in its domain, with a clamp or a small epsilon, or use a "
    "stable form such as log_softmax. If the values are huge, lower the learning rate.",
    "backward": "The slope is not finite at this input. Keep the input away from that point, "
    "with a small epsilon, and mask before the op rather than after it.",
    "step": "Lower the learning rate, or clip the gradients.",
}


class Origin(NamedTuple):
    finding: Finding
    is_meant: bool = False


def _is_finite(value: Any) -> bool:
    return (values := floats(value)) is None or extent(values) < math.inf


class NonFinite(Check):
    subject = "NaN and infinity, in the data, forward and backward"

    def __init__(self, exam: Exam) -> None:
        super().__init__(exam)
        self._origins: Tags[Origin] = Tags()
        self._of_node: dict[float, Origin] = {}
        self._of_gradient: dict[float, Finding] = {}  # by the rank of the node that receives it
        self._suspect: Finding | None = None  # until a step applies it: a scaler may skip that

    def wants(self, op: Op) -> bool:
        return op is not WAY_OUT

    def _finding(self, phase: str, what: str, site: Site | None, value: Any, more: str) -> Finding:
        values = floats(value)
        bad = ~np.isfinite(values)
        count, name = int(bad.sum()), "NaN" if np.isnan(values).any() else "infinity"
        indices = np.argwhere(np.atleast_1d(bad))[:_MOST_INDICES].tolist()
        where = f", first at {', '.join(map(str, indices))}" * (values.ndim > 0)
        return Finding(
            "non-finite",
            f"The first {name} {what}",
            site,
            f"At step {self.exam.steps + 1}, {count} of the {counted(values.size, 'element')} of "
            f"shape {list(values.shape)} are not finite{where}.{more}",
            _REPAIRS[phase],
            {"phase": phase, "step": self.exam.steps + 1, "count": count, "indices": indices},
        )

    def on_op(self, op: Op, args: Args, outputs: Outputs) -> None:
        if op.view or op.writes:
            if self._origins.entries and (known := self._known(tensors_in(args))):
                self._note(outputs or tensors_in(args[:1]), known)
            return
        if not outputs or self.found or _is_finite(result := outputs[0]):
            return
        name = re.sub("_(along|over|scalar|tensor)$", "", op.name)
        bad = [tensor for tensor in tensors_in(args) if not _is_finite(tensor)]
        origin = self._known(bad)
        if unknown := [tensor for tensor in bad if self._origins.get(tensor) is None]:
            if origin is None or origin.is_meant:
                origin = Origin(self._from_outside(unknown[0], name, user_site()))
                if (
                    not np.isnan(floats(unknown[0])).any()
                    and not np.isposinf(floats(unknown[0])).any()
                ):
                    origin = origin._replace(is_meant=True)  # perhaps a mask that was made earlier
        is_new_nan = origin and origin.is_meant and np.isnan(floats(result)).any()
        if op.name == "from_values":
            origin = Origin(self._finding("data", "is in the data", user_site(), result, ""))
        elif origin is None or (is_new_nan and not unknown):
            finding = self._finding(
                "forward", f"is made by {name}", user_site(), result, _range(args)
            )
            origin = Origin(finding, op.name in _FILLS and not np.isnan(floats(result)).any())
        self._note(outputs[:1], origin)

    def _from_outside(self, value: Any, name: str, site: Site | None) -> Finding:
        if (chart := self.exam.patient.charts.get(id(value))) is not None:
            return self._finding("step", f"is in {chart.label}", chart.site, value, "")
        return self._finding("data", f"is in the data that {name} is given", site, value, "")

    def _known(self, tensors: Iterable[Tensor]) -> Origin | None:
        origins = filter(None, map(self._origins.get, tensors))
        return min(origins, key=lambda origin: origin.is_meant, default=None)

    def _note(self, tensors: Iterable[Tensor], origin: Origin) -> None:
        for tensor in tensors:
            self._origins.set(tensor, origin)
            if tensor._edge is not None:
                self._of_node[tensor._edge._rank] = origin

    def before_backward(self, current: Pass) -> None:
        self._suspect = self._suspect if self.exam.is_stepping else None
        if current.value is None or math.isfinite(current.value) or self.found:
            return
        origin = self._origins.get(current.loss)
        self.found[0] = origin.finding if origin else self._from_graph(current)

    def _from_graph(self, current: Pass) -> Finding:
        """Outside a window, the saved values still show where it begins."""
        for node in current.nodes:
            if (chart := self.exam.patient.chart_of(node)) and not _is_finite(chart.tensor):
                return self._from_outside(chart.tensor, "", None)
        born: Node | None = None
        for node in current.nodes:
            for _, source, array, _ in saved_by(node):
                if _is_finite(array) or _is_mask(node, array):
                    continue
                is_output = source is not None and source < 0
                maker = node if is_output else None if source is None else node._edges[source]
                if (maker := born or maker) is None:
                    return self._from_outside(array, name_of(node), node._site)
                what = f"is made by {name_of(maker)}" + " or comes into it with the data" * (
                    born is None and None in maker._edges
                )
                return self._finding("forward", what, maker._site, array, "")
            born = born or (node if node._nan_born else None)
        if born is not None:
            what = f"is made by {name_of(born)}"
            return self._finding("forward", what, born._site, current.loss, " That is the loss.")
        overflow = self.exam.state.last_overflow
        site = overflow[0] if overflow else current.running.roots[0]._site
        return self._finding("forward", "reaches the loss", site, current.loss, "")

    def on_node(self, node: Node, grad: Any, sizes: Sequence[float | None], results: Args) -> None:
        for position, size in enumerate(sizes):
            if size is None or size < math.inf or (edge := node._edges[position]) is None:
                continue
            finding = self._of_gradient.get(node._rank)
            if finding is None:
                origin = self._of_node.get(node._rank)
                if origin and origin.finding.facts["phase"] == "data":
                    finding = origin.finding
                else:
                    what = f"is made in backward by {name_of(node)}"
                    finding = self._finding("backward", what, node._site, results[position], "")
            self._of_gradient.setdefault((edge._owner or edge)._rank, finding)
            if type(edge) is AccumulateGrad and self.exam.patient.chart_of(edge):
                self._suspect = self._suspect or finding

    def after_backward(self, current: Pass) -> None:
        self._of_gradient.clear()
        trail = current.running.nans
        if trail is None or self._suspect or self.found:
            return
        node = trail.infinite_from or next((birth[0] for birth in trail.births if birth[2]), None)
        if node is not None and (chart := self._spoilt(self.exam.patient.charts.values())):
            what, more = f"is made in backward by {name_of(node)}", _in_gradient_of(chart)
            self._suspect = self._finding("backward", what, node._site, chart.tensor._grad, more)

    def _spoilt(self, charts: Iterable[Chart]) -> Chart | None:
        return next((chart for chart in charts if not _is_finite(chart.tensor._grad)), None)

    def on_step(self, course: Course, is_look: bool) -> None:
        if self.found or not (self._suspect or is_look):
            return
        if self._suspect is None:  # The look has measured them.
            if all(math.isfinite(c.gradients.get(course.steps, 0)) for c in course.charts):
                return
        if (chart := self._spoilt(course.charts)) is not None:
            self.found[0] = self._suspect or self._finding(
                "backward", "reaches a step", chart.site, chart.tensor._grad, _in_gradient_of(chart)
            )

    def forget_values(self) -> None:
        self._origins.entries = {
            k: v for k, v in self._origins.entries.items() if v[0]() is not None
        }
        self._of_node.clear()


def _is_mask(node: Node, array: Any) -> bool:
    """Whether these may be scores with a mask of -inf, which is no mistake."""
    takes_mask = node._op is not None and node._op.name in ("attend", "log_softmax_along")
    return takes_mask and bool((floats(array) < math.inf).all())


def _in_gradient_of(chart: Chart) -> str:
    return f" That is the gradient of {chart.label}."


def _range(args: Args) -> str:
    arrays = [a for a in map(floats, tensors_in(args)) if a is not None and a.size]
    spans = [f"[{a.real.min():.3g}, {a.real.max():.3g}]" for a in arrays[:3]]
    return f" Its input lies in {' and '.join(spans)}." if spans else ""
