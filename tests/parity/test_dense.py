"""Linear, convolution, pooling, attention and recurrent layers, at sizes that are compiled."""

import numpy as np
import pytest
import torch

import glassgrad as gg


def heads(x):
    return [part.view(3, 45, 4, 16).transpose(1, 2) for part in x.split(64, 2)]


def last(library, x):
    return x.contiguous(memory_format=library.channels_last)


def recurrent(library, kind, x, **options):
    library.manual_seed(0)
    layer = getattr(library.nn, kind)(20, 48, 2, bidirectional=True, dtype=x.dtype, **options)
    output, state = layer(x)
    return output + sum(part.sum() for part in state)


IMAGE, FILTERS = (5, 6, 21, 19), (18, 6, 3, 3)
# Each case is a function of the library, its `nn.functional` and the inputs, then their shapes.
CASES = {
    "linear": (lambda t, F, x, w, b: F.linear(x, w, b), (7, 33, 50), (70, 50), (70,)),
    "linear of a transpose": (lambda t, F, x, w: F.linear(x.T, w), (50, 200), (70, 50)),
    "linear with a wide bias": (lambda t, F, x, w, b: F.linear(x, w, b), (4, 5), (3, 5), (4, 1)),
    "conv1d": (lambda t, F, x, w: F.conv1d(x, w, None, 2, 3, 2), (3, 8, 300), (20, 8, 5)),
    "conv2d": (lambda t, F, x, w, b: F.conv2d(x, w, b, (2, 1), 1), IMAGE, FILTERS, (18,)),
    "conv2d, channels last": (
        lambda t, F, x, w: F.conv2d(last(t, x), w, padding=1),
        IMAGE,
        FILTERS,
    ),
    "conv2d, same": (lambda t, F, x, w: F.conv2d(x, w, padding="same"), IMAGE, (9, 6, 2, 4)),
    "conv2d, groups": (lambda t, F, x, w: F.conv2d(x, w, groups=3), IMAGE, (18, 2, 3, 3)),
    "depthwise": (lambda t, F, x, w: F.conv2d(x, w, None, 1, 2, 1, 6), IMAGE, (6, 1, 5, 5)),
    "conv3d": (lambda t, F, x, w: F.conv3d(x, w, padding=1), (2, 3, 8, 9, 7), (8, 3, 3, 2, 3)),
    "transposed": (
        lambda t, F, x, w, b: F.conv_transpose2d(x, w, b, 2, 1, 1),
        IMAGE,
        (6, 5, 4, 4),
        (5,),
    ),
    "transposed, dilated": (
        lambda t, F, x, w: F.conv_transpose2d(x, w, None, 1, 1, 2, 2, 3),
        IMAGE,
        (6, 5, 3, 3),
    ),
    "conv_tbc": (lambda t, F, x, w, b: F.conv_tbc(x, w, b, 1), (9, 2, 3), (3, 3, 4), (4,)),
    "fold": (lambda t, F, x: F.fold(x, (7, 8), (2, 3), (2, 1), 1, 2), (2, 12, 16)),
    "max pool": (lambda t, F, x: F.max_pool2d(x, 3, 2, 1, ceil_mode=True), (9, *IMAGE[1:])),
    "max pool, channels last": (lambda t, F, x: F.max_pool2d(last(t, x), 3, 1), IMAGE),
    "average pool": (lambda t, F, x: F.avg_pool2d(x, 4, 2, 2, True, False), IMAGE),
    "adaptive average": (lambda t, F, x: F.adaptive_avg_pool2d(x, (30, None)), (9, *IMAGE[1:])),
    "adaptive max": (lambda t, F, x: F.adaptive_max_pool3d(x, (4, 13, 7)), (9, *IMAGE[1:])),
    "lp pool": (lambda t, F, x: F.lp_pool2d(x.relu(), 3, 2, ceil_mode=True), IMAGE),
    "lp pool, infinite": (lambda t, F, x: F.lp_pool1d(x, -np.inf, 3), (2, 3, 9)),
    "unpool": (
        lambda t, F, x: F.max_unpool2d(*F.max_pool2d_with_indices(x, 2), 2, output_size=x.shape),
        IMAGE,
    ),
    "fractional 2d": (lambda t, F, x: F.fractional_max_pool2d(x, (2, 3), (9, 6)), IMAGE),
    "fractional 3d": (
        lambda t, F, x: F.fractional_max_pool3d(x, 2, output_ratio=(0.5, 0.6, 0.7)),
        IMAGE,
    ),
    "causal attention": (
        lambda t, F, x: F.scaled_dot_product_attention(*heads(x), is_causal=True),
        (3, 45, 192),
    ),
    "masked attention": (
        lambda t, F, x, m: F.scaled_dot_product_attention(*heads(x), m > 1.5) + m.sum(),
        (3, 45, 192),
        (3, 1, 45, 45),
    ),
    "attention with a learned bias": (
        lambda t, F, x, m: F.scaled_dot_product_attention(*heads(x), m).contiguous(),
        (3, 45, 192),
        (4, 45, 45),
    ),
    "attention with dropout": (
        lambda t, F, x: F.scaled_dot_product_attention(*heads(x), dropout_p=0.3),
        (3, 45, 192),
    ),
    "grouped attention": (
        lambda t, F, q, k: F.scaled_dot_product_attention(q, k, k, enable_gqa=True),
        (2, 6, 40, 16),
        (2, 2, 50, 16),
    ),
    "broadcast attention": (
        lambda t, F, q, k, m: F.scaled_dot_product_attention(q, k, k, m, scale=0.1),
        (2, 1, 3, 9, 4),
        (2, 3, 7, 4),
        (7,),
    ),
    "LSTM": (lambda t, F, x: recurrent(t, "LSTM", x), (9, 5, 20)),
    "projected LSTM": (lambda t, F, x: recurrent(t, "LSTM", x, proj_size=7), (4, 2, 20)),
    "GRU": (lambda t, F, x: recurrent(t, "GRU", x), (4, 2, 20)),
    "RNN": (lambda t, F, x: recurrent(t, "RNN", x, nonlinearity="relu", bias=False), (4, 2, 20)),
}


