"""Every generated kernel against the NumPy code that it was generated from."""

import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.layouts import (
    assert_agree,
    dtypes,
    examples,
    generators,
    large_shape,
    nothing_written_around,
    on_numpy,
    on_threads,
    scattered,
    thread_counts,
)

from glassgrad._core.state import local
from glassgrad._dispatch.namespaces import HOST_OPS
from glassgrad._graph.op import OPS, parameters_of
from glassgrad._kernels.elementwise import try_compiled
from glassgrad._kernels.native import compiler

if not compiler.available():
    pytest.skip("there are no compiled kernels without Numba", allow_module_level=True)

KERNELS = compiler.load("generated.elementwise").KERNELS
EDGES = [np.nan, np.inf, -np.inf, 0.0, -0.0, 1.0, -1.0, 0.5, 3.0, -3.0, 80.0, -80.0, 1e5, -1e5]


def from_the_table(name, operands):
    op, _, operand = name.partition("_grad_")
    if not operand:
        return OPS[op].body(np, *operands)
    formula, remaining = OPS[op].formulas[operand], iter(operands)
    return formula(*(HOST_OPS if p == "ops" else next(remaining) for p in parameters_of(formula)))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", KERNELS)
def test_a_kernel_computes_what_the_table_says(name, dtype):
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    kinds = KERNELS[name][1]

    def operand(kind, shape, edges):
        if kind == "n":
            return float(rng.choice([0.5, 1, 2, 3, 1.7, -1, -2]))
        array = scattered(rng, shape, dtype)
        array[...] = rng.choice(EDGES, shape) if edges else 3 * array
        return array > 0 if kind == "m" else array

    for trial, shape in enumerate(
        [(), (1,), (15,), (3, 17), (5, 2, 33), (40, 41), (9, 65), (999,)]
    ):
        operands = [operand(kind, shape, edges=trial >= 6) for kind in kinds]
        with on_threads(trial + 1):
            got = try_compiled(name, *operands)
        with on_numpy():
            want = np.broadcast_to(from_the_table(name, operands), shape)

        assert got.dtype == want.dtype == dtype
        # Sums of terms of this size may cancel, and a fused multiply-add rounds them less.
        terms = np.prod(
            [
                np.maximum(abs(np.nan_to_num(x, posinf=0, neginf=0)), 1.0) * np.ones(shape)
                for x in operands
            ],
            0,
        )
        eps = np.finfo(dtype).eps
        with np.errstate(invalid="ignore"):
            agree = np.isclose(got, want, 16 * eps, 16 * eps * terms, equal_nan=True)
        assert agree.all(), (
            got[~agree],
            want[~agree],
            [np.broadcast_to(x, shape)[~agree] for x in operands],
        )


@examples
@given(
    generators, dtypes, st.integers(1, 5), thread_counts, st.sampled_from(["new", "other", "own"])
)
def test_operands_of_any_layout_broadcast_into_any_target(rng, dtype, ndim, count, target):
    shape = large_shape(rng, ndim)
    shapes = [
        [n if rng.random() < 0.6 else 1 for n in shape[rng.integers(ndim + 1) :]] for _ in "bc"
    ]
    a, b, c = (scattered(rng, each, dtype, specials=True) for each in (shape, *shapes))
    out = {"new": None, "other": scattered(rng, shape, dtype), "own": a}[target]
    with on_numpy():
        want = a + 2 * b * c

    with on_threads(count):
        got = try_compiled("addcmul", a, b, c, 2, out=out)

    assert_agree(got, want, ulps=2)
    assert out is None or (got is out and nothing_written_around(out))


def test_the_result_has_the_memory_order_of_the_first_operand_that_has_one():
    across, along, row = np.ones((300, 200)).T, np.ones((200, 300)), np.ones(300)

    assert try_compiled("mul", across, along).strides == across.strides
    assert try_compiled("mul", along, across).strides == along.strides
    assert try_compiled("mul", row, across).strides == across.strides


def test_a_kernel_declines_what_it_cannot_do_safely():
    x = np.ones(40_000)
    repeated = np.lib.stride_tricks.as_strided(np.ones(1), x.shape, (0,))

    assert try_compiled("mul", x, x[1:]) is None
    assert try_compiled("mul", x, x.astype(np.float32)) is None
    assert try_compiled("mul", x[:0], x[:0]) is None
    assert try_compiled("mul", x, x, out=np.ones(39_999)) is None
    assert try_compiled("mul", x, x, out=np.ones(40_000, np.float32)) is None
    assert try_compiled("mul", x, x, out=repeated) is None
    assert try_compiled("neg", x[1:], out=x[:-1]) is None
    assert try_compiled("scale", x, 1j) is None


@pytest.mark.parametrize(
    ("name", "good", "bad"), [("log", 1, -1), ("sqrt", 1, -1), ("silu", 1, -np.inf)]
)
def test_a_kernel_reports_the_birth_of_a_nan_on_any_thread(name, good, bad):
    x = np.full(100_003, good, np.float32)
    with on_threads(3):
        local.state.invalid = False
        try_compiled(name, x)
        assert not local.state.invalid
        x[-1] = bad
        try_compiled(name, x)
        assert local.state.invalid
