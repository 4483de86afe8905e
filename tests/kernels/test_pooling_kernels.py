"""The kernels of pooling and padding, against the bodies of their ops."""

from unittest import mock

import numpy as np
import pytest
from support.guarded import needs_compiler, random_array, spoil
from support.op_kernels import assert_matches_body

from glassgrad._graph.op import OPS
from glassgrad._kernels import pooling
from glassgrad._kernels.pooling import Axis

pytestmark = needs_compiler
floats = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def draw(rng, low, high, count):
    return tuple(rng.integers(low, high + 1, count).tolist())


def random_axes(rng, dilate):
    axes = []
    for size in draw(rng, 1, 14, rng.integers(1, 4)):
        kernel, stride, dilation = draw(rng, 1, 4, 2) + draw(rng, 1, 1 + dilate, 1)
        padding = int(rng.integers(kernel // 2 + 1))
        outputs = (size + 2 * padding - dilation * (kernel - 1) - 1) // stride + 1
        fixed = Axis(size, outputs, kernel, stride, padding, dilation)
        axes.append(fixed if outputs > 0 else Axis(size, int(rng.integers(1, 9))))
    return tuple(axes)


@floats
@pytest.mark.parametrize("table_entries", [200, pooling.TABLE_ENTRIES])
def test_pooling_and_its_gradients(dtype, table_entries):
    rng = np.random.default_rng(3)
    for case in range(80):
        axes, threads = random_axes(rng, dilate=case % 2), rng.integers(1, 9)
        size, rank = tuple(axis.size for axis in axes), max(len(axes), 2)
        image = random_array(rng, (*draw(rng, 1, 3 if case % 7 else 20, 2), *size), dtype)
        # Rounding makes ties.
        image = [image, spoil(rng, image.round())][case % 3 == 0]
        with mock.patch.object(pooling, "TABLE_ENTRIES", table_entries):
            name = f"{'adaptive_' * (case % 4 == 1)}maxima{rank}d"
            _, indices = assert_matches_body(name, threads, image, axes, ulps=0)
            grad = random_array(rng, indices.shape, dtype)
            assert_matches_body("scatter_planes", threads, grad, indices, size)
            if case % 2 == 0:
                options = (axes, case % 4 == 0, 3 if case % 5 == 0 else None)
                assert_matches_body(f"averages{rank}d", threads, image, *options, terms=1)
                assert_matches_body("spread_averages", threads, grad, *options)


@floats
@pytest.mark.parametrize("planes", [1, 15, 64, 65, 700])
def test_one_window_for_each_plane(dtype, planes):
    image = random_array(np.random.default_rng(5), (planes, 7, 9), dtype, "dense")
    axes = (Axis(7, 1, 7, 7), Axis(9, 1, 9, 9))

    assert_matches_body("maxima2d", 3, image, axes, ulps=0)
    assert_matches_body("averages2d", 3, image, axes, True, None, terms=1)


def test_adaptive_windows_are_whole():
    for size in range(1, 30):
        for outputs in range(1, 30):
            begin, end = (axis := Axis(size, outputs)).bounds(np.arange(outputs))
            assert axis.taps >= (end - begin).max()


def test_no_planes_are_left_to_numpy():
    arguments, op = (np.ones((0, 3, 8)), (Axis(8, 4),)), OPS["maxima2d"]

    assert op.kernel.on_arrays(*arguments) is None
    assert [result.shape for result in op.body(np, *arguments)] == [(0, 3, 4)] * 2


@pytest.mark.parametrize("index", [-1, 8])
def test_an_index_outside_its_plane_is_refused(index):
    arguments, op = (np.ones((4, 2)), np.full((4, 2), index), (8,)), OPS["scatter_planes"]

    assert op.kernel.on_arrays(*arguments) is None
    with pytest.raises(IndexError, match="out of range"):
        op.body(np, *arguments)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64, bool])
def test_padding_and_cropping(dtype):
    rng = np.random.default_rng(4)
    for case in range(60):
        shape = draw(rng, 5, 9, rng.integers(1, 5))
        array = random_array(rng, shape, float).astype(dtype, copy=False)
        widths = draw(rng, -2, 3, 2 * rng.integers(len(shape) + 1))
        assert_matches_body("pad_with_number", 2, array, widths, case % 3, ulps=0)
