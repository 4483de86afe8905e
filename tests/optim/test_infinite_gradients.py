"""Infinite gradients that become NaN after backward."""

import math

import pytest
from support.alarms import one_warning, train
from support.checks import close, leaf, next_line

import glassgrad as gg
from glassgrad import nn, optim

pytestmark = pytest.mark.filterwarnings("error")
NAN = gg.NanGradientWarning


@pytest.mark.parametrize("kind", [optim.Adam, optim.RMSprop, optim.Adagrad, optim.NAdam])
@pytest.mark.parametrize("size", [2, 100_000])
def test_step_that_turns_it_into_nan(kind, size):
    w = gg.arange(float(size)).requires_grad_()
    with one_warning(NAN) as places:
        places.append(next_line())
        train(kind([w]), lambda: w.sqrt().sum(), steps=2)
    assert w[0].isnan()


def test_closure_of_lbfgs():
    w = leaf([0.0, 1.0])
    optimizer = optim.LBFGS([w], max_iter=3)

    def closure():
        optimizer.zero_grad()
        loss = w.sqrt().sum()
        loss.backward()
        return loss

    with pytest.warns(NAN, match="(?s)infinite gradient.*SqrtBackward0"):
        optimizer.step(closure)


def test_overflow_in_the_forward_pass():
    w = leaf([1000.0, 1.0])
    with one_warning(NAN) as places:
        places.append(next_line())
        big = w.exp()
        big.sum().backward()
        optim.Adam([w]).step()


def test_infinity_in_the_data():
    w = leaf([1.0])
    with one_warning(NAN) as places:
        places.append(next_line())
        (w * math.inf).sum().backward()
        places.append(next_line())
        optim.Adam([w]).step()


@pytest.mark.parametrize("keeps_the_norm", [False, True])
def test_clipping_that_turns_it_into_nan(keeps_the_norm):
    w = leaf([0.0, 1.0])
    with one_warning(NAN) as places:
        places.append(next_line())
        loss = w.sqrt().sum()
        loss.backward()
        if keeps_the_norm:
            places.append(next_line())
            norm = nn.utils.clip_grad_norm_([w], 1.0)
            assert norm.isinf()
        else:
            places.append(next_line())
            nn.utils.clip_grad_norm_([w], 1.0)
        optim.SGD([w]).step()


@pytest.mark.parametrize("repair", ["skip", "clip by value", "nan_to_num"])
def test_infinite_gradient_that_is_dealt_with_is_quiet(repair):
    w, offsets = leaf([0.0, 1.0]), (0, 1, 1)
    optimizer = optim.Adam([w])
    for offset in offsets:
        optimizer.zero_grad()
        (w + offset).sqrt().sum().backward()
        if repair == "clip by value":
            nn.utils.clip_grad_value_([w], 1.0)
        elif repair == "nan_to_num":
            w.grad.nan_to_num_(posinf=0)
        if nn.utils.clip_grad_norm_([w], 1.0).isfinite():
            optimizer.step()
    assert w.isfinite().all() and w[1] < 1


def test_infinite_slope_that_is_only_read_is_quiet():
    x = leaf([0.0, 1.0])
    x.sqrt().sum().backward()
    close(x.grad, [math.inf, 0.5])
