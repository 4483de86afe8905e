import copy

import pytest

import glassgrad as gg
from glassgrad import nn
from glassgrad.nn.modules import module as every_module


def record_backward(module):
    seen = []
    module.register_full_backward_hook(
        lambda _, *grads: seen.append([side[0].tolist() for side in grads])
    )
    return seen


def test_forward_hooks_replace_arguments_and_results_in_order():
    layer = nn.Identity()
    layer.register_forward_pre_hook(lambda _, args: args[0] + "a")
    layer.register_forward_pre_hook(lambda _, args: args[0] + "b", prepend=True)
    layer.register_forward_pre_hook(lambda _, args, kw: ((), {"input": args[0]}), with_kwargs=True)
    handle = layer.register_forward_hook(lambda _, a, kw, out: out + kw["input"], with_kwargs=True)

    assert layer("") == "baba"
    handle.remove()
    assert layer("") == "ba"
    layer._forward_pre_hooks.clear()
    assert layer("") == ""


def test_global_hooks_run_first_and_stop_when_removed():
    layer = nn.Identity()
    layer.register_forward_hook(lambda _, args, out: out + "own")

    with every_module.register_module_forward_hook(lambda _, args, out: out + "global "):
        assert layer("") == "global own"
    assert layer("") == "own"


def test_a_registration_hook_can_substitute_the_member():
    with every_module.register_module_module_registration_hook(lambda *_: nn.Tanh()):
        assert isinstance(nn.Sequential(nn.ReLU())[0], nn.Tanh)


def test_only_always_call_hooks_run_after_an_error():
    broken, calls = nn.Module(), []
    broken.register_forward_hook(lambda *_: calls.append("ordinary"))
    broken.register_forward_hook(lambda *_: calls.append("always"), always_call=True)

    with pytest.raises(NotImplementedError, match='missing the required "forward"'):
        broken()

    assert calls == ["always"]


def test_a_backward_hook_works_on_an_in_place_layer():
    relu = nn.ReLU(inplace=True)
    seen = record_backward(relu)
    x = gg.tensor([-1.0, 2.0], requires_grad=True)
    hidden = x * 2

    assert relu(hidden) is hidden
    hidden.backward(gg.tensor([3.0, 5.0]))

    assert hidden.tolist() == [0, 4]
    assert seen == [[[0, 5], [3, 5]]]
    assert x.grad.tolist() == [0, 10]


def test_a_backward_hook_works_before_an_in_place_layer():
    model = nn.Sequential(nn.Identity(), nn.ReLU(inplace=True))
    seen = record_backward(model[0])

    model(gg.tensor([-1.0, 2.0], requires_grad=True) * 1).sum().backward()

    assert seen == [[[0, 1], [0, 1]]]


def test_an_input_written_by_a_hooked_module_has_the_gradient_of_its_new_values():
    class TriplesItsInput(nn.Module):
        def forward(self, x):
            return x.mul_(3).sum()

    module = TriplesItsInput()
    record_backward(module)
    x = gg.ones(3, requires_grad=True)
    hidden = x * 1

    (module(hidden[1:]) + hidden.sum()).backward()

    assert x.grad.tolist() == [1, 6, 6]


def test_a_skip_connection_is_no_part_of_grad_input():
    layer = nn.LeakyReLU(0.5)
    seen = record_backward(layer)
    x = gg.tensor([-1.0], requires_grad=True)

    (layer(x) + x).sum().backward()

    assert seen == [[[0.5], [1]]]


def test_backward_hooks_replace_gradients():
    layer = nn.Identity()
    layer.register_full_backward_pre_hook(lambda _, grads: (grads[0] * 2,))
    layer.register_full_backward_hook(lambda _, grads, __: (grads[0] + 1,))
    x = gg.ones((), requires_grad=True)

    layer(x).backward()

    assert x.grad == 3


def test_a_hooked_module_differentiates_twice():
    layer = nn.Tanh()
    record_backward(layer)
    x = gg.tensor(0.5, requires_grad=True)

    def curvature(function):
        (slope,) = gg.autograd.grad(function(x), x, create_graph=True)
        return gg.autograd.grad(slope, x)[0].item()

    assert curvature(layer) == pytest.approx(curvature(gg.tanh))


def test_the_older_backward_hook_sees_the_last_operation():
    layer, seen = nn.ReLU(), []
    layer.register_backward_hook(lambda _, grad_input, __: seen.append(grad_input[0].tolist()))

    layer(gg.tensor([-1.0, 1.0], requires_grad=True)).sum().backward()

    assert seen == [[0, 1]]
    with pytest.raises(RuntimeError, match="Cannot use both"):
        layer.register_full_backward_hook(print)


def test_state_dict_hooks_can_rename_keys_and_follow_a_copy():
    layer, loaded = nn.Linear(1, 1), []

    def rename(state, old, new):
        state[new] = state.pop(old)

    layer.register_state_dict_post_hook(lambda _, state, *rest: rename(state, "bias", "b"))
    layer.register_load_state_dict_pre_hook(lambda _, state, *rest: rename(state, "b", "bias"))
    layer.register_load_state_dict_pre_hook(lambda module, *rest: loaded.append(module))
    layer.register_load_state_dict_post_hook(lambda _, keys: keys.unexpected_keys.clear())
    state, twin = layer.state_dict(), copy.deepcopy(layer)

    twin.load_state_dict(state | {"ignored": 1})

    assert list(state) == ["weight", "b"]
    assert loaded == [twin]
