"""Programs that PyTorch refuses, but that ran on a release with the right result, still run."""

import types

import numpy as np
import pytest

import glassgrad as gg
from glassgrad.testing import assert_close


def closure_step(scaler, optimizer, loss):
    def closure():
        optimizer.zero_grad()
        scaler.scale(value := loss()).backward()
        scaler.unscale_(optimizer)
        return value

    scaler.step(optimizer, closure)
    scaler.update()


def clip_after_each_part(scaler, optimizer, loss):
    optimizer.zero_grad()
    for _ in range(3):
        scaler.scale(loss()).backward()
        scaler.unscale_(optimizer)
        gg.nn.utils.clip_grad_value_(optimizer.param_groups[0]["params"], 5)
    scaler.step(optimizer)
    scaler.update()


def never_update(scaler, optimizer, loss):
    optimizer.zero_grad()
    scaler.scale(loss()).backward()
    scaler.unscale_(optimizer)
    scaler.step(optimizer)


def step_twice(scaler, optimizer, loss):
    never_update(scaler, optimizer, loss)
    scaler.step(optimizer)
    scaler.update()


def update_after_each_part(scaler, optimizer, loss):
    optimizer.zero_grad()
    scaler.scale(loss()).backward()
    scaler.update()
    scaler.scale(loss()).backward()
    scaler.step(optimizer)
    scaler.update()


@pytest.mark.parametrize(
    ("step", "kind"),
    [
        (closure_step, "LBFGS"),
        (closure_step, "SGD"),
        (clip_after_each_part, "SGD"),
        (never_update, "SGD"),
        (step_twice, "SGD"),
        (update_after_each_part, "SGD"),
    ],
)
def test_a_scaler_used_out_of_turn_trains_as_a_disabled_one(step, kind):
    def trained(enabled):
        w = gg.tensor([1.0, -2.0], requires_grad=True)
        optimizer = getattr(gg.optim, kind)([w], lr=0.05)
        scaler = gg.GradScaler("cpu", enabled=enabled)
        for _ in range(3):
            step(scaler, optimizer, lambda: w.square().sum())
        return w

    with pytest.warns(UserWarning, match=r"Closure use|update"):
        assert_close(trained(True), trained(False))


def test_float16_gradients_end_the_scaling():
    w = gg.ones(1, dtype=gg.float16, requires_grad=True)
    optimizer, scaler = gg.optim.SGD([w], lr=0.125), gg.GradScaler("cpu")

    with pytest.warns(UserWarning, match="FP16 gradients"):
        for _ in range(3):
            optimizer.zero_grad()
            scaler.scale(w.sum()).backward()
            scaler.step(optimizer)
            scaler.update()

    assert (w.item(), scaler.get_scale()) == (0.75, 1)  # The first step overflowed.


def test_vmap_lets_each_slice_draw_from_a_generator_of_ones_own():
    own, twin = gg.Generator().manual_seed(1), gg.Generator().manual_seed(1)

    with pytest.warns(UserWarning, match="randomness error mode"):
        drawn = gg.vmap(lambda x: x + gg.rand((), generator=own))(gg.zeros(3))

    assert drawn.tolist() == [gg.rand((), generator=twin).item() for _ in range(3)]
    with pytest.raises(RuntimeError, match="randomness error mode"):
        gg.vmap(lambda x: x + gg.rand(()))(gg.zeros(3))


class Slotted:
    __slots__ = ("kept", "unset")


@pytest.mark.parametrize(
    "make",
    [gg.nn.ReLU, Slotted, lambda: type("Holder", (), {}), lambda: types.ModuleType("holder")],
    ids=["layer", "slots", "class", "module"],
)
def test_a_tensor_kept_in_an_attribute_under_vmap_is_the_last_slice(make):
    holder = make()

    def keep(x):
        holder.kept = x * 2
        return x

    gg.vmap(keep)(gg.arange(3.0))

    assert holder.kept.item() == 4


def test_is_meta_can_be_assigned_but_stays_true_to_the_device():
    x = gg.ones(1)

    x.is_meta = False
    with pytest.warns(UserWarning, match="stays False"):
        x.is_meta = True

    assert not x.is_meta


def test_a_profile_can_be_started_twice():
    with gg.profiler.profile() as profile, pytest.warns(UserWarning, match="already enabled"):
        profile.start()
        gg.ones(1).exp()

    assert "exp" in profile.key_averages().table()


def test_an_array_can_give_a_shape_or_sample_points():
    x, array = gg.tensor([1.0, 3.0]), np.array([[0.0], [2.0]])

    assert x.view_as(array).shape == x.reshape_as(array).shape == (2, 1)
    assert x[:1].expand_as(array).shape == (2, 1)
    assert gg.trapezoid(x, array[:, 0]) == 4
