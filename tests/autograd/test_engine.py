"""`backward` and `grad`: their arguments, their order of work, and their errors."""

import threading

import pytest
from support.checks import F64, close, const, leaf, names, next_line
from support.library import torch

grad, Function = torch.autograd.grad, torch.autograd.Function


@pytest.mark.parametrize(
    ("misuse", "error", "phrase"),
    [
        (lambda x: (x * x).backward(), RuntimeError, "created only for scalar outputs"),
        (lambda x: (x * 1j).sum().backward(), RuntimeError, "only for real scalar outputs"),
        (lambda x: (x * x).backward(const([1.0])), RuntimeError, "Mismatch in shape"),
        (
            lambda x: x.detach().sum().backward(),
            RuntimeError,
            "element 0 of tensors does not require grad",
        ),
        (lambda x: x.sum().backward(inputs=[]), RuntimeError, "cannot be empty"),
        (lambda x: grad(x.sum(), leaf(1.0)), RuntimeError, "appears to not have been used"),
        (lambda x: grad(x.sum(), const(1.0)), RuntimeError, "does not require grad"),
        (
            lambda x: grad(x.sum(), x, allow_unused=False, materialize_grads=True),
            ValueError,
            "allow_unused",
        ),
        (lambda x: setattr(x, "grad", const([1.0])), RuntimeError, "assign a gradient of size"),
        (
            lambda x: setattr(x, "grad", x.detach().float()),
            RuntimeError,
            "assign a gradient with dtype",
        ),
        (lambda x: setattr(x, "grad", x), RuntimeError, "its own grad"),
        (lambda x: (x * 2).requires_grad_(False), RuntimeError, "requires_grad flags of leaf"),
        (lambda x: x.long().requires_grad_(), RuntimeError, "floating point dtype can require"),
        (
            lambda x: torch.ones(1, dtype=torch.long, requires_grad=True),
            RuntimeError,
            "Only Tensors of",
        ),
        (lambda x: x[0].detach_(), RuntimeError, "detach views in-place"),
        (lambda x: x.add_(1), RuntimeError, "a leaf Variable that requires grad"),
        (lambda x: x.__setitem__(0, 1), RuntimeError, "a view of a leaf Variable"),
        (
            lambda x: torch.add(x, x, out=const([0.0, 0.0])),
            RuntimeError,
            "support automatic differentiation",
        ),
        (lambda x: x.numpy(), RuntimeError, "call numpy"),
        (
            lambda x: x + const([1.0] * 3),
            RuntimeError,
            r"tensor a \(2\) must match the size of tensor b \(3\)",
        ),
        (lambda x: x[None] @ x[None], RuntimeError, r"cannot be multiplied \(1x2 and 1x2\)"),
        (lambda x: x[None] @ x[:, None].float(), RuntimeError, "to have the same dtype"),
        (lambda x: x.sum(1), IndexError, r"range of \[-1, 0\], but got 1"),
        (lambda x: x[2], IndexError, "index 2 is out of bounds for dimension 0 with size 2"),
        (lambda x: x[torch.tensor([2])], IndexError, "index 2 is out of bounds for dimension 0"),
        (lambda x: x.view(3), RuntimeError, r"shape '\[3\]' is invalid for input of size 2"),
        (lambda x: 1 - (x > 0), RuntimeError, "with a bool tensor is not supported"),
        (lambda x: torch.tensor([[1], [1, 2]]), ValueError, "sequence of length 1 at dim 1"),
    ],
)
def test_misuse_gets_pytorchs_error(misuse, error, phrase):
    with pytest.raises(error, match=phrase):
        misuse(leaf([1.0, 2.0]))


def test_inputs_limits_which_gradients_are_kept():
    x, w = leaf([1.0, 2.0]), leaf([3.0, 4.0])
    h = x * w
    (h * h).sum().backward(inputs=[h, w])
    assert x.grad is None
    close(h.grad, [6.0, 16.0])
    close(w.grad, [6.0, 32.0])


