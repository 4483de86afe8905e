"""Gradients that pile up over steps, and the many right ways to clear them."""

import pytest
from support.alarms import one_warning, train
from support.checks import close, leaf, next_line

import glassgrad as gg
from glassgrad import nn, optim

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("good_steps", [0, 30])
@pytest.mark.parametrize("variant", ["plain", "clipped", "accumulated", "create_graph"])
def test_training_loop_without_zero_grad(variant, good_steps):
    w = leaf(0.0)
    optimizer = optim.SGD([w], lr=0.001)
    train(optimizer, lambda: (w - 1) ** 2, good_steps)
    with one_warning() as places:
        for _ in range(24):
            for _ in range(1 + (variant == "accumulated")):
                places.append(next_line())
                ((w - 1) ** 2).backward(create_graph=variant == "create_graph")
            if variant == "clipped":
                nn.utils.clip_grad_norm_(w, 0.5)
            places.append(next_line())
            optimizer.step()


def test_parameter_that_the_models_zero_grad_misses():
    model, temperature = nn.Linear(1, 1), leaf(1.0)
    optimizer = optim.Adam([*model.parameters(), temperature])
    with one_warning() as places:
        for _ in range(20):
            model.zero_grad()
            places.append(next_line())
            (model(gg.ones(1)) / temperature).sum().backward()
            optimizer.step()


@pytest.mark.parametrize("clears", [True, False])
def test_closure(clears):
    w = leaf([0.0, 3.0])
    optimizer = optim.LBFGS([w], lr=0.01, max_iter=2)

    def closure():
        if clears:
            optimizer.zero_grad()
        loss = (w - 1).pow(4).sum()
        loss.backward()
        return loss

    if clears:
        assert [optimizer.step(closure) for _ in range(8)][-1] < 17
    else:
        with pytest.warns(gg.GradientWarning, match="not been cleared"):
            for _ in range(8):
                optimizer.step(closure)


CLEARINGS = {
    "none": lambda w, optimizer: optimizer.zero_grad(),
    "zeros": lambda w, optimizer: optimizer.zero_grad(set_to_none=False),
    "del": lambda w, _: delattr(w, "grad"),
    "zero_": lambda w, _: w.grad.zero_(),
    "data": lambda w, _: w.grad.data.zero_(),
    "detach": lambda w, _: w.grad.detach().fill_(0),
    "times zero": lambda w, _: w.grad.mul_(0),
    "subscript": lambda w, _: w.grad.__setitem__(..., 0),
    "new tensor": lambda w, _: setattr(w, "grad", gg.zeros_like(w)),
    "new data": lambda w, _: setattr(w.grad, "data", gg.zeros_like(w)),
    "numpy": lambda w, _: w.grad.numpy().fill(0),
}


@pytest.mark.parametrize("in_a_hook", [False, True])
@pytest.mark.parametrize("clear", CLEARINGS.values(), ids=CLEARINGS)
def test_every_way_of_clearing_is_quiet(clear, in_a_hook):
    w = leaf([0.0])
    optimizer = optim.SGD([w], lr=0.01)
    if in_a_hook:
        optimizer.register_step_post_hook(lambda *_: clear(w, optimizer))
    for _ in range(20):
        for _ in range(3):
            w.sum().backward()
        optimizer.step()
        if not in_a_hook:
            clear(w, optimizer)
    close(w, [-0.6])


@pytest.mark.parametrize("clear", CLEARINGS.values(), ids=CLEARINGS)
def test_gan_whose_generator_leaves_gradients_in_the_critic_is_quiet(clear):
    critic, generator = leaf([1.0]), leaf([1.0])
    optimizers = optim.SGD([critic], lr=0.01), optim.SGD([generator], lr=0.01)
    (critic * generator).sum().backward()
    for _ in range(20):
        for param, optimizer in zip((critic, generator), optimizers):
            clear(param, optimizer)
            (critic + generator).sum().backward()
            optimizer.step()
    close(critic, [0.8])


def test_gradients_that_are_assigned_decayed_or_applied_twice_are_quiet():
    assigned, decayed, reused = params = [leaf(0.0) for _ in range(3)]
    optimizer = optim.SGD(params, lr=0.1)
    reused.backward()
    for _ in range(20):
        (assigned + decayed).backward()
        (assigned.grad,) = gg.autograd.grad(2 * assigned, assigned)
        optimizer.step()
        decayed.grad.mul_(0.5)
    close(assigned, -4.0)


def test_gradient_that_is_overwritten_before_each_step_is_quiet():
    w = leaf(0.0)
    optimizer = optim.SGD([w], lr=0.1)
    for _ in range(20):
        w.backward()
        w.grad.copy_(gg.tensor(2.0))
        optimizer.step()
    close(w, -4.0)


UPDATES = [
    "with gg.no_grad(): w -= 0.01 * w.grad",
    "w.data -= 0.01 * w.grad",
    "w.data.add_(w.grad.data, alpha=-0.01)",
    "w.data = w.data - 0.01 * w.grad",
]


@pytest.mark.parametrize("update", UPDATES)
def test_descent_by_hand_that_never_clears(update):
    program = f"for _ in range(20):\n w.square().sum().backward()\n {update}"
    with one_warning() as places:
        places += ["descent.py:2", "descent.py:3"]
        exec(compile(program, "descent.py", "exec"), {"gg": gg, "w": leaf([1.0])})


@pytest.mark.parametrize("clear", [CLEARINGS[name] for name in list(CLEARINGS)[2:]])
def test_descent_by_hand_beside_a_target_that_piles_up_gradients_is_quiet(clear):
    w, target = leaf([0.0]), leaf([0.0])
    for _ in range(20):
        for _ in range(6):
            (w + target).sum().backward()
        w.data -= 0.01 * w.grad
        clear(w, None)
        target.data.lerp_(w.data, 0.5)
    close(w, [-1.2])


def test_two_optimizers_of_one_parameter_are_quiet():
    w = leaf(0.0)
    optimizers = optim.SGD([w], lr=0.1), optim.SGD([w], lr=0.1)
    for _ in range(20):
        w.grad = None
        for optimizer in optimizers:
            w.backward()
            optimizer.step()
    close(w, -6.0)
