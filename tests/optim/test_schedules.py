import copy

import pytest
from support.schedules import SCHEDULES, follow, start

import glassgrad as gg
from glassgrad import nn
from glassgrad.optim import SGD, lr_scheduler, swa_utils


@pytest.mark.parametrize("name", SCHEDULES)
def test_schedule_resumes_from_its_checkpoint(name):
    first, second = start(gg, name), start(gg, name)
    follow(first, 5)
    second.optimizer.load_state_dict(first.optimizer.state_dict())
    second.load_state_dict(copy.deepcopy(first.state_dict()))
    assert follow(first, 8) == follow(second, 8)


def test_tensor_rate_is_updated_in_place():
    rate = gg.tensor(1.0)
    scheduler = lr_scheduler.StepLR(SGD([gg.ones(1)], lr=rate), 2, 0.5)
    follow(scheduler, 4)
    assert rate.item() == 0.25 and scheduler.base_lrs[0].item() == 1


def test_stepping_the_schedule_first_warns():
    with pytest.warns(UserWarning, match="before `optimizer.step"):
        start(gg, "step").step()


def test_sequence_can_hand_over_to_a_chain():
    optimizer = SGD([gg.ones(1)], lr=1.0)
    decays = [lr_scheduler.ExponentialLR(optimizer, 0.5) for _ in range(2)]
    parts = [lr_scheduler.ConstantLR(optimizer, 0.1), lr_scheduler.ChainedScheduler(decays)]
    rates = follow(lr_scheduler.SequentialLR(optimizer, parts, [2]), 4)[::3]
    assert rates == pytest.approx([0.1, 1, 0.25, 0.0625])


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, 3.0),
        ({"multi_avg_fn": swa_utils.get_ema_multi_avg_fn(0.5)}, 3.75),
        ({"avg_fn": swa_utils.get_ema_avg_fn(0.5)}, 3.75),
    ],
)
def test_averaged_model_averages(options, expected):
    layer = nn.Linear(1, 1, bias=False)
    average = swa_utils.AveragedModel(layer, **options)
    for value in (1.0, 2.0, 6.0):
        nn.init.constant_(layer.weight, value)
        average.update_parameters(layer)
    assert average(gg.ones(1)).item() == expected and average.n_averaged.item() == 3


def test_update_bn_gives_the_mean_of_all_batches():
    norm = nn.BatchNorm1d(1).eval()
    swa_utils.update_bn([gg.tensor([[0.0], [2.0]]), (gg.tensor([[4.0], [6.0]]), "label")], norm)
    assert (norm.running_mean.item(), norm.momentum, norm.training) == (3.0, 0.1, False)
