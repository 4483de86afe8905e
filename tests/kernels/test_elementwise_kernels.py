"""The kernel of every elementwise op and formula, against the NumPy code that it was made from."""

import sys
import zlib

import numpy as np
import pytest
from hypothesis import given
from support.layouts import (
    any_shape,
    dtypes,
    examples,
    generators,
    nothing_written_around,
    on_numpy,
    on_threads,
    scattered,
    thread_counts,
)
from support.table import ALL_OPS, cases

import glassgrad as gg
from glassgrad._core.state import local
from glassgrad._dispatch.gradient_kernels import gradient_op
from glassgrad._dispatch.launches import in_place_kernel, kernel_of
from glassgrad._graph.op import OPS
from glassgrad._kernels import compiler

if not compiler.can_build():
    pytest.skip("there is no native code", allow_module_level=True)

# Their bodies call SciPy or a ufunc that has no code, take text, or need complex numbers.
ON_NUMPY = set(
    """
    digamma digamma_derivative entr erfcx erfinv from_parts gcd i0 i0e i1 i1e igamma igammac lcm
    lgamma log_ndtr ndtri orthogonal_polynomial rounded_quotient tabulated within zeta
    remainder.other
""".split()
)
ELEMENTWISE = [op for op in ALL_OPS if op.elementwise and op.name not in ON_NUMPY]
FORMULAS = [(op, name) for op in ELEMENTWISE if op.gradients for name in op.formulas]
EDGES = [np.nan, np.inf, -np.inf, 0.0, -0.0, 1.0, -1.0, 0.5, 3.0, -3.0, 80.0, -80.0, 1e5, -1e5]
SHAPES = [(), (1,), (15,), (3, 17), (5, 2, 33), (40, 41), (9, 65), (999,)]
EVERY_DTYPE = "bool uint8 int8 int16 int32 int64 float16 bfloat16 float32 float64".split()


def launch(name, *arrays):
    return kernel_of(OPS[name]).on_arrays(*arrays)


def compare(op, settings, dtype):
    rng = np.random.default_rng(zlib.crc32(op.name.encode()))

    def argument(position, shape, edges):
        if position not in op.tensors:
            value = settings[op.parameters[position]]
            return float(rng.choice([0.5, 1, 2, 3, 1.7, -1, -2])) if type(value) is float else value
        array = scattered(rng, shape, dtype if np.dtype(dtype).kind == "f" else float)
        array[...] = rng.choice(EDGES, shape) if edges else 3 * array
        if position in op.passed:
            return np.asarray(array > 0)
        return (
            array
            if array.dtype == dtype
            else np.asarray(np.nan_to_num(array, 0, 0, 99, -99), dtype)
        )

    for trial, shape in enumerate(SHAPES):
        args = [argument(at, shape, trial >= 6) for at in range(len(op.parameters))]
        with on_threads(trial + 1):
            got = kernel_of(op).on_arrays(*args)
        with on_numpy():
            want = np.broadcast_to(op.body(np, *args), shape)

        assert got.dtype == want.dtype
        # Sums of terms of this size may cancel, and a fused multiply-add rounds them less.
        sizes = [np.nan_to_num(args[at] * 1.0, posinf=0, neginf=0) for at in op.operands]
        terms = np.prod([np.maximum(abs(size), 1) for size in sizes], 0, float)
        eps = np.finfo(dtype).eps if got.dtype.kind == "f" else 0
        with np.errstate(all="ignore"):
            agree = np.isclose(got, want, 16 * eps, 16 * eps * terms, equal_nan=True)
        assert agree.all(), (got[~agree], want[~agree], [args[at][~agree] for at in op.tensors])


def settings_of(op):
    return dict(zip(op.parameters, next(cases(op))))


@pytest.mark.parametrize("op", ELEMENTWISE, ids=lambda op: op.name)
def test_a_kernel_computes_what_the_body_does(op):
    for dtype in (np.float32, np.float64) if "f" in op.accepts else (np.int64,):
        compare(op, settings_of(op), dtype)


@pytest.mark.parametrize(("op", "name"), FORMULAS, ids=lambda each: getattr(each, "name", each))
def test_a_kernel_computes_what_a_formula_does(op, name):
    if f"{op.name}.{name}" not in ON_NUMPY:
        compare(gradient_op(op, name), settings_of(op), np.float32)


