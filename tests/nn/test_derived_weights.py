"""Weights that are computed from other parameters."""

import copy
import pickle

import pytest
from support.alarms import one_warning
from support.checks import close, const, leaf, next_line

import glassgrad as gg
from glassgrad import nn
from glassgrad.nn.utils import parametrizations, parametrize
from glassgrad.utils.checkpoint import checkpoint

pytestmark = pytest.mark.filterwarnings("error")
FORMS = [nn.utils.weight_norm, parametrizations.weight_norm]


def linear():
    layer = nn.Linear(2, 1, bias=False, dtype=gg.float64)
    layer.load_state_dict({"weight": const([[3.0, 4.0]])})
    return layer


@pytest.mark.parametrize("normalise", FORMS)
def test_weight_initialised_after_weight_norm(normalise):
    layer, x = normalise(linear()), leaf([1.0, 1.0])
    with one_warning() as places:
        places.append(next_line())
        nn.init.constant_(layer.weight, 2.0)
        layer(x).sum().backward()
    close(x.grad, [3.0, 4.0])


@pytest.mark.parametrize("normalise", [*FORMS, parametrizations.spectral_norm])
@pytest.mark.parametrize(
    "statement",
    [
        "layer.weight.data.normal_(0, 0.01)",
        "layer.weight.data[0] = 1",
        "layer.weight.data = layer.weight.data * 2",
        "nn.init.xavier_uniform_(layer.weight, gain=nn.init.calculate_gain('relu'))",
        "layer.reset_parameters()",
    ],
)
def test_other_initialisations(statement, normalise):
    with one_warning() as places:
        places.append("setup.py:1")
        exec(compile(statement, "setup.py", "exec"), {"layer": normalise(linear()), "nn": nn})


def test_initialisations_that_last_are_quiet():
    older, newer = nn.utils.weight_norm(linear()), parametrizations.weight_norm(linear())
    spectral = nn.utils.spectral_norm(linear())
    same = parametrize.register_parametrization(linear(), "weight", nn.Identity())
    nn.init.ones_(older.weight_g)
    newer.weight = nn.init.ones_(newer.weight)
    nn.init.ones_(spectral.weight)
    nn.init.ones_(same.weight)
    outputs = [layer(const([1.0, 1.0])).item() for layer in (older, newer, spectral, same)]
    close(outputs, [1.4, 2.0, 2**0.5, 2.0])


def test_layer_that_masks_its_weight_in_forward_is_quiet():
    class Masked(nn.Linear):
        def forward(self, x):
            self.weight.data *= gg.tensor([1.0, 0.0])
            return super().forward(x)

    assert nn.utils.weight_norm(Masked(2, 1, bias=False))(gg.tensor([0.0, 1.0])) == 0


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))])
@pytest.mark.parametrize("read", [lambda m: m(const([1.0, 0.0])), lambda m: m.weight[0, 0]])
def test_copy_of_a_layer_with_weight_norm(read, duplicate):
    layer = nn.utils.weight_norm(linear())
    second = duplicate(nn.Sequential(layer))[0]
    read(second).sum().backward()
    close(second.weight_g.grad, [[0.6]])
    assert layer.weight_g.grad is None and not layer.weight.is_leaf


def test_copies_of_spectral_and_recurrent_layers():
    spectral = nn.utils.spectral_norm(nn.Linear(3, 3))
    recurrent = nn.utils.weight_norm(nn.RNN(3, 3), "weight_hh_l0")
    for layer in (spectral, recurrent):
        layer(gg.ones(2, 3))
        assert copy.deepcopy(layer)(gg.ones(2, 3))[0].equal(layer(gg.ones(2, 3))[0])


@pytest.mark.parametrize("enters_with_grad", [True, False])
@pytest.mark.parametrize("mode", [gg.no_grad, gg.inference_mode])
def test_cached_parametrization_first_read_without_gradients(mode, enters_with_grad):
    layer = parametrizations.weight_norm(linear())
    with gg.set_grad_enabled(enters_with_grad), parametrize.cached():
        with mode():
            assert not layer.weight.requires_grad
            target = layer(const([0.0, 1.0]))
        with gg.enable_grad():
            assert layer.weight is layer.weight
            loss = (layer(const([1.0, 0.0])) - target).square().sum()
    loss.backward()
    close(layer.parametrizations.weight.original0.grad, [[-1.2]])


def test_cached_parametrization_is_computed_once():
    layer = parametrize.register_parametrization(nn.Linear(9, 9), "weight", nn.Dropout())
    with parametrize.cached():
        with gg.no_grad():
            first = layer.weight
        assert layer.weight.equal(first) and layer.weight.requires_grad


def test_cached_parametrization_follows_thaws_swaps_and_assignments():
    layer, x = parametrizations.weight_norm(linear()).requires_grad_(False), const([1.0, 0.0])
    length = leaf([[10.0]])
    with parametrize.cached():
        layer(x)
        layer.requires_grad_()(x).backward()
        gg.func.functional_call(layer, {"parametrizations.weight.original0": length}, x).backward()
        layer.weight = const([[1.0, 2.0]])
        close(layer(x), [1.0])
    close(layer.parametrizations.weight.original0.grad, [[0.6]])
    close(length.grad, [[0.6]])


@pytest.mark.parametrize("reentrant", [True, False])
def test_cached_parametrization_in_checkpoints(reentrant):
    layer, x = parametrizations.weight_norm(linear()), leaf([1.0, 0.0])
    with parametrize.cached():
        layer(x) if not reentrant else None
        sum(checkpoint(layer, x, use_reentrant=reentrant) for _ in range(2)).backward()
    close(layer.parametrizations.weight.original0.grad, [[1.2]])
