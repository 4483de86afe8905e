"""Correct programs, none of which may give a warning."""

import copy

import pytest

import glassgrad as gg
from glassgrad import nn, optim

pytestmark = pytest.mark.filterwarnings("error")


def network():
    gg.manual_seed(0)
    return nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1d(8), nn.ReLU(inplace=True), nn.Linear(8, 4))


def loss_of(model):
    return model(gg.randn(6, 4)).square().mean()


def accumulation(model, optimizer):
    for _ in range(3):
        (loss_of(model) / 3).backward()
    optimizer.step()


def two_forwards_share_running_statistics(model, optimizer):
    (loss_of(model) + loss_of(model)).backward()
    optimizer.step()


def gan(generator, optimizer):
    critic = nn.Linear(4, 1)
    critic_optimizer = optim.Adam(critic.parameters())
    fake = generator(gg.randn(6, 4))
    critic(fake.detach()).mean().backward()
    critic_optimizer.step()
    (-critic(fake).mean()).backward()
    optimizer.step()


def gradient_penalty(model, optimizer):
    x = gg.randn(6, 4, requires_grad=True)
    (slope,) = gg.autograd.grad(model(x).sum(), x, create_graph=True)
    slope.norm(dim=1).mean().backward()
    optimizer.step()


def truncated_bptt(model, optimizer):
    state = gg.randn(6, 4)
    for _ in range(3):
        state = model(model(state.detach())).tanh()
        state.sum().backward()
        optimizer.step()


def moving_average(model, optimizer):
    teacher = copy.deepcopy(model).requires_grad_(False)
    x = gg.randn(6, 4)
    (model(x) - teacher(x) + 1).square().mean().backward()
    optimizer.step()
    for average, parameter in zip(teacher.parameters(), model.parameters()):
        average.data.mul_(0.9).add_(parameter.data, alpha=0.1)


def weight_clamping(model, optimizer):
    loss_of(model).backward()
    optimizer.step()
    for parameter in model.parameters():
        parameter.data.clamp_(-0.1, 0.1)


def frozen_layers(model, optimizer):
    model[0].requires_grad_(False)
    loss_of(model).backward()
    optimizer.step()


def masks_of_minus_infinity(model, optimizer):
    scores = model(gg.randn(4, 4)).masked_fill(gg.ones(4, 4).triu(1).bool(), -gg.inf)
    (scores.softmax(-1)[:, 0].sum() + scores.logsumexp(-1).sum()).backward()
    optimizer.step()


def perturb_and_restore_between_two_backwards(model, optimizer):
    weight = model[3].weight
    loss = loss_of(model)
    loss.backward(retain_graph=True)
    with gg.no_grad():
        original = weight.clone()
        weight.add_(1)
        weight.copy_(original)
    loss.backward()
    optimizer.step()


def sharpness_aware(model, optimizer):
    loss_of(model).backward()
    with gg.no_grad():
        nudges = [0.01 * p.grad for p in model.parameters()]
        for parameter, nudge in zip(model.parameters(), nudges):
            parameter.add_(nudge)
    loss_of(model).backward()
    for parameter, nudge in zip(model.parameters(), nudges):
        parameter.data.sub_(nudge)
    optimizer.step()


def unselected_log(model, optimizer):
    y = model(gg.randn(6, 4))
    gg.where(y > 0, y.log(), y).sum().backward()
    optimizer.step()


@pytest.mark.parametrize(
    "step",
    [
        accumulation,
        two_forwards_share_running_statistics,
        gan,
        gradient_penalty,
        truncated_bptt,
        moving_average,
        weight_clamping,
        frozen_layers,
        masks_of_minus_infinity,
        perturb_and_restore_between_two_backwards,
        sharpness_aware,
        unselected_log,
    ],
)
def test_program_trains_in_silence(step):
    model = network()
    before = model[3].weight.detach().clone()
    optimizer = optim.SGD(model.parameters(), lr=0.01, momentum=0.5)
    for _ in range(3):
        optimizer.zero_grad()
        step(model, optimizer)
    assert model[3].weight.isfinite().all() and not gg.equal(model[3].weight, before)
