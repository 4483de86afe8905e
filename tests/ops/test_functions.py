"""Values, forms and errors of the functions that are composed from table ops."""

import math
import pickle

import numpy as np
import pytest

import glassgrad as gg
from glassgrad import tensor

NAN = math.nan
GRID = np.array([[3.0, 1.0, 2.0], [0.5, 4.0, -1.0]])

# The function on a tensor, and the same on an array.
LIKE_NUMPY = {
    "var": (lambda x: x.var(1), lambda a: a.var(1, ddof=1)),
    "std": (lambda x: x.std(False), np.std),
    "quantile": (
        lambda x: x.quantile(tensor([0.1, 0.7]).double(), 1),
        lambda a: np.quantile(a, [0.1, 0.7], 1),
    ),
    "roll": (lambda x: x.roll(2), lambda a: np.roll(a, 2)),
    "rot90": (lambda x: x.rot90(3), lambda a: np.rot90(a, 3)),
    "tile": (lambda x: x.tile(2), lambda a: np.tile(a, 2)),
    "repeat_interleave": (
        lambda x: x.repeat_interleave(tensor([2, 0, 1]), 1),
        lambda a: a.repeat([2, 0, 1], 1),
    ),
    "kron": (lambda x: x.kron(x[0]), lambda a: np.kron(a, a[0])),
    "inner": (lambda x: x.inner(x), lambda a: np.inner(a, a)),
    "cross": (lambda x: x[0].cross(x[1]), lambda a: np.cross(*a)),
    "cov": (lambda x: x.cov(fweights=tensor([1, 2, 3])), lambda a: np.cov(a, fweights=[1, 2, 3])),
    "corrcoef": (gg.corrcoef, np.corrcoef),
    "gradient": (
        lambda x: gg.gradient(x, dim=1, edge_order=2)[0],
        lambda a: np.gradient(a, axis=1, edge_order=2),
    ),
    "trapezoid": (lambda x: gg.trapezoid(x, x[0]), lambda a: np.trapezoid(a, a[0])),
    "vander": (lambda x: gg.vander(x[0]), lambda a: np.vander(a[0])),
    "histogram": (lambda x: x.histogram(3).hist, lambda a: np.histogram(a, 3)[0]),
    "histc": (lambda x: x.histc(3), lambda a: np.histogram(a, 3)[0]),
    "diagflat": (lambda x: x.diagflat(-1), lambda a: np.diagflat(a, -1)),
    "pad": (
        lambda x: gg.constant_pad_nd(x, (1, -1), 7),
        lambda a: np.pad(a[:, :-1], ((0, 0), (1, 0)), constant_values=7),
    ),
    "meshgrid": (
        lambda x: gg.meshgrid(x[0], x[:, 0], indexing="xy")[0],
        lambda a: np.meshgrid(a[0], a[:, 0])[0],
    ),
    "searchsorted": (
        lambda x: gg.searchsorted(tensor([0, 1, 3]), x, right=True),
        lambda a: np.searchsorted([0, 1, 3], a, "right"),
    ),
    "tensor_split": (
        lambda x: x.flatten().tensor_split(4)[1],
        lambda a: np.array_split(a.ravel(), 4)[1],
    ),
}


@pytest.mark.parametrize("name", LIKE_NUMPY)
def test_values_are_those_of_numpy(name):
    ours, reference = LIKE_NUMPY[name]

    np.testing.assert_allclose(ours(tensor(GRID)).numpy(), reference(GRID), rtol=1e-6)


def test_results_with_indices_are_named_tuples():
    result = tensor(GRID).max(dim=1)
    values, indices = pickle.loads(pickle.dumps(result))

    assert result.values.tolist() == values.tolist() == [3, 4]
    assert result.indices.tolist() == indices.tolist() == [0, 1]


def test_sorting_is_stable_in_both_directions_and_ranks_nan_highest():
    x = tensor([1.0, NAN, 2.0, 1.0, NAN])

    assert x.argsort().tolist() == [0, 3, 2, 1, 4]
    assert x.argsort(descending=True).tolist() == [1, 4, 2, 0, 3]
    assert x.topk(3).indices.tolist() == [1, 4, 2]


def test_unique_rows_come_with_their_inverse_and_counts():
    rows, inverse, counts = tensor([[2, 1], [0, 5], [2, 1]]).unique(
        dim=0, return_inverse=True, return_counts=True
    )

    assert (rows.tolist(), inverse.tolist(), counts.tolist()) == (
        [[0, 5], [2, 1]],
        [1, 0, 1],
        [1, 2],
    )


def test_in_place_and_out_forms_write_to_their_target():
    x, out = tensor([-2.0, 0.5, 3.0]), gg.empty(0)

    assert x.clamp_(min=0) is x
    assert gg.cumsum(x, 0, out=out) is out
    assert (x.tolist(), out.tolist()) == ([0, 0.5, 3], [0, 0.5, 3.5])


def test_a_new_tensor_takes_the_dtype_of_out():
    assert gg.ones(2, out=tensor([5, 5])).tolist() == [1, 1]


def test_a_node_is_named_by_whether_its_operand_is_a_number():
    x = gg.ones(1, requires_grad=True)

    assert [(x % other).grad_fn.name() for other in (2, x)] == [
        "RemainderBackward0",
        "RemainderBackward1",
    ]


