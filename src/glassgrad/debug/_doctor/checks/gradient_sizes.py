"""Gradients that vanish on their way to the first layers, or explode."""

from __future__ import annotations

import math
import statistics
from collections.abc import Iterator

from glassgrad.debug._doctor.charts import Chart, Course
from glassgrad.debug._doctor.check import Check
from glassgrad.debug._doctor.findings import Finding

_LEAST_LAYERS = 4
_VANISHED, _FADING = 1e-4, 1e-2
_HUGE, _GROWTH = 1e6, 1e4
_SWOLLEN = 1e3


class GradientSizes(Check):
    subject = "gradients that vanish or explode"

    def findings(self) -> Iterator[Finding]:
        for course in self.exam.patient.courses.values():
            weights = course.weights()
            if finding := _exploding(course, weights) or _vanishing(weights):
                yield finding


def _vanishing(weights: list[Chart]) -> Finding | None:
    if len(weights) < _LEAST_LAYERS or max(chart.depth for chart in weights) < _LEAST_LAYERS:
        return None
    steps = sorted(set.intersection(*(set(chart.gradients) for chart in weights)))
    third, ratios = len(weights) // 3, []
    for step in steps:
        norms = [chart.gradients[step] for chart in weights]
        top = max(norms[-third:])
        # Small gradients in some branches, as behind a layer scale, are not this.
        if top and max(norms[:third]) < _FADING * top and norms[0] < _VANISHED * top:
            if _is_gradual(norms):
                ratios.append((norms[0], top, step))
    if 2 * len(ratios) <= len(steps):
        return None
    small, top, step = ratios[0]
    first, last = weights[0], max(weights[-third:], key=lambda chart: chart.gradients[step])
    return Finding(
        "vanishing-gradient",
        f"The gradient vanishes on its way to {first.layer}",
        first.site,
        f"At step {step} its norm is {small:.2g} there, and {top:.2g} at {last.layer}. It is so "
        f"at {len(ratios)} of the {len(steps)} steps that were measured.",
        "Use ReLU-like activations with an initialization to suit, residual connections, or "
        "normalization.",
        {"layer": first.layer, "norm": small, "ratio": small / top},
    )


def _is_gradual(norms: list[float]) -> bool:
    """Whether they fade layer by layer. One gap is two heads whose losses differ in scale."""
    ordered = sorted(filter(None, norms))
    gaps = [larger / smaller for smaller, larger in zip(ordered, ordered[1:])]
    return bool(gaps) and max(gaps) < math.sqrt(ordered[-1] / ordered[0])


def _swollen(weights: list[Chart]) -> Chart | None:
    """The first layer, if the gradient grows layer by layer on its way there, until it is large."""
    if len(weights) < _LEAST_LAYERS or max(chart.depth for chart in weights) < _LEAST_LAYERS:
        return None
    norms = [statistics.median(chart.gradients.values()) for chart in weights]
    is_large = norms[0] > _SWOLLEN * max(1.0, *norms[-2:])
    return weights[0] if is_large and _is_gradual(norms) else None


def _exploding(course: Course, weights: list[Chart]) -> Finding | None:
    losses = [loss for loss in course.losses if math.isfinite(loss)]
    has_diverged = len(losses) > 1 and losses[-1] > 10 * abs(losses[0])
    has_learnt = len(losses) > 1 and abs(losses[-1]) < abs(losses[0]) / 100
    found, swollen = [], _swollen(weights)
    for chart in weights or course.charts:
        norms = {step: size for step, size in chart.gradients.items() if 0 < size < math.inf}
        if norms:
            sizes = list(norms.values())
            is_huge = statistics.median(sizes) > _HUGE and not has_learnt
            is_huge |= chart is swollen and not has_learnt
            if is_huge or (has_diverged and sizes[-1] > _GROWTH * max(sizes[0], 1e-3)):
                found.append((max(sizes), sizes[0], max(norms, key=norms.__getitem__), chart))
    if not found:
        return None
    peak, first, step, chart = max(found, key=lambda entry: entry[0])
    return Finding(
        "exploding-gradient",
        f"The gradient of {chart.layer} explodes",
        chart.site,
        f"Its norm starts at {first:.2g}, and is {peak:.2g} at step {step}.",
        "Scale the data and the first weights down, lower the learning rate, or call "
        "clip_grad_norm_ before the step.",
        {"layer": chart.layer, "first_norm": first, "norm": peak},
    )
