import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.layouts import (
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

from glassgrad._kernels import copies, reductions, scatter


@examples
@given(generators, dtypes, st.integers(1, 4), thread_counts)
def test_a_broadcast_copy_or_sum_fills_its_target_and_nothing_else(rng, dtype, ndim, count):
    shape = large_shape(rng, ndim)
    target = scattered(rng, shape, dtype)
    source = scattered(rng, [n if rng.random() < 0.8 else 1 for n in shape], dtype, specials=True)

    with on_threads(count):
        copies.copy_into(target, source)
        np.testing.assert_array_equal(target, np.broadcast_to(source, shape))
        copies.add_into(target, source)

    np.testing.assert_array_equal(target, np.broadcast_to(source + source, shape))
    assert nothing_written_around(target)


@pytest.mark.parametrize("dtype", [np.int32, np.int64, np.complex64, np.uint8])
def test_a_transposing_copy_keeps_every_bit(dtype):
    bits = np.random.default_rng(0).integers(256, size=(203, 1608), dtype=np.uint8).view(dtype)

    assert copies.copy(bits.T).tobytes() == bits.T.tobytes()


def test_a_copy_onto_its_own_source_reads_the_old_values():
    square = np.arange(300.0 * 300).reshape(300, 300)
    line = np.arange(100_000.0)
    want = square.T.copy()

    copies.copy_into(square, square.T)
    copies.copy_into(line[1:], line[:-1])

    np.testing.assert_array_equal(square, want)
    np.testing.assert_array_equal(line[1:], np.arange(99_999.0))


def test_a_copy_refuses_a_wrong_shape_or_a_read_only_target():
    target = np.zeros((300, 300))
    with pytest.raises(ValueError, match="broadcast"):
        copies.copy_into(target, np.ones((301, 300)))
    target.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        copies.copy_into(target, np.ones((300, 300)))


@examples
@given(generators, dtypes, st.integers(1, 4))
def test_concatenation_matches_numpy(rng, dtype, ndim):
    shape, dim = large_shape(rng, ndim), int(rng.integers(ndim))
    arrays = [
        scattered(rng, (*shape[:dim], n, *shape[dim + 1 :]), dtype) for n in (shape[dim], 0, 3)
    ]

    np.testing.assert_array_equal(copies.concatenate(arrays, dim), np.concatenate(arrays, dim))


def test_zeros_are_zero_in_a_recycled_buffer():
    copies.copy(np.ones(100_000))

    assert not copies.zeros((100_000,), np.float64).any()


@examples
@given(generators, dtypes, thread_counts)
def test_repeated_rows_accumulate_in_order(rng, dtype, count):
    values = scattered(rng, large_shape(rng, 2), dtype)
    rows = rng.integers(-7, 7, len(values))
    got, want = np.ones((2, 7, values.shape[1]), dtype)

    with on_threads(count):
        scatter.add_at(got, (rows,), values)
    np.add.at(want, rows, values)

    np.testing.assert_array_equal(got, want)


@pytest.mark.parametrize("row", [7, -8])
@pytest.mark.parametrize("width", [3, 40_000])
def test_a_row_out_of_range_is_refused(row, width):
    with pytest.raises(IndexError):
        scatter.add_at(np.zeros((7, width)), (np.array([row]),), np.ones((1, width)))


@examples
@given(generators, dtypes, st.integers(1, 5), thread_counts, st.booleans(), st.booleans())
def test_a_sum_over_any_dims_is_accurate_on_any_number_of_threads(
    rng, dtype, ndim, count, keepdim, specials
):
    array = scattered(rng, large_shape(rng, ndim), dtype, specials)
    dims = tuple(dim for dim in range(ndim) if rng.random() < 0.5)

    with on_threads(count):
        got = reductions.sum(array, dims, keepdim)
        want = array.sum(dims, np.longdouble, keepdims=keepdim)
    alone = reductions.sum(array, dims, keepdim)

    assert (got.shape, got.dtype) == (want.shape, dtype)
    slack = 2 * np.finfo(dtype).eps * array.size / got.size
    np.testing.assert_allclose(got, want.astype(float), rtol=4 * np.finfo(dtype).eps, atol=slack)
    np.testing.assert_array_equal(got, alone)


@pytest.mark.parametrize("dim", [0, 1])
def test_a_long_float32_sum_does_not_drift(dim):
    tenths = np.full((2_000_000, 2) if dim == 0 else (2, 2_000_000), 0.1, np.float32)

    with on_numpy():
        plain = reductions.sum(tenths, (dim,), False)

    np.testing.assert_allclose([plain, reductions.sum(tenths, (dim,), False)], 200_000, rtol=2e-6)


@examples
@given(
    generators,
    dtypes,
    st.integers(1, 4),
    thread_counts,
    st.sampled_from(["max", "min"]),
    st.booleans(),
)
def test_an_extreme_over_any_dims_is_numpys(rng, dtype, ndim, count, which, specials):
    array = scattered(rng, large_shape(rng, ndim), dtype, specials)
    array += rng.choice([-9, 9])
    dims = tuple(dim for dim in range(ndim) if rng.random() < 0.5)

    with on_threads(count):
        got = reductions.extreme(which, array, dims, False)

    np.testing.assert_array_equal(got, getattr(array, which)(dims), strict=True)
