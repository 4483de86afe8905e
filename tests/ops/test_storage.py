import ctypes
import os

import numpy as np
import pytest

import glassgrad as gg


def test_views_report_the_storage_of_their_base():
    base = gg.arange(6, dtype=gg.int16)
    storage = base[2:].untyped_storage()

    assert (storage.data_ptr(), storage.nbytes()) == (base.data_ptr(), 12)
    assert ctypes.string_at(storage.data_ptr(), 12) == base.numpy().tobytes()


@pytest.mark.parametrize("shared", [False, True])
def test_a_mapped_file_is_read_as_tensors_and_written_only_if_shared(tmp_path, shared):
    path = tmp_path / "weights"
    np.arange(6, dtype=np.float32).tofile(path)

    storage = gg.UntypedStorage.from_file(str(path), shared=shared, nbytes=24)
    weights = gg.asarray(storage[8:], dtype=gg.uint8).view(dtype=gg.float32).reshape([2, 2])
    weights[0, 0] = -1

    assert weights.tolist() == [[-1, 3], [4, 5]]
    assert np.fromfile(path, np.float32)[2] == (-1 if shared else 2)


def test_a_file_that_is_too_short_is_refused(tmp_path):
    path = tmp_path / "weights"
    path.write_bytes(b"abc")

    with pytest.raises(
        RuntimeError, match="size <3> is smaller than the required mapping size <8>"
    ):
        gg.UntypedStorage.from_file(path, nbytes=8)


def test_frombuffer_shares_memory_and_checks_its_bounds():
    buffer = bytearray([1, 2, 3, 4])

    gg.frombuffer(buffer, dtype=gg.uint8, offset=1, count=2).zero_()

    assert buffer == bytearray([1, 0, 0, 4])
    with pytest.raises(ValueError, match="buffer length"):
        gg.frombuffer(buffer, dtype=gg.int16, count=3)


def test_a_tensor_over_immutable_bytes_can_be_written_without_changing_them():
    data = bytes([1, 2])

    assert gg.frombuffer(data, dtype=gg.uint8).add_(1).tolist() == [2, 3]
    assert list(data) == [1, 2]


def test_set_shares_memory_within_the_bounds_of_the_storage():
    base = gg.arange(6.0)

    window = gg.empty(0).set_(base.untyped_storage(), 1, (2, 2), (1, 2))
    base[1] = 9

    assert window.tolist() == [[9, 3], [2, 4]]
    assert gg.empty(0).set_(base).is_set_to(base)
    with pytest.raises(RuntimeError, match="out of bounds for storage"):
        window.set_(base.untyped_storage(), 3, (4,), (1,))


def test_a_typed_storage_counts_elements():
    storage = gg.tensor([1.5, 2.5])[1:].storage()

    assert (storage.tolist(), storage.size(), storage.untyped().size()) == ([1.5, 2.5], 2, 8)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_process_writes_to_shared_memory():
    shared, private = gg.zeros(2).share_memory_(), gg.zeros(2)

    if (child := os.fork()) == 0:
        try:
            shared.fill_(1), private.fill_(1)
        finally:
            os._exit(0)
    os.waitpid(child, 0)

    assert (shared.is_shared(), private.is_shared()) == (True, False)
    assert (shared.tolist(), private.tolist()) == ([1, 1], [0, 0])


def test_resize_keeps_the_leading_elements():
    x = gg.arange(6)

    assert x.resize_(2, 2).tolist() == [[0, 1], [2, 3]]
    assert x.resize_as_(gg.empty(8))[:6].tolist() == [0, 1, 2, 3, 4, 5]
    with pytest.raises(RuntimeError, match="cannot resize variables that require grad"):
        gg.ones(2, requires_grad=True).resize_(3)


def test_asarray_copies_only_when_it_must_or_is_told_to():
    array = np.zeros(2)
    shared, copied = gg.asarray(array), gg.asarray(array, copy=True)
    array[0] = 1

    assert (shared[0].item(), copied[0].item()) == (1, 0)
    with pytest.raises(ValueError, match="can't alias"):
        gg.asarray(array, dtype=gg.float32, copy=False)
