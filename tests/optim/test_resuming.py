"""Loaded optimizer state, and schedules that are made after it."""

import copy

import pytest
from support.checks import close, leaf

import glassgrad as gg
from glassgrad import optim
from glassgrad.optim import lr_scheduler as schedules

pytestmark = pytest.mark.filterwarnings("error")

KINDS = [
    lambda params: optim.SGD(params, momentum=0.9),
    *(getattr(optim, name) for name in "Adam Adadelta Adagrad Adamax ASGD NAdam Rprop".split()),
    lambda params: optim.RMSprop(params, centered=True),
    lambda params: optim.LBFGS(params, lr=0.1, max_iter=3),
]


def step(optimizer):
    def closure():
        optimizer.zero_grad()
        loss = sum(param.pow(4).sum() for param in optimizer.param_groups[0]["params"])
        loss.backward()
        return loss

    optimizer.step(closure)


@pytest.mark.parametrize("kind", KINDS)
def test_state_loaded_from_a_live_optimizer_is_a_copy(kind):
    first, second = (kind([gg.ones(2, requires_grad=True)]) for _ in range(2))
    step(first)
    before = repr(first.state_dict())
    second.load_state_dict(first.state_dict())
    assert repr(second.state_dict()) == before
    step(second)
    assert repr(first.state_dict()) == before != repr(second.state_dict())


@pytest.mark.parametrize("size", [1, 3])
@pytest.mark.parametrize("kind", KINDS)
def test_state_of_another_shape_is_refused_and_changes_nothing(kind, size):
    first, second = kind([leaf([1.0] * size)]), kind([leaf([1.0, 2.0])])
    step(first)
    step(second)
    before = repr(second.state_dict())
    with pytest.raises(RuntimeError, match=rf"size mismatch.*parameter 0 has shape \[{size}\]"):
        second.load_state_dict(first.state_dict())
    assert repr(second.state_dict()) == before


def test_another_optimizers_state_may_have_any_shape():
    class Factored(optim.Optimizer):
        def __init__(self, params):
            super().__init__(params, {})

    w = leaf([[1.0, 2.0]])
    first, second = Factored([w]), Factored([w])
    first.state[w]["exp_avg"] = leaf([5.0]).detach()
    second.load_state_dict(first.state_dict())
    close(second.state[w]["exp_avg"], [5.0])


SCHEDULES = [
    lambda o: schedules.LinearLR(o, start_factor=0.25, total_iters=6),
    lambda o: schedules.ConstantLR(o, factor=0.5, total_iters=5),
    lambda o: schedules.StepLR(o, 3),
    lambda o: schedules.LambdaLR(o, lambda epoch: (epoch + 1) / 10),
    lambda o: schedules.CosineAnnealingLR(o, 8),
    lambda o: schedules.CosineAnnealingWarmRestarts(o, 5),
    lambda o: schedules.CyclicLR(o, 0.1, 1.0, step_size_up=4),
    lambda o: schedules.OneCycleLR(o, 1.0, total_steps=20),
    lambda o: optim.swa_utils.SWALR(o, 0.1),
    lambda o: schedules.SequentialLR(o, [schedules.LinearLR(o), schedules.StepLR(o, 1)], [2]),
    lambda o: schedules.ChainedScheduler([schedules.ConstantLR(o), schedules.LinearLR(o)]),
]


def options_over(epochs, optimizer, *schedule):
    seen = []
    for _ in range(epochs):
        group = optimizer.param_groups[0]
        seen += [float(group["lr"]), group.get("momentum") or group["betas"][0]]
        optimizer.step()
        for each in schedule:
            each.step()
    return seen


@pytest.mark.parametrize("kind", KINDS[:2])
@pytest.mark.parametrize("make", SCHEDULES)
def test_schedule_made_after_the_optimizer_was_loaded(make, kind):
    first, second = kind([leaf(0.0)]), kind([leaf(0.0)])
    options_over(3, first, first_schedule := make(first))
    second.load_state_dict(first.state_dict())
    schedule = make(second)
    schedule.load_state_dict(copy.deepcopy(first_schedule.state_dict()))
    assert options_over(4, second, schedule) == options_over(4, first, first_schedule)


def test_two_schedules_of_one_optimizer():
    first, second = (KINDS[0]([leaf(0.0)]) for _ in range(2))
    old = [make(first) for make in SCHEDULES[:2]]
    options_over(3, first, *old)
    second.load_state_dict(first.state_dict())
    new = []
    for make, saved in zip(SCHEDULES, old):
        new.append(make(second))
        new[-1].load_state_dict(saved.state_dict())
    assert options_over(4, second, *new) == options_over(4, first, *old)


def test_last_epoch_on_a_boundary_does_not_decay_twice():
    first, second = (KINDS[0]([leaf(0.0)]) for _ in range(2))
    options_over(3, first, first_schedule := schedules.StepLR(first, 3))
    second.load_state_dict(first.state_dict())
    schedule = schedules.StepLR(second, 3, last_epoch=2)
    assert options_over(4, second, schedule) == options_over(4, first, first_schedule)


@pytest.mark.parametrize("moment", ["before", "after"])
def test_rate_set_by_hand_on_resuming_stays(moment):
    first, second = (KINDS[0]([leaf(0.0)]) for _ in range(2))
    options_over(3, first, first_schedule := SCHEDULES[0](first))
    second.load_state_dict(first.state_dict())
    if moment == "before":
        second.param_groups[0]["lr"] = 7.0
    schedule = SCHEDULES[0](second)
    if moment == "after":
        second.param_groups[0]["lr"] = 7.0
    schedule.load_state_dict(first_schedule.state_dict())
    assert second.param_groups[0]["lr"] == 7.0
