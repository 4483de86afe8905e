"""The kernels that work along dimensions, and the joins, against the bodies of their ops."""

import numpy as np
import pytest
from hypothesis import given
from support.layouts import (
    any_shape,
    assert_agree,
    dtypes,
    examples,
    generators,
    on_numpy,
    on_threads,
    scattered,
    thread_counts,
)

from glassgrad._graph.op import OPS
from glassgrad._kernels import compiler

if not compiler.can_build():
    pytest.skip("there is no native code", allow_module_level=True)

EXACT = "argmax_along argmin_along max_along min_along amax_over amin_over roll_dims".split()
ROUNDED = "sum mean var_over std_over norm_over logsumexp_over cumsum_along".split()


def arguments(op, rng, array):
    dim = int(rng.integers(array.ndim))
    run = tuple(range(dim, rng.integers(dim, array.ndim) + 1))
    dims = (dim,) if op.name == "roll_dims" else run
    given = {"dim": run if op.name in ("sum", "mean") else dim, "dims": dims, "ord": 2}
    given |= {
        "keepdim": bool(rng.integers(2)),
        "correction": 0,
        "shifts": (int(rng.integers(-40, 40)),),
    }
    return array, *[given[name] for name in op.parameters[1:]]


def both(op, args, count):
    with on_threads(count):
        got = op.kernel.on_arrays(*args)
    with on_numpy():
        want = op.body(np, *args)
    return got, want


@pytest.mark.parametrize("name", EXACT)
@examples
@given(generators, thread_counts)
def test_ties_nans_and_integers_give_exactly_numpys_result(name, rng, count):
    op, dtype = OPS[name], rng.choice(["float32", "float64", "int64", "bool"])
    array = scattered(rng, any_shape(rng, int(rng.integers(1, 5))), float, rng.random() < 0.4)
    array[...] = np.round(2 * array)
    with np.errstate(invalid="ignore"):
        array = array.astype(dtype, copy=False)

    got, want = both(op, arguments(op, rng, array), count)

    for one, other in zip(got, want, strict=True) if len(op.form) > 1 else [(got, want)]:
        np.testing.assert_array_equal(one, other, strict=True)


@pytest.mark.parametrize("name", ROUNDED)
@examples
@given(generators, dtypes, thread_counts)
def test_any_layout_gives_numpys_result_to_rounding(name, rng, dtype, count):
    array = scattered(rng, any_shape(rng, int(rng.integers(1, 5))), dtype)

    got, want = both(OPS[name], arguments(OPS[name], rng, array), count)

    assert_agree(got, np.asarray(want), ulps=4, terms=array.size / got.size)


@pytest.mark.parametrize("name", ["cat", "stack"])
@examples
@given(generators, thread_counts)
def test_parts_of_any_layout_are_joined(name, rng, count):
    dtype = rng.choice(["float16", "float32", "float64"])
    shape = any_shape(rng, int(rng.integers(1, 4)))
    dim = int(rng.integers(len(shape)))
    lengths = [shape[dim], 0, 3] if name == "cat" else [shape[dim]] * 3
    parts = [scattered(rng, (*shape[:dim], n, *shape[dim + 1 :]), dtype) for n in lengths]

    np.testing.assert_array_equal(*both(OPS[name], (parts, dim), count), strict=True)


def test_what_is_wrong_or_empty_is_left_to_numpy():
    x = np.ones((2, 3))
    calls = [
        ("sum", x, (2,), False),
        ("sum", x, (0, -2), False),
        ("amax_over", x[:0], (0,), False),
        ("argmax_along", x, 2**40, False),
        ("var_over", x * np.inf, (0,), 1, False),
        ("cat", [x, x.T], 0),
        ("cat", [x, x.astype(np.float32)], 0),
        ("cat", [x, None], 0),
        ("stack", [], 0),
    ]

    assert [name for name, *args in calls if OPS[name].kernel.on_arrays(*args) is not None] == []


@pytest.mark.parametrize("name", ["any_over", "all_over", "count_over", "prod_along"])
@examples
@given(generators, thread_counts)
def test_tests_counts_and_products_give_exactly_numpys_result(name, rng, count):
    kinds = ["int64", "int8", "uint8"] + ["bool"] * (name != "prod_along")
    op, dtype = OPS[name], rng.choice(kinds + ["float32", "float64"] * (name != "count_over"))
    array = scattered(rng, any_shape(rng, int(rng.integers(1, 5))), float)
    is_rare = rng.random(array.shape) < rng.choice([0, 0.001, 0.5])
    array[...] = np.where(is_rare == (name == "any_over"), np.sign(array), 0)
    if dtype.startswith("float") and rng.random() < 0.3:
        array.flat[0] = np.nan
    array = array.astype(np.int8 if dtype == "uint8" else dtype, copy=False).astype(
        dtype, copy=False
    )

    got, want = both(op, arguments(op, rng, array), count)

    np.testing.assert_array_equal(got, want, strict=True)


@pytest.mark.parametrize("name", ["var_over", "std_over", "norm_over", "logsumexp_over"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_many_short_rows(name, dtype):
    rng, op = np.random.default_rng(0), OPS[name]
    given = {"dims": (1,), "ord": 2, "correction": 0, "keepdim": False}
    for rows, width in [(16, 1), (17, 2), (255, 3), (257, 6), (600, 12), (40_001, 4)]:
        wide = rng.standard_normal((rows, width + 3)).astype(dtype)
        for array in (wide[:, :width].copy(), wide[::-1, 2 : width + 2]):
            assert_agree(*both(op, (array, *[given[each] for each in op.parameters[1:]]), 3))
