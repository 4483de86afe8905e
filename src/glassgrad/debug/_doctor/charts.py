"""What is measured of each parameter and each optimizer, over the steps."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from glassgrad._core.sites import Site, user_site
from glassgrad._core.tensor import Tensor
from glassgrad._graph.node import AccumulateGrad
from glassgrad.debug._doctor.values import floats, norm, rms, sample
from glassgrad.optim import Optimizer

Series = dict[int, float]  # by step


class Chart:
    """One parameter."""

    def __init__(self, tensor: Tensor) -> None:
        self.tensor, self.name = tensor, ""
        edge = tensor._edge
        self.site: Site | None = edge._site if type(edge) is AccumulateGrad else None
        self.start = self._before = self._sample()
        self.courses: list[Course] = []  # of the optimizers that hold it
        self.order: float | None = None  # of its first use in a graph
        self.depth = 0  # the most layers on a path that ends with it
        self.gradients: Series = {}  # norms
        self.activations: Series = {}  # root mean squares, of the layer that it is the weight of
        self.updates: Series = {}  # the size of a step, over that of the values
        self.steps_with_gradient = 0
        self.has_had_slope = False  # a gradient that was not all zeros

    @property
    def label(self) -> str:
        return self.name or f"a parameter of shape {list(self.tensor._sizes)}"

    @property
    def layer(self) -> str:
        return self.label.rpartition(".")[0] or self.label

    def _sample(self) -> Any:
        values = floats(self.tensor)
        return None if values is None else sample(values)

    def note_gradient(self, step: int, measure: bool) -> None:
        if (grad := floats(self.tensor._grad)) is None:
            return
        self.steps_with_gradient += 1
        if measure:
            self.gradients[step] = norm(grad)
        if not self.has_had_slope:
            self.has_had_slope = self.gradients[step] != 0 if measure else bool(grad.any())

    def before_update(self) -> None:
        self._before = self._sample()

    def after_update(self, step: int) -> None:
        if (ratio := self._moved_from(self._before)) is not None and ratio != math.inf:
            self.updates[step] = ratio

    def _moved_from(self, then: Any) -> float | None:
        now = self._sample()
        if then is None or now is None or then.shape != now.shape:
            return None
        distance, size = norm(now - then), norm(then)
        return distance / size if size else distance and math.inf

    @property
    def has_moved(self) -> bool:
        return self._moved_from(self.start) != 0

    def row(self) -> dict[str, Any]:
        now = self._sample()
        change = None
        if now is not None and self.start is not None and now.shape == self.start.shape:
            change = rms(now - self.start) * math.sqrt(self.tensor._numel)
        relative = self._moved_from(self.start)
        return {
            "name": self.label,
            "shape": list(self.tensor._sizes),
            "gradient_norm": next(reversed(self.gradients.values()), None),
            "change": change,
            "relative_change": None if relative == math.inf else relative,
            "optimizer": self.courses[0].name if self.courses else None,
            "frozen": not self.tensor.requires_grad,
        }


@dataclass(eq=False)
class Course:
    """The steps of one optimizer, or with None the updates that a program makes by hand."""

    optimizer: Optimizer | None
    site: Site = field(default_factory=user_site)  # of its first step
    charts: list[Chart] = field(default_factory=list)
    idle: list[Chart] = field(default_factory=list)  # those that have had no slope yet
    steps: int = 0
    next_look: int = 1
    losses: list[float] = field(default_factory=list)  # at each look

    @property
    def name(self) -> str:
        return "by hand" if self.optimizer is None else type(self.optimizer).__name__

    @property
    def rate(self) -> float:
        """The largest learning rate of its groups."""
        highest = 0.0
        for group in self.optimizer.param_groups if self.optimizer else ():
            if type(rate := group.get("lr")) is not float:
                values = floats(rate)
                rate = float(values.max()) if values is not None else rate
            if isinstance(rate, (int, float)) and rate > highest:
                highest = rate
        return highest

    def adopt(self, charts: Iterable[Chart]) -> None:
        self.charts = list(charts)
        for chart in self.charts:
            if self not in chart.courses:
                chart.courses.append(self)

    def weights(self) -> list[Chart]:
        """The matrices and filters that have gradients, in the order of their use."""
        found = [c for c in self.charts if c.tensor.ndim > 1 and c.has_had_slope and c.gradients]
        return sorted(found, key=lambda chart: chart.order or 0)
