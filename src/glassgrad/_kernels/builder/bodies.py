"""Calls NumPy code on the arrays of tensors, and sees that what it returns is fit to be a result.

It is the few checks around an op that has no kernel, at a tenth of their cost in Python.
"""

from __future__ import annotations

import contextvars
from typing import Any

import numpy as np

from glassgrad._core.state import quiet_errors
from glassgrad._kernels.builder.entry import MOST_ARGUMENTS, ArrayKind, Kind, Variant
from glassgrad._kernels.builder.flow import Memory, Stack, give, load, otherwise, span, when
from glassgrad._kernels.builder.linker import Routine, call_c
from glassgrad._kernels.builder.objects import (
    NativeArray,
    drop,
    has_type,
    items_of,
    known,
    none,
)
from glassgrad._kernels.builder.values import INT, Value, Variable

_BODY, _TIDY, _EXPLAIN, _RESULTS, _NEEDS_ROWS, _ROWS_SUFFICE, _COUNT, _ARRAYS = range(8)
_WORDED_BY_NUMPY = (ValueError, IndexError)
_QUIET = contextvars.Context()
_QUIET.run(quiet_errors().__enter__)
_held: list[Any] = []


def variant(
    body: Any,
    tidy: Any,
    explain: Any,
    results: int,
    needs_rows: bool,
    rows_suffice: bool,
    kinds: list[Kind],
) -> Variant:
    """The code for `body(np, *arrays)`, or for `tidy(result, *arguments)` of that.

    It is left untidied if its first `results` are new arrays, all are in C order, `rows_suffice`
    or they have one dimension and, with `needs_rows`, the arguments are in C order too.
    `explain(error, *arguments)` raises in place of one of NumPy's complaints.
    """
    _held.append((body, tidy, explain))
    arrays = sum(1 << at for at, kind in enumerate(kinds) if isinstance(kind, ArrayKind))
    return [
        _call.address,
        id(body),
        id(tidy),
        id(explain),
        results,
        needs_rows,
        rows_suffice,
        len(kinds),
        arrays,
    ]


def _is_fit(candidate: Value, is_result: Value, rows_suffice: Value) -> Value:
    """Whether it is an array in C order. A result needs its own memory, and a single reference."""
    verdict = Variable(False)
    with when(has_type(candidate, np.ndarray)):
        array = NativeArray(candidate)
        is_new = array.owns_memory & (load(candidate, INT) == 1)
        verdict.set(array.in_rows & (is_new | ~is_result) & (rows_suffice | (array.ndim < 2)))
    return verdict.now


@Routine
def _call(details: Value, words: Value, mode: Value) -> None:
    about, given, listed = Memory(details), Memory(words), Stack(MOST_ARGUMENTS + 1)
    originals, rows_suffice = Memory(given[MOST_ARGUMENTS]), Variable(about[_ROWS_SUFFICE] != 0)
    listed[0] = known("numpy", np)
    for at in span(about[_COUNT]):
        listed[at + 1] = originals[at]
        with when((about[_ARRAYS] >> at) & 1 != 0):
            listed[at + 1] = given[at]
            rows_suffice.set(
                rows_suffice & (NativeArray(given[at]).in_rows | (about[_NEEDS_ROWS] == 0))
            )
    with when((context := call_c("PyContext_Copy", known("quiet", _QUIET))) == 0):
        give(0)
    call_c("PyContext_Enter", context, result=INT)
    result = call_c("PyObject_Vectorcall", about[_BODY], listed.address, about[_COUNT] + 1, 0)
    call_c("PyContext_Exit", context, result=INT)
    drop(context)
    callback, subject, is_tidy = Variable(about[_TIDY]), Variable(result), Variable(True)
    with when(result == 0):
        with when(
            call_c("PyErr_ExceptionMatches", known("worded", _WORDED_BY_NUMPY), result=INT) == 0
        ):
            give(0)
        callback.set(about[_EXPLAIN])
        subject.set(_taken_error())
        otherwise()
        with when(has_type(result, tuple)):
            items, count = items_of(result)
            for at in span(count):
                is_result = at < about[_RESULTS]
                is_absent = is_result & (items[at] == none())
                is_tidy.set(is_tidy & (is_absent | _is_fit(items[at], is_result, rows_suffice)))
            otherwise()
            is_tidy.set(_is_fit(result, result != 0, rows_suffice))
        with when(is_tidy):
            give(result)
    listed[0] = subject
    for at in span(about[_COUNT]):
        listed[at + 1] = originals[at]
    outcome = call_c("PyObject_Vectorcall", callback, listed.address, about[_COUNT] + 1, 0)
    drop(subject)
    give(outcome)


def _taken_error() -> Value:
    """The exception that is being raised, which then no longer is."""
    parts = Stack(3)
    for name in ("PyErr_Fetch", "PyErr_NormalizeException"):
        call_c(name, parts.at(0), parts.at(1), parts.at(2), result=None)
    with when(parts[2] != 0):
        call_c("PyException_SetTraceback", parts[1], parts[2], result=INT)
    drop(parts[0])
    drop(parts[2])
    return parts[1]
