"""Parameters that an optimizer no longer holds, or never could."""

import copy

import pytest
from support.alarms import one_warning, train
from support.checks import names, next_line

import glassgrad as gg
from glassgrad import nn, optim

pytestmark = pytest.mark.filterwarnings("error")
UNTRAINED = gg.UntrainedParameterWarning


def network():
    gg.manual_seed(0)
    model = nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2))
    return model, lambda: model(gg.ones(2)).square().sum()


@pytest.mark.parametrize("steps_before", [0, 7])
def test_head_replaced_after_the_optimizer_was_made(steps_before):
    model, loss = network()
    with one_warning(UNTRAINED) as places:
        places.append(next_line())
        optimizer = optim.SGD(model.parameters())
        train(optimizer, loss, steps_before)
        places.append(next_line())
        model[1] = nn.Linear(2, 3)
        train(optimizer, loss)


@pytest.mark.parametrize(
    "replace",
    [
        lambda model: setattr(model[1], "bias", nn.Parameter(gg.ones(2))),
        lambda model: model.set_submodule("1", copy.deepcopy(model[1])),
        lambda model: (model.pop(1), model.append(nn.Linear(2, 1))),
        lambda model: model[1].load_state_dict(nn.Linear(2, 2).state_dict(), assign=True),
        lambda model: model.load_state_dict(model.state_dict(), assign=True),
        lambda model: nn.utils.weight_norm(model[1]),
        lambda model: nn.utils.parametrizations.weight_norm(model[1]),
    ],
)
def test_other_replacements(replace):
    model, loss = network()
    optimizer = optim.Adam(model.parameters())
    replace(model)
    with one_warning(UNTRAINED) as places:
        places.append(f"test_replaced_parameters.py:{replace.__code__.co_firstlineno}")
        train(optimizer, loss)


@pytest.mark.parametrize("repair", ["new optimizer", "second optimizer", "group", "hand", "freeze"])
def test_replaced_head_that_is_looked_after_is_quiet(repair):
    model, loss = network()
    optimizers = [first := optim.SGD(model.parameters())]
    train(first, loss, 2)
    model[1] = head = nn.Linear(2, 3).requires_grad_(repair != "freeze")
    before = head.bias.clone()
    if repair == "new optimizer":
        optimizers = [optim.SGD(model.parameters())]
    elif repair == "second optimizer":
        optimizers.append(optim.Adam(head.parameters()))
    elif repair == "group":
        first.add_param_group({"params": head.parameters()})
    for _ in range(20):
        model.zero_grad()
        loss().backward()
        for optimizer in optimizers:
            optimizer.step()
        for param in head.parameters() if repair == "hand" else ():
            param.data -= 0.01 * param.grad
    assert head.bias.equal(before) == (repair == "freeze")


def test_training_only_a_new_head_is_quiet():
    model, loss = network()
    model[1] = nn.Linear(2, 3)
    before = loss()
    train(optim.SGD(model[1].parameters()), loss)
    assert loss() < before


def test_heads_that_take_turns_and_averages_swapped_in_to_evaluate_are_quiet():
    model, loss = network()
    heads = nn.ModuleList([model[1], nn.Linear(2, 2)])
    average = copy.deepcopy(model[0])
    optimizer = optim.SGD([*model[0].parameters(), *heads.parameters()])
    for step in range(20):
        model[1] = heads[step % 2]
        train(optimizer, loss, 1)
        body, model[0] = model[0], average
        loss().backward()
        model[0] = body
    assert average.weight.grad is not None


def test_hypernetwork_and_functional_call_are_quiet():
    model, loss = network()
    hyper = nn.Linear(1, 4)
    optimizer = optim.SGD([*model.parameters(), *hyper.parameters()])
    del model[1].weight

    def generated():
        model[1].weight = hyper(gg.ones(1)).view(2, 2)
        (slope,) = gg.autograd.grad(loss(), model[0].bias, create_graph=True)
        adapted = {"0.bias": model[0].bias - 0.1 * slope}
        return gg.func.functional_call(model, adapted, gg.ones(2)).square().sum()

    train(optimizer, generated)
    assert hyper.weight.grad.any()


@pytest.mark.parametrize(
    "change",
    [gg.Tensor.double, lambda p: p * 0.01, lambda p: p.unsqueeze(0), lambda p: p.half().t()],
)
def test_parameter_changed_as_it_is_assigned(change):
    model, loss = network()
    with one_warning(UNTRAINED) as places:
        places.append(next_line())
        model.gain = change(nn.Parameter(gg.ones(1)))
        train(optim.SGD(model.parameters()), lambda: loss() * model.gain.detach().sum())


def test_parameter_cast_from_a_variable_of_the_constructor():
    class Gain(nn.Module):
        def __init__(self, places):
            super().__init__()
            gain = nn.Parameter(gg.ones(1))
            places.append(next_line())
            self.gain = gain.double()

    with one_warning(UNTRAINED) as places:
        model = Gain(places)
        for _ in range(2):
            model.gain.sum().backward()


def test_attributes_computed_from_parameters_that_are_held_are_quiet():
    model, loss = network()
    outside = nn.Parameter(gg.ones(2))
    model.same = nn.Parameter(gg.ones(2)).float()
    model.state = gg.zeros(2, requires_grad=True).double()

    def with_attributes():
        model.turned, model.scale, model.row = model[0].weight.t(), outside.exp(), outside[None]
        return loss() + (model.turned * model.scale * model.row + model.state).sum()

    train(optim.SGD([*model.parameters(), outside]), with_attributes)
    assert "same" in model.state_dict()


def test_non_leaf_errors_name_the_line_that_made_it():
    made_at = next_line()
    w = gg.ones(3, requires_grad=True) * 0.01
    with pytest.raises(ValueError, match="can't optimize a non-leaf Tensor") as refusal:
        optim.SGD([w])
    with pytest.warns(UserWarning, match="not a leaf Tensor") as caught:
        assert w.grad is None
    with pytest.raises(RuntimeError, match="graph leaves") as no_copy:
        copy.deepcopy(w)
    with pytest.raises(RuntimeError, match="leaf variables") as no_change:
        w.requires_grad = False
    for message in (refusal.value, caught[0].message, no_copy.value, no_change.value):
        names(str(message), made_at)
