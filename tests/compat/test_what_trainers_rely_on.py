"""What Lightning, Pyro, GPyTorch and PyTorch Geometric need, without those libraries."""

import math

import pytest

import glassgrad as gg
from glassgrad import distributions, nn
from glassgrad.utils import _pytree
from glassgrad.utils.flop_counter import FlopCounterMode


def test_flops_of_both_passes_go_to_the_module_that_caused_them():
    model = nn.Sequential(
        nn.Conv2d(2, 4, 3, groups=2), nn.ConvTranspose2d(4, 2, 2), nn.Linear(5, 3)
    )
    with FlopCounterMode(display=False) as counter:
        model(gg.ones(3, 2, 6, 6)).sum().backward()

    counts = {path: sum(ops.values()) for path, ops in counter.get_flop_counts().items()}
    # The first layer's input needs no gradient.
    layers = {"Sequential.0": 2 * 3456, "Sequential.1": 3 * 3072, "Sequential.2": 3 * 900}
    assert counts == layers | dict.fromkeys(["Global", "Sequential"], sum(layers.values()))


def test_flops_of_attention_and_lstm():
    x = gg.ones(1, 2, 3, 4, requires_grad=True)
    with FlopCounterMode(display=False) as counter:
        nn.functional.scaled_dot_product_attention(x, x, x).sum().backward()
    assert counter.get_total_flops() == 7 * 2 * (2 * 3 * 3 * 4)

    with counter:
        nn.LSTM(4, 5)(gg.ones(3, 2, 4))
    assert counter.get_total_flops() == 2 * (3 * 2) * 20 * (4 + 5)


@pytest.mark.parametrize(
    ("reduce", "values", "slopes"),
    [
        ("sum", [7, 0, 9], [1, 1, 1, 1, 1]),
        ("mean", [7 / 3, math.nan, 4.5], [1 / 3, 1 / 3, 1 / 3, 0.5, 0.5]),
        ("max", [3, -math.inf, 5], [0, 0.5, 0.5, 0, 1]),
        ("prod", [9, 1, 20], [9, 3, 3, 5, 4]),
    ],
)
def test_segments_with_an_empty_one(reduce, values, slopes):
    x = gg.tensor([1.0, 3, 3, 4, 5], requires_grad=True)
    result = gg.segment_reduce(x, reduce, offsets=gg.tensor([0, 3, 3, 5]))
    result.backward(gg.ones(3))

    assert result.tolist() == pytest.approx(values, nan_ok=True)
    assert x.grad.tolist() == pytest.approx(slopes)


def test_segments_must_cover_the_data():
    with pytest.raises(RuntimeError, match="sum to 3, not 2"):
        gg.segment_reduce(gg.ones(3), "sum", lengths=gg.tensor([1, 1]))


def test_a_function_gets_back_the_subclass_that_it_saved():
    class Scaled(gg.Tensor):
        factor = 1.0

    class Scale(gg.autograd.Function):
        @staticmethod
        def forward(ctx, x, note):
            ctx.save_for_backward(note)
            return x.clone()

        @staticmethod
        def backward(ctx, grad):
            return grad * ctx.saved_tensors[0].factor, None

    x, note = gg.ones(1, requires_grad=True), gg.ones(1).as_subclass(Scaled)
    note.factor = 3.0
    y = Scale.apply(x, note)
    del note
    y.backward()

    assert x.grad.item() == 3


def test_other_wrapper_subclasses_are_refused():
    with pytest.raises(NotImplementedError, match="__torch_dispatch__"):
        gg.Tensor._make_wrapper_subclass(nn.Parameter, (2,))


def test_expand_reaches_the_parameters_that_a_subclass_does_not_declare():
    class Tempered(distributions.Categorical):
        arg_constraints = {}

    assert Tempered(gg.ones(3)).expand((2,)).probs.shape == (2, 3)


def test_a_learnable_transform_keeps_its_parameters_with_a_cache():
    class Shift(distributions.Transform, nn.Module):
        def __init__(self):
            super().__init__()
            self.by = nn.Parameter(gg.ones(1))

    shift = Shift()
    assert shift.with_cache().by is shift.by


def test_a_size_is_a_branch_of_a_tree():
    assert _pytree.tree_leaves([gg.Size([1, 2])]) == [1, 2]


def test_the_old_sparse_constructors_are_classes():
    matrix = gg.sparse.FloatTensor(gg.tensor([[0], [1]]), gg.tensor([2.0]), (2, 2))

    assert isinstance(matrix, gg.sparse.HalfTensor | gg.sparse.FloatTensor)
    assert not isinstance(matrix, gg.sparse.DoubleTensor)
    assert gg.dsmm(matrix, gg.ones(2, 1)).tolist() == [[2], [0]]
