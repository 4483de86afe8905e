"""Dropout or batch norm in the wrong mode."""

from __future__ import annotations

import collections
from collections.abc import Iterator
from typing import Any, NamedTuple

from glassgrad import nn
from glassgrad._core.sites import Site, quote, user_site
from glassgrad._graph.op import Op
from glassgrad.debug._doctor.charts import Chart, Course
from glassgrad.debug._doctor.check import Args, Check, Outputs, Pass
from glassgrad.debug._doctor.exam import Exam
from glassgrad.debug._doctor.findings import Finding, counted, listed
from glassgrad.debug._doctor.values import (
    outputs_of,
)
from glassgrad.nn.modules.batchnorm import _BatchNorm
from glassgrad.nn.modules.dropout import _DropoutNd

_LEAST_STEPS = 2  # in eval mode
_MOST_TRIALS = 8  # for each line


class Use(NamedTuple):
    """A layer that behaved as in training while a model was evaluated."""

    site: Site | None  # of the model's call
    model: int
    is_training: bool


def _modal_layers(model: nn.Module) -> list[nn.Module]:
    return [
        module
        for module in model.modules()
        if (isinstance(module, _DropoutNd) and module.p > 0)
        or (isinstance(module, _BatchNorm) and module.track_running_stats)
        or (isinstance(module, (nn.RNNBase, nn.MultiheadAttention)) and module.dropout > 0)
    ]


class Modes(Check):
    subject = "dropout or batch norm in the wrong mode"
    ops = ("dropout_noise", "normalize_batch")

    def __init__(self, exam: Exam) -> None:
        super().__init__(exam)
        self._uses: dict[Use, tuple[Site, dict[str, None]]] = {}
        self._graphs: set[frozenset[Chart]] = set()  # the parameters that each pass has reached
        self._in_training: set[int] = set()
        self._in_eval: dict[int, tuple[Site, list[float]]] = {}
        self._reached: dict[int, Site] = {}
        self._trials: collections.Counter[Site] = collections.Counter()
        self._steps: collections.Counter[int] = collections.Counter()

    def on_op(self, op: Op, args: Args, outputs: Outputs) -> None:
        exam, calls = self.exam, self.exam.calls
        if not exam.steps or exam.state.in_function:
            return
        model, layer = (calls[0], calls[-1]) if calls else (None, None)
        is_dropout = op.name == "dropout_noise"
        if not is_dropout and not (isinstance(layer, _BatchNorm) and layer.track_running_stats):
            return
        is_training = model is None or model.training
        if is_training and exam.state.recording:
            return
        if model is not None and layer is not None and not is_training:
            if exam.state.recording or (layer.training and layer in model.modules()):
                return  # It was switched on by itself, as for Monte Carlo dropout.
        use = Use(exam.call_site if calls else user_site(), id(model), is_training)
        name = exam.patient.name_of(layer) if layer and layer in _modal_layers(layer) else "dropout"
        self._uses.setdefault(use, (user_site(), {}))[1][name] = None
        exam.marks.put(outputs[:1], use)

    def on_model(self, module: nn.Module, result: Any) -> None:
        if not self.exam.state.recording:
            return
        if module.training:
            self._in_training.add(id(module))
        elif self._trials[site := user_site()] < _MOST_TRIALS and id(module) not in self.found:
            ranks = [t._edge._rank for t in outputs_of(result) if t._edge is not None]
            self._in_eval[id(module)] = site, ranks

    def before_backward(self, current: Pass) -> None:
        if current.is_look and len(self._graphs) < _MOST_TRIALS:
            self._graphs.add(
                frozenset(filter(None, map(self.exam.patient.chart_of, current.nodes)))
            )
        for key, (site, ranks) in self._in_eval.items():
            self._trials[site] += 1
            if not current.ranks.isdisjoint(ranks):
                self._reached[key] = site
        self._in_eval.clear()

    def on_step(self, course: Course, is_look: bool) -> None:
        for key, site in self._reached.items():
            if key not in self._in_training and (model := self.exam.patient.models.get(key)):
                self._judge_step(model, site, course)
        self._reached.clear()
        self._in_training.clear()

    def _judge_step(self, model: nn.Module, site: Site, course: Course) -> None:
        trained = {id(c.tensor) for c in course.charts if c.tensor._grad is not None}
        # A batch norm whose own parameters are frozen is meant to keep its statistics too.
        layers = [
            layer
            for layer in _modal_layers(model)
            if not layer.training and all(id(p) in trained for p in layer.parameters())
        ]
        if not layers or not all(id(p) in trained for p in [*model.parameters()][:1]):
            return
        self._steps[id(model)] += 1
        if self._steps[id(model)] == _LEAST_STEPS:
            patient = self.exam.patient
            names, switched = list(map(patient.name_of, layers)), patient.eval_sites.get(id(model))
            since = f" eval() was called at {quote(switched)}" if switched else ""
            self.found[id(model)] = Finding(
                "wrong-mode",
                f"{patient.name_of(model)} is trained in eval mode",
                site,
                f"By step {course.steps}, these drop nothing or keep their old statistics: "
                f"{listed(names)}.{since}",
                "Call train() on it after each evaluation.",
                {"layers": names, "mode": "eval", "step": course.steps},
            )

    def _is_generator(self, key: int) -> bool:
        """Whether it learns through a critic that also learns alone. Its samples are not scores."""
        model = self.exam.patient.models.get(key)
        charts = self.exam.patient.charts
        own = {charts.get(id(tensor)) for tensor in model.parameters()} if model else set()
        return any(
            alone < joint and own.isdisjoint(alone) and not own.isdisjoint(joint)
            for alone in filter(None, self._graphs)
            for joint in self._graphs
        )

    def findings(self) -> Iterator[Finding]:
        yield from self.found.values()
        marks, reported = self.exam.marks, set()
        for use, (site, layers) in self._uses.items():
            # What comes back into a loss is a target, and what is never read gathers statistics.
            if use in marks.fed or use not in marks.left or self._is_generator(use.model):
                continue
            if (use.model, use.is_training) in reported:
                continue
            reported.add((use.model, use.is_training))
            names = list(layers)
            yield Finding(
                "wrong-mode",
                "The model is evaluated in training mode"
                if use.is_training
                else "Dropout or batch norm ignores eval()",
                use.site if use.is_training else site,
                f"Under no_grad, {counted(len(names), 'layer')} dropped values or used the batch's "
                f"own statistics: {listed(names)}. The first is at {quote(site)}",
                "Call eval() on it before this line, and train() afterwards."
                if use.is_training
                else "Pass training=self.training to F.dropout, and register every layer.",
                {"layers": names, "mode": "train"},
            )
