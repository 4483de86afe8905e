"""Failures that PyTorch passes over in silence."""

import pytest
from support.checks import backward_is_stale, backward_warns, close, const, leaf, next_line, warned
from support.library import torch


@pytest.mark.beyond
def test_nan_gradient_names_the_line_that_made_it():
    x = leaf([-4.0, 4.0])
    made_at = next_line()
    root = x.sqrt()
    backward_warns(torch.where(x > 0, root, x).sum(), "NanGradientWarning", made_at)


@pytest.mark.filterwarnings("error")
def test_infinities_that_do_no_harm_are_quiet():
    x = leaf([0.0, 1.0])
    logits = x + const([0.0, 1.0]).log()
    logits.softmax(0)[1].backward()
    close(x.grad, [0.0, 0.0])


@pytest.mark.beyond
def test_tensor_kept_on_ctx_and_then_overwritten_warns():
    class Square(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.x = x
            return x * x

        @staticmethod
        def backward(ctx, grad):
            return 2 * ctx.x * grad

    h = leaf(2.0) * 1
    y = Square.apply(h)
    written_at = next_line()
    h.add_(5)
    backward_warns(y, "OverwrittenValueWarning", written_at)


@pytest.mark.beyond
def test_optimizer_whose_parameters_were_replaced_warns():
    layer = torch.nn.Linear(1, 1, bias=False)
    optimizer = torch.optim.SGD(layer.parameters(), lr=0.1)
    layer.weight = torch.nn.Parameter(torch.ones(1, 1))
    layer(torch.ones(1, 1)).sum().backward()
    assert warned("UntrainedParameterWarning", optimizer.step)


@pytest.mark.beyond
def test_data_write_on_saved_result_warns():
    """Be told when a needed result was edited through .data."""
    x = leaf([0.0, 1.0])
    saved_at = next_line()
    y = x.exp()
    written_at = next_line()
    y.data.mul_(0.5)
    backward_warns(y.sum(), "OverwrittenValueWarning", saved_at, written_at)


@pytest.mark.filterwarnings("error")
def test_data_write_that_changes_nothing_is_quiet():
    """Call a layer twice that re-applies its mask through .data on every call."""
    w, mask, x = leaf([2.0, 3.0]), const([1.0, 0.0]), leaf([1.0, 1.0])

    def layer(v):
        w.data *= mask
        return (w * v).sum()

    (layer(x) + layer(x.detach())).backward()
    close(x.grad, [2.0, 0.0])


def test_manual_descent_through_data():
    """Update weights by hand with `w.data -= ...` between iterations."""
    w = leaf([1.0, -2.0])
    for _ in range(3):
        w.grad = None
        assert not backward_is_stale((w * w).sum())
        w.data -= 0.25 * w.grad
    close(w, [0.125, -0.25])
