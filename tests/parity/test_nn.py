"""Each scenario runs under both libraries from the same seed, and must give the same results."""

import functools
import io
import itertools
from collections import OrderedDict

import numpy as np
import pytest
import torch
from support.layers import LAYERS, tensors_in

import glassgrad as gg

pytestmark = pytest.mark.filterwarnings("ignore")


def assert_same(ours, theirs, where="result"):
    if isinstance(theirs, torch.Tensor):
        assert str(ours.dtype) == str(theirs.dtype), where
        assert tuple(ours.shape) == tuple(theirs.shape), where
        expected = theirs.detach().numpy()
        # Rounding errors scale with the largest terms of a sum, not with its result.
        scale = max(1, np.abs(expected[np.isfinite(expected)]).max(initial=0))
        tolerance = 1e-10 if theirs.dtype == torch.float64 else 2e-5
        np.testing.assert_allclose(
            ours.detach().numpy(), expected, 0, tolerance * scale, err_msg=where
        )
    elif isinstance(theirs, dict):
        assert list(ours) == list(theirs), where
        for key in theirs:
            assert_same(ours[key], theirs[key], f"{where}[{key!r}]")
    elif isinstance(theirs, tuple | list):
        assert len(ours) == len(theirs), where
        for index, pair in enumerate(zip(ours, theirs)):
            assert_same(*pair, f"{where}[{index}]")
    else:
        assert ours == theirs, where


def compare(scenario):
    results = []
    for lib in (gg, torch):
        lib.manual_seed(7)
        results.append(scenario(lib))
    assert_same(*results)


def on_both(scenario):
    """Make a test of a function whose first argument is the library."""

    @functools.wraps(functools.partial(scenario, None))
    def test(**arguments):
        compare(lambda lib: scenario(lib, **arguments))

    return test


def gradients(lib, output, leaves):
    outputs = [tensor for tensor in tensors_in(output) if tensor.requires_grad]
    if not outputs:
        return []
    weights = [lib.linspace(-1, 2, y.numel(), dtype=y.dtype).reshape(y.shape) for y in outputs]
    return lib.autograd.grad(outputs, list(leaves), weights, allow_unused=True)


def snapshot(module):
    return {key: value.clone() for key, value in module.state_dict().items()}


@pytest.mark.parametrize("layer", LAYERS, ids=repr)
@on_both
def test_layer(lib, layer):
    module = layer.build(lib)
    args, kwargs, leaves = layer.arguments(lib)
    found = {"fresh repr": repr(module), "training": module(*args, **kwargs)}
    found["gradients"] = gradients(lib, found["training"], [*leaves, *module.parameters()])
    found |= {"repr": repr(module), "state": snapshot(module)}
    found["metadata"] = module.state_dict()._metadata
    found["attributes"] = [sorted(part.__getstate__()) for part in module.modules()]
    with lib.no_grad():
        found["evaluation"] = module.eval()(*args, **kwargs)
    return found | {"next draw": lib.rand(1)}


@pytest.mark.parametrize("source, target", [(gg, torch), (torch, gg)], ids=["out", "in"])
def test_whole_models_load_in_the_other_library(source, target):
    for layer in LAYERS:
        module = layer.build(source).eval()
        if layer.name.startswith("Fractional"):  # random even in evaluation
            continue
        args, kwargs, _ = layer.arguments(source)
        expected = module(*args, **kwargs)
        file = io.BytesIO()
        source.save(module, file)

        loaded = target.load(io.BytesIO(file.getvalue()), weights_only=False)

        assert isinstance(loaded, target.nn.Module)
        args, kwargs, _ = layer.arguments(target)
        results = {source: expected, target: loaded(*args, **kwargs)}
        assert_same(results[gg], results[torch], repr(layer))


