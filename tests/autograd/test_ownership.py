"""Who owns `.grad`, and when it is copied."""

import pytest
from support.checks import F64, close, const, leaf
from support.library import torch


def passing_through(x):
    """A copy of `x`, and a record of the gradient that its backward hands on untouched."""
    seen = {}

    class PassThrough(torch.autograd.Function):
        @staticmethod
        def forward(ctx, value):
            return value.clone()

        @staticmethod
        def backward(ctx, grad):
            seen.update(stride=grad.stride(), address=grad.data_ptr())
            return grad

    return PassThrough.apply(x), seen


def test_gradient_that_nobody_else_holds_is_adopted():
    x = torch.rand(2, 3, requires_grad=True)
    y, seen = passing_through(x)
    y.mean().backward()
    assert seen["stride"] == x.grad.stride() == (3, 1)
    assert x.grad.data_ptr() == seen["address"]


def test_broadcast_gradient_is_copied_into_the_leafs_layout():
    x = torch.rand(2, 3, requires_grad=True)
    y, seen = passing_through(x)
    y.sum().backward()
    assert (seen["stride"], x.grad.stride()) == ((0, 0), (3, 1))
    assert x.grad.data_ptr() != seen["address"]


def test_gradient_that_the_caller_still_holds_is_copied():
    x = torch.rand(2, 3, requires_grad=True)
    y, seen = passing_through(x)
    mine = torch.rand_like(y)
    y.backward(mine)
    assert seen["address"] == mine.data_ptr() != x.grad.data_ptr()
    assert x.grad.tolist() == mine.tolist()


def test_gradient_takes_the_strides_of_a_transposed_leaf():
    x = torch.rand(2, 3).t().requires_grad_()
    (x * torch.rand(3, 2)).sum().backward()
    assert x.grad.stride() == x.stride() == (1, 3)


@pytest.mark.beyond
def test_debug_explain_says_why_a_gradient_was_adopted_or_copied():
    a, b, c = (torch.rand(2, 3, requires_grad=True) for _ in range(3))
    passing_through(a)[0].mean().backward()
    passing_through(b)[0].sum().backward()
    upstream = torch.rand(2, 3)
    passing_through(c)[0].backward(upstream)
    about_a, about_b, about_c = (str(torch.debug.explain(t)) for t in (a, b, c))
    assert "adopted" in about_a and "copied" not in about_a
    assert "copied" in about_b and "(0, 0)" in about_b and "(3, 1)" in about_b
    assert "copied" in about_c and "upstream" in about_c


@pytest.mark.beyond
def test_reshaped_parameters_accumulate_separately():
    """Accumulate two micro-batches into two parameters that are reshaped and added."""
    a, b = leaf([1.0, 2.0]), leaf([0.5, 0.5])
    for scale in (1.0, 3.0):
        (scale * (a.view(1, 2) + b.view(1, 2)) ** 2).sum().backward()
    close(a.grad, [12.0, 20.0])
    close(b.grad, [12.0, 20.0])


@pytest.mark.beyond
def test_repeated_index_gives_gradient_only_to_the_value_kept():
    """Get no gradient for a value that a repeated index overwrote."""
    values = leaf([1.0, 2.0, 3.0])
    out = torch.zeros(2, dtype=F64)
    out[torch.tensor([1, 0, 1])] = values
    close(out, [2.0, 3.0])
    (out * const([10.0, 100.0])).sum().backward()
    close(values.grad, [0.0, 10.0, 100.0])


def test_hook_and_retain_grad_across_an_in_place_update():
    """See the pre-update gradient in a hook and the post-update gradient in .grad."""
    x = leaf([1.0, 2.0])
    h = x * 1
    seen = []
    h.register_hook(lambda g: seen.append(g.tolist()))
    h.retain_grad()
    h.mul_(4)
    (h * const([1.0, 10.0])).sum().backward()
    close(seen, [[4.0, 40.0]])
    close(h.grad, [1.0, 10.0])
    close(x.grad, [4.0, 40.0])


def test_a_large_transposed_weight_gets_its_gradient_in_its_own_layout():
    x = torch.full((300, 100), 2.0, requires_grad=True)
    weight = torch.arange(200.0)[:, None].repeat(1, 100).requires_grad_()
    scale = torch.arange(200.0)

    ((x @ weight.t()) * scale).sum().backward()

    assert weight.grad.stride() == (100, 1)
    assert torch.equal(weight.grad, 600 * weight.detach())
    assert (x.grad == (scale * scale).sum()).all()
