import math

import pytest

import glassgrad as gg
from glassgrad import tensor


@pytest.fixture
def printoptions():
    yield gg.set_printoptions
    gg.set_printoptions(profile="default")


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (tensor(3), "tensor(3)"),
        (tensor([1.0, -20.0, math.nan]), "tensor([  1., -20.,  nan])"),
        (tensor([0.5, 1e-5]), "tensor([5.0000e-01, 1.0000e-05])"),
        (tensor([True, False]), "tensor([ True, False])"),
        (tensor([1 - 0.5j]), "tensor([1.-0.5000j])"),
        (tensor([1.5], dtype=gg.bfloat16), "tensor([1.5000], dtype=torch.bfloat16)"),
        (gg.zeros(0, 2, dtype=gg.int64), "tensor([], size=(0, 2), dtype=torch.int64)"),
        (gg.ones(1, requires_grad=True), "tensor([1.], requires_grad=True)"),
        (gg.ones(1, requires_grad=True) * 2, "tensor([2.], grad_fn=<MulBackward0>)"),
        (gg.arange(2000), "tensor([   0,    1,    2,  ..., 1997, 1998, 1999])"),
        (gg.arange(4).view(2, 1, 2), "tensor([[[0, 1]],\n\n        [[2, 3]]])"),
    ],
)
def test_a_tensor_prints_as_in_pytorch(value, text):
    assert repr(value) == str(value) == text


def test_options_set_the_precision_and_the_width(printoptions):
    printoptions(precision=1, linewidth=20)

    assert repr(tensor([0.25, 1.5, 2.0])) == "tensor([0.2, 1.5,\n        2.0])"


def test_a_huge_expansion_prints_without_being_copied():
    assert repr(gg.ones(()).expand(10**6, 10**6)).count("1.") == 36
