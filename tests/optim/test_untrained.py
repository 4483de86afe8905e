import copy

import pytest

import glassgrad as gg
from glassgrad import nn, optim

pytestmark = pytest.mark.filterwarnings("error")


class SignDescent(optim.Optimizer):
    """A third party's optimizer, which clears the gradients as it goes."""

    def __init__(self, params):
        super().__init__(params, {})

    @gg.no_grad()
    def step(self):
        for param in self.param_groups[0]["params"]:
            if param.grad is not None:
                param -= 0.1 * param.grad.sign()
        self.zero_grad()


def backward(layer):
    layer(gg.ones(1, 1)).sum().backward()


@pytest.mark.parametrize("kind", [optim.SGD, optim.Adam, SignDescent])
def test_optimizer_of_the_original_warns_once_when_a_copy_is_trained(kind):
    layer = nn.Linear(1, 1)
    optimizer = kind(layer.parameters())
    backward(copy.deepcopy(layer))
    with pytest.warns(gg.UntrainedParameterWarning, match="kind\\(layer.parameters") as caught:
        optimizer.step()
    assert [warning.filename for warning in caught] == [__file__]
    backward(copy.deepcopy(layer))
    optimizer.step()


def test_zero_grad_between_backward_and_step_warns():
    layer = nn.Linear(1, 1)
    optimizer = optim.SGD(layer.parameters())
    backward(layer)
    optimizer.zero_grad()
    with pytest.warns(gg.UntrainedParameterWarning):
        optimizer.step()


def test_replaced_parameters_warn_although_another_optimizer_trains():
    model = nn.Sequential(nn.Linear(1, 1), nn.Linear(1, 1))
    first, second = (optim.SGD(layer.parameters()) for layer in model)
    model[1] = nn.Linear(1, 1)
    backward(model)
    first.step()
    with pytest.warns(gg.UntrainedParameterWarning):
        second.step()


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_optimizer_that_waits_out_a_warm_up_is_quiet(order):
    model = nn.Sequential(nn.Linear(1, 1), nn.Linear(1, 1))
    optimizers = [optim.Adam(layer.parameters()) for layer in model]
    for epoch in range(4):
        backward(model[0] if epoch < 3 else model)
        for index in order:
            optimizers[index].step()
            optimizers[index].zero_grad()
    assert [o.state_dict()["state"][0]["step"].item() for o in optimizers] == [4, 1]


def test_frozen_model_and_strict_mode_and_no_backward_are_quiet():
    frozen, idle = nn.Linear(1, 1).requires_grad_(False), nn.Linear(1, 1)
    optimizers = optim.Adam(frozen.parameters()), optim.Adam(idle.parameters())
    optimizers[1].step()
    backward(nn.Linear(1, 1))
    optimizers[0].step()
    with gg.autograd.strict():
        optimizers[1].step()
    assert not any(optimizer.state for optimizer in optimizers)


def test_optimizer_that_once_had_a_gradient_stays_quiet():
    layer = nn.Linear(1, 1)
    optimizer = SignDescent(layer.parameters())
    backward(layer)
    optimizer.step()
    trained = layer.weight.item()
    backward(nn.Linear(1, 1))
    optimizer.step()
    assert layer.weight.item() == trained
