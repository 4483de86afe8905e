"""Rare uses of leaves, views, Functions and modes."""

import warnings

import pytest
from support.library import strict, torch

Function, forward_ad = torch.autograd.Function, torch.autograd.forward_ad
STEPS = torch.tensor([[1.0, 2.0], [3.0, 4.0]])


def ones(*shape):
    return torch.ones(shape, requires_grad=True)


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_a_computed_tensor_takes_a_new_dimension_with_grad_mode_off(mode):
    w = ones(2, 2)
    h = w * 2
    with mode():
        h.unsqueeze_(0)
    (h * STEPS).sum().backward()

    assert h.shape == (1, 2, 2)
    assert w.grad.tolist() == [[2, 4], [6, 8]]


@pytest.mark.beyond
@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
@pytest.mark.parametrize("as_view", [False, True])
def test_the_gradient_follows_a_transpose_made_with_grad_mode_off(mode, as_view):
    w = ones(2, 2)
    h = (w * 2)[:, :2] if as_view else w * 2
    with mode():
        h.t_()
    (h * STEPS).sum().backward()

    assert w.grad.tolist() == [[2, 6], [4, 8]]


def test_inference_mode_resizes_a_leaf():
    with torch.inference_mode():
        x = ones(2).resize_(1, 2)

    assert x.shape == (1, 2)
    assert x.requires_grad


@pytest.mark.beyond
@pytest.mark.parametrize("change", ["w.t_()", "w.unsqueeze_(0).transpose_(1, 2).squeeze_(0)"])
def test_a_square_leaf_transposed_before_backward_is_refused(change):
    w = ones(2, 2)
    loss = (w * STEPS).sum()
    with torch.no_grad():
        eval(change)

    with pytest.raises(RuntimeError, match="has been transposed since the forward"):
        loss.backward()
    (w * STEPS).sum().backward()
    assert torch.equal(w.grad, STEPS)


@pytest.mark.parametrize("change", ["w.t_().t_()", "w.unsqueeze_(0).squeeze_(0)"])
def test_a_leaf_that_is_put_back_gets_its_gradient(change):
    w = ones(2, 2)
    loss = (w * STEPS).sum()
    with torch.no_grad():
        eval(change)
    loss.backward()

    assert torch.equal(w.grad, STEPS)


def test_anomaly_mode_names_the_forward_line_behind_a_second_derivative():
    x = torch.zeros(1, requires_grad=True)
    with warnings.catch_warnings(record=True) as notes:
        warnings.simplefilter("always")
        with torch.autograd.detect_anomaly(), pytest.raises(RuntimeError, match="nan values"):
            y = x**1.5
            (slope,) = torch.autograd.grad(y.sum(), x, create_graph=True)
            (slope * 0).sum().backward()

    assert any("y = x**1.5" in str(note.message) for note in notes)


@pytest.mark.filterwarnings("ignore:Anomaly Detection")
def test_anomaly_mode_raises_its_own_error_when_warnings_are_errors():
    x = torch.zeros(1, requires_grad=True)
    with torch.autograd.detect_anomaly(), warnings.catch_warnings():
        warnings.simplefilter("error")
        with pytest.raises(RuntimeError, match="'SqrtBackward0' returned nan"):
            (x.sqrt() * 0).sum().backward()


def test_a_write_to_a_functions_view_of_a_constant_blames_the_function():
    class First(Function):
        forward = staticmethod(lambda ctx, x: x[:1])

    with pytest.raises(RuntimeError, match="inside a custom Function"):
        First.apply(torch.ones(2)).add_(ones(1))


def test_strict_mode_prints_a_row_of_a_weight_after_a_step():
    w = ones(2, 2)
    with strict():
        with torch.no_grad():
            row = w[0]
            w.sub_(1)

        assert repr(row) == "tensor([0., 0.], grad_fn=<Invalid>)"


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_jvp_gets_none_for_an_integer_input():
    seen = []

    class Double(Function):
        forward = staticmethod(lambda ctx, x, index, constant: x * 2)

        @staticmethod
        def jvp(ctx, x, index, constant):
            seen.extend([index, constant.tolist()])
            return x * 2

    with forward_ad.dual_level():
        dual = forward_ad.make_dual(torch.ones(1), torch.ones(1))
        Double.apply(dual, torch.tensor([1]), torch.ones(1))

    assert seen == [None, [0]]


def test_mark_dirty_of_a_tensor_that_is_no_input_warns():
    class Double(Function):
        @staticmethod
        def forward(ctx, x):
            ctx.mark_dirty(y := x * 2)
            return y

    with pytest.warns(UserWarning, match="a tensor that was not an input"):
        Double.apply(ones(1))


def test_a_second_backward_advises_retain_graph_in_pytorchs_words():
    loss = ones(1).exp()
    loss.backward()

    with pytest.raises(RuntimeError, match="Specify retain_graph=True if you need to backward"):
        loss.backward()


def test_inference_mode_wraps_a_function_given_by_keyword():
    assert torch.inference_mode(mode=torch.is_inference_mode_enabled)() is True


def test_strict_mode_counts_the_writes_to_each_unsafe_chunk_apart():
    w = ones(4)
    with strict():
        first, second = (w * 2).unsafe_chunk(2)
        square = first * first
        second.mul_(3)
        (square + second).sum().backward(retain_graph=True)
        first.mul_(2)
        with pytest.raises(RuntimeError, match="modified by an inplace"):
            square.sum().backward()

    assert w.grad.tolist() == [8, 8, 6, 6]


def test_materialize_grads_takes_an_edge_only_if_it_is_used():
    x = ones(2)
    edge = torch.autograd.graph.get_gradient_edge(x)

    assert torch.autograd.grad((x * 2).sum(), [edge], materialize_grads=True)[0].tolist() == [2, 2]
    with pytest.raises(RuntimeError, match="materialize_grads cannot be used"):
        torch.autograd.grad(ones(1) * 2, [edge], materialize_grads=True)


@pytest.mark.beyond
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("has_grad", [False, True])
@pytest.mark.parametrize("dtype", [torch.complex64, torch.float64], ids=str)
@pytest.mark.parametrize(
    ("loss", "wanted"),
    [
        ("w[0] + w[1]", [1, 1]),
        ("w[0] * w[1] + w.sum()", [2, 2]),
        ("w.sum() + w[:1].sum()", [2, 1]),
        ("w[[0, 1]].sum() + w[0]", [2, 1]),
        ("w[0] + (w * 2).sum()", [3, 2]),
    ],
)
def test_a_leaf_cast_before_backward_gets_its_gradient_in_the_new_dtype(
    loss, wanted, dtype, has_grad
):
    w = ones(2)
    w.grad = torch.ones(2) if has_grad else None
    loss = eval(loss)
    w.data = w.data.to(dtype)
    loss.backward()

    assert w.grad.dtype is dtype
    assert w.grad.tolist() == [each + has_grad for each in wanted]
