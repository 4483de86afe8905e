"""The kernels that gather, scatter, sort and count, against NumPy."""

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
from glassgrad._graph.op import OPS
from glassgrad._kernels import compiler, scatter

if not compiler.can_build():
    pytest.skip("there is no native code", allow_module_level=True)

DTYPES = [np.float32, np.float64, np.int64, np.int16, np.bool_]


def values(rng, shape, dtype=None):
    """With many ties, in a random layout."""
    array = scattered(rng, shape, np.float64, specials=True)
    np.round(array * 3, out=array)
    dtype = DTYPES[rng.integers(len(DTYPES))] if dtype is None else dtype
    if np.dtype(dtype).kind != "f":
        array = np.nan_to_num(array, posinf=99, neginf=-99)
    return np.asarray(array, dtype)


def index_below(rng, size, shape, lowest=0):
    index = rng.integers(lowest, size, shape).astype([np.int64, np.int32][rng.integers(2)])
    return np.broadcast_to(index[..., :1], shape) if rng.random() < 0.2 else index


def subscript(rng, shape):
    dims = sorted(rng.choice(len(shape), rng.integers(1, len(shape) + 1), replace=False))
    if rng.random() < 0.3:
        return (*[slice(None)] * dims[0], rng.random(shape[dims[0] : dims[-1] + 1]) < 0.6)
    picked = [(5,), (3, 4), (1,)][rng.integers(3)] if min(shape) < 4 else (shape[dims[0]],)
    key = [slice(None)] * (dims[-1] + 1)
    for dim in dims:
        key[dim] = index_below(rng, shape[dim], picked[rng.integers(len(picked)) :], -shape[dim])
    return tuple(key)


def assert_same(got, want):
    for one, other in zip(got, want, strict=True) if type(want) is tuple else [(got, want)]:
        np.testing.assert_array_equal(one, other, strict=True)


def check(name, count, *args):
    with on_threads(count):
        got = OPS[name].kernel.on_arrays(*args)
    with on_numpy():
        assert_same(got, OPS[name].body(np, *args))


@examples
@given(generators, thread_counts)
def test_subscripts_read_write_and_add_in_index_order(rng, count):
    array = values(rng, any_shape(rng, int(rng.integers(1, 5))))
    key = subscript(rng, array.shape)
    check("indexed", count, array.copy(), [None if type(k) is slice else k for k in key])
    source = values(rng, array[key].shape[rng.integers(2) :], array.dtype)
    for kernel, reference in (scatter.PUT, np.ndarray.__setitem__), (scatter.ADD_AT, np.add.at):
        want = array.copy()
        with on_threads(count):
            reference(want, key, np.broadcast_to(source, want[key].shape).copy())
            assert_same(kernel.on_arrays(array, source, key), want)


@examples
@given(generators, thread_counts)
def test_gathers_and_scatters_along_a_dimension(rng, count):
    array = values(rng, any_shape(rng, int(rng.integers(1, 5))))
    dim = int(rng.integers(array.ndim))
    size, shape = array.shape[dim], [max(1, n - int(rng.integers(2))) for n in array.shape]
    grid, listed = index_below(rng, size, shape), index_below(rng, size, (size + 1,))
    check("gather_along", count, array, grid, dim)
    check("select_slices", count, array, listed, dim)
    check("take_flat", count, array.copy(), index_below(rng, array.size, (2, 3), -array.size))
    check("select_masked", count, array, values(rng, array.shape, np.bool_))
    check("scatter_number", count, array, grid, 1, dim)
    check("repeat_slices", count, array, dim, 3)
    for name in "scatter_tensor", "scatter_sum":
        check(name, count, array, grid, values(rng, grid.shape, array.dtype), dim)
    slices = values(rng, array.take(listed, dim).shape, array.dtype)
    for name in "copy_slices", "add_slices":
        check(name, count, array, listed, slices, dim)


@examples
@given(generators, thread_counts)
def test_sorting_and_searching(rng, count):
    array = values(rng, any_shape(rng, int(rng.integers(1, 4))))
    dim, flag = int(rng.integers(array.ndim)), bool(rng.integers(2))
    check("sort_along", count, array.copy(), dim, flag)
    k = int(rng.integers(min(array.shape[dim], 64))) + 1
    with on_threads(count):
        best = OPS["topk_along"].kernel.on_arrays(array, dim, k, flag)
    ordered = OPS["sort_along"].body(np, array, dim, flag)
    assert_same(best, tuple(each.take(range(k), dim) for each in ordered))
    check("equal_runs", count, array.reshape(-1), flag)
    check("insertion_points", count, np.sort(values(rng, (9,), array.dtype)), array, flag)
    check("insertion_points", count, np.sort(array), array, flag)
    array.flat[0] = 1
    check("argwhere", count, array)
    classes = index_below(rng, 5, array.shape)
    check("class_codes", count, classes, 7)
    check("repeated_places", count, classes.reshape(-1))
    check("bin_counts", count, classes.reshape(-1), int(rng.integers(9)))


def test_the_extreme_integers_sort_and_are_found():
    limits = np.iinfo(np.int64)
    array = np.array([limits.max, 0, limits.min, limits.max, limits.min])
    for flag in False, True:
        check("sort_along", 1, array, 0, flag)
        check("equal_runs", 1, array, flag)
        check("insertion_points", 1, np.sort(array), array, flag)


@pytest.mark.parametrize("wrong", [4, -5, 2**62, -(2**63)])
@pytest.mark.parametrize(
    "call",
    [
        lambda x, index: x[index],
        lambda x, index: x[index[:, None], index],
        lambda x, index: x.__setitem__(index, 1.0),
        lambda x, index: x.gather(1, index[None]),
        lambda x, index: x.scatter_(1, index[None], 1.0),
        lambda x, index: x.index_add_(0, index, gg.ones(2, 4)),
        lambda x, index: gg.nn.functional.embedding(index, x),
        lambda x, index: gg.nn.functional.one_hot(index, 4),
    ],
)
def test_an_index_out_of_range_raises_and_nothing_is_written(call, wrong):
    x = gg.zeros(4, 4)
    with pytest.raises((IndexError, RuntimeError), match="out of|Class values"):
        call(x, gg.tensor([1, wrong]))
    assert not x.any()


@pytest.mark.parametrize("dtype", [gg.float16, gg.bfloat16, gg.uint8, gg.int32, gg.bool])
@examples
@given(generators)
def test_any_key_reads_and_writes_as_it_does_without_kernels(dtype, rng):
    parts = [0, -1, 5, None, ..., slice(None), slice(1, None), slice(None, -1, 2), slice(0, 0)]
    parts += [gg.tensor([1, 0, 1]), gg.tensor([True, False, True]), gg.tensor(1), [0, 2], True]
    key = tuple(parts[at] for at in rng.integers(len(parts), size=rng.integers(4)))
    number = [0, 3, -1, 2.5, True, 300][rng.integers(6)]

    def outcome():
        x = gg.arange(27).reshape(3, 3, 3).to(dtype)
        try:
            read = x[key].clone()
            x[key] = number
            ordered = x.sort(1).indices.tolist()
        except (IndexError, RuntimeError) as error:
            return str(error)
        return read.shape, read.stride(), read.tolist(), x.tolist(), x._version, ordered

    got = outcome()
    with on_numpy():
        assert got == outcome()
