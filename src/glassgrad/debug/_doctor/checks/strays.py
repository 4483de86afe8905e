"""Layers that are used but not registered, or that no optimizer updates."""

from __future__ import annotations

import collections
import re
from collections.abc import Iterator
from typing import Any

from glassgrad import nn
from glassgrad._core.sites import IN_LIBRARY, Site, place
from glassgrad.debug._doctor.charts import Chart
from glassgrad.debug._doctor.check import Args, Check, Pass
from glassgrad.debug._doctor.exam import Exam
from glassgrad.debug._doctor.findings import Finding, counted, listed
from glassgrad.debug._doctor.patient import plain_members
from glassgrad.debug._doctor.source import (
    is_installed,
    last_name,
    line_matching,
)
from glassgrad.optim._untrained import params_of

_LEAST_PASSES = 3


class Strays(Check):
    subject = "layers that are not registered, or not in an optimizer"

    def __init__(self, exam: Exam) -> None:
        super().__init__(exam)
        self._reached: collections.Counter[Chart] = collections.Counter()
        self._last_step: dict[Chart, int] = {}
        # The parameters of the layers that a model has called. The graph would not keep them alive.
        self._in_calls: dict[int, nn.Parameter] = {}

    def on_enter(self, module: nn.Module, args: Args) -> None:
        for tensor in module._parameters.values() if self.exam.calls else ():
            if isinstance(tensor, nn.Parameter):
                self._in_calls[id(tensor)] = tensor

    def forget_values(self) -> None:
        charts = self.exam.patient.charts
        self._in_calls = {key: tensor for key, tensor in self._in_calls.items() if key in charts}

    def after_backward(self, current: Pass) -> None:
        if not current.is_look or current.running.capture:
            return
        for chart in filter(None, map(self.exam.patient.chart_of, current.nodes)):
            self._reached[chart] += 1
            if not chart.courses and self._last_step.get(chart) != self.exam.steps:
                self._last_step[chart] = self.exam.steps
                chart.note_gradient(self.exam.steps + 1, measure=True)

    def findings(self) -> Iterator[Finding]:
        patient, explained = self.exam.patient, set[Chart]()
        registered = {id(p) for model in patient.models.values() for p in model.parameters()}
        seen: set[int] = set()
        for module in (m for model in patient.models.values() for m in model.modules()):
            if id(module) in seen:
                continue
            seen.add(id(module))
            groups: dict[str, list[Chart]] = {}
            for path, member in plain_members(patient.name_of(module), module):
                for tensor in member.parameters() if isinstance(member, nn.Module) else [member]:
                    chart = patient.charts.get(id(tensor))
                    if chart and self._reached[chart] and id(tensor) not in registered:
                        if self._is_meant_to_train(chart, member):
                            groups.setdefault(re.sub(r"(\[[^]]*\])+$", "", path), []).append(chart)
            for attribute, charts in groups.items():
                explained.update(charts)
                yield _unregistered(attribute, module, charts)
        yield from self._made_anew(registered)
        yield from self._never_stepped(explained)
        yield from self._left_out(explained)

    def _is_meant_to_train(self, chart: Chart, member: Any) -> bool:
        if isinstance(member, (nn.Module, nn.Parameter)):
            # A list also serves to keep a pretrained teacher out of the state on purpose.
            return chart.has_moved or not self._is_given(chart)
        # A bare tensor may be an input that is differentiated by, as in a physics loss.
        is_input = chart.tensor.ndim > 0 and self.exam.has_inner_passes
        return self.exam.steps > 1 and not chart.has_moved and not is_input

    def _is_given(self, chart: Chart) -> bool:
        """Whether its values were loaded or copied, as a target network's or a frozen body's."""
        return bool(self.exam.patient.loaded.get(chart.tensor)) or is_installed(chart.site)

    def _made_anew(self, registered: set[int]) -> Iterator[Finding]:
        steps: dict[Site, set[int]] = {}
        for chart, step in self._last_step.items():
            if id(chart.tensor) in self._in_calls and id(chart.tensor) not in registered:
                is_lost = self._reached[chart] == 1 and not (chart.courses or chart.has_moved)
                if is_lost and chart.site is not None and not self._is_given(chart):
                    steps.setdefault(chart.site, set()).add(step)
        for site, seen in steps.items():
            if len(seen) >= _LEAST_PASSES:
                yield Finding(
                    "unregistered",
                    "A layer is made anew in each call, so it never learns",
                    site,
                    f"In {counted(len(seen), 'step')}, this line made parameters that got one "
                    "gradient and no update.",
                    "Make it once, in __init__, and keep it as an attribute.",
                    {"steps": len(seen)},
                )

    def _never_stepped(self, explained: set[Chart]) -> Iterator[Finding]:
        patient = self.exam.patient
        for key, optimizer in patient.idle_optimizers.items():
            charts = [c for p in params_of(optimizer) if (c := patient.charts.get(id(p)))]
            explained.update(charts)
            passes = max((self._reached[chart] for chart in charts), default=0)
            is_sure = self.exam.is_complete or self.exam.passes > 1000
            if key in patient.courses or passes < _LEAST_PASSES or not is_sure:
                continue
            if not any(chart.has_moved or chart.courses for chart in charts):
                watch = optimizer._bookkeeping.watch
                yield Finding(
                    "not-optimized",
                    f"{type(optimizer).__name__} never takes a step",
                    watch.untrained._made_at if watch else charts[0].site,
                    f"Backward ran {self.exam.passes} times, and none of these changed: "
                    f"{listed([chart.label for chart in charts])}.",
                    "Call its step() after backward().",
                    {"parameters": [chart.label for chart in charts], "steps": 0},
                )

    def _left_out(self, explained: set[Chart]) -> Iterator[Finding]:
        charts = self.exam.patient.charts.values()
        if not any(chart.courses and chart.has_moved for chart in charts):
            return  # Nothing is trained: the program only wants gradients.
        strays = [
            chart
            for chart in charts
            if self._reached[chart] > 1
            and isinstance(chart.tensor, nn.Parameter)
            and chart.tensor.requires_grad
            and not any(course.optimizer for course in chart.courses)
            and not (chart in explained or chart.has_moved or self._is_given(chart))
            and chart.has_had_slope
        ]
        if strays and self.exam.steps > 1:
            names = [chart.label for chart in strays]
            lines = dict.fromkeys(place(chart.site) for chart in strays)
            yield Finding(
                "not-optimized",
                "Parameters get gradients, but are in no optimizer",
                strays[0].site,
                f"{counted(len(names), 'parameter')} did not change in "
                f"{counted(self.exam.steps, 'step')}: {listed(names)}. "
                f"Made at {listed(list(lines))}.",
                "Give them to the optimizer, and make it after the last layer. If they are meant "
                "to stay as they are, call requires_grad_(False) on them.",
                {"parameters": names, "steps": self.exam.steps},
            )


def _unregistered(attribute: str, owner: nn.Module, charts: list[Chart]) -> Finding:
    names = [chart.label for chart in charts]
    constructor = getattr(type(owner).__init__, "__code__", None)
    codes = [constructor] if constructor and not IN_LIBRARY[constructor.co_filename] else []
    stored = line_matching(rf"\.{last_name(attribute)}\b", codes)
    made = charts[0].site
    unchanged = sum(not chart.has_moved for chart in charts)
    return Finding(
        "unregistered",
        f"{attribute} is used but not registered",
        stored or made,
        f"parameters(), state_dict(), to() and eval() miss {counted(len(names), 'parameter')}, of "
        f"which {unchanged} never changed: {listed(names)}. Made at {place(made)}.",
        "Keep layers in an nn.ModuleList or nn.ModuleDict, and tensors in an nn.Parameter or "
        "nn.ParameterList.",
        {"parameters": names, "attribute": attribute},
    )
