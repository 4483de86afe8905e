"""Rare or private names of PyTorch that a library's main job reaches."""

import sys
from types import SimpleNamespace

import pytest

import glassgrad as gg
import glassgrad.nn.functional as F
from glassgrad.compat.tensorboard import summary

ENDS = gg.tensor([1, 1, 3], dtype=gg.int32)


@pytest.mark.parametrize("name", ["softmax", "log_softmax"])
def test_a_softmaxs_backward_can_be_called_by_hand(name):
    gg.manual_seed(0)
    x, grad = gg.randn(3, 4, requires_grad=True), gg.randn(3, 4)
    output = getattr(gg, name)(x, 0)

    by_hand = getattr(gg, f"_{name}_backward_data")(grad, output, 0, x.dtype)

    gg.testing.assert_close(by_hand, gg.autograd.grad(output, x, grad)[0])


def test_grouped_mm_cuts_each_matrix_at_the_offsets():
    gg.manual_seed(0)
    a, b, each = gg.randn(4, 4), gg.randn(4, 4), gg.randn(3, 4, 4)
    rows = gg.cat([a[:1] @ each[0], a[1:3] @ each[2], gg.zeros(1, 4)])
    inner = gg.stack([a[:, :1] @ b[:1], gg.zeros(4, 4), a[:, 1:3] @ b[1:3]])

    gg.testing.assert_close(F.grouped_mm(a, each, offs=ENDS), rows)
    gg.testing.assert_close(F.grouped_mm(each.mT, a.T, offs=ENDS), rows.T)
    gg.testing.assert_close(F.grouped_mm(a, b, offs=ENDS), inner)
    gg.testing.assert_close(F.grouped_mm(each, each), each @ each)
    inputs = a.double().requires_grad_(), each.double().requires_grad_()
    assert gg.autograd.gradcheck(lambda a, b: F.grouped_mm(a, b, offs=ENDS), inputs)


@pytest.mark.parametrize(
    ("offs", "words"),
    [(None, "provide"), (ENDS.long(), "int32"), (ENDS[:2], "batch sizes"), (2 * ENDS, "at most 4")],
)
def test_grouped_mm_refuses_wrong_offsets(offs, words):
    with pytest.raises(RuntimeError, match=words):
        F.grouped_mm(gg.ones(4, 2), gg.ones(3, 2, 2), offs=offs)


def test_the_debug_mode_is_the_switch_for_deterministic_algorithms():
    try:
        gg.set_deterministic_debug_mode("warn")
        assert gg.is_deterministic_algorithms_warn_only_enabled()
        gg.use_deterministic_algorithms(True)
        assert gg.get_deterministic_debug_mode() == 2
    finally:
        gg.set_deterministic_debug_mode(0)
    assert not gg.are_deterministic_algorithms_enabled()


def test_hparams_come_from_tensorboardx(monkeypatch):
    backend = SimpleNamespace(hparams=lambda *given: given)
    monkeypatch.setitem(sys.modules, "tensorboardX.summary", backend)

    assert summary.hparams({"a": 1}, metric_dict={"b": gg.tensor(2.0)}) == ({"a": 1}, {"b": 2.0})


@pytest.mark.parametrize("layout", [gg.sparse_coo, gg.sparse_csr])
def test_spdiags_keeps_each_value_in_its_column(layout):
    matrix = gg.sparse.spdiags(gg.arange(9).view(3, 3), gg.tensor([0, -1, 1]), (3, 4), layout)

    assert matrix.layout == layout
    assert matrix.to_dense().tolist() == [[0, 7, 0, 0], [3, 1, 8, 0], [0, 4, 2, 0]]


def test_a_storages_size_includes_its_bytes():
    small, large = (sys.getsizeof(gg.zeros(count).untyped_storage()) for count in (1, 1001))

    assert large - small == 4000
