import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from glassgrad._kernels import buffers

SHAPE = (300, 101)


@pytest.fixture(autouse=True)
def empty_pool(monkeypatch):
    monkeypatch.setattr(buffers, "_classes", {})
    monkeypatch.setattr(buffers, "_most_in_use", 0)


def test_a_pooled_array_is_aligned_and_is_the_base_of_its_views():
    array = buffers.empty(SHAPE, np.float32)
    view = array[1:].T[::2]

    assert array.ctypes.data % 64 == 0
    assert view.base is array
    assert buffers.is_pooled(array)
    assert not buffers.is_pooled(view)


def test_a_small_array_owns_its_memory():
    assert buffers.empty((3, 4), np.float32).flags.owndata


@pytest.mark.parametrize("shape", [(2, 3, 4), (20, 30, 40)])
def test_dimensions_lie_in_the_order_asked_for(shape):
    _, rows, columns = shape
    array = buffers.empty(shape, np.float32, (4 * rows * columns, 4, 4 * rows))
    assert array.shape == shape
    assert array.transpose(0, 2, 1).flags.c_contiguous


def test_memory_is_reused_only_after_its_last_view_dies():
    view = buffers.empty(SHAPE, np.float32)[:1]
    address = view.ctypes.data

    assert buffers.empty(SHAPE, np.float32).ctypes.data != address
    del view
    assert buffers.empty(SHAPE, np.float32).ctypes.data == address


def test_ever_changing_sizes_do_not_grow_the_pool(monkeypatch):
    monkeypatch.setattr(buffers, "SLACK", 0)
    for size in range(100_000, 4_000_000, 50_000):
        buffers.empty((size,), np.uint8)
    assert buffers.held_bytes() <= buffers.HEADROOM * (4 << 20)


def test_a_full_pool_hands_out_plain_arrays(monkeypatch):
    monkeypatch.setattr(buffers, "CAPACITY", 1 << 20)
    arrays = [buffers.empty((1 << 19,), np.uint8) for _ in range(3)]
    assert [buffers.is_pooled(array) for array in arrays] == [True, True, False]


def test_threads_never_share_a_buffer(monkeypatch):
    monkeypatch.setattr(buffers, "SLACK", 0)

    def churn(mark):
        for size in np.random.default_rng(mark).integers(33_000, 200_000, 300):
            array = buffers.empty((size,), np.uint8)
            array.fill(mark)
            assert (array == mark).all()

    with ThreadPoolExecutor(8) as executor:
        list(executor.map(churn, range(8)))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_child_writes_to_its_own_copy():
    array = buffers.empty(SHAPE, np.float32)
    array.fill(1)
    if not (child := os.fork()):
        array.fill(2)
        os._exit(0)
    os.waitpid(child, 0)
    assert (array == 1).all()
