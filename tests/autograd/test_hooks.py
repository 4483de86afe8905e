"""Hooks on tensors, on nodes, and on saved tensors."""

import pytest
from support.checks import backward_blames, close, const, leaf
from support.library import strict, torch

graph = torch.autograd.graph


def test_hooks_run_in_pytorchs_order():
    x, order = leaf([1.0]), []
    y = x * 2
    y.grad_fn.register_hook(lambda inputs, outputs: order.append("after node"))
    y.grad_fn.register_prehook(lambda outputs: order.append("before node"))
    y.register_hook(lambda g: order.append("tensor"))
    x.register_post_accumulate_grad_hook(lambda t: order.append("accumulated"))
    x.register_hook(lambda g: order.append("leaf"))
    y.register_hook(lambda g: order.append("removed")).remove()
    y.sum().backward()
    assert order == ["tensor", "before node", "after node", "leaf", "accumulated"]


def test_leaf_is_complete_as_soon_as_its_last_reader_has_run():
    early, late, seen = leaf(1.0), leaf(2.0), []
    h = early * 3
    h.register_hook(lambda g: seen.append((early.grad, late.grad.item())))
    (h * late).backward()
    assert seen == [(None, 3.0)]


def test_hooks_may_replace_gradients():
    x = leaf([1.0])
    y = x * 2
    y.register_hook(lambda g: g * 3)
    y.retain_grad()
    y.grad_fn.register_prehook(lambda outputs: (outputs[0] * 5,))
    y.grad_fn.register_hook(lambda inputs, outputs: (inputs[0] * 7, None))
    y.sum().backward()
    close([y.grad.item(), x.grad.item()], [3.0, 210.0])


@pytest.mark.parametrize(
    ("hook", "phrase"), [(lambda g: g.float(), "type of value"), (lambda g: g[:1], "size of value")]
)
def test_hook_may_not_change_the_kind_of_gradient(hook, phrase):
    x = leaf([1.0, 2.0])
    x.register_hook(hook)
    with pytest.raises(RuntimeError, match=phrase):
        x.sum().backward()


def test_node_of_unbind_sees_one_gradient_for_each_piece():
    x, seen = leaf([1.0, 2.0]), []
    first, _ = x.unbind()
    first.grad_fn.register_prehook(seen.extend)
    (first * 3).backward()
    assert seen[0].item() == 3 and seen[1] is None
    close(x.grad, [3.0, 0.0])


def test_write_to_a_view_bypasses_its_earlier_hooks():
    view, seen = (leaf([1.0, 2.0]) * 1)[:1], []
    view.register_hook(lambda g: seen.append("before"))
    view.mul_(2)
    view.register_hook(lambda g: seen.append("after"))
    view.sum().backward()
    assert seen == ["after"]


def test_multi_grad_hook_waits_for_the_gradients_that_will_come():
    a, b, unused, everything, first = leaf(1.0) * 1, leaf(2.0) * 1, leaf(0.0) * 1, [], []
    graph.register_multi_grad_hook((a, b, unused), everything.extend)
    graph.register_multi_grad_hook((a, b), first.append, mode="any")
    (a * b).backward()
    assert [g and g.item() for g in everything] == [2.0, 1.0, None] and len(first) == 1


def test_innermost_saved_tensor_hooks_apply():
    x = leaf([3.0])
    with graph.saved_tensors_hooks(lambda t: t * 2, lambda t: t):
        with graph.saved_tensors_hooks(lambda t: t.tolist(), const):
            exact = x * x
        doubled = x * x
    close(torch.autograd.grad(exact, x)[0], [6.0])
    close(torch.autograd.grad(doubled, x)[0], [12.0])


def test_saved_tensor_hooks_can_be_forbidden():
    with (
        graph.disable_saved_tensors_hooks("not here"),
        pytest.raises(RuntimeError, match="not here"),
    ):
        graph.save_on_cpu().__enter__()


def test_one_saved_tensor_takes_one_pair_of_hooks():
    x = leaf([3.0])
    y = x.sin()
    y.grad_fn._raw_saved_self.register_hooks(lambda t: t * 0, lambda t: t)
    with pytest.raises(RuntimeError, match="already been set"):
        y.grad_fn._raw_saved_self.register_hooks(lambda t: t, lambda t: t)
    y.sum().backward()
    close(x.grad, [1.0])


@pytest.mark.beyond
def test_hook_that_makes_no_copy_does_not_hide_a_write():
    x = leaf([3.0])
    with graph.save_on_cpu():
        h = x * 1
        y = h * h
    h.add_(1)
    y.sum().backward()
    close(x.grad, [6.0])


def test_allow_mutation_on_saved_tensors():
    x = leaf([3.0])
    with strict(), graph.allow_mutation_on_saved_tensors():
        h = x * 1
        y = h * h
        h.add_(1)
        y.sum().backward()
    close(x.grad, [6.0])


def test_increment_version_reports_a_write_that_was_not_seen():
    x = leaf([3.0])
    y = (x * x).sum()
    graph.increment_version(x)
    backward_blames(y)


def test_a_leaf_used_many_times_shows_its_hooks_the_whole_sum():
    x, y = torch.ones(3, requires_grad=True), torch.full((3,), 2.0, requires_grad=True)
    seen = []
    y.register_hook(lambda grad: seen.append(grad.tolist()) or grad * 10)
    total = x * y
    for _ in range(6):
        total = total + x * y

    (captured,) = torch.autograd.grad(total.sum(), x, retain_graph=True)
    total.sum().backward()

    assert captured.tolist() == x.grad.tolist() == [14.0] * 3
    assert seen == [[7.0] * 3]
    assert y.grad.tolist() == [70.0] * 3
