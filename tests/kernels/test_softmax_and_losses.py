"""The kernels of softmax and of the losses, against the bodies of their ops."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.layouts import (
    any_shape,
    assert_agree,
    dtypes,
    examples,
    generators,
    on_numpy,
    on_threads,
    scattered,
    thread_counts,
)

from glassgrad._core.state import local
from glassgrad._graph.op import OPS
from glassgrad._kernels import compiler

if not compiler.can_build():
    pytest.skip("there is no native code", allow_module_level=True)

flags = st.booleans()
reductions = st.sampled_from(["none", "mean", "sum"])


def checked(name, count, *args, **rounding):
    """The results of the op's kernel, which agree with those of its body."""
    with on_threads(count):
        got = OPS[name].kernel.on_arrays(*args)
    with on_numpy():
        want = OPS[name].body(np, *args)
    if name == "fused_cross_entropy":  # The kernel's maximum passes over a NaN; its total has it.
        want = (*want[:3], np.where(np.isnan(got[4]), got[3], want[3]), want[4])
    for one, other in zip(got, want, strict=True) if type(got) is tuple else [(got, want)]:
        if one.dtype.kind == "f":
            assert_agree(one, np.asarray(other), **rounding)
        else:
            np.testing.assert_array_equal(one, other, strict=True)
    return got


@pytest.mark.parametrize("name", ["softmax", "log_softmax"])
@examples
@given(generators, dtypes, st.integers(1, 4), thread_counts, flags)
def test_softmax_and_its_gradient_match_numpy(name, rng, dtype, ndim, count, specials):
    x = scattered(rng, any_shape(rng, ndim), dtype, specials)
    grad, dim = scattered(rng, x.shape, dtype), int(rng.integers(ndim))

    result = checked(f"{name}_along", count, x, dim, ulps=64, terms=1)
    checked("softmax_backward", count, grad, result, dim, name != "softmax", ulps=64, terms=1)


@pytest.mark.parametrize("name", ["softmax", "log_softmax"])
def test_short_rows_that_are_taken_together(name):
    rng = np.random.default_rng(0)
    for shape in [(8, 1), (33, 3), (70, 10), (9, 17), (65, 48)]:
        checked(f"{name}_along", 1, rng.standard_normal(shape, np.float32), 1, ulps=64, terms=1)


@pytest.mark.parametrize("dim", [0, 1])
def test_softmax_reports_a_nan_only_when_a_whole_line_is_masked(dim):
    scores = np.where(np.tri(201, dtype=bool), 1.0, -np.inf)
    softmax = OPS["softmax_along"].kernel.on_arrays
    with on_threads(2):
        local.state.invalid = False
        softmax(scores, dim)
        assert not local.state.invalid
        scores[-1, -1] = scores[0, 0] = -np.inf
        softmax(scores, dim)
        assert local.state.invalid


@pytest.mark.parametrize("of_logits", [False, True])
@examples
@given(generators, dtypes, thread_counts, reductions, flags)
def test_likelihoods_and_their_gradients_match_numpy(of_logits, rng, dtype, count, how, specials):
    shape = any_shape(rng, 2 if of_logits else int(rng.integers(2, 5)))
    x = scattered(rng, shape, dtype, specials)
    x *= 50
    target = rng.integers(-1, shape[1], (shape[:1] + shape[2:])[::-1]).T
    target.flat[0] = 0
    weight = rng.uniform(1, 2, 2 * shape[1]).astype(dtype)[::2] if rng.random() < 0.5 else None

    name = "fused_cross_entropy" if of_logits else "nll_loss"
    terms = 50 * target.size**0.5 if how == "sum" else 0
    loss, classes, slopes, *rest = checked(name, count, x, target, weight, how, -1, terms=terms)
    grad = scattered(rng, loss.shape, dtype, specials)
    if of_logits:
        checked("cross_entropy_backward", count, x, grad, slopes, classes, *rest, terms=1)
    else:
        checked("nll_loss_backward", count, grad, slopes, classes, shape)


@pytest.mark.parametrize("name", ["nll_loss", "fused_cross_entropy"])
@pytest.mark.parametrize("target", [[0, 3], [-1, 0], [0], [[0], [1]], [-100, -100]])
def test_a_likelihood_declines_classes_that_do_not_fit_and_a_mean_of_nothing(name, target):
    arguments = np.zeros((2, 3)), np.array(target), None, "mean", -100
    assert OPS[name].kernel.on_arrays(*arguments) is None


LOSSES = "mse_loss huber_loss smooth_l1_loss binary_cross_entropy binary_cross_entropy_with_logits"


def loss_arguments(name, rng, x, target, reduction):
    weight = np.broadcast_to(rng.random(x.shape[-1:]).astype(x.dtype), x.shape)
    weight = weight if rng.random() < 0.5 else None
    given = {"weight": weight, "pos_weight": weight, "reduction": reduction}
    return x, target, *[given.get(parameter, 0.7) for parameter in OPS[name].parameters[2:]]


@pytest.mark.parametrize("name", LOSSES.split())
@examples
@given(generators, dtypes, st.integers(0, 3), thread_counts, reductions)
def test_an_elementwise_loss_matches_numpy(name, rng, dtype, ndim, count, reduction):
    shape = any_shape(rng, ndim)
    x, target = scattered(rng, shape, dtype), scattered(rng, shape, dtype)
    if name.startswith("binary"):
        np.clip(target, 0, 1, target)
    if name == "binary_cross_entropy":
        np.clip(x, 0, 1, x)
    if reduction == "none":
        x, target = x.copy(), target.copy()

    checked(name, count, *loss_arguments(name, rng, x, target, reduction), ulps=64)


@pytest.mark.parametrize("name", LOSSES.split())
@pytest.mark.parametrize("x", [[0.5, np.nan], [0.5], []])
def test_an_elementwise_loss_declines_nans_unequal_shapes_and_nothing(name, x):
    x, target = np.array(x), np.ones(2 if x else 0)
    arguments = loss_arguments(name, np.random.default_rng(0), x, target, "mean")
    assert OPS[name].kernel.on_arrays(*arguments) is None
