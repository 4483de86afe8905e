"""Graphs that outlive an iteration."""

import gc
import weakref

import pytest
from support.checks import (
    backward_is_stale,
    close,
    const,
    leaf,
    names,
    next_line,
    warned,
)
from support.library import torch


def descend(column_of):
    """Three SGD steps towards 10 on one element, through a column taken before the loop."""
    table = torch.arange(9.0).reshape(3, 3)
    table.requires_grad = True
    optimizer = torch.optim.SGD([table], lr=0.1)
    column = column_of(table)
    path, complaints = [], []
    for _ in range(3):
        optimizer.zero_grad()
        complaints.append(warned("StaleGraphWarning", ((column[1] - 10) ** 2).backward))
        optimizer.step()
        path.append(table[1, 1].item())
    return path, complaints


@pytest.mark.beyond
def test_copy_made_before_the_loop_keeps_pytorchs_numbers_and_warns_once():
    copied_at = next_line()
    path, complaints = descend(lambda table: table[:, 1].contiguous())
    close(path, [5.2, 6.4, 7.6], tol=1e-6)
    assert [len(c) for c in complaints] == [0, 1, 0]
    names(complaints[1][0], copied_at)


@pytest.mark.beyond
def test_view_made_before_the_loop_trains_without_complaint():
    path, complaints = descend(lambda table: table[:, 1])
    close(path, [5.2, 6.16, 6.928], tol=1e-6)
    assert complaints == [[], [], []]


def test_retained_graph_run_twice_with_no_update_is_not_stale():
    w = leaf([1.0, 2.0])
    loss = (w.clone() ** 2).sum()
    assert not warned("StaleGraphWarning", lambda: loss.backward(retain_graph=True))
    assert not backward_is_stale(loss)
    close(w.grad, [4.0, 8.0])


@pytest.mark.beyond
def test_copy_of_parameters_made_before_the_loop_warns():
    """Be told that parameters joined once before the loop no longer follow the optimizer."""
    a, b = leaf([1.0]), leaf([2.0])
    optimizer = torch.optim.SGD([a, b], lr=0.1)
    joined = torch.cat([a, b])
    assert not backward_is_stale((joined**2).sum())
    optimizer.step()
    optimizer.zero_grad()
    assert backward_is_stale((joined**2).sum())


def test_transposed_view_made_before_the_loop_trains():
    """Tie two weights by taking a transpose once, before the training loop."""
    w = leaf([[1.0, 2.0], [3.0, 4.0]])
    tied = w.t()
    optimizer = torch.optim.SGD([w], lr=0.1)
    for _ in range(3):
        optimizer.zero_grad()
        assert not backward_is_stale(((tied @ const([1.0, -1.0])) ** 2).sum())
        optimizer.step()
    close(w, [[1.784, 2.784], [2.216, 3.216]])


@pytest.mark.beyond
def test_view_of_a_reshaped_leaf_keeps_training():
    """Train through a row taken once from a leaf that was itself made by reshape."""
    w = const([1.0, 2.0, 3.0, 4.0]).reshape(2, 2).requires_grad_()
    row = w[1]
    optimizer = torch.optim.SGD([w], lr=0.25)
    for _ in range(3):
        optimizer.zero_grad()
        assert not backward_is_stale((row**2).sum())
        optimizer.step()
    close(w, [[1.0, 2.0], [0.375, 0.5]])


def test_recurrent_state_must_be_detached_between_batches():
    """Be stopped when a hidden state carries a freed graph, and go on after detaching it."""
    w = leaf(0.5)
    state = torch.tanh(w * const(1.0))
    state.backward()
    with pytest.raises(RuntimeError, match="backward through the graph a second time"):
        torch.tanh(w * state).backward()
    w.grad = None
    torch.tanh(w * state.detach()).backward()
    close(w.grad, 0.43829788)


def test_running_loss_does_not_keep_batches_alive():
    """Sum the losses of an epoch without holding on to every batch."""
    w = leaf([1.0, 2.0])
    total, batches = 0, []
    for i in range(4):
        batch = const([1.0, float(i)])
        batches.append(weakref.ref(batch))
        loss = (w * batch).sum()
        loss.backward()
        total = total + loss
    del batch, loss
    gc.collect()
    assert all(ref() is None for ref in batches)
    close(total, 16.0)
