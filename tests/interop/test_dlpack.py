import gc

import numpy as np
import pytest

import glassgrad as gg
from glassgrad.utils.dlpack import from_dlpack, to_dlpack


def test_numpy_and_glassgrad_see_each_others_writes():
    array = np.zeros((2, 3))[:, 1:]
    tensor = gg.from_dlpack(array)
    tensor += 1
    np.from_dlpack(tensor)[0] = 5

    assert array.tolist() == tensor.tolist() == [[5, 5], [1, 1]]
    assert tensor.__dlpack_device__() == (1, 0)


@pytest.mark.parametrize("shape", [(), (0, 2), (3,)])
@pytest.mark.parametrize("dtype", [gg.bool, gg.bfloat16, gg.float64])
def test_a_capsule_outlives_its_tensor_and_gives_writable_memory(shape, dtype):
    tensor = from_dlpack(to_dlpack(gg.ones(shape, dtype=dtype)))
    gc.collect()

    assert tensor.dtype is dtype and tensor.tolist() == np.ones(shape).tolist()
    assert tensor.zero_().tolist() == np.zeros(shape).tolist()


def test_a_capsule_is_used_once():
    capsule = to_dlpack(gg.ones(2))
    from_dlpack(capsule)

    for bad in (capsule, [1.0]):
        with pytest.raises(RuntimeError, match="invalid capsule"):
            from_dlpack(bad)


def test_a_tensor_that_requires_grad_is_not_exported():
    with pytest.raises(BufferError, match="use tensor.detach"):
        np.from_dlpack(gg.ones(2, requires_grad=True))


@pytest.mark.parametrize("array", [np.arange(3.0)[::-1], np.broadcast_to(1.0, 3)])
def test_memory_that_cannot_be_shared_is_copied_unless_forbidden(array):
    before = array.tolist()

    assert gg.from_dlpack(array).add_(1).tolist() == (array + 1).tolist()
    assert array.tolist() == before
    with pytest.raises(ValueError, match="copy=False"):
        gg.from_dlpack(array, copy=False)


def test_copy_true_shares_nothing():
    array, tensor = np.zeros(2), gg.zeros(2)
    gg.from_dlpack(array, copy=True).add_(1)
    np.from_dlpack(tensor, copy=True)[:] = 1

    assert array.tolist() == tensor.tolist() == [0, 0]


def test_a_gradient_that_was_exported_is_not_adopted():
    x, seen = gg.ones(2, requires_grad=True), []
    x.register_hook(lambda grad: seen.append(np.from_dlpack(grad)))
    (x * 2).sum().backward()
    x.grad.zero_()

    assert seen[0].tolist() == [2, 2]
