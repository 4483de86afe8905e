"""Saved values that a backward edits, or that hooks keep without copying."""

import weakref
from types import SimpleNamespace

import pytest
from support.checks import backward_blames, backward_warns, close, const, leaf, next_line

import glassgrad as gg
from glassgrad.autograd.graph import save_on_cpu, saved_tensors_hooks
from glassgrad.utils.checkpoint import checkpoint

pytestmark = pytest.mark.filterwarnings("error")


class Scale(gg.autograd.Function):
    """Its backward edits what it saved."""

    @staticmethod
    def forward(ctx, x, factor):
        ctx.save_for_backward(factor)
        return x * factor

    @staticmethod
    def backward(ctx, grad):
        return ctx.saved_tensors[0].mul_(grad), None


@pytest.mark.parametrize("hooked", [False, True])
def test_backward_that_edits_old_values_edits_a_copy(hooked):
    w, factor = leaf([1.0]), const([2.0])
    with save_on_cpu() if hooked else gg.enable_grad():
        loss = w * factor + 3 * Scale.apply(w, factor)
    factor.zero_()
    for _ in range(2):
        close(gg.autograd.grad(loss, w, retain_graph=True)[0], [8.0])


def test_backward_that_edits_a_value_that_another_node_saved_is_blamed():
    w, factor = leaf([1.0]), const([2.0])
    backward_blames(w * factor + 3 * Scale.apply(w, factor))


def test_backward_that_edits_a_recomputed_value_harms_no_other_node():
    def function(w):
        factor = const([2.0])
        return w * factor + 3 * Scale.apply(w, factor)

    w = leaf([1.0])
    checkpoint(function, w, use_reentrant=False).backward()
    close(w.grad, [8.0])


def in_a_table():
    table = []
    return lambda t: table.append(t) or len(table) - 1, table.__getitem__


ALIASING = {
    "tuple": ((lambda t: (t.device, t.cpu())), (lambda p: p[1].to(p[0]))),
    "object": ((lambda t: SimpleNamespace(t=t.detach())), (lambda p: p.t)),
    "closure": ((lambda t: lambda: t), (lambda p: p())),
    "table": in_a_table(),
    "data": ((lambda t: t.data), (lambda p: p)),
    "numpy": ((lambda t: t.detach().numpy()), gg.from_numpy),
    "view": ((lambda t: t.view(2, 1)), (lambda p: p.view(2))),
    "late copy": ((lambda t: [t]), (lambda p: p[0].clone())),
}


def product_under(hooks):
    w, x = leaf([1.0, 1.0]), const([2.0, 3.0])
    with saved_tensors_hooks(*hooks):
        return w, x, (w * x).sum()


@pytest.mark.parametrize("kind", ALIASING)
def test_hook_that_keeps_an_alias_hides_no_write(kind):
    w, x, loss = product_under(ALIASING[kind])
    x[0] = 0
    loss.backward()
    close(w.grad, [2.0, 3.0])

    w, x, loss = product_under(ALIASING[kind])
    with gg.no_grad():
        write_at = next_line()
        x.zero_()
    backward_blames(loss, write_at)

    w, x, loss = product_under(ALIASING[kind])
    write_at = next_line()
    x.data.mul_(2)
    backward_warns(loss, "OverwrittenValueWarning", write_at)
    close(w.grad, [4.0, 6.0])


@pytest.mark.parametrize(
    "hooks", [(gg.clone, lambda p: p), (lambda t: (t, t.clone()), lambda p: p[1])]
)
def test_hook_that_gives_back_a_copy_allows_any_write(hooks):
    w, x, loss = product_under(hooks)
    with gg.no_grad():
        x.zero_()
    loss.backward()
    close(w.grad, [2.0, 3.0])


def test_hook_that_copies_lets_the_original_go():
    _, x, loss = product_under((lambda t: t.tolist(), const))
    memory = weakref.ref(x._storage)
    del x
    assert memory() is None and loss.requires_grad
