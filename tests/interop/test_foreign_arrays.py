"""Arrays that are read-only, or in the other byte order."""

import numpy as np
import pytest

import glassgrad as gg
from glassgrad.nn import functional as F
from glassgrad.utils.data import default_collate

pytestmark = pytest.mark.filterwarnings("ignore:The given NumPy array is not writable")


def read_only(tensor):
    array = tensor.numpy().copy()
    array.flags.writeable = False
    return gg.from_numpy(array)


@pytest.mark.parametrize("shape", [(4, 8, 32, 32), (4096, 8), (2, 8)])
def test_batch_norm_reads_read_only_statistics(shape):
    ones, x = read_only(gg.ones(8)), gg.full(shape, 3.0, requires_grad=True)

    result = F.batch_norm(x, ones, ones * 4, eps=0.0)
    result.sum().backward()

    assert (result == 1).all() and (x.grad == 0.5).all()


@pytest.mark.parametrize("rows", [2, 20_000])
@pytest.mark.parametrize(
    "write",
    [
        lambda x: x.index_put_((gg.arange(len(x)),), gg.ones(x.shape), accumulate=True),
        lambda x: x.index_put_((gg.arange(2),) * 2, gg.ones(2), accumulate=True),
        lambda x: x.index_add_(0, gg.arange(len(x)), gg.ones(x.shape)),
        lambda x: x.scatter_add_(0, gg.zeros(1, 1).long(), gg.ones(1, 1)),
        lambda x: x.index_reduce_(0, gg.arange(2), gg.ones(2, 4), "amax"),
        lambda x: x.put_(gg.arange(2), gg.ones(2), accumulate=True),
        lambda x: x.add_(1),
        lambda x: x.uniform_(),
    ],
)
def test_a_write_to_read_only_memory_is_refused(write, rows):
    x = read_only(gg.zeros(rows, 4))

    with pytest.raises((RuntimeError, ValueError), match="read-only"):
        write(x)

    assert not x.any()


def swapped(values, dtype):
    return np.array(values, np.dtype(dtype).newbyteorder())


@pytest.mark.parametrize("dtype", ["float16", "float32", "int64", "complex64"])
@pytest.mark.parametrize(
    "convert",
    [
        gg.tensor,
        gg.as_tensor,
        gg.asarray,
        lambda array: gg.tensor(list(array)),
        lambda array: default_collate(list(array)),
    ],
)
def test_the_other_byte_order_is_converted(convert, dtype):
    result = convert(swapped([[1, 2], [3, 4]], dtype))

    assert (result.tolist(), result.dtype) == ([[1, 2], [3, 4]], getattr(gg, dtype))


def test_an_index_may_have_the_other_byte_order():
    assert gg.arange(3)[swapped([2, 0], "int32")].tolist() == [2, 0]


@pytest.mark.parametrize("share", [gg.from_numpy, lambda array: gg.asarray(array, copy=False)])
def test_the_other_byte_order_cannot_be_shared(share):
    with pytest.raises(ValueError, match=r"byte order different.*torch.tensor\(array\)"):
        share(swapped([1], "float32"))
