"""Leaves that are cast, and views whose base is detached, rearranged or written to."""

import weakref

import pytest
from support.checks import F64, backward_warns, close, const, leaf, names, next_line
from support.library import torch

pytestmark = pytest.mark.filterwarnings("error")


def test_layer_cast_between_forward_and_backward_gets_its_gradient():
    layer = torch.nn.Linear(2, 1)
    loss = layer(torch.tensor([[2.0, 3.0]])).sum()
    layer.double()
    loss.backward()
    close(layer.weight.grad, [[2.0, 3.0]])


@pytest.mark.beyond
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_graphs_from_before_and_after_a_cast_add_up_in_the_new_dtype(dtype):
    w = leaf([1.0, 2.0])
    before = (w * 3).sum() + w[0] + w.sum()
    w.data = w.data.to(dtype)
    (grad,) = torch.autograd.grad(before + (w * w).sum(), w)
    assert grad.dtype == dtype and grad.tolist() == [7.0, 8.0]


@pytest.mark.beyond
def test_cast_that_rounds_a_saved_weight_is_no_overwrite():
    w, x = leaf([0.1]), leaf([2.0])
    loss = (w * x).sum()
    w.data = w.data.half()
    loss.backward()
    assert (w.grad.item(), x.grad.item()) == (2.0, 0.1)


def test_leaf_whose_memory_is_put_away_until_backward():
    w = leaf([1.0, 2.0])
    loss = (w * 3).sum()
    values, w.data = w.data, torch.empty(0, dtype=F64)
    w.data = values
    loss.backward()
    close(w.grad, [3.0, 3.0])


@pytest.mark.beyond
def test_leaf_with_another_shape_at_backward_is_refused():
    w = leaf([1.0, 2.0])
    loss = (w * 3).sum()
    changed_at = next_line()
    w.data = const([1.0, 2.0, 3.0])
    with pytest.raises(RuntimeError, match=r"shape \[2\].*become \[3\]") as caught:
        loss.backward()
    names(str(caught.value), changed_at)


def test_views_keep_their_gradient_when_the_base_is_detached():
    w = leaf([1.0] * 4)
    h = w * 3
    middle, (_, last) = h[1:3], h.split(3)
    h.detach_()
    ((middle * 2).sum() + middle[0] + last.sum() + w.sum()).backward()
    close(w.grad, [1.0, 10.0, 7.0, 4.0])
    assert not h[1:3].requires_grad


@pytest.mark.beyond
def test_write_to_a_detached_base_cuts_only_the_views_that_it_touches():
    w = leaf([1.0] * 3)
    h = w * 3
    head, tail = h[:1], h[1:]
    h.detach_()
    inner = tail[:1]
    h[1:] = 0.0
    (head.sum() + tail.sum() + inner.sum()).backward()
    close(w.grad, [3.0, 0.0, 0.0])


@pytest.mark.beyond
def test_view_that_missed_a_write_before_its_base_was_detached_warns():
    w = leaf([1.0] * 3)
    h = w * 3
    middle = h[1:2]
    h.mul_(2)
    detached_at = next_line()
    h.detach_()
    assert middle.sum().item() == 6.0  # reading it is no mistake
    backward_warns(middle.sum() + w.sum(), "GradientWarning", detached_at)


@pytest.mark.beyond
def test_truncated_backpropagation_through_views_taken_once():
    w, state = leaf(2.0), torch.ones(2, dtype=F64)
    first, second = state[:1], state[1:]
    for _ in range(3):
        first.copy_(w * w)
        (first + second).sum().backward()
        state.detach_()
    close(w.grad, 12.0)


@pytest.mark.beyond
def test_detaching_a_base_without_views_frees_its_graph():
    h = leaf([1.0]) * 2
    node = weakref.ref(h.grad_fn)
    h.detach_()
    assert node() is None


def test_write_to_a_complex_part_after_the_base_was_transposed():
    x = torch.ones(2, 2, dtype=torch.complex128, requires_grad=True)
    base = x.clone()
    part = base.imag
    base.t_()
    part[0].mul_(3)
    (base.real + base.imag).sum().backward()
    assert x.grad.tolist() == [[1 + 3j, 1 + 3j], [1 + 1j, 1 + 1j]]


