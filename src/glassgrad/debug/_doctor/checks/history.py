"""Graphs that are kept from step to step."""

from __future__ import annotations

import collections
import gc
import re
import weakref

from glassgrad._core.tensor import Tensor
from glassgrad._engine.schedule import reachable
from glassgrad._graph.node import AccumulateGrad, Node
from glassgrad.debug._doctor.check import Check, Pass
from glassgrad.debug._doctor.exam import Exam
from glassgrad.debug._doctor.findings import Finding, listed
from glassgrad.debug._doctor.source import (
    holders,
    last_name,
    line_matching,
    running_code,
    with_inner_code,
)

_LEAST_STEPS = 3  # whose graphs are alive, besides those of the last two
_MOST_LOOKS, _MOST_NODES = 8, 256


class History(Check):
    subject = "history kept from step to step"

    def __init__(self, exam: Exam) -> None:
        super().__init__(exam)
        self._graphs: dict[int, list[weakref.ref[Node]]] = {}  # by step
        self._newest: float = exam.began

    def before_backward(self, current: Pass) -> None:
        newest, step = self._newest, self.exam.steps
        self._newest = current.running.rank
        if not current.is_look or self.found or step in self._graphs:
            return
        fresh = [node for node in current.nodes if node._rank < newest and node._edges]
        spread = fresh[:: len(fresh) // _MOST_NODES + 1] + fresh[-1:]
        self._graphs[step] = list(map(weakref.ref, spread))
        if len(self._graphs) > _MOST_LOOKS:
            del self._graphs[next(iter(self._graphs))]
        if len(self._alive()) >= _LEAST_STEPS:
            gc.collect()  # Garbage is not kept.
            if len(alive := self._alive()) >= _LEAST_STEPS:
                self.found[0] = _finding(alive, step)

    def _alive(self) -> dict[int, list[Node]]:
        old = [(step, refs) for step, refs in self._graphs.items() if step < self.exam.steps - 1]
        alive = {step: [node for ref in refs if (node := ref())] for step, refs in old}
        return {step: nodes for step, nodes in alive.items() if nodes}


def _finding(alive: dict[int, list[Node]], step: int) -> Finding:
    old = {node for nodes in alive.values() for node in nodes}
    reach: collections.Counter[str] = collections.Counter()
    site, total = None, set(reachable(old))
    for name, tensor in holders(lambda value: issubclass(type(value), Tensor)):
        if tensor._edge is not None and not old.isdisjoint(nodes := reachable([tensor._edge])):
            reach[re.sub(r"(\[\d+\])+$", "", name)] += 1
            total.update(nodes)
    codes = with_inner_code(running_code())
    stores = (
        r"\b{0}(\[.*\])?(\.(append|extend|add|insert|update)\(|\s*[-+]=)",
        r"\b{0}\s*=(?!=).*\b{0}\b",
        r"\b{0}\[.*\]\s*=(?!=)",
    )
    holder = next(iter(reach), None)
    for pattern in stores:
        for name, _ in reach.most_common():
            if site is None and (site := line_matching(pattern.format(last_name(name)), codes)):
                holder = name
    count = sum(type(node) is not AccumulateGrad for node in total)
    return Finding(
        "kept-history",
        f"{holder or 'Something'} keeps the graph of every step alive",
        site or min(old, key=lambda node: node._rank)._site,
        f"At step {step + 1}, the graphs of steps {listed([str(each + 1) for each in alive])} "
        f"are still there. At least {count} nodes are held, and each step adds more.",
        "Store loss.item() or tensor.detach(). Detach a state that is carried over.",
        {"variable": holder, "nodes": count},
    )
