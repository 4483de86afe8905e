"""Writes into tensors that the graph has read."""

import tracemalloc

import pytest
from support.checks import F64, backward_blames, close, const, leaf, next_line
from support.library import torch


def fill_in_place(weights):
    out = torch.zeros(len(weights), dtype=F64)
    for i in range(len(weights)):
        out[i] = torch.tanh(torch.dot(out[:i], weights[:i]) + 0.1)
    return out


def fill_by_concatenation(weights):
    out = torch.zeros(0, dtype=F64)
    for i in range(len(weights)):
        out = torch.cat([out, torch.tanh(torch.dot(out, weights[:i]) + 0.1).reshape(1)])
    return out


@pytest.mark.beyond
def test_prefix_recurrence_needs_no_clone():
    a, b = leaf([0.5, -1.0, 2.0, 0.3, 1.0]), leaf([0.5, -1.0, 2.0, 0.3, 1.0])
    fill_in_place(a).sum().backward()
    fill_by_concatenation(b).sum().backward()
    close(a.grad, b.grad.tolist())
    assert torch.autograd.gradgradcheck(fill_in_place, (a,))


@pytest.mark.beyond
def test_prefix_recurrence_takes_linear_memory():
    def peak(n):
        weights = leaf([0.5 / n] * n)
        tracemalloc.start()
        try:
            fill_in_place(weights).sum().backward()
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(4000)  # lazy imports happen here, outside the comparison
    assert peak(4000) < 5.5 * peak(1000)


@pytest.mark.beyond
def test_strict_mode_refuses_the_recurrence_as_pytorch_does():
    with torch.autograd.strict():
        backward_blames(fill_in_place(leaf([0.5, 0.5, 0.5])).sum())


@pytest.mark.beyond
def test_product_tree_in_one_scratch_vector():
    """Keep inputs and partial products in one vector, writing each slot once."""
    x = leaf([2.0, 3.0, 5.0, 7.0])
    slots = torch.zeros(7, dtype=F64)
    slots[:4] = x
    slots[4] = slots[0] * slots[1]
    slots[5] = slots[2] * slots[3]
    slots[6] = slots[4] * slots[5]
    slots[6].backward()
    close(x.grad, [105.0, 70.0, 42.0, 30.0])


@pytest.mark.beyond
def test_euler_trajectory_in_preallocated_array():
    """Fit a growth rate through a simulation that records each time step in an array."""
    rate, start = leaf(0.8), leaf(0.2)
    path = torch.zeros(6, dtype=F64)
    path[0] = start
    for t in range(5):
        path[t + 1] = path[t] + 0.5 * rate * path[t] * (1 - path[t])
    (path**2).sum().backward()
    close(rate.grad, 1.689564075)
    close(start.grad, 7.504573257)


@pytest.mark.beyond
def test_column_computed_from_its_neighbour():
    """Overwrite one column of a matrix with a function of another column."""
    x = leaf([[0.5, 9.0, 1.0], [-1.0, 9.0, 2.0]])
    table = x.clone()
    table[:, 1] = table[:, 0].sin() * table[:, 2]
    (table * const([1.0, 2.0, 3.0])).sum().backward()
    close(x.grad, [[2.755165124, 0.0, 3.958851077], [3.161209223, 0.0, 1.31705803]])


@pytest.mark.beyond
def test_attention_over_growing_key_cache():
    """Backpropagate through decoding that appends to a preallocated key cache."""
    w = leaf([[0.5, -0.3], [0.2, 0.8]])
    keys = torch.zeros(3, 2, dtype=F64)
    token = const([1.0, -0.5])
    for t in range(3):
        keys[t] = w @ token
        seen = keys[: t + 1]
        token = torch.softmax(seen @ token, dim=0) @ seen
    token.sum().backward()
    close(w.grad, [[1.220900021, -0.517758582], [1.059976823, -0.437642904]])


@pytest.mark.beyond
def test_scale_query_chunk_in_place():
    """Scale the query part of a fused projection with `*=`."""
    x = leaf([[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]])
    q, k, v = (x * 2).chunk(3, dim=1)
    q *= 0.25
    ((q * k).sum() * v).sum().backward()
    close(x.grad, [[66.0, 88.0, 22.0, 44.0, 22.0, 22.0]])


@pytest.mark.beyond
def test_edit_unbound_rows_then_use_the_matrix():
    """Edit rows obtained from unbind and see the edits, and their gradients, in the matrix."""
    x, shift = leaf([[1.0, 2.0], [3.0, 4.0]]), leaf([0.5, -1.0])
    grid = x.clone()
    top, bottom = grid.unbind(0)
    top.mul_(3)
    bottom.add_(shift)
    (grid**2).sum().backward()
    close(x.grad, [[18.0, 36.0], [7.0, 6.0]])
    close(shift.grad, [7.0, 6.0])


def test_in_place_on_expanded_tensor_is_refused():
    """Be stopped, rather than get garbage, when adding in place to a broadcast tensor."""
    row = leaf([1.0, 2.0]) * 1
    wide = row.expand(3, 2)
    with pytest.raises(RuntimeError):
        wide += const([[1.0, 1.0], [2.0, 2.0], [3.0, 3.0]])
    close(row, [1.0, 2.0])


@pytest.mark.beyond
def test_overwritten_activation_has_the_out_of_place_gradient():
    """Pin one element of an activation whose own backward needs it."""
    x = leaf([0.0, 0.0, 0.3])
    gate = torch.sigmoid(x)
    gate[2] = 1.0
    (gate * 2).sum().backward()
    close(x.grad, [0.5, 0.5, 0.0])


@pytest.mark.beyond
def test_strict_mode_names_the_lines_behind_pytorchs_error():
    """Learn which line overwrote an activation and which line needed it."""
    with torch.autograd.strict():
        x = leaf([0.1, 0.2, 0.3])
        saved_at = next_line()
        gate = torch.sigmoid(x)
        written_at = next_line()
        gate[2] = 1.0
        backward_blames((gate * 2).sum(), saved_at, written_at)


@pytest.mark.beyond
def test_element_replaced_by_its_own_product():
    """Write `h[0] = h[0] * v` and get what `h[0] *= v` gives."""
    x, v = leaf([2.0, 3.0]), leaf(5.0)
    h = x * 1
    h[0] = h[0] * v
    h.sum().backward()
    close(v.grad, 2.0)
    close(x.grad, [5.0, 1.0])


@pytest.mark.beyond
def test_critic_step_before_generator_backward_names_the_step():
    """Learn that the critic's optimizer step is what broke the generator's backward."""
    critic = torch.nn.Linear(2, 1)
    optimizer = torch.optim.SGD(critic.parameters(), lr=0.1)
    fake = torch.tensor([[1.0, 2.0]], requires_grad=True)
    saved_at = next_line()
    score = critic(fake)
    critic(fake.detach()).sum().backward()
    written_at = next_line()
    optimizer.step()
    backward_blames(-score.sum(), saved_at, written_at)
