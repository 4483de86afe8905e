"""A term of the loss that `tensor([a, b])` has made a constant.

Such a tensor is a sound target or weight. Only adding it to the loss can serve no purpose.
"""

from __future__ import annotations

from glassgrad._core.sites import Site, place, user_site
from glassgrad._dispatch.outside import WAY_OUT
from glassgrad._graph.node import Node
from glassgrad._graph.op import Op
from glassgrad._graph.rebuilt import ADVICE
from glassgrad.debug._doctor.check import Args, Check, Outputs, Pass
from glassgrad.debug._doctor.exam import Exam
from glassgrad.debug._doctor.findings import Finding
from glassgrad.debug._doctor.source import is_installed
from glassgrad.debug._doctor.values import Tags, tensors_in

_SUMS = {"add", "sub"}
_TOTALS = _SUMS | {"sum", "mean", "sum_all", "mean_all", "neg", "convert", "stack", "view"}
_SCALINGS = {"mul", "div"}


class ConstantTerms(Check):
    subject = "terms of the loss that tensor(...) has made constants"
    ops = None

    def __init__(self, exam: Exam) -> None:
        super().__init__(exam)
        self._reading: Site | None = None  # a `tensor(...)` that has met a history
        self._constants: Tags[Site] = Tags()
        self._added: dict[float, Site] = {}  # by the rank of the sum

    def on_op(self, op: Op, args: Args, outputs: Outputs) -> None:
        if op is WAY_OUT:
            if args[1] == "torch.tensor()" and args[0]._edge and self.exam.state.recording:
                self._reading = user_site()
        elif (site := self._reading) is not None:
            self._reading = None
            if op.name == "from_values" and not is_installed(site):
                self._constants.set(outputs[0], site)
        elif self._constants.entries and op.name != "detach":
            if site := next(filter(None, map(self._constants.get, tensors_in(args))), None):
                for output in tensors_in(args[:1]) if op.writes else outputs:
                    if output._edge is None:
                        self._constants.set(output, site)
                    elif op.name in _SUMS and output._numel == 1:
                        self._added[output._edge._rank] = site

    def before_backward(self, current: Pass) -> None:
        if not self._added or current.loss is None or current.loss._numel != 1:
            return
        terms: set[Node | None] = {current.loss._edge}
        for node in reversed(current.nodes):
            if node in terms and _is_linear(node):
                terms.update(node._edges)
                if (site := self._added.get(node._rank)) is not None:
                    self.found[place(site)] = Finding(
                        "constant-term",
                        "A term of the loss is a constant: tensor(...) has dropped its history",
                        site,
                        f"It is added at {place(node._site)}, where it changes the loss's value "
                        "and no gradient.",
                        ADVICE,
                        {"added_at": place(node._site)},
                    )

    def forget_values(self) -> None:
        self._constants.entries.clear()
        self._added.clear()


def _is_linear(node: Node) -> bool:
    name = node._op.name if node._op else ""
    return name in _TOTALS or (name in _SCALINGS and None in node._edges)