def run(library, case, dtype):
    function, *shapes = CASES[case]
    rng = np.random.default_rng(0)
    inputs = [library.from_numpy(rng.standard_normal(shape).astype(dtype)) for shape in shapes]
    library.manual_seed(1)
    output = function(library, library.nn.functional, *(x.requires_grad_() for x in inputs))
    seed = library.from_numpy(rng.standard_normal(output.shape).astype(dtype))
    return output.detach(), *library.autograd.grad(output, inputs, seed)


@pytest.mark.filterwarnings("ignore:Using padding='same'", "ignore:LSTM with projections")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("case", CASES)
def test_values_strides_and_gradients_match(case, dtype):
    ours, theirs = run(gg, case, dtype), run(torch, case, dtype)

    assert ours[0].stride() == theirs[0].stride()
    for got, want in zip(ours, theirs, strict=True):
        tolerance = 100 * np.finfo(dtype).eps * want.abs().max().item()
        np.testing.assert_allclose(got.numpy(), want.numpy(), 0, tolerance, strict=True)


def test_max_pooling_breaks_ties_and_picks_nans_alike():
    image = np.random.default_rng(0).choice(
        [0, 1, np.nan, -np.inf], (40, 20, 20), p=[0.3, 0.1, 0.1, 0.5]
    )
    for planes in (image[:1], image):
        ours, theirs = (
            t.nn.functional.max_pool2d_with_indices(t.from_numpy(planes), 3, 1, 1)
            for t in (gg, torch)
        )
        for got, want in zip(ours, theirs):
            np.testing.assert_array_equal(got.numpy(), want.numpy(), strict=True)
