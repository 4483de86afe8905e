"""Each float argument of PyTorch's samples, given as a tensor that requires grad."""

import random
import warnings

import pytest
import torch
from parity import opinfo

import glassgrad as gg

OPS = {opinfo.label(op): op for op in opinfo.op_db if not opinfo.exclusion(op)}
STEP = 1e-6


def calls(op):
    """For each place that holds a float: its value, and the call with another value there."""
    torch.manual_seed(0), random.seed(0)
    seen = set()
    for sample in op.sample_inputs_func(op, "cpu", torch.float64, False):
        given = [*enumerate([sample.input, *sample.args]), *sample.kwargs.items()]
        places = [key for key, value in given if type(value) is float]
        places = [key for key in places if (key, dict(given)[key] in (0, 1)) not in seen]
        try:
            trial = opinfo.Trial(gg, op, sample) if places else None
        except (opinfo.Unportable, opinfo.Failure):
            continue
        for key in places:
            seen.add((key, dict(given)[key] in (0, 1)))
            yield key, dict(given)[key], lambda value, key=key, t=trial: total(t, key, value)


def total(trial, key, value):
    args, kwargs = list(trial.args), dict(trial.kwargs)
    (args if isinstance(key, int) else kwargs)[key] = value
    gg.manual_seed(0)
    results = [y for y in opinfo.flatten(trial.function(*args, **kwargs)) if gg.is_tensor(y)]
    parts = [gg.view_as_real(y.resolve_conj()) if y.is_complex() else y for y in results]
    return sum((y.sin().sum() for y in parts if y.is_floating_point()), gg.zeros(()))


@pytest.mark.parametrize(
    "label", [label for label, op in sorted(OPS.items()) if op.supports_dtype(torch.float64, "cpu")]
)
def test_a_tensor_in_a_numbers_place_gets_its_gradient_or_a_warning(label):
    for key, value, call in calls(OPS[label]):
        try:
            with warnings.catch_warnings(action="ignore"):
                plain, above = call(value), call(value + STEP)
        except (RuntimeError, TypeError, ValueError):
            continue
        number = gg.tensor(value, dtype=gg.float64, requires_grad=True)
        with warnings.catch_warnings(record=True, action="always") as caught:
            result = call(number)
        if "empty" not in label:
            gg.testing.assert_close(result.detach(), plain.detach(), equal_nan=True, msg=str(key))
        slope = (above - plain).item() / STEP
        if any(w.category is gg.GradientWarning for w in caught) or not 1e-3 < abs(slope) < 1e4:
            continue
        assert result.requires_grad, key
        (found,) = gg.autograd.grad(result, number)
        assert found.item() == pytest.approx(slope, rel=1e-2), key
