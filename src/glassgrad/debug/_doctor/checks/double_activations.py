"""Probabilities that are given to a loss which expects logits, or their logarithms."""

from __future__ import annotations

from glassgrad._core.sites import place, user_site
from glassgrad._graph.node import Node
from glassgrad._graph.op import Op
from glassgrad.debug._doctor.check import Args, Check, Outputs, Pass
from glassgrad.debug._doctor.exam import Exam
from glassgrad.debug._doctor.findings import Finding
from glassgrad.debug._doctor.values import (
    floats,
)

_PROBABILITIES = {"softmax_along": "softmax", "sigmoid": "sigmoid"}
# For each op that expects no probabilities: its name, and what it applies itself.
_CONSUMERS = {
    "log_softmax_along": ("cross_entropy or log_softmax", "softmax"),
    "fused_cross_entropy": ("cross_entropy", "softmax"),
    "logsumexp_over": ("logsumexp, as in Categorical(logits=...)", "softmax"),
    "binary_cross_entropy_with_logits": ("binary_cross_entropy_with_logits", "sigmoid"),
    "logsigmoid": ("logsigmoid", "sigmoid"),
    "nll_loss": ("nll_loss", None),
    "spatial_nll_loss": ("nll_loss", None),
}
_COPIES = {"clone", "convert", "transfer", "reshaped_copy", "cat", "stack", "indexed"}
_COPIES |= {"clamp_numbers", "clamp_min", "select_masked"}


def maker_of(node: Node | None) -> Node | None:
    """The node that computed these values, which those after it have only moved."""
    while node is not None and node._edges:
        if not (node._owner or node._is_view or (node._op and node._op.name in _COPIES)):
            break
        node = next(filter(None, node._edges), None)
    return node


class DoubleActivations(Check):
    subject = "softmax or sigmoid before a loss on logits"
    ops = _CONSUMERS

    def __init__(self, exam: Exam) -> None:
        super().__init__(exam)
        self._pending: dict[float, Finding] = {}

    def on_op(self, op: Op, args: Args, outputs: Outputs) -> None:
        maker, edge = maker_of(args[0]._edge), outputs[0]._edge
        if edge is None or maker is None or maker._op is None:
            return
        if (first := _PROBABILITIES.get(maker._op.name)) is None:
            return
        second, applied = _CONSUMERS[op.name]
        if applied is None and args[3] == "none":
            return  # It picks each sample's probability, for a loss that is written by hand.
        if op.name == "logsumexp_over" and first == "sigmoid":
            return  # a smooth maximum of scores
        if (values := floats(args[0])) is None or not values.size:
            return
        self._pending[edge._rank] = Finding(
            "double-activation",
            f"A {first} feeds {second}",
            maker._site,
            f"Its values lie in [{values.min():.3g}, {values.max():.3g}], and are taken for "
            f"{'logits' if applied else 'log-probabilities'} at {place(user_site())}.",
            f"Remove the {first}: that op applies its own {applied}."
            if applied
            else "Use log_softmax here, or give the logits to cross_entropy.",
            {
                "op": first,
                "loss": second,
                "loss_location": place(user_site()),
                "node": maker._sequence_nr(),
            },
        )

    def before_backward(self, current: Pass) -> None:
        for rank, finding in self._pending.items():
            if rank in current.ranks:
                self.found.setdefault(finding.location, finding)

    def forget_values(self) -> None:
        self._pending.clear()
