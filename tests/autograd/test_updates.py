"""Which writes to a leaf count as an update, and so make the graphs that read it stale."""

import pytest
from support.checks import backward_is_stale, backward_warns, next_line

import glassgrad as gg
from glassgrad import nn

# One that is compared in full, and one that is sampled.
sizes = pytest.mark.parametrize("size", [3, 5000])


def copied_and_given_a_gradient(size):
    w = gg.linspace(1, 2, size, requires_grad=True)
    copy = w + 0
    w.sum().backward()
    return w, copy


@pytest.mark.parametrize("reach", [lambda m: m.weight.detach(), lambda m: m.state_dict()["weight"]])
def test_update_in_grad_mode_makes_a_retained_graph_stale(reach):
    layer = nn.Linear(1, 1, bias=False)
    nn.init.ones_(layer.weight)
    read_at = next_line()
    loss = (layer.weight * layer.weight).sum()
    loss.backward(retain_graph=True)
    updated_at = next_line()
    reach(layer).sub_(0.25 * layer.weight.grad)
    backward_warns(loss, "StaleGraphWarning", read_at, updated_at)
    assert layer.weight.grad.item() == 4.0  # twice that at the weight which forward read


@sizes
@pytest.mark.parametrize(
    "update",
    [
        lambda w: w.detach().neg_(),
        lambda w: w.detach().copy_(w.detach().flip(0)),
        lambda w: w.data.clamp_(max=1.9999),
        lambda w: w.data[1].zero_(),
        lambda w: w.data.index_add_(0, gg.tensor([1]), gg.ones(1)),
        lambda w: gg.optim.Adam([w]).step(),
        lambda w: nn.utils.vector_to_parameters(gg.zeros(len(w)), [w]),
    ],
)
def test_write_that_changes_a_value(update, size):
    w, copy = copied_and_given_a_gradient(size)
    update(w)
    assert backward_is_stale(copy.sum())


@sizes
@pytest.mark.parametrize(
    "write",
    [
        lambda w: w.data.clamp_(-5, 5),
        lambda w: w.detach().mul_(1),
        lambda w: w.detach().neg_().neg_(),
        lambda w: gg.optim.SGD([w], lr=0).step(),
        lambda w: setattr(w, "data", w.data.clone()),
        lambda w: setattr(w, "data", w.data.double()),
        lambda w: w.share_memory_(),
    ],
)
def test_write_that_changes_no_value(write, size):
    w, copy = copied_and_given_a_gradient(size)
    for _ in range(3):
        write(w)
        assert not backward_is_stale(copy.sum())


@sizes
def test_graph_stays_stale_through_later_writes_that_change_nothing(size):
    w, copy = copied_and_given_a_gradient(size)
    w.data.add_(1)
    later = w + 0
    for _ in range(2):
        w.sum().backward()
        w.data.clamp_(-5, 5)
    assert not backward_is_stale(later.sum())
    assert backward_is_stale(copy.sum())


def test_sparse_steps_on_a_large_leaf_are_seen_each_time():
    table = gg.zeros(5000, requires_grad=True)
    optimizer = gg.optim.SGD([table], lr=1)
    for _ in range(3):
        copy = table + 0
        table[1].backward()
        optimizer.step()
        assert backward_is_stale(0 * copy.sum())


@sizes
@pytest.mark.parametrize("read", [lambda w: w[:1] + 0, lambda w: w[gg.tensor([0])]])
def test_update_of_elements_that_were_not_read(read, size):
    w, _ = copied_and_given_a_gradient(size)
    part = read(w)
    w.sum().backward()
    w.data[1:] = 0
    assert not backward_is_stale(part.sum())


def test_leaves_on_one_storage_are_updated_apart():
    first, second = nn.Linear(2, 2), nn.Linear(2, 2)
    params = [*first.parameters(), *second.parameters()]
    nn.utils.vector_to_parameters(nn.utils.parameters_to_vector(params).detach(), params)
    for _ in range(2):
        fake, bias = first(gg.ones(3, 2)), second.bias + 0
        second(fake.detach()).sum().backward()
        gg.optim.SGD(second.parameters(), 0.1).step()
        assert not backward_is_stale(second(fake).sum())
        assert backward_is_stale(bias.sum())


def test_clamp_in_every_forward_with_two_graphs_under_way():
    log_scale = gg.zeros(1, requires_grad=True)

    def forward():
        log_scale.data.clamp_(-5, 5)
        return log_scale.exp().sum()

    first, second = forward(), forward()
    first.backward()
    assert not backward_is_stale(second + forward())
    assert log_scale.grad.item() == 3.0


def test_transpose_left_behind_by_a_leaf_that_moved():
    w = gg.ones(2, 2, requires_grad=True)
    tied = w.t()
    assert not backward_is_stale((tied**2).sum())
    w.data = w.data - 0.1 * w.grad
    assert backward_is_stale((tied**2).sum())
