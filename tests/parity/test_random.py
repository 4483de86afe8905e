"""With one seed, a draw gives PyTorch's numbers and leaves PyTorch's state."""

import warnings

import numpy as np
import pytest
import torch

import glassgrad as gg

FLOAT_DRAWS = [
    "t.rand(n, dtype=d)",
    "t.randn(n, dtype=d)",
    "t.empty(n, dtype=d).uniform_(-0.3, 1.7)",
    "t.empty(n, dtype=d).normal_(1.5, 0.02)",
    "t.empty(n, dtype=d).bernoulli_(0.3)",
    "t.empty(n, dtype=d).random_()",
    "t.randperm(n)",
    "F.dropout(t.ones(n, dtype=d), 0.1)",
]
OTHER_DRAWS = [
    "t.cat([t.randn(1), t.rand(2), t.randn(2), t.randn(16), t.randn(3)])",
    "t.rand(3, dtype=t.complex64)",
    "t.randn(9, dtype=t.complex128)",
    "t.randn(3, dtype=t.complex64)",
    "t.rand(size=(2, 3))",
    "t.randn(())",
    "t.rand_like(t.empty(4, 5).T)",
    "t.randn_like(t.empty(4, 5).T)",
    "t.randint_like(t.empty(2, 3), 7)",
    "t.randint_like(t.empty(2, 3), -7, 7, dtype=t.int8)",
    "t.zeros(8, 9)[::2, 1:].normal_()",
    "t.zeros(4, 5, 3).permute(2, 0, 1).uniform_()",
    "t.empty(5).uniform_(**{'from': 2, 'to': 3})",
    "t.randint(10, (3, 4))",
    "t.randint(-5, 2**28 - 6, (9,))",
    "t.randint(2**28, size=(9,))",
    "t.randint(high=2**62, size=[9])",
    "t.randint(low=3, high=9, size=(9,), dtype=t.float32)",
    "t.randint(2, (9,), dtype=t.bool)",
    "t.randperm(7, dtype=t.float64)",
    "t.empty(9, dtype=t.int64).random_()",
    "t.empty(9, dtype=t.int32).random_()",
    "t.empty(9, dtype=t.uint8).random_()",
    "t.empty(9, dtype=t.bool).random_()",
    "t.empty(9, dtype=t.int64).random_(5, None)",
    "t.empty(9, dtype=t.int64).random_(-2**63, None)",
    "t.empty(9).random_(to=4)",
    "t.empty(20).exponential_(2.5)",
    "t.empty(20).cauchy_(1, 2)",
    "t.empty(20, dtype=t.int64).geometric_(0.2)",
    "t.empty(21).log_normal_()",
    "t.bernoulli(t.rand(4, 5).T)",
    "t.bernoulli(t.rand(20, dtype=t.float64))",
    "t.empty(4, 5).bernoulli(0.2)",
    "t.empty(4, 5, dtype=t.bool).T.bernoulli_(t.rand(4))",
    "t.normal(2, 3, (4, 5))",
    "t.normal(t.rand(20), 0.5)",
    "t.normal(1.0, t.rand(3))",
    "t.normal(t.rand(4, 1), t.rand(5))",
    "t.poisson(t.rand(300) * 30 * (t.rand(300) > 0.1))",
    "t.poisson(t.full((50,), 1e4))",
    "t.multinomial(t.rand(3, 50), 1)",
    "t.multinomial(t.rand(50, 3).T, 7)",
    "t.multinomial(t.rand(50, dtype=t.float64), 50)",
    "t.rand(3, 50).multinomial(70, replacement=True)",
    "t.rand(50).multinomial(1, replacement=True)",
    "t.rand(5, generator=t.Generator())",
    "t.rand(5, generator=t.Generator().manual_seed(-3))",
    "F.dropout(t.ones(6, 7).T)",
    "F.dropout(t.ones(6, 7), 0.3, inplace=True)",
    "F.dropout(t.ones(6), 1.0)",
    "F.dropout1d(t.ones(9, 2))",
    "F.dropout2d(t.ones(3, 4, 2, 2))",
    "F.dropout3d(t.ones(5, 2, 2, 2), inplace=True)",
    "F.alpha_dropout(t.rand(20), 0.3, True)",
    "F.feature_alpha_dropout(t.rand(3, 4, 2), 0.3, True)",
    "F.rrelu(t.randn(4, 5), training=True)",
    "F.gumbel_softmax(t.randn(4, 5), 0.5)",
    "F.gumbel_softmax(t.randn(4, 5), hard=True, dim=0)",
]