@pytest.mark.beyond
def test_write_to_a_complex_view_after_its_real_base_was_rearranged():
    x = leaf([[1.0, 2.0], [3.0, 4.0]])
    base = x.clone()
    numbers = torch.view_as_complex(base)
    base.t_()
    numbers[1].mul_(2j)
    (base * const([[1.0, 2.0], [3.0, 4.0]])).sum().backward()
    close(x.grad, [[1.0, 3.0], [8.0, -4.0]])


def test_write_through_a_view_after_its_base_was_resized():
    x, base = leaf([1.0, 2.0]), torch.zeros(4, dtype=F64)
    tail = base[2:]
    base.resize_(2, 2)
    tail.copy_(x)
    (base * const([[1.0, 2.0], [3.0, 4.0]])).sum().backward()
    close(x.grad, [3.0, 4.0])


@pytest.mark.beyond
def test_write_that_reaches_outside_its_base_is_refused():
    base = torch.zeros(6, dtype=F64)[:2].detach()
    with pytest.raises(RuntimeError, match="outside its base"):
        base.as_strided((2,), (1,), 3).copy_(leaf([1.0, 2.0]))


@pytest.mark.beyond
@pytest.mark.parametrize(
    "write",
    [
        lambda windows, frames: windows.add_(frames),
        lambda windows, frames: windows.add_(frames.detach()),
        lambda windows, frames: windows.copy_(frames),
        lambda windows, frames: windows.fill_(frames.sum()),
        lambda windows, frames: windows.index_copy_(0, torch.tensor([0, 1]), frames[:2]),
        lambda windows, frames: windows.detach()[0].copy_(frames[0]),
    ],
)
def test_write_to_overlapping_windows_is_refused(write):
    signal = torch.zeros(4)
    with pytest.raises(RuntimeError, match="single memory location"):
        write(signal.unfold(0, 2, 1), torch.ones(3, 2, requires_grad=True))
    assert not signal.any()


@pytest.mark.beyond
def test_writes_to_windows_that_have_one_meaning():
    frames, signal = leaf([[1.0, 2.0], [3.0, 4.0]]), torch.ones(4, dtype=F64)
    windows = signal.unfold(0, 2, 1).zero_()
    windows[torch.tensor([0, 2])] = frames
    windows.index_add_(0, torch.tensor([0, 1]), frames)
    signal.unfold(0, 2, 2).add_(frames)
    close(signal, [3.0, 9.0, 10.0, 8.0])
    (signal * const([1.0, 10.0, 100.0, 1000.0])).sum().backward()
    close(frames.grad, [[3.0, 30.0], [210.0, 2100.0]])


@pytest.mark.beyond
@pytest.mark.parametrize("through_a_view", [False, True])
def test_hook_on_a_slice_survives_writes_beside_it(through_a_view):
    x, seen = leaf([1.0, 2.0, 3.0]), []
    features = x * 1
    shared = features[:2]
    used = shared.view(2, 1) if through_a_view else shared
    shared.register_hook(lambda grad: seen.append(grad.tolist()) or -grad)
    early = used.sum()
    features[2] = 0.0
    middle = used.sum()
    features.index_fill_(0, torch.tensor([2]), 1.0)
    (early + middle + used.sum()).backward()
    close(x.grad, [-3.0, -3.0, 0.0])
    assert seen == [[3.0, 3.0]]


@pytest.mark.beyond
def test_hook_on_a_real_part_survives_a_write_to_the_imaginary_part():
    x = torch.ones(2, dtype=torch.complex128, requires_grad=True)
    z = x * 1
    real = z.real
    real.register_hook(lambda grad: -grad)
    z.imag.mul_(2)
    (real + z.imag).sum().backward()
    assert x.grad.tolist() == [-1 + 2j, -1 + 2j]


def test_hooked_slice_follows_a_write_into_it():
    x = leaf([1.0, 2.0, 3.0])
    features = x * 1
    shared = features[:2]
    shared.register_hook(lambda grad: grad)
    features[1] = 0.0
    shared.sum().backward()
    close(x.grad, [1.0, 0.0, 0.0])


@pytest.mark.beyond
def test_retained_gradient_of_a_slice_covers_its_uses_on_both_sides_of_a_write():
    features = leaf([1.0, 2.0, 3.0]) * 1
    shared = features[:2]
    shared.retain_grad()
    early = shared * 2
    features[2] = 0.0
    (early + shared * 3).sum().backward()
    close(shared.grad, [5.0, 5.0])
