"""Custom Functions."""

import pytest
from support.checks import backward_blames, close, const, leaf, warned
from support.library import strict, torch

grad, Function = torch.autograd.grad, torch.autograd.Function


def function(forward, backward=lambda ctx, *grads: grads[0]):
    return type(
        "Custom",
        (Function,),
        {"forward": staticmethod(forward), "backward": staticmethod(backward)},
    ).apply


def doubling_in_place(ctx, x):
    ctx.mark_dirty(x)
    return x.mul_(2)


def test_setup_context_style_with_a_default_argument():
    class Power(Function):
        @staticmethod
        def forward(x, exponent=3):
            return x**exponent

        @staticmethod
        def setup_context(ctx, inputs, output):
            ctx.save_for_backward(inputs[0])
            ctx.exponent = inputs[1]

        @staticmethod
        def backward(ctx, g):
            assert ctx.needs_input_grad == (True, False)
            return g * ctx.exponent * ctx.saved_tensors[0] ** (ctx.exponent - 1), None

    assert torch.autograd.gradgradcheck(Power.apply, (leaf([1.0, 2.0]),))


@pytest.mark.parametrize("materialize", [True, False])
def test_outputs_without_a_gradient(materialize):
    def forward(ctx, x):
        ctx.set_materialize_grads(materialize)
        mask = x * 0
        ctx.mark_non_differentiable(mask)
        return x * 1, x * 2, mask, "text"

    seen = []
    outputs = function(forward, lambda ctx, *grads: seen.extend(grads))(leaf([1.0]))
    outputs[0].sum().backward()
    assert [output.requires_grad for output in outputs[:3]] == [True, True, False]
    assert [g if g is None else g.tolist() for g in seen] == (
        [[1.0], [0.0], [0.0], None] if materialize else [[1.0], None, None, None]
    )


@pytest.mark.parametrize("through_view", [False, True])
def test_dirty_input_takes_the_functions_history(through_view):
    x = leaf([1.0, 2.0])
    y = x * 1
    target = y[:1] if through_view else y
    assert function(doubling_in_place, lambda ctx, g: g * 2)(target) is target
    y.sum().backward()
    close(x.grad, [2.0, 1.0 if through_view else 2.0])


def test_returned_input_becomes_a_view_that_refuses_writes():
    x = leaf([1.0]) * 1
    y = function(lambda ctx, x: x)(x)
    assert y is not x and y._base is x
    with pytest.raises(
        RuntimeError, match="Output 0 of Custom is a view and is being modified inplace"
    ):
        y.add_(1)
    x.add_(1)
    with pytest.raises(
        RuntimeError, match="its base or another view of its base has been modified"
    ):
        y.sum()


@pytest.mark.parametrize(
    ("backward", "phrase"),
    [
        (lambda ctx, g: (g, g, g), r"incorrect number of gradients \(expected 2, got 3\)"),
        (lambda ctx, g: (g, g), "different than None at position 2"),
        (lambda ctx, g: (1, None), "expected Variable or None"),
        (
            lambda ctx, g: (g[:1], None),
            r"invalid gradient at index 0 - got \[1\] but expected shape",
        ),
    ],
)
def test_what_backward_returns_is_checked(backward, phrase):
    with pytest.raises(RuntimeError, match=phrase):
        function(lambda ctx, x, n: x * n, backward)(leaf([1.0, 2.0]), 2).sum().backward()


def test_once_differentiable_refuses_a_second_derivative():
    x = leaf([1.0])
    y = function(
        lambda ctx, x: x * 2, torch.autograd.function.once_differentiable(lambda ctx, g: g * 2)
    )(x)
    (slope,) = grad(y, x, x, create_graph=True)
    with pytest.raises(RuntimeError, match="differentiate twice"):
        slope.sum().backward()


def test_graph_built_inside_forward_can_be_run_in_backward():
    def forward(ctx, x):
        with torch.enable_grad():
            inner = x.detach().requires_grad_()
            ctx.save_for_backward(inner, inner**3)
        return x**3

    def backward(ctx, g):
        inner, result = ctx.saved_tensors
        result.backward(g)
        return inner.grad

    x = leaf([2.0])
    function(forward, backward)(x).sum().backward()
    close(x.grad, [12.0])


@pytest.mark.beyond
def test_dirty_write_keeps_the_values_that_an_earlier_op_saved():
    x = leaf([1.0])
    y = x.exp()
    function(doubling_in_place, lambda ctx, g: g * 2)(y).sum().backward()
    close(x.grad, [2 * 2.718281828])
    with strict():
        backward_blames(function(doubling_in_place)(x.exp()).sum())


@pytest.mark.beyond
def test_backward_that_edits_its_gradient_harms_no_other_branch():
    x, z = leaf([1.0]), leaf([1.0])
    other = z * 1
    (
        (function(lambda ctx, x: x * 5, lambda ctx, g: g.mul_(5))(x) + other) * const([2.0])
    ).sum().backward()
    close([x.grad.item(), z.grad.item()], [10.0, 2.0])


@pytest.mark.beyond
@pytest.mark.parametrize(("kept", "warnings"), [("exp", 1), ("sign", 0), ("output", 0)])
def test_double_backward_through_an_intermediate_on_ctx_warns(kept, warnings):
    def forward(ctx, x):
        ctx.factor = x.sign() if kept == "sign" else x.exp()
        return ctx.factor if kept == "output" else ctx.factor * 1

    x = leaf([1.0])
    y = function(forward, lambda ctx, g: g * ctx.factor)(x).sum()
    assert not warned("OverwrittenValueWarning", lambda: grad(y, x, retain_graph=True))
    assert len(warned("OverwrittenValueWarning", lambda: grad(y, x, create_graph=True))) == warnings
