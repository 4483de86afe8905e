"""Tensors under `pickle` and `copy.copy`."""

import copy
import multiprocessing
import pickle

import pytest

import glassgrad as gg


@pytest.mark.parametrize("protocol", [2, 5])
@pytest.mark.parametrize("dtype", [gg.float32, gg.bfloat16])
def test_a_tensor_comes_back_as_a_writable_leaf_with_its_layout(protocol, dtype):
    leaf = gg.tensor([[[1.0, 2], [3, 4]], [[5, 6], [7, 8]]], dtype=dtype, requires_grad=True)
    tensor = leaf.permute(1, 2, 0)
    tensor.note = "kept"

    twin = pickle.loads(pickle.dumps(tensor, protocol))

    assert (twin.tolist(), twin.stride(), twin.dtype) == (tensor.tolist(), tensor.stride(), dtype)
    assert (twin.is_leaf, twin.requires_grad, twin.note) == (True, True, "kept")
    assert twin.detach().zero_().sum() == 0


def test_a_row_is_pickled_without_its_base():
    assert len(pickle.dumps(gg.zeros(1000, 10)[3])) < 1000


def test_a_shallow_copy_shares_memory_and_version():
    tensor = gg.zeros(2)

    copy.copy(tensor).fill_(1)

    assert (tensor.tolist(), tensor._version) == ([1, 1], 1)


def test_shared_memory_warns_that_a_spawned_process_gets_a_copy():
    shared = gg.zeros(2).share_memory_()
    process = multiprocessing.get_context("spawn").Process(target=len, args=(shared,))

    with pytest.warns(UserWarning, match="gets a copy"):
        process.start()
    process.join()

    assert process.exitcode == 0
