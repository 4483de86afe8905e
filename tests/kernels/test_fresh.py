"""The kernels that fill, count out and copy, against the bodies of their ops."""

import numpy as np
import pytest
from hypothesis import given
from support.layouts import (
    any_shape,
    examples,
    generators,
    on_numpy,
    on_threads,
    scattered,
    thread_counts,
)

import glassgrad as gg
from glassgrad._core.devices import CPU
from glassgrad._core.layout import contiguous_strides
from glassgrad._graph.op import OPS
from glassgrad._kernels import compiler

if not compiler.can_build():
    pytest.skip("there is no native code", allow_module_level=True)

NUMERIC = ["float32", "float64", "int64"]
ALL = [*NUMERIC, "bool", "uint8", "int16", "int32"]


def check(name, count, *args):
    with on_threads(count):
        got = OPS[name].kernel.on_arrays(*args)
    with on_numpy():
        want = OPS[name].body(np, *args)
    np.testing.assert_array_equal(got, want, strict=True)
    return got


def any_array(rng, least=0):
    array = scattered(rng, any_shape(rng, int(rng.integers(least, 5))), float, specials=True)
    dtype = np.dtype(rng.choice(ALL))
    if dtype.kind != "f":
        array[...] = abs(np.nan_to_num(array * 9, posinf=0, neginf=0))
    return array.astype(dtype, copy=False)


@examples
@given(generators, thread_counts)
def test_copies_have_the_same_elements_in_the_order_asked_for(rng, count):
    array = any_array(rng)
    order = tuple(rng.permutation(array.ndim).tolist())

    assert check("clone", count, array, order).transpose(order).flags.c_contiguous
    assert check("reshaped_copy", count, array, (1, *array.shape[::-1])).flags.c_contiguous


@examples
@given(generators, thread_counts)
def test_conversions_round_as_numpy_does(rng, count):
    array, dtype = any_array(rng).copy(order="C"), np.dtype(rng.choice(NUMERIC))
    if dtype.kind == "i":
        array[...] = np.nan_to_num(array, posinf=0, neginf=0)

    check("convert", count, array, dtype)
    check("from_values", count, array, dtype, CPU)


@examples
@given(generators, thread_counts)
def test_flips_and_triangles(rng, count):
    array = any_array(rng, least=2).copy(order="C")
    diagonal = int(rng.choice([-(2**62), -3, -1, 0, 1, 4, 2**63 - 1]))

    check("flip_dims", count, array, (int(rng.integers(array.ndim)),))
    check("tril", count, array, diagonal)
    check("triu", count, array, diagonal)


@examples
@given(generators, thread_counts)
def test_factories(rng, count):
    shape, length = any_shape(rng, int(rng.integers(4))), int(rng.integers(1, 70))
    dtype, floating = np.dtype(rng.choice(NUMERIC)), np.dtype(rng.choice(NUMERIC[:2]))
    whole, (low, high) = int(rng.integers(-3, 4)), rng.standard_normal(2).tolist()

    for value, kind in ((whole, dtype), (whole, np.dtype(bool)), (low, floating), (True, dtype)):
        check("filled", count, shape, contiguous_strides(shape), value, kind, CPU)
    check("unit_matrix", count, length, 1 + abs(whole) * 20, dtype, CPU)
    check("progression", count, whole, 3, length, dtype, CPU)
    check("progression", count, whole, high, length, floating, CPU)
    check("evenly_spaced", count, low, high, None, length, floating, CPU)


@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (2, 3)])
@pytest.mark.parametrize("dtype", [gg.float32, gg.bool, gg.complex64])
def test_what_the_kernels_decline_is_left_to_numpy(shape, dtype):
    eye = gg.eye(*shape, dtype=dtype)

    assert eye.tolist() == np.eye(*shape).tolist()
    assert eye.clone().flip(1).tril().tolist() == np.tril(np.eye(*shape)[:, ::-1]).tolist()
    assert gg.ones_like(eye).tolist() == np.ones(shape).tolist()


@pytest.mark.parametrize("device", ["cpu", "meta"])
def test_negative_sizes_are_refused(device):
    with pytest.raises(RuntimeError, match="negative dimension -2"):
        gg.zeros(-2, -2, device=device)
