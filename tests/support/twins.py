"""Runs one program twice, plainly and compiled, and compares all that it reports."""

import warnings

import pytest

import glassgrad as gg
from glassgrad._transforms.capture.owners import compiled_part_of


def plain(value):
    """A copy that later writes leave alone, with all that a program could see of a tensor."""
    if isinstance(value, gg.Tensor):
        strides = [step for size, step in zip(value.shape, value.stride()) if size > 1]
        return value.detach().clone(), value.requires_grad, strides
    if isinstance(value, dict):
        return type(value), {key: plain(part) for key, part in value.items()}
    if isinstance(value, (list, tuple)):
        return type(value), [plain(part) for part in value]
    return type(value), value


def assert_same(got, want, where="the reports"):
    if isinstance(want, gg.Tensor):
        gg.testing.assert_close(got, want, equal_nan=True, msg=lambda text: f"{where}: {text}")
    elif isinstance(want, (list, tuple, dict)):
        assert len(got) == len(want), where
        for key in want if isinstance(want, dict) else range(len(want)):
            assert_same(got[key], want[key], f"{where}[{key!r}]")
    elif isinstance(want, float):
        assert got == pytest.approx(want, rel=1e-5, abs=1e-6, nan_ok=True), where
    else:
        assert got == want, where


def _reports(program, wrap):
    gg.manual_seed(0)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        reports = [plain(report) for report in program(wrap)]
    return [*reports, gg.rand(1), [each.category for each in caught]]


def compare(program):
    """`program(compile)` yields what it sees. Return the first thing's captures."""
    made = []

    def compiling(thing):
        made.append(compiled_part_of(compiled := gg.compile(thing)))
        return compiled

    want = _reports(program, lambda thing: thing)
    assert_same(_reports(program, compiling), want)
    return made[0]


def causes(compiled):
    return "; ".join(note.cause for note in compiled.notes)