def test_unused_inputs_get_none_or_zeros():
    x, unused = leaf([1.0]), leaf([1.0, 1.0])
    assert grad(x.sum(), (x, unused), allow_unused=True)[1] is None
    close(grad(x.sum(), (x, unused), materialize_grads=True)[1], [0.0, 0.0])


def test_batched_gradients_give_a_jacobian():
    x = leaf([1.0, 2.0])
    close(
        grad(x * x, x, torch.eye(2, dtype=F64), is_grads_batched=True)[0], [[2.0, 0.0], [0.0, 4.0]]
    )


def test_gradient_edge_names_a_value_from_before_a_write():
    x = leaf([1.0, 2.0])
    y = x * 2
    before = torch.autograd.graph.get_gradient_edge(y)
    y.mul_(3)
    close(grad(y.sum(), before)[0], [3.0, 3.0])
    second = torch.autograd.graph.get_gradient_edge((x * 5).unbind()[1])
    close(grad(second, x, const(1.0))[0], [0.0, 5.0])


def test_complex_gradient_is_the_conjugate_one():
    z = torch.tensor([1 + 2j], requires_grad=True)
    (z * z).real.sum().backward()
    assert z.grad.tolist() == [2 - 4j]


def test_grad_dtype_chooses_the_dtype_of_the_gradient():
    x = leaf([1.0])
    x.grad_dtype = torch.float32
    (x * 2).sum().backward()
    assert x.grad.dtype == torch.float32


def test_view_made_without_grad_mode_requires_grad_but_passes_none_on():
    x = leaf([1.0, 2.0])
    with torch.no_grad():
        view = x[:1]
    (view * 2).sum().backward()
    assert view.requires_grad and view.grad_fn is None and x.grad is None


def test_backward_inside_backward_goes_deeper_than_the_recursion_limit():
    class Countdown(Function):
        @staticmethod
        def forward(ctx, x):
            ctx.left = x.item()
            return x.clone()

        @staticmethod
        def backward(ctx, g):
            calls.append(ctx.left)
            if ctx.left:
                with torch.enable_grad():
                    Countdown.apply(leaf(ctx.left - 1)).backward()
            return g

    calls = []
    Countdown.apply(leaf(400.0)).backward()
    assert calls == list(range(400, -1, -1))


def test_threads_accumulate_into_a_shared_graph():
    x = leaf([1.0, 2.0])
    loss = (x * x).sum()

    def work():
        for _ in range(50):
            loss.backward(retain_graph=True)

    threads = [threading.Thread(target=work) for _ in range(8)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    close(x.grad, [800.0, 1600.0])


def test_node_can_be_called_and_describes_itself():
    x = leaf([1.0, 2.0])
    first, second = (x * x).grad_fn, x.sum(0).grad_fn
    assert second._sequence_nr() == first._sequence_nr() + 1
    assert (second._saved_dim, second._saved_keepdim, second._saved_self_sym_sizes) == (
        (0,),
        False,
        (2,),
    )
    assert first.next_functions[0][0].variable is x
    close(first(const([1.0, 1.0]))[0], [1.0, 2.0])


@pytest.mark.beyond
def test_second_backward_in_a_loop_suggests_detach():
    w, state = leaf(0.5), const(1.0)
    with pytest.raises(RuntimeError, match=r"(?s)a second time.*\.detach\(\)") as caught:
        for _ in range(2):
            made_at = next_line()
            state = torch.tanh(w * state)
            freed_at = next_line()
            state.backward()
    names(str(caught.value), made_at, freed_at)


@pytest.mark.beyond
def test_second_backward_from_another_loss_suggests_retain_graph():
    shared = leaf([1.0]).exp()
    shared.sum().backward()
    with pytest.raises(RuntimeError, match="Pass retain_graph=True"):
        shared.mean().backward()


@pytest.mark.beyond
def test_gradient_passed_as_the_seed_is_read_before_it_is_added_to():
    x, z = leaf([1.0]), leaf([1.0])
    x.grad = const([2.0])
    (z * 3 + x).backward(x.grad)
    close(x.grad, [4.0])
    close(z.grad, [6.0])