def test_integer_results_follow_pytorchs_promotion():
    small = tensor([100, 100], dtype=gg.int8)

    assert small.cumsum(0).tolist() == [100, 200]
    assert small.prod().item() == 10_000
    assert small.clamp(max=0.5).dtype == small.sin().dtype == gg.float32
    assert small.clamp(max=5).dtype == small.floor().dtype == gg.int8


def test_a_long_float32_running_sum_does_not_stall():
    assert gg.cat([tensor([2.0**24]), gg.ones(100)]).cumsum(0)[-1].item() == 2**24 + 100


@pytest.mark.parametrize("dtype", [gg.float16, gg.bfloat16])
def test_half_precision_keeps_its_dtype_and_accumulates_wider(dtype):
    ones = gg.ones(4096, dtype=dtype, requires_grad=True)
    results = [ones.norm(), ones.cumsum(0)[-1], ones.sin().var(), ones.sort().values.amax()]
    results[0].backward()

    assert [result.item() for result in results] == [64, 4096, 0, 1]
    assert {result.dtype for result in results} == {ones.grad.dtype} == {dtype}
    assert gg.nextafter(ones, 2 * ones)[0].item() == 1 + gg.finfo(dtype).eps


def test_ranges_have_exact_ends_and_pytorchs_dtypes():
    assert gg.arange(3).dtype == gg.int64
    assert gg.arange(0, 1, 0.25).tolist() == [0, 0.25, 0.5, 0.75]
    assert gg.linspace(0.1, 0.7, 7, dtype=gg.float64)[[0, -1]].tolist() == [0.1, 0.7]
    assert gg.eye(2, 3, requires_grad=True).requires_grad


def test_legacy_classes_make_and_recognize_tensors():
    assert gg.FloatTensor(2, 3).shape == (2, 3)
    assert gg.FloatTensor(np.array([1, 2])).tolist() == [1.0, 2.0]
    assert isinstance(gg.LongTensor([1]).new([2.0]), gg.LongTensor)
    assert not isinstance(tensor([1]), gg.FloatTensor)


def test_foreach_functions_take_one_argument_or_one_for_each_tensor():
    tensors = [tensor([1.0]), tensor([2.0])]

    gg._foreach_mul_(tensors, 2)
    gg._foreach_add_(tensors, [tensor([1.0]), tensor([2.0])], alpha=10)
    results = gg._foreach_addcmul(tensors, tensors, tensors, [1, 0])

    assert [x.item() for x in (*tensors, *results)] == [12, 24, 156, 24]


X = gg.ones(2, 3)
ERRORS = [
    (
        lambda: X.gather(1, tensor([[3]])),
        RuntimeError,
        "index 3 is out of bounds for dimension 1 with size 3",
    ),
    (lambda: X.gather(1, tensor([[-1]])), RuntimeError, "index -1 is out of bounds"),
    (lambda: X.gather(1, X), RuntimeError, "Expected dtype int32/int64 for index"),
    (lambda: X.index_select(0, tensor([2])), IndexError, "index out of range in self"),
    (
        lambda: X.scatter(0, tensor([[0]]), X.double()),
        RuntimeError,
        "Expected self.dtype to be equal",
    ),
    (lambda: X.masked_fill(X, 0), RuntimeError, "only supports boolean masks"),
    (lambda: X.half().masked_fill(X > 0, -1e9), RuntimeError, "without overflow"),
    (
        lambda: X.masked_fill(tensor([True, False]), 0),
        RuntimeError,
        r"size of tensor a \(3\) must match",
    ),
    (lambda: X.topk(4), RuntimeError, "selected index k out of range"),
    (lambda: X[:0].max(), RuntimeError, "Expected reduction dim to be specified"),
    (lambda: X[:0].argmax(0), IndexError, "non-zero size"),
    (lambda: X.cumsum(2), IndexError, "Dimension out of range"),
    (lambda: X.long().std(), RuntimeError, "only support floating point"),
    (lambda: X.long() % 0, RuntimeError, "ZeroDivisionError"),
    (lambda: X.clamp(), RuntimeError, "At least one of 'min' or 'max'"),
    (lambda: gg.maximum(X, 0), TypeError, "must be Tensor, not int"),
    (lambda: gg.argmax([1, 2]), TypeError, "must be Tensor, not list"),
    (
        lambda: gg.gather(X, 0, X.long(), out=X.double()),
        RuntimeError,
        "Expected out tensor to have dtype",
    ),
    (lambda: gg.cat([X, X], out=X), RuntimeError, "refer to a single memory location"),
    (lambda: gg.from_numpy(np.ones(1)).resize_(2), RuntimeError, "not resizable"),
    (lambda: gg.cat([X, None]), TypeError, "must be Tensor, not NoneType"),
    (lambda: gg.set_default_device("mps"), RuntimeError, "has no 'mps' device"),
    (lambda: X.repeat(2), RuntimeError, "can not be smaller"),
    (lambda: gg.arange(0, 1, 0), RuntimeError, "step must be nonzero"),
    (lambda: gg._foreach_add_([X], [X, X]), RuntimeError, "same number of tensors"),
    (lambda: X.to_sparse().exp(), NotImplementedError, "to_dense"),
]


@pytest.mark.parametrize(("call", "error", "phrase"), ERRORS, ids=[case[2] for case in ERRORS])
def test_bad_arguments_are_named(call, error, phrase):
    with pytest.raises(error, match=phrase):
        call()