INITIALISERS = [
    ("uniform_", (5, 7), {"a": -1, "b": 3}),
    ("normal_", (5, 7), {"mean": 1, "std": 2}),
    ("trunc_normal_", (5, 7), {}),
    ("trunc_normal_", (5, 7), {"a": -0.39, "b": 0.39}),
    ("trunc_normal_", (5, 7), {"a": -0.38, "b": 0.38}),
    ("trunc_normal_", (5, 7), {"mean": 1, "std": 2, "a": 3, "b": 6}),
    ("eye_", (3, 5), {}),
    ("dirac_", (6, 2, 3, 4), {"groups": 2}),
    ("xavier_uniform_", (5, 3, 2), {"gain": 2}),
    ("xavier_normal_", (5, 3, 2), {}),
    ("kaiming_uniform_", (5, 3, 2), {"a": 0.2}),
    ("kaiming_normal_", (5, 3, 2), {"mode": "fan_out", "nonlinearity": "tanh"}),
    ("orthogonal_", (3, 4, 2), {"gain": 2}),
    ("orthogonal_", (7, 3), {}),
    ("sparse_", (7, 3), {"sparsity": 0.3}),
]


@pytest.mark.parametrize("name, shape, options", INITIALISERS)
@on_both
def test_initialiser(lib, name, shape, options):
    return getattr(lib.nn.init, name)(lib.nn.Parameter(lib.empty(shape)), **options), lib.rand(1)


@pytest.mark.parametrize("kind", ["RNN", "GRU", "LSTM"])
@on_both
def test_packed_sequences(lib, kind):
    tools = lib.nn.utils.rnn
    rnn = getattr(lib.nn, kind)(3, 4, 2, dropout=0.3, bidirectional=True)
    sequences = [lib.randn(length, 3).requires_grad_() for length in (2, 6, 1, 4, 4)]
    start = lib.randn(4, 5, 4).requires_grad_()
    packed = tools.pack_sequence(sequences, enforce_sorted=False)
    output, state = rnn(packed, (start, start * 2) if kind == "LSTM" else start)
    padded = tools.pad_packed_sequence(output, True, -1.0, total_length=7)
    grads = gradients(lib, (padded, state), [*sequences, start, *rnn.parameters()])
    left = tools.pad_sequence(sequences, padding_side="left")
    return packed, padded, state, grads, left, tools.unpack_sequence(output)


@pytest.mark.parametrize("form", ["hook", "parametrization"])
@pytest.mark.parametrize("name", ["weight_norm", "spectral_norm"])
@pytest.mark.parametrize("kind, dim", [("Conv1d", 0), ("ConvTranspose1d", None), ("Conv1d", 1)])
@on_both
def test_normalised_weights(lib, form, name, kind, dim):
    utils = lib.nn.utils
    wrap = getattr(utils if form == "hook" else utils.parametrizations, name)
    layer = wrap(getattr(lib.nn, kind)(3, 4, 2), dim=dim)
    x = lib.randn(2, 3, 5)
    output = layer(x) + layer(x)
    found = [output, gradients(lib, output, layer.parameters()), snapshot(layer), repr(layer)]
    found.append(layer.state_dict()._metadata)
    if form == "hook":
        getattr(utils, f"remove_{name}")(layer)
    else:
        utils.parametrize.remove_parametrizations(layer, "weight")
    return found, snapshot(layer), repr(layer)


@pytest.mark.parametrize("norm_type", [1, 2, "inf"])
@on_both
def test_gradient_clipping(lib, norm_type):
    layer = lib.nn.Linear(3, 4)
    layer(lib.randn(5, 3)).square().sum().backward()
    norms = [lib.nn.utils.clip_grad_norm_(layer.parameters(), top, norm_type) for top in (1e3, 1)]
    lib.nn.utils.clip_grad_value_(layer.bias, 0.05)
    return norms, layer.weight.grad, layer.bias.grad


@on_both
def test_containers(lib):
    nn = lib.nn
    chain = nn.Sequential(nn.ReLU(), nn.Tanh()) * 2 + nn.Sequential(nn.Linear(1, 2))
    chain.insert(1, nn.GELU())
    del chain[3]
    named = nn.Sequential(OrderedDict(a=nn.ReLU(), b=chain[1:3]))
    listed = nn.ModuleList([nn.ReLU(), nn.ReLU(), chain, chain, None])
    listed.insert(0, named)
    values = nn.ParameterList([lib.ones(2, 3), 1]).append(lib.zeros(1))
    table = nn.ParameterDict({"b": lib.ones(2).double(), "a": 3}) | {"c": lib.ones(1)}
    everything = nn.ModuleDict({"z": listed, "y": values, "x": table, "w": nn.ModuleList()})
    names = [name for name, _ in everything.named_modules(remove_duplicate=False)]
    return repr(everything), snapshot(everything), names, repr(listed[1:3]), repr(chain[-1].bias)


