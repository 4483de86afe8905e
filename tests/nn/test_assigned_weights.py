"""Building a model without values, and giving it a checkpoint's own tensors."""

import pytest
from support.alarms import one_warning
from support.checks import close, const, next_line

import glassgrad as gg
from glassgrad import nn

pytestmark = pytest.mark.filterwarnings("error")


def tied(device="cpu"):
    words, head = nn.Embedding(1, 1, device=device), nn.Linear(1, 1, bias=False, device=device)
    head.weight = words.weight
    return nn.Sequential(words, head)


@pytest.mark.parametrize("device", ["cpu", "meta"])
@pytest.mark.parametrize("saved", ["shared", "equal", "first", "second"])
def test_tied_weights_loaded_by_assignment(saved, device):
    model, table = tied(device), const([[3.0]])
    state = {"0.weight": table, "1.weight": table.clone() if saved == "equal" else table}
    state.pop({"first": "1.weight", "second": "0.weight"}.get(saved), None)
    model.load_state_dict(state, strict=False, assign=True)
    model(gg.tensor([0])).sum().backward()
    (weight,) = model.parameters()
    close(weight.grad, [[6.0]])
    assert weight.data_ptr() == table.data_ptr()


def test_tied_weights_with_different_values_come_apart_with_a_warning():
    model, state = tied(), {"0.weight": const([[3.0]]), "1.weight": const([[4.0]])}
    with one_warning() as places:
        places.append(next_line())
        model.load_state_dict(state, assign=True)
    assert [weight.item() for weight in model.parameters()] == [3.0, 4.0]


def test_tied_buffers_stay_tied():
    model = nn.Sequential(nn.BatchNorm1d(1), nn.BatchNorm1d(1))
    model[1].running_mean = model[0].running_mean
    model.load_state_dict({k: v.clone() for k, v in model.state_dict().items()}, assign=True)
    assert model[1].running_mean is model[0].running_mean


def test_skip_init_builds_on_the_meta_device():
    class Probe(nn.Linear):
        def reset_parameters(self):
            self.built_on = self.weight.device.type

    layer = nn.utils.skip_init(Probe, 2, 1, dtype=gg.float64)
    assert (layer.built_on, layer.weight.device.type) == ("meta", "cpu")
    layer.load_state_dict({"weight": const([[3.0, 4.0]]), "bias": const([0.0])})
    layer(const([1.0, 2.0])).sum().backward()
    close(layer.weight.grad, [[1.0, 2.0]])
    assert nn.utils.skip_init(nn.Linear, 2, 1, True, "meta").weight.is_meta


def test_skip_init_of_a_module_with_no_device_argument_draws_nothing():
    state = gg.get_rng_state()
    assert nn.utils.skip_init(lambda: nn.Linear(2, 1)).weight.is_cpu
    assert gg.get_rng_state().equal(state)
