import copy
import pickle

import pytest

import glassgrad as gg
from glassgrad import optim
from glassgrad.optim.optimizer import register_optimizer_step_pre_hook, required

ELEMENTWISE = "SGD Adam AdamW Adadelta Adagrad Adamax ASGD NAdam RAdam RMSprop Rprop".split()


def weight():
    return gg.tensor([1.0, -2.0], dtype=gg.float64, requires_grad=True)


def train(optimizer, steps):
    (w,) = optimizer.param_groups[0]["params"]

    def closure():
        optimizer.zero_grad()
        loss = (w**4).sum()
        loss.backward()
        return loss

    return [optimizer.step(closure).item() for _ in range(steps)]


@pytest.mark.parametrize("name", [*ELEMENTWISE, "LBFGS"])
def test_loss_falls_and_a_checkpoint_resumes_the_same_path(name):
    first = getattr(optim, name)([weight()], lr=0.01, **{"max_iter": 3} if name == "LBFGS" else {})
    losses = train(first, 3)
    assert losses[-1] < losses[0]
    w = first.param_groups[0]["params"][0].detach().clone().requires_grad_()
    second = getattr(optim, name)([w], lr=0.5)
    second.load_state_dict(copy.deepcopy(first.state_dict()))
    first.load_state_dict(first.state_dict())  # which widens the scalars of ASGD and NAdam
    third = pickle.loads(pickle.dumps(first))
    assert train(first, 3) == train(second, 3) == train(third, 3)


def test_sgd_with_momentum_takes_the_textbook_steps():
    w = weight()
    optimizer = optim.SGD([w], lr=0.1, momentum=0.5)
    for _ in range(2):
        w.grad = gg.ones_like(w)
        optimizer.step()
    assert w.tolist() == pytest.approx([0.75, -2.25])


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("SGD", {"momentum": 0.9, "nesterov": True, "weight_decay": 0.1}),
        ("SGD", {"momentum": 0.9, "dampening": 0.3, "maximize": True}),
        ("Adam", {"amsgrad": True, "weight_decay": 0.1}),
        ("AdamW", {"maximize": True}),
        *((name, {}) for name in ELEMENTWISE[3:]),
    ],
)
def test_differentiable_steps_have_the_same_values_and_right_derivatives(name, options):
    def steps(start, slope, differentiable=True):
        w = start.clone() if differentiable else start.detach().clone()
        optimizer = getattr(optim, name)([w], lr=0.1, differentiable=differentiable, **options)
        for scale in (1.0, 0.5):
            w.grad = slope * scale
            optimizer.step()
        return w

    gg.testing.assert_close(steps(weight(), weight()), steps(weight(), weight(), False))
    assert gg.autograd.gradcheck(steps, (weight(), weight()))


@pytest.mark.parametrize("fused", [False, True])
@pytest.mark.parametrize("name", ["SGD", "Adam", "Adagrad"])
def test_step_between_forward_and_backward_is_caught(name, fused):
    w = weight()
    optimizer = getattr(optim, name)([w], lr=0.1, fused=fused)
    loss = (w * w).sum()
    w.grad = gg.ones_like(w)
    optimizer.step()
    assert w._version == (0 if fused else 1)
    with (
        pytest.warns(gg.OverwrittenValueWarning)
        if fused
        else pytest.raises(RuntimeError, match="inplace")
    ):
        loss.backward()


def test_hooks_run_once_around_a_subclass_that_calls_super():
    class Logged(optim.SGD):
        def step(self, closure=None):
            events.append("step")
            return super().step(closure)

    events = []
    optimizer = Logged([weight()])
    optimizer.register_step_post_hook(lambda *_: events.append("after"))
    optimizer.register_step_pre_hook(lambda _, args, kwargs: (args, {"closure": lambda: 7}))
    with register_optimizer_step_pre_hook(lambda *_: events.append("before")):
        assert optimizer.step() == 7
    optimizer.step()
    assert events == ["before", "step", "after", "step", "after"]


def test_state_dict_hooks_can_replace_what_is_saved_and_loaded():
    optimizer = optim.SGD([weight()], lr=0.1)
    optimizer.register_state_dict_post_hook(lambda _, saved: {"outer": saved})
    optimizer.register_state_dict_post_hook(lambda _, saved: {"inner": saved}, prepend=True)
    optimizer.register_load_state_dict_pre_hook(lambda _, saved: saved["outer"]["inner"])
    saved = optimizer.state_dict()
    optimizer.param_groups[0]["lr"] = 5
    optimizer.load_state_dict(saved)
    assert optimizer.param_groups[0]["lr"] == 0.1


def test_old_checkpoint_with_a_plain_step_and_fewer_options_loads():
    w = weight()
    optimizer = optim.Adam([w])
    state = {"step": 3, "exp_avg": gg.zeros(2), "exp_avg_sq": gg.ones(2)}
    optimizer.load_state_dict({"state": {7: state}, "param_groups": [{"lr": 0.1, "params": [7]}]})
    train(optimizer, 1)
    assert optimizer.state[w]["step"].item() == 4
    assert optimizer.state[w]["exp_avg"].dtype == gg.float64


class KeepsEverything(optim.SGD):
    def __getstate__(self):
        return vars(self)


def test_subclass_that_pickles_all_its_attributes_leaves_the_hooks_behind():
    optimizer = KeepsEverything([weight()], lr=0.01)
    optimizer.register_step_post_hook(lambda *_: None)
    assert train(pickle.loads(pickle.dumps(optimizer)), 2) == train(optimizer, 2)


def test_zero_grad_can_keep_the_buffers():
    w = weight()
    (w * w).sum().backward()
    before = w.grad
    optim.SGD([w]).zero_grad(set_to_none=False)
    assert w.grad is before and before.tolist() == [0, 0]


@pytest.mark.parametrize(
    ("make", "error", "phrase"),
    [
        (lambda w: optim.SGD(w), TypeError, "iterable of Tensors or dicts"),
        (lambda w: optim.SGD([]), ValueError, "empty parameter list"),
        (lambda w: optim.SGD([1]), TypeError, "can only optimize Tensors"),
        (lambda w: optim.SGD([w * 2]), ValueError, "non-leaf"),
        (lambda w: optim.SGD([{"params": {w}}]), TypeError, "ordered collections"),
        (lambda w: optim.SGD([{"params": w}, {"params": w}]), ValueError, "more than one"),
        (lambda w: optim.SGD([("w", w), weight()]), ValueError, "with/without names"),
        (lambda w: optim.SGD([w], lr=-1), ValueError, "Invalid learning rate: -1"),
        (lambda w: optim.SGD([w], nesterov=True), ValueError, "requires a momentum"),
        (lambda w: optim.Adam([w], betas=(0.9, 1.0)), ValueError, "beta parameter at index 1"),
        (lambda w: optim.Optimizer([w], {"lr": required}), ValueError, "required optimization"),
        (lambda w: optim.LBFGS([w], line_search_fn="x").step(None), RuntimeError, "strong_wolfe"),
    ],
)
def test_bad_arguments_are_named(make, error, phrase):
    with pytest.raises(error, match=phrase):
        make(weight())


def test_lbfgs_with_line_search_finds_the_bottom_of_rosenbrocks_valley():
    w = weight()
    optimizer = optim.LBFGS([w], max_iter=100, line_search_fn="strong_wolfe")

    def closure():
        optimizer.zero_grad()
        loss = (1 - w[0]) ** 2 + 100 * (w[1] - w[0] ** 2) ** 2
        loss.backward()
        return loss

    optimizer.step(closure)
    assert w.tolist() == pytest.approx([1, 1], abs=1e-4)
