import contextlib
import gc
import weakref

import pytest

import glassgrad as gg
from glassgrad import nn
from glassgrad.testing import assert_close
from glassgrad.utils.checkpoint import (
    CheckpointError,
    checkpoint,
    checkpoint_sequential,
    set_checkpoint_early_stop,
)

both_forms = pytest.mark.parametrize("use_reentrant", [False, True])


def leaf():
    return gg.tensor([0.5, -1.0, 2.0], dtype=gg.float64, requires_grad=True)


def recomputed(function, **options):
    return lambda *args, **kwargs: checkpoint(
        function, *args, use_reentrant=False, **options, **kwargs
    )


def gradient(function):
    x = leaf()
    function(x).sum().backward()
    return x.grad


@both_forms
def test_segments_with_dropout_give_the_same_gradients_and_random_stream(use_reentrant):
    def run(call):
        gg.manual_seed(0)
        model = nn.Sequential(
            *(part for _ in range(3) for part in (nn.Linear(3, 3), nn.Dropout(0.2), nn.Tanh()))
        ).double()
        return gradient(lambda x: call(model, x)), [p.grad for p in model.parameters()], gg.rand(1)

    assert_close(
        run(lambda model, x: checkpoint_sequential(model, 3, x, use_reentrant)),
        run(lambda model, x: model(x)),
    )


@both_forms
def test_activations_are_not_kept(use_reentrant):
    alive = []

    def function(x, label):
        hidden = x.exp()
        alive.append(weakref.ref(hidden._array))
        return hidden.sin(), label

    gc.disable()
    try:
        x = leaf()
        y, label = checkpoint(function, x, "label", use_reentrant=use_reentrant)
        assert alive[0]() is None and label == "label"
        y.sum().backward(retain_graph=True)
        assert alive[1]() is None
    finally:
        gc.enable()
    assert_close(x.grad, x.exp().cos() * x.exp())


def test_function_may_write_over_its_saved_values_and_its_argument():
    def function(x):
        hidden = x.mul_(2).exp()
        hidden += x
        hidden[0] = hidden[1] * hidden[2]
        return hidden.sin()

    expected = gradient(lambda x: function(x * 1))
    assert_close(gradient(lambda x: recomputed(function)(x * 1)), expected)


@pytest.mark.parametrize("early_stop", [False, True])
def test_nested_checkpoints_differentiate_twice_and_forward(early_stop):
    def inner(x, power):
        (slope,) = gg.autograd.grad(x.sin().sum(), x, create_graph=True)
        return slope.exp() ** power

    function = recomputed(lambda x: recomputed(inner)(x.tanh(), power=2) * x)
    with set_checkpoint_early_stop(early_stop):
        assert gg.autograd.gradcheck(function, leaf())
        assert gg.autograd.gradgradcheck(function, leaf(), check_fwd_over_rev=True)


@pytest.mark.parametrize(("early_stop", "ends"), [(True, 1), (False, 2)])
def test_repeat_stops_once_it_has_every_value(early_stop, ends):
    events = []

    def function(x):
        events.append("start")
        y = x.sin().cos()
        events.append("end")
        return y

    gradient(recomputed(function, early_stop=early_stop))
    assert (events.count("start"), events.count("end")) == (2, ends)


def test_each_run_has_its_own_context():
    events = []

    @contextlib.contextmanager
    def noting(name):
        yield
        events.append(name)

    gradient(recomputed(gg.sin, context_fn=lambda: (noting("forward"), noting("again"))))
    assert events == ["forward", "again"]


def test_saved_value_can_be_read_outside_backward():
    x = leaf()
    assert_close(recomputed(gg.exp)(x).grad_fn._saved_result, x.exp())


@pytest.mark.parametrize(
    ("second", "options", "phrase"),
    [
        (lambda x: x + 1, {}, "different number of tensors"),
        (lambda x: x[:2].sin(), {}, "different metadata"),
        (lambda x: x.sin().sin(), {"early_stop": False}, "trying to save more tensors"),
        (
            lambda x: x[:2].cos(),
            {"debug": True},
            r"(?s)original forward:.*sin\(float64\[3\]\).*cos\(float64\[2\]\)",
        ),
    ],
)
def test_function_that_runs_differently_is_caught(second, options, phrase):
    runs = iter([gg.sin, second])
    with pytest.raises(CheckpointError, match=phrase):
        gradient(recomputed(lambda x: next(runs)(x), **options))


def test_limits_of_the_reentrant_form_are_named():
    x = leaf()
    with pytest.raises(RuntimeError, match=r"incompatible with \.grad\(\)"):
        gg.autograd.grad(checkpoint(gg.sum, x, use_reentrant=True), x)
    with pytest.raises(ValueError, match="Unexpected keyword arguments: dim"):
        checkpoint(gg.sum, x, use_reentrant=True, dim=0)
    with pytest.warns(UserWarning, match="None of the inputs"):
        checkpoint(gg.sum, x.detach(), use_reentrant=True)
    with pytest.warns(UserWarning, match="passed explicitly"):
        checkpoint(gg.sum, x)
