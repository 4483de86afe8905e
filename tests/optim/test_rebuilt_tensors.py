"""`tensor([...])` of tensors that need gradients: a mistake in a formula, and right in a log."""

import math

import pytest
from support.alarms import one_warning, train
from support.checks import close, const, leaf, next_line

import glassgrad as gg
from glassgrad import nn, optim
from glassgrad.autograd import Variable

pytestmark = pytest.mark.filterwarnings("error")


def test_rotation_matrix_written_as_a_tensor_of_tensors():
    angle = leaf(0.3)
    with one_warning() as places:
        for _ in range(3):
            angle.grad, cos, sin = None, angle.cos(), angle.sin()
            places.append(next_line())
            rotation = gg.tensor([[cos, -sin], [sin, cos]], requires_grad=True)
            (rotation[1, 0] + 0.5 * angle**2).backward()
    close(angle.grad, 0.3)


@pytest.mark.parametrize(
    "build",
    [
        lambda parts: gg.Tensor(parts).requires_grad_(),
        lambda parts: Variable(gg.DoubleTensor(parts), requires_grad=True),
        lambda parts: parts[0].new_tensor(parts, requires_grad=True),
        lambda parts: gg.as_tensor(tuple(parts)).requires_grad_(),
    ],
)
def test_other_constructors(build):
    w = leaf(2.0)
    with pytest.warns(gg.GradientWarning, match="(?s)built at.*lambda parts"):
        build([w * 2, w * 3]).sum().backward()


def test_grad_that_passes_the_built_tensor_by():
    w = leaf(2.0)
    with one_warning() as places:
        places.append(next_line())
        built = gg.tensor([w * 2, w * 3], requires_grad=True)
        gg.autograd.grad(built.sum() + w, w)


def test_loss_that_is_wrapped_to_make_backward_run():
    w = leaf(2.0)
    optimizer = optim.SGD([w])
    with one_warning() as places:
        places.append(next_line())
        train(optimizer, lambda: gg.tensor(w * w, requires_grad=True))


def test_built_matrix_in_a_product():
    angle, point = leaf(0.3), leaf([1.0, 2.0])
    cos, sin = angle.cos(), angle.sin()
    with one_warning() as places:
        places.append(next_line())
        rotation = gg.tensor([[cos, -sin], [sin, cos]])
        ((rotation @ point).sum() + angle**2).backward()


@pytest.mark.parametrize("others_train", [True, False])
def test_parameter_that_only_feeds_a_built_tensor(others_train):
    angle, shift = leaf(0.3), leaf([0.0, 0.0])
    optimizer = optim.SGD([angle, shift] if others_train else [angle])
    with one_warning(gg.UntrainedParameterWarning) as places:
        places.append(next_line())
        train(optimizer, lambda: (gg.tensor([angle.cos(), angle.sin()]) + shift).square().sum())


def test_stack_keeps_the_history():
    angle = leaf(0.3)
    gg.stack([angle.cos(), angle.sin()])[1].backward()
    close(angle.grad, math.cos(0.3))


@pytest.mark.parametrize("moment", ["before the total", "before backward", "after the step"])
def test_logs_are_quiet_with_an_unused_head_too(moment):
    body, head, unused = nn.Linear(2, 2), nn.Linear(2, 1), nn.Linear(2, 1)
    optimizer = optim.SGD(nn.ModuleList([body, head, unused]).parameters())
    log, rows = [], []
    for _ in range(20):
        optimizer.zero_grad()
        h = body(gg.ones(2))
        parts = [head(h).square().sum(), unused(h).sum()]
        rows.append(parts)
        if moment == "before the total":
            log += [gg.tensor(parts), gg.tensor(parts[1:]), gg.tensor(rows).mean(0)]
        loss = parts[0] * 2
        if moment == "before backward":
            log += [gg.tensor(parts), gg.tensor([unused.weight.sum()])]
        loss.backward()
        optimizer.step()
        if moment == "after the step":
            log += [gg.tensor(parts), gg.tensor(rows)]
    assert not any(entry.requires_grad for entry in log)


def test_actor_critic_with_returns_and_targets_from_lists():
    actor, critic, target = nn.Linear(2, 2), nn.Linear(2, 1), nn.Linear(2, 1)
    optimizer = optim.Adam([*actor.parameters(), *critic.parameters()])

    def loss():
        states = gg.randn(4, 2)
        values = [critic(state) for state in states]
        advantages = gg.tensor([1 - value for value in values])
        returns = gg.tensor([1 + 0.9 * (critic(s) + target(s)) / 2 for s in states.flip(0)])
        policy = -(actor(states).log_softmax(1)[:, 0] * advantages).sum()
        return policy + nn.functional.smooth_l1_loss(gg.cat(values), returns)

    train(optimizer, loss)
    assert target.weight.grad is None


def test_new_leaves_that_start_from_computed_values():
    w = leaf(2.0)
    parameter = nn.Parameter(gg.tensor([w * 2, w * 3]))
    optimized, probed = (gg.tensor([w * 2, w * 3], requires_grad=True) for _ in range(2))
    train(optim.SGD([parameter, optimized]), lambda: (parameter * optimized).sum())
    close(gg.autograd.grad(probed.square().sum(), probed)[0], [8.0, 12.0])
    x = leaf([1.0, 2.0])
    for _ in range(3):
        x.square().sum().backward()
        x = gg.tensor(x - 0.25 * x.grad, requires_grad=True)
    close(x, [0.125, 0.25])


def test_detached_parts_and_no_grad():
    w = leaf(2.0)
    with gg.no_grad():
        first = gg.tensor([w, w], requires_grad=True)
    second = gg.tensor([w.detach(), const(1.0)], requires_grad=True)
    (first * second * w).sum().backward()
    close(w.grad, 6.0)
