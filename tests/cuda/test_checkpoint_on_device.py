"""A checkpoint puts tensors back, and checks its repeat, on a GPU too."""

import pytest

import glassgrad as gg
from glassgrad.testing import assert_close
from glassgrad.utils.checkpoint import checkpoint


@pytest.mark.parametrize("use_reentrant", [False, True])
def test_repeat_on_the_device(cupy, use_reentrant):
    x = gg.linspace(0, 1, 101, device="cuda").requires_grad_()
    mask, calls, gain = gg.ones(101, device="cuda"), gg.zeros(1, device="cuda"), [1.0]

    def function(x):
        calls.add_(1)
        return (x * mask * gain[0]).sin()

    first, second = (checkpoint(function, x, use_reentrant=use_reentrant) for _ in range(2))
    mask[:50] = 0
    first.sum().backward()
    assert_close(x.grad, x.detach().cos())
    assert calls.item() == 2

    gain[0] = 2.0
    with pytest.warns(gg.RecomputationWarning):
        second.sum().backward()