def assert_same_draw(expression, dtype="float32", n=0):
    results = []
    for t in (gg, torch):
        t.manual_seed(1234)
        value = eval(expression, {"t": t, "F": t.nn.functional, "d": getattr(t, dtype), "n": n})
        plain = value.float() if value.dtype is t.bfloat16 else value
        following = t.cat([t.randn(3), t.rand(3)]).numpy()
        results.append((plain.numpy(), following, str(value.dtype), value.stride()))
    (got, got_next, *got_form), (want, want_next, *want_form) = results

    assert got_form == want_form
    np.testing.assert_array_equal(got_next, want_next)
    if want.dtype.kind in "biu" or expression.startswith(("t.rand(n", "F.dropout(")):
        np.testing.assert_array_equal(got, want)
    else:
        # The two libraries' logarithms and sines round differently.
        tolerance = 8 * np.finfo(want.dtype).eps if dtype != "bfloat16" else 2**-7
        np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("n", [0, 1, 15, 16, 37, 40_003])
@pytest.mark.parametrize("dtype", ["float32", "float64", "float16", "bfloat16"])
@pytest.mark.parametrize("expression", FLOAT_DRAWS)
def test_a_draw_of_any_size_and_float_dtype_matches(expression, dtype, n):
    assert_same_draw(expression, dtype, n)


@pytest.mark.parametrize("expression", OTHER_DRAWS)
def test_a_draw_matches(expression):
    assert_same_draw(expression)


@pytest.mark.parametrize("used", [0, 1, 619, 620, 621, 2000])
def test_a_saved_state_moves_both_ways(used):
    for t in (gg, torch):
        t.manual_seed(2**40 + 5)
        if used:
            t.randn(1), t.rand(used)
    ours, theirs = gg.get_rng_state().numpy(), torch.get_rng_state().numpy()

    there = torch.Generator().set_state(torch.from_numpy(ours))
    here = gg.Generator().set_state(gg.from_numpy(theirs))

    assert here.initial_seed() == there.initial_seed() == 2**40 + 5
    expected = torch.cat([torch.randn(5), torch.rand(700)]).tolist()
    for t, generator in ((gg, here), (torch, there)):
        drawn = [t.randn(5, generator=generator), t.rand(700, generator=generator)]
        assert t.cat(drawn).tolist() == expected


@pytest.mark.parametrize(
    "expression",
    [
        "t.bernoulli(x)",
        "t.poisson(x)",
        "t.normal(x, 1.0)",
        "t.normal(0.0, x)",
        "t.normal(x, x)",
        "x.clone().uniform_()",
        "x.clone().normal_()",
        "x.clone().bernoulli_(0.5)",
        "x.clone().random_(3)",
    ],
)
def test_a_draw_has_pytorchs_node_and_a_zero_gradient(expression):
    results = []
    for t in (gg, torch):
        x = t.full((3,), 0.5, requires_grad=True)
        value = eval(expression, {"t": t, "x": x})
        value.sum().backward()
        results.append((type(value.grad_fn).__name__, x.grad.tolist()))

    assert results[0] == results[1]


@pytest.mark.parametrize(
    "expression",
    [
        "t.rand(2, dtype=t.long)",
        "t.randn(-1)",
        "t.randint(3, 3, (2,))",
        "t.randint(3, 2)",
        "t.randint(300, (2,), dtype=t.uint8)",
        "t.randperm(-1)",
        "t.randperm(300, dtype=t.uint8)",
        "x.uniform_(1, 0)",
        "x.uniform_(0, 1e39)",
        "x.normal_(0, -1)",
        "x.bernoulli_(2)",
        "t.bernoulli(x * 2)",
        "x.exponential_(0)",
        "x.geometric_(0)",
        "x.cauchy_(0, 0)",
        "x.log_normal_(0, 0)",
        "t.poisson(-x)",
        "t.normal(x, -x)",
        "t.normal(x, x[:2])",
        "t.multinomial(-x, 1)",
        "t.multinomial(x * 0, 2, True)",
        "t.multinomial(x, 4)",
        "t.multinomial(x, 0)",
        "t.multinomial(x.long(), 1)",
        "t.manual_seed(2**64)",
        "t.Generator().manual_seed(1.5)",
        "t.set_rng_state(x)",
        "t.set_rng_state(x.byte())",
        "t.set_rng_state(t.zeros(5056).byte())",
        "t.rand(2, generator=1)",
        "x.requires_grad_().normal_()",
        "x[:1].expand(3).uniform_()",
    ],
)
def test_a_bad_argument_raises_pytorchs_exception(expression):
    with warnings.catch_warnings(action="ignore"), pytest.raises(Exception) as expected:
        eval(expression, {"t": torch, "x": torch.ones(3)})
    with pytest.raises(expected.type):
        eval(expression, {"t": gg, "x": gg.ones(3)})
