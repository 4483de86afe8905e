"""Units that are dead or saturated, read from what their activation saved."""

from __future__ import annotations

import collections
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from glassgrad._core.sites import Site, place
from glassgrad._graph.node import Node
from glassgrad.debug._doctor.charts import Chart
from glassgrad.debug._doctor.check import Check, Pass
from glassgrad.debug._doctor.checks.double_activations import maker_of
from glassgrad.debug._doctor.exam import Exam
from glassgrad.debug._doctor.findings import Finding
from glassgrad.debug._doctor.values import (
    floats,
    rms,
    sample,
    saved_by,
)

_PRODUCTS = {"linear_with_bias", "linear_without_bias", "addmm", "mm", "matmul", "convolve"}
_PRODUCTS |= {"convolve_transposed"}
_CHANNELS_FIRST = {"convolve", "convolve_transposed", "normalize_batch", "normalize_groups"}
_CHANNELS_FIRST |= {"normalize_by_running"}
_AFFINE = _PRODUCTS | _CHANNELS_FIRST | {"normalize_layer"}
_ACTIVATIONS = {"relu", "tanh", "sigmoid"}
_MOST_PER_LAYER = 8  # of its uses in one graph
_MOST_ELEMENTS = 1 << 16
_LAST_LOOKS, _LEAST_SAMPLES = 3, 32
# A deep network of ReLUs starts with up to half of a layer's units dead, and trains well.
_DEAD, _MANY_UNITS, _LEAST_UNITS = 0.8, 16, 4
_SATURATED_AT_START, _SATURATED_LATER = 0.5, 0.95


@dataclass
class Layer:
    op: str
    site: Site | None
    is_hidden: bool = False
    shares: dict[int, float] = field(default_factory=dict)  # saturated, by step
    alive: dict[int, tuple[Any, int]] = field(default_factory=dict)  # with the samples, by step


class Units(Check):
    subject = "dead or saturated units"

    def __init__(self, exam: Exam) -> None:
        super().__init__(exam)
        self._layers: dict[tuple[Chart, str], Layer] = {}

    def before_backward(self, current: Pass) -> None:
        if not current.is_look:
            return
        uses: collections.Counter[Any] = collections.Counter()
        feeding: set[Node | None] = set()
        for node in reversed(current.nodes):
            name = node._op.name if node._op else ""
            if name in _PRODUCTS:
                feeding.update(map(maker_of, node._edges))
            elif name == "mul" and node in feeding and None in node._edges:  # dropout
                feeding.update(map(maker_of, node._edges))
            elif name in _ACTIVATIONS and (found := self._layer_before(node)) is not None:
                key = found[0], name
                uses[key] += 1
                if uses[key] <= _MOST_PER_LAYER:
                    layer = self._layers.setdefault(key, Layer(name, node._site))
                    layer.is_hidden |= node in feeding
                    for _, _, array, _ in saved_by(node):
                        self._measure(layer, found[0], array, found[1])

    def _layer_before(self, activation: Node) -> tuple[Chart, bool] | None:
        """The weight of the layer whose output this is, and whether its units are channels."""
        edge = activation._edges[0]
        node = maker_of(edge)
        if node is None or edge is None or math.prod(node._shape) != math.prod(edge._shape):
            return None
        if node._op and node._op.name == "add":  # `x @ w + b`
            makers = filter(None, map(maker_of, node._edges))
            node = next((n for n in makers if n._op and n._op.name in _PRODUCTS), None)
        if node is None or node._op is None or node._op.name not in _AFFINE:
            return None
        charts = filter(None, (self.exam.patient.chart_of(maker_of(e)) for e in node._edges))
        weight = max(charts, key=lambda chart: chart.tensor.ndim, default=None)
        return None if weight is None else (weight, node._op.name in _CHANNELS_FIRST)

    def _measure(self, layer: Layer, weight: Chart, array: Any, by_channel: bool) -> None:
        if (values := floats(array)) is None or not values.size or values.dtype.kind != "f":
            return
        step, some = self.exam.steps + 1, sample(values)
        if not np.isfinite(some).all():
            return
        weight.activations.setdefault(step, rms(some))
        if layer.op != "relu":
            centred = some if layer.op == "tanh" else 2 * some - 1
            layer.shares[step] = float((np.abs(centred) > 0.99).mean())
        elif values.ndim:
            axis = 1 if by_channel and values.ndim > 1 else values.ndim - 1
            others = tuple(dim for dim in range(values.ndim) if dim != axis)
            if values.size > _MOST_ELEMENTS and axis:
                values = values[: max(_LEAST_SAMPLES, _MOST_ELEMENTS * len(values) // values.size)]
            alive, samples = values.max(others) > 0, values.size // values.shape[axis]
            earlier, count = layer.alive.get(step, (alive, 0))
            if earlier.shape == alive.shape:
                layer.alive[step] = alive | earlier, count + samples

    def findings(self) -> Iterator[Finding]:
        for (weight, _), layer in self._layers.items():
            if finding := _dead(weight, layer) or _saturated(weight, layer):
                yield finding


def _dead(weight: Chart, layer: Layer) -> Finding | None:
    alive, samples = None, 0
    for looks, (mask, count) in enumerate(reversed(layer.alive.values()), 1):
        if alive is None or alive.shape == mask.shape:
            alive, samples = mask if alive is None else alive | mask, samples + count
        if looks >= _LAST_LOOKS and samples >= 4 * _LEAST_SAMPLES:
            break
    if alive is None or samples < _LEAST_SAMPLES or alive.size < _LEAST_UNITS:
        return None
    dead = int(alive.size - alive.sum())
    if dead < alive.size * (_DEAD if alive.size >= _MANY_UNITS else 1):
        return None
    return Finding(
        "dead-units",
        f"{dead / alive.size:.0%} of the ReLU units after {weight.layer} are dead",
        layer.site,
        f"{dead} of {alive.size} gave zero for each of the last {samples} samples that were "
        f"looked at, so they pass no gradient back. The layer was made at {place(weight.site)}.",
        "Lower the learning rate, start the biases at zero, centre the inputs, or use LeakyReLU.",
        {"layer": weight.layer, "share": dead / alive.size, "units": alive.size},
    )


def _saturated(weight: Chart, layer: Layer) -> Finding | None:
    shares = list(layer.shares.values())
    # An output may well be sure of itself.
    if not shares or not layer.is_hidden:
        return None
    if min(shares) < _SATURATED_AT_START and min(shares[-_LAST_LOOKS:]) < _SATURATED_LATER:
        return None
    return Finding(
        "saturated-units",
        f"{shares[-1]:.0%} of the {layer.op} values after {weight.layer} are saturated",
        layer.site,
        f"There its slope is under 2% of its largest. At the first step it was {shares[0]:.0%} of "
        f"them. The layer was made at {place(weight.site)}.",
        "Scale the inputs to about 1, start with smaller weights, or add a normalization.",
        {"layer": weight.layer, "share": shares[-1], "op": layer.op},
    )
