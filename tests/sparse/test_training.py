import copy
import io
import pickle

import pytest
from support.sparse_cases import LAYOUTS, VALUES, matrix

import glassgrad as gg
import glassgrad.nn.functional as F
from glassgrad import nn
from glassgrad.serialization._rebuild import _rebuild_sparse_tensor
from glassgrad.testing import assert_close

WORDS = [1, 1, 2]


def table(kind=nn.Embedding, **options):
    return kind.from_pretrained(gg.ones(3, 1), freeze=False, sparse=True, **options)


def test_sgd_updates_only_the_rows_that_a_batch_used():
    words = table()

    words(gg.tensor(WORDS)).sum().backward()
    gg.optim.SGD(words.parameters(), lr=0.1).step()

    assert words.weight.grad.is_sparse
    assert_close(words.weight, gg.tensor([[1.0], [0.8], [0.9]]))


def test_clipping_adds_up_a_repeated_row_first():
    bag = table(nn.EmbeddingBag, mode="sum")
    bag(gg.tensor([[0, 1, 0, 1, 0, 1, 1]])).sum().backward()

    assert nn.utils.clip_grad_norm_(bag.parameters(), 1.0) == 5
    assert_close(bag.weight.grad.to_dense(), gg.tensor([[0.6], [0.8], [0]]))
    nn.utils.clip_grad_value_(bag.parameters(), 0.7)
    assert_close(bag.weight.grad.to_dense(), gg.tensor([[0.6], [0.7], [0]]))


@pytest.mark.parametrize("dtype", [gg.float32, gg.bfloat16])
@pytest.mark.parametrize(
    "loss",
    [
        lambda rows, w: rows(w).sum() + rows(w).square().sum(),
        lambda rows, w: (rows(w) @ w.t()).sum(),
        lambda rows, w: w[0].sum() + rows(w).sum() + w[1:].sum(),
        lambda rows, w: rows(w * 2).sum(),
        lambda rows, w: rows(w[:3]).sum(),
        lambda rows, w: rows(w, padding_idx=2, scale_grad_by_freq=True).sum(),
    ],
)
def test_a_sparse_gradient_joins_the_others(loss, dtype):
    def gradient(sparse):
        def rows(weight, **options):
            return F.embedding(gg.tensor(WORDS), weight, sparse=sparse, **options)

        w = gg.arange(8, dtype=dtype).view(4, 2).requires_grad_()
        rows(w).sum().backward()
        loss(rows, w).backward()
        rows(w).sum().backward()
        return w.grad.to_dense(), gg.autograd.grad(loss(rows, w), w)[0].to_dense()

    assert_close(gradient(True), gradient(False))


def test_a_sparse_gradient_can_be_differentiated():
    w = gg.tensor([[1.0], [2.0], [3.0]], requires_grad=True)
    loss = F.embedding(gg.tensor(WORDS), w, sparse=True).pow(3).sum()

    (grad,) = gg.autograd.grad(loss, w, create_graph=True)

    assert gg.autograd.grad(grad.sum(), w)[0].to_dense().tolist() == [[0], [24], [18]]


def test_a_hook_sees_and_replaces_the_sparse_gradient():
    words = table()
    words.weight.register_hook(lambda grad: grad.coalesce() * 10)

    words(gg.tensor(WORDS)).sum().backward()

    assert words.weight.grad.values().tolist() == [[20], [10]]


def test_gather_gives_a_sparse_gradient():
    x = gg.ones(2, 3, requires_grad=True)

    x.gather(1, gg.tensor([[2, 2], [0, 1]]), sparse_grad=True).sum().backward()

    assert x.grad.is_sparse and x.grad.to_dense().tolist() == [[0, 0, 2], [1, 1, 0]]


@pytest.mark.parametrize("clear", ["optimizer", "module", "data"])
def test_a_gradient_that_was_zeroed_stays_sparse_and_gives_no_warning(clear, recwarn):
    words = table()
    optimizer = gg.optim.SGD(words.parameters(), lr=0.125)

    for _ in range(8):
        words(gg.tensor(WORDS)).sum().backward()
        optimizer.step()
        if clear == "data":
            words.weight.grad.data.zero_()
        else:
            (optimizer if clear == "optimizer" else words).zero_grad(set_to_none=False)

    assert words.weight.tolist() == [[1], [-1], [0]]
    assert words.weight.grad._nnz() == 0 and not recwarn.list


@pytest.mark.parametrize(
    ("name", "options", "phrase"),
    [
        ("Adam", {}, "please consider SparseAdam"),
        ("RMSprop", {}, "does not support sparse gradients"),
        ("SGD", {"weight_decay": 0.1}, "not compatible with sparse"),
        ("Adagrad", {"weight_decay": 0.1}, "not compatible with sparse"),
    ],
)
def test_a_rule_that_moves_every_row_is_refused(name, options, phrase):
    words = table()
    words(gg.tensor(WORDS)).sum().backward()

    with pytest.raises(RuntimeError, match=phrase):
        getattr(gg.optim, name)(words.parameters(), **options).step()
    assert words.weight.tolist() == [[1]] * 3


def test_sparse_adam_refuses_a_dense_gradient():
    w = gg.ones(2, requires_grad=True)
    w.sum().backward()

    with pytest.raises(RuntimeError, match="does not support dense gradients"):
        gg.optim.SparseAdam([w]).step()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_module_with_sparse_state_is_cast_copied_and_saved(layout):
    def module(scale):
        result = nn.Module()
        result.weight = nn.Parameter(matrix(gg, scale * gg.tensor(VALUES), layout))
        result.register_buffer("adjacency", (scale * gg.eye(2)).to_sparse())
        result.weight.sum().backward()
        return result.double()

    source, target, file = module(1), module(0), io.BytesIO()
    gg.save(source.state_dict(), file)
    target.load_state_dict(gg.load(io.BytesIO(file.getvalue())))

    for other in (target, copy.deepcopy(source), pickle.loads(pickle.dumps(source))):
        assert_close(other.state_dict(), source.state_dict())
        assert type(other.weight) is nn.Parameter and other.weight.dtype is gg.float64


@pytest.mark.parametrize(
    ("parts", "error", "phrase"),
    [
        ((gg.tensor([[7]]), gg.ones(1), (2,)), RuntimeError, "found index 7"),
        ((gg.tensor([[0]]), gg.ones(1), (-2,)), pickle.UnpicklingError, "corrupt"),
        (([[0]], gg.ones(1), (2,)), pickle.UnpicklingError, "corrupt"),
        ((gg.tensor([[0]]).expand(1, 99), gg.ones(99), (2,)), pickle.UnpicklingError, "expanded"),
    ],
)
def test_a_checkpoint_with_unfit_parts_is_refused(parts, error, phrase):
    class Corrupt:
        def __reduce__(self):
            return _rebuild_sparse_tensor, (gg.sparse_coo, parts)

    gg.save(Corrupt(), file := io.BytesIO())

    with pytest.raises(error, match=phrase):
        gg.load(io.BytesIO(file.getvalue()))