@pytest.mark.parametrize("first", EVERY_DTYPE)
def test_every_dtype_is_promoted_and_rounded_as_on_numpy(first):
    values = gg.tensor([0, 1, 2, 3, 100, 127, 0.1, 2.7, 7, 5] * 3)
    a = values.to(getattr(gg, first))
    others = [values.flip(0).to(getattr(gg, name)) for name in EVERY_DTYPE[::3]]
    for b in (*others, gg.tensor(0.1, dtype=gg.float64), 0.1, 3, True):
        for function in (gg.mul, gg.le):
            with on_threads(1):
                got = function(a, b)
            with on_numpy():
                want = function(a, b)
            assert (got.dtype, got.tolist()) == (want.dtype, want.tolist())


def test_a_change_of_the_default_dtype_selects_another_kernel():
    counts = gg.tensor([1, 2])
    assert (counts / 3).dtype is gg.float32
    gg.set_default_dtype(gg.float64)
    try:
        assert (counts / 3).tolist() == [1 / 3, 2 / 3]
    finally:
        gg.set_default_dtype(gg.float32)


@pytest.mark.parametrize("in_place", [False, True])
@examples
@given(generators, dtypes, thread_counts)
def test_operands_of_any_layout_broadcast(in_place, rng, dtype, count):
    for ndim in range(6):
        shape = any_shape(rng, ndim)
        shapes = [
            [n if rng.random() < 0.6 else 1 for n in shape[rng.integers(ndim + 1) :]] for _ in "bc"
        ]
        a, b, c = (scattered(rng, each, dtype, specials=True) for each in (shape, *shapes))
        with on_numpy():
            want = np.asarray(a + 2 * b * c)
            strides = gg.addcmul(*map(gg.from_numpy, (a, b, c))).numpy().strides

        with on_threads(count):
            kernel = (in_place_kernel if in_place else kernel_of)(OPS["addcmul"])
            got = kernel.on_arrays(a, b, c, 2)

        np.testing.assert_array_equal(got, want, strict=True)
        if in_place:
            assert got is a
            assert nothing_written_around(a)
        else:
            assert all(n == 1 or x == y for n, x, y in zip(shape, got.strides, strides))


def test_a_kernel_declines_what_it_cannot_do_safely():
    x = np.ones(400)
    repeated = np.lib.stride_tricks.as_strided(np.ones(1), x.shape, (0,))
    frozen = np.broadcast_to(x, x.shape)
    mul_ = in_place_kernel(OPS["mul"]).on_arrays

    assert launch("mul", x, x[1:]) is None
    assert launch("mul", x[:0], x[:0]) is None
    assert launch("mul", x, x.astype(">f8")) is None
    assert launch("mul", x, 2**70) is None
    assert launch("scale", x, 1j) is None
    assert launch("clamp_numbers", x.astype(np.int8), None, 1000) is None
    assert mul_(x[:1], x) is None
    assert mul_(x.astype(int), x) is None
    assert mul_(repeated, x) is None
    assert mul_(frozen, 2.0) is None
    assert mul_(x[1:], x[:-1]) is None
    assert mul_(x, x[:1]) is None
    assert mul_(x, x) is x


def test_a_call_leaves_no_reference_behind():
    x, y = np.ones(3), np.ones(4)
    calls = [(x, x), (x, y), (x, "text"), (np.ones(40_000), 2.0)]
    for args in calls:
        launch("mul", *args)
    del args
    before = [sys.getrefcount(each) for each in (x, y, x.dtype)]
    for args in calls * 100:
        launch("mul", *args)
    del args

    assert [sys.getrefcount(each) for each in (x, y, x.dtype)] == before


@pytest.mark.parametrize(
    ("name", "good", "bad"), [("log", 1, -1), ("sqrt", 1, -1), ("silu", 1, -np.inf)]
)
def test_a_kernel_reports_the_birth_of_a_nan_on_any_thread(name, good, bad):
    x = np.full(100_003, good, np.float32)
    with on_threads(3):
        local.state.invalid = False
        launch(name, x)
        assert not local.state.invalid
        x[-1] = bad
        launch(name, x)
        assert local.state.invalid
