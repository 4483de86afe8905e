import copy
import pickle

import pytest
from support.layers import LAYERS, tensors_in

import glassgrad as gg
from glassgrad import nn
from glassgrad.nn.utils import parametrizations, parametrize, rnn

F = nn.functional


@pytest.fixture(autouse=True)
def seeded():
    gg.manual_seed(0)


def test_every_layer_has_a_case():
    abstract = {"Module", "RNNBase", "RNNCellBase"}
    containers = {"ModuleDict", "ModuleList", "ParameterDict", "ParameterList"}

    assert {layer.name for layer in LAYERS} == set(nn.modules.__all__) - abstract - containers
    assert set(nn.modules.__all__) <= set(nn.__all__)


@pytest.mark.parametrize("layer", LAYERS, ids=repr)
def test_a_layer_survives_pickling_and_trains_all_its_parameters(layer):
    module = layer.build(gg)
    twin = pickle.loads(pickle.dumps(module))
    args, kwargs, _ = layer.arguments(gg)

    gg.manual_seed(1)
    expected = tensors_in(module(*args, **kwargs))
    gg.manual_seed(1)
    outputs = tensors_in(twin(*args, **kwargs))
    if outputs[0].requires_grad:
        outputs[0].sum().backward()

    assert all(map(gg.equal, outputs, expected))
    assert all(parameter.grad is not None for parameter in twin.parameters())


def test_a_lazy_layer_takes_its_shape_from_a_checkpoint():
    trained, lazy = nn.Linear(3, 2), copy.deepcopy(nn.LazyLinear(2)).double()

    lazy.load_state_dict(trained.state_dict())
    output = lazy(gg.ones(3).double())

    assert (type(lazy), lazy.in_features) == (nn.Linear, 3)
    assert gg.allclose(output.float(), trained(gg.ones(3)))


def test_a_packed_batch_gives_what_each_sequence_gives_alone():
    lstm = nn.LSTM(2, 3, 2, bidirectional=True).double()
    sequences = [gg.randn(length, 2).double() for length in (2, 5, 1, 5)]

    packed, (_, cells) = lstm(rnn.pack_sequence(sequences, enforce_sorted=False))

    for row, output in enumerate(rnn.unpack_sequence(packed)):
        alone, (_, cell) = lstm(sequences[row])
        assert gg.allclose(output, alone)
        assert gg.allclose(cells[:, row], cell)


def test_ctc_sums_over_every_alignment():
    logits = gg.randn(3, 2).double().requires_grad_()
    p = logits.softmax(1)
    paths = [(1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 0), (0, 1, 1), (1, 1, 1)]
    expected = -sum(p[0, a] * p[1, b] * p[2, c] for a, b, c in paths).log()

    loss = F.ctc_loss(logits.log_softmax(1), gg.tensor([1]), [3], [1])

    assert gg.allclose(loss, expected)
    assert gg.allclose(*(gg.autograd.grad(value, logits)[0] for value in (loss, expected)))


@pytest.mark.parametrize("mode", ["bilinear", "nearest", "bicubic"])
@pytest.mark.parametrize("align_corners", [True, False])
def test_the_identity_grid_returns_the_image(mode, align_corners):
    image = gg.randn(1, 2, 3, 4).double()
    grid = F.affine_grid(gg.eye(2, 3)[None].double(), image.shape, align_corners)

    assert gg.allclose(F.grid_sample(image, grid, mode, align_corners=align_corners), image)


def test_resizing_spreads_a_nan_only_to_its_neighbours():
    signal = gg.tensor([[[gg.nan, 1, 1, 1]]])

    assert F.interpolate(signal, 8, mode="linear")[0, 0, 3:].tolist() == [1] * 5


class Doubled(nn.Module):
    def forward(self, x):
        return 2 * x

    def right_inverse(self, x):
        return x / 2


def test_a_parametrization_keeps_the_value_and_the_parameter_object():
    layer = nn.Linear(2, 2)
    weight, before = layer.weight, layer.weight.tolist()

    parametrize.register_parametrization(layer, "weight", Doubled())
    assert layer.weight.tolist() == before
    layer.weight = gg.ones(2, 2)
    with parametrize.cached():
        assert layer.weight is layer.weight
    twin = copy.deepcopy(layer)
    parametrize.remove_parametrizations(layer, "weight", leave_parametrized=False)

    assert (type(layer), layer.weight is weight) == (nn.Linear, True)
    assert (layer.weight[0, 0], twin.weight[0, 0]) == (0.5, 1)


def test_the_newer_weight_norm_loads_checkpoints_of_the_older():
    old, new = nn.utils.weight_norm(nn.Linear(3, 2)), parametrizations.weight_norm(nn.Linear(3, 2))

    new.load_state_dict(old.state_dict())

    assert gg.equal(new.weight, old.weight)


def test_a_vector_becomes_the_parameters():
    layer = nn.Linear(2, 2)

    nn.utils.vector_to_parameters(gg.arange(6.0), layer.parameters())

    assert layer.bias.tolist() == [4, 5]
    assert nn.utils.parameters_to_vector(layer.parameters()).tolist() == [0, 1, 2, 3, 4, 5]


def ones(*shape):
    return gg.ones(shape)


MISTAKES = {
    "divisible by groups": lambda: nn.Conv2d(3, 4, 1, groups=2),
    "valid sizes range": lambda: nn.ConvTranspose1d(1, 1, 2, 2)(ones(1, 3), [9]),
    "expected 4D input": lambda: nn.BatchNorm2d(2)(ones(2, 2)),
    "equal to input_size": lambda: nn.GRU(2, 3)(ones(4, 1, 5)),
    "Expected hidden size": lambda: nn.GRU(2, 3)(ones(4, 1, 2), ones(1, 2, 3)),
    "pair of tensors": lambda: nn.LSTM(2, 3)(ones(4, 1, 2), ones(1, 1, 3)),
    "attn_mask": lambda: nn.TransformerEncoderLayer(2, 1, 2)(ones(3, 1, 2), ones(2, 2)),
    "at most the padded length": lambda: rnn.pack_padded_sequence(ones(2, 1), [3]),
    "sorted in decreasing order": lambda: rnn.pack_padded_sequence(ones(2, 2), [1, 2]),
    "between 0 and 1": lambda: F.binary_cross_entropy(ones(1) * 2, ones(1)),
    "valid value for reduction": lambda: F.smooth_l1_loss(ones(1), ones(1), reduction="all"),
    "less than the corresponding": lambda: F.pad(ones(1, 2), (2, 0), "reflect"),
    "size or scale_factor": lambda: F.interpolate(ones(1, 1, 2)),
    "every target to be a class": lambda: F.ctc_loss(ones(2, 2), gg.tensor([2]), [2], [1]),
    "a <= b": lambda: nn.init.trunc_normal_(ones(1), a=1, b=0),
}


@pytest.mark.parametrize("phrase", MISTAKES)
def test_a_mistake_is_named(phrase):
    with pytest.raises((RuntimeError, ValueError), match=phrase):
        MISTAKES[phrase]()
