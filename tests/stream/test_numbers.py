"""A tensor given where a plain number goes."""

import warnings

import pytest

import glassgrad as gg
from glassgrad.nn import functional as F

LABELS = gg.tensor([0, 2])
CALLS = {
    "leaky_relu": lambda x, number: F.leaky_relu(x, number),
    "softplus": lambda x, number: F.softplus(x, number),
    "add": lambda x, number: gg.add(x, x, alpha=number),
    "addcmul": lambda x, number: gg.addcmul(x, x, x, value=number),
    "layer_norm": lambda x, number: F.layer_norm(x, (3,), eps=number) * x,
    "cross_entropy": lambda x, number: F.cross_entropy(x, LABELS, label_smoothing=number),
    "smooth_l1_loss": lambda x, number: F.smooth_l1_loss(x, x * 0.5, beta=number),
    "attention": lambda x, number: F.scaled_dot_product_attention(x, x, x, scale=number),
    "pad": lambda x, number: F.pad(x, (1, 1), value=number),
}


def inputs():
    return gg.linspace(-1, 1, 6).reshape(2, 3).requires_grad_()


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_it_is_read_once_at_the_call(call):
    x, plain, number = inputs(), inputs(), gg.tensor(0.5)

    result = call(x, number).sum()
    number.fill_(0.125)
    result.backward()
    call(plain, 0.5).sum().backward()

    gg.testing.assert_close(x.grad, plain.grad)


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_one_that_requires_grad_is_warned_of_with_the_line(call):
    with pytest.warns(gg.GradientWarning, match=r"(?s)plain number.*test_numbers\.py"):
        call(inputs(), gg.tensor(0.5, requires_grad=True))


def test_a_zero_that_requires_grad_is_warned_of_too():
    with pytest.warns(gg.GradientWarning, match="plain number"):
        CALLS["cross_entropy"](inputs(), gg.tensor(0.0, requires_grad=True))


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_there_is_no_warning_where_no_gradient_could_be_meant(call):
    with warnings.catch_warnings(action="error"), gg.no_grad():
        result = call(inputs(), gg.tensor(0.5, requires_grad=True))

    gg.testing.assert_close(result, call(inputs(), 0.5).detach())