@pytest.mark.parametrize("input_needs_grad", [True, False])
@on_both
def test_order_and_arguments_of_hooks(lib, input_needs_grad):
    model = lib.nn.Sequential(lib.nn.Linear(2, 3), lib.nn.Tanh(), lib.nn.GRU(3, 2))
    calls = []
    for name, module in model.named_modules():
        for kind in ("forward_pre", "forward", "full_backward_pre", "full_backward"):
            register = getattr(module, f"register_{kind}_hook")
            register(lambda _, *args, tag=(name, kind): calls.append((tag, args)))
    model(lib.randn(4, 2).requires_grad_(input_needs_grad))[0].sum().backward()
    return calls


@on_both
def test_adaptive_softmax_predictions(lib):
    layer, x = lib.nn.AdaptiveLogSoftmaxWithLoss(8, 6, [2, 4], 2.0), lib.randn(30, 8) * 9
    return layer.log_prob(x), layer.predict(x)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    "mode, options",
    [
        ("nearest", {}),
        ("nearest-exact", {}),
        ("lanczos", {"antialias": True}),
        *itertools.product(
            ["bilinear", "bicubic"], [{}, {"align_corners": True}, {"antialias": True}]
        ),
    ],
)
@on_both
def test_interpolation(lib, dtype, mode, options):
    x = lib.randn(1, 2, 7, 10, dtype=getattr(lib, dtype)).requires_grad_()
    sizes = [{"size": size} for size in [(1, 3), (7, 25), (21, 6), (14, 4)]]
    factors = [{"scale_factor": factor} for factor in [0.3, 0.6, 1.5, (2, 3.3)]]
    outputs = [
        lib.nn.functional.interpolate(x, mode=mode, **options, **how) for how in sizes + factors
    ]
    return outputs, outputs[0].grad_fn.name(), gradients(lib, outputs, [x])


@on_both
def test_nearest_resizing_of_small_images_that_keep_or_double_their_size(lib):
    x = lib.arange(8.0).reshape(1, 1, 4, 2)
    return lib.nn.functional.interpolate(x, scale_factor=(2.2, 1.4))


@on_both
def test_spectral_norm_loads_the_older_kind_of_checkpoint(lib):
    layer = lib.nn.utils.spectral_norm(lib.nn.Linear(3, 2))
    layer(lib.ones(3))
    state = {key: value for key, value in snapshot(layer).items() if key != "weight_v"}
    layer.load_state_dict(state | {"weight": layer.weight.detach()})
    return layer.eval()(lib.ones(3))


@on_both
def test_skipping_initialisation_and_choosing_a_kernel_change_no_numbers(lib):
    layer = lib.nn.utils.skip_init(lib.nn.Linear, 2, 3)
    with lib.nn.attention.sdpa_kernel([lib.nn.attention.SDPBackend.MATH]):
        x = lib.randn(1, 2, 3)
        return repr(layer), lib.nn.functional.scaled_dot_product_attention(x, x, x)


@on_both
def test_node_names(lib):
    F, x = lib.nn.functional, lib.rand(1, 4, 4, 4).requires_grad_()
    losses = "l1_loss smooth_l1_loss huber_loss soft_margin_loss binary_cross_entropy".split()
    results = [getattr(F, name)(x, x.detach()) for name in losses]
    results += [F.pad(x, (1, 1, 1, 1), mode) for mode in ("constant", "reflect", "replicate")]
    results += [F.pixel_shuffle(x, 2), F.pixel_unshuffle(x, 2), F.channel_shuffle(x, 2)]
    return [result.grad_fn.name() for result in results]
