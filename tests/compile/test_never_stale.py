"""Whatever changes between calls, and whatever a call does besides, compiling changes nothing."""

import collections
import itertools
import random
import threading
import types

import numpy as np
import pytest
from support.checks import next_line
from support.guarded import needs_compiler
from support.twins import causes, compare

import glassgrad as gg
from glassgrad import nn

pytestmark = needs_compiler
SCALE = 1.0


class Slotted:
    __slots__ = ("value",)


class Settings:
    shared = 1.0

    @property
    def doubled(self):
        return 2 * self.value


def world():
    w = types.SimpleNamespace(
        items=[1.0, 2.0], table={"a": 1.0}, array=np.ones(3), queue=collections.deque([1.0]),
        members={1}, slotted=Slotted(), settings=Settings(), counter=itertools.count(), log=[],
        python=random.Random(0), numpy=np.random.default_rng(0), own=gg.Generator().manual_seed(1),
        buffer=gg.ones(3), layer=nn.Linear(3, 3), drop=nn.Dropout(0.5), name="a", steps=0,
        helper=lambda x, by=1.0: x * by, lazy=(i for i in range(99)), mirror=np.ones(3, "f"),
    )  # fmt: skip
    w.slotted.value = w.settings.value = w.settings.a = w.settings.b = 1.0
    w.shared = gg.from_numpy(w.mirror)
    return w


# What a function does with `x` and the world `w`, and what happens to those at turn `t`.
CASES = """
x * SCALE                                    | globals().update(SCALE=t)
x * w.items[0]                               | w.items[0] = t
x * len(w.items)                             | w.items.append(0)
x * sum(w.table.values())                    | w.table[t] = 1
x * w.table.get('b', 0)                      | w.table['b'] = t
x * w.array.sum()                            | w.array[1] = t
x * gg.tensor(w.array)                       | w.array[1] = t
x * gg.from_numpy(w.array)                   | w.array[1] = t
x * w.shared                                 | w.mirror[1] = t
x * w.queue[-1]                              | w.queue.append(t)
x * (8 in w.members)                         | w.members.add(t)
x * w.slotted.value                          | w.slotted.value = t
x * w.settings.doubled                       | w.settings.value = t
x * w.settings.shared                        | Settings.shared = t
x * w.settings.shared                        | w.settings.shared = t
x * getattr(w.settings, w.name)              | w.settings.a = t
x * getattr(w.settings, 'late', 0)           | w.settings.late = t
x * vars(w.settings)['b']                    | w.settings.b = t
x * next(w.counter)                          | pass
x * [i for i, _ in zip(w.lazy, 'a')][0]      | pass
x * w.python.random()                        | pass
x * w.numpy.random()                         | pass
x * __import__('math').pi * w.steps          | w.steps = t
x * gg.rand(3, generator=w.own)              | w.own.manual_seed(t)
x * gg.rand(3)                               | gg.manual_seed(t)
(print('', end=''), w.log.append(1), x)[2]   | pass
(w.log.append(1), x * len(w.log))[1]         | pass
(w.log.append(x.sum()), x + 1)[1]            | w.log = []
(setattr(w, 'steps', w.steps + 1), x + 1)[1] | pass
(w.items.reverse(), x * w.items[0])[1]       | pass
w.helper(x)                                  | w.helper = gg.sin
w.helper(x)                                  | w.helper.__defaults__ = (t,)
x * w.buffer                                 | w.buffer = w.buffer + 1
x * w.buffer                                 | w.buffer.data = gg.rand(3)
x * w.buffer                                 | w.buffer.unsqueeze_(0)
x * w.buffer.add_(1)                         | pass
x + w.buffer.add_(1)                         | x = w.buffer
w.layer(x)                                   | w.layer.weight.requires_grad_(t == 8)
w.layer(x)                                   | w.layer.bias = None
w.layer(x)                                   | w.layer.register_forward_hook(lambda m, i, o: -o)
w.layer(x)                                   | w.layer.weight.register_hook(lambda g: 2 * g)
w.layer(x)                                   | w.layer.forward = gg.cos
w.layer(x.to(w.layer.bias.dtype))            | w.layer.double()
w.layer(x)                                   | w.layer.weight = nn.Parameter(gg.rand(3, 3))
w.drop(x)                                    | w.drop.train(t == 8)
w.drop(x)                                    | w.drop.p = 0.1
x + gg.ones(3)                               | gg.set_default_dtype(gg.float64)
x * 2                                        | x = gg.rand(2, t).t()
x * 2                                        | x = gg.arange(3)
x.sum() if x.sum() > 0 else x.prod()         | x = -x
x * x.sum().item()                           | x = x + 1
x * (2 * x.sum().item() + 1)                 | x = x + 1
x * np.exp(x.sum().item())                   | x = x + 1
x[: x.argmax().item()]                       | x = x.flip(0)
'abc'[x.argmax().item() :]                   | x = x.flip(0)
'abcd'[x.argmax().item() : 3]                | x = x.flip(0)
1.5 * (x.argmax().item() if w.name else 2)   | x = x.flip(0)
1.5 * (x.argmax().item() or 2)               | x = x.roll(1)
1j * x.sum().item()                          | x = x + 1
x[x.argmax()]                                | x = x.flip(0)
x[x > 0.5]                                   | x = x - 0.3
f'{x.sum().item():.3f}'                      | x = x + 1
'%.3f' % x.sum().item()                      | x = x + 1
x.tolist()                                   | x = x + 1
x[gg.tensor([w.steps])]                      | w.steps = 1
x.is_leaf                                    | x = x * 1
x * 2 if x.grad is None else x.grad          | x.grad = None
"""


def changing(expression, change):
    def program(compile):
        w = world()
        namespace = globals() | {"w": w, "x": gg.tensor([0.2, 0.6, 0.9], requires_grad=True)}
        function = compile(eval(f"lambda x: {expression}", namespace))
        try:
            for namespace["t"] in range(12):
                if namespace["t"] in (4, 8):
                    namespace["x"] = (
                        namespace["x"].detach().requires_grad_(namespace["x"].requires_grad)
                    )
                    exec(change, namespace)
                result = function(x := namespace["x"])
                if getattr(result, "requires_grad", False):
                    result.sum().backward(retain_graph=True)
                yield (
                    result,
                    x.grad if x.is_leaf else None,
                    w.layer.weight.grad,
                    w.buffer,
                    w.steps,
                    w.log,
                )
        finally:
            Settings.shared = 1.0
            gg.set_default_dtype(gg.float32)

    return program


@pytest.mark.parametrize(
    "case", CASES.strip().splitlines(), ids=lambda case: " ".join(case.split())
)
def test_a_change_or_an_effect_is_never_missed(case):
    compare(changing(*map(str.strip, case.split(" | "))))


@pytest.mark.parametrize("seed", range(12))
def test_random_changes_between_steps(seed):
    def program(compile):
        chance, w = random.Random(seed), world()
        model = nn.Sequential(w.layer, nn.BatchNorm1d(3), w.drop, nn.Linear(3, 1))
        optimizer = gg.optim.SGD(model.parameters(), 0.05, momentum=0.9)
        w.rows, w.aliased, w.is_whole = 4, False, seed % 2

        def loss_of(x, y):
            out = model(x * w.items[0] + w.buffer)
            return (out.abs() if y.sum() > 0 else out**2).mean() + (x * y).mean()

        def step(x, y):
            optimizer.zero_grad(set_to_none=w.name == "a")
            (loss := inner(x, y)).backward()
            optimizer.step()
            return loss.item()

        inner, step = (loss_of, compile(step)) if w.is_whole else (compile(loss_of), step)
        changes = [
            lambda: model.train(not model.training),
            lambda: w.items.__setitem__(0, chance.choice([1.0, 2.0])),
            lambda: setattr(w, "buffer", gg.rand(3)),
            lambda: w.buffer.add_(0.1),
            lambda: setattr(w, "rows", chance.choice([4, 5])),
            lambda: setattr(w, "aliased", not w.aliased),
            lambda: setattr(w, "name", chance.choice("ab")),
            lambda: w.layer.weight.requires_grad_(not w.layer.weight.requires_grad),
            lambda: setattr(w.layer.bias, "data", gg.rand(3)),
            lambda: optimizer.param_groups[0].update(lr=chance.random() / 20),
            lambda: optimizer.load_state_dict(optimizer.state_dict()),
            lambda: w.layer.register_forward_hook(lambda module, given, out: out * 0.9),
            lambda: w.layer.bias.register_hook(lambda grad: grad * 0.5),
            lambda: w.layer._forward_hooks.clear(),
            gg.compiler.reset,
        ]
        for _ in range(60):
            if chance.random() < 0.25:
                chance.choice(changes)()
            x = gg.randn(w.rows, 3) + 0.7
            yield step(x, x if w.aliased else gg.rand(w.rows, 3)), dict(model.state_dict())

    assert compare(program).calls


def warm(function, *args):
    compiled = gg.compile(function)
    for _ in range(3):
        compiled(*args)
    assert compiled._compiled.hits, causes(compiled._compiled)
    return compiled


def test_a_step_before_backward_raises_with_the_line_that_saved():
    w, x = gg.ones(3, requires_grad=True), gg.ones(3, requires_grad=True)
    saved_at = next_line()
    loss = warm(lambda x: (w * x).sum(), x)(x)
    with gg.no_grad():
        w += 1

    with pytest.raises(RuntimeError, match="modified by an inplace operation") as caught:
        loss.backward()
    assert "MulBackward0" in str(caught.value)
    assert saved_at in str(caught.value)


def test_a_write_in_grad_mode_or_to_what_was_not_saved_leaves_the_gradient_right():
    w, x, shift = gg.ones(4, requires_grad=True), gg.full((4,), 2.0), gg.ones(4)
    out = warm(lambda x, shift: (w[:2] * x[:2] + shift[:2]).tanh(), x, shift)(x, shift)
    x[0] = 9
    with gg.no_grad():
        x[3], shift[0] = 9, 9
    out.mul_(2).sum().backward()

    assert w.grad.tolist() == pytest.approx([4 * (1 - np.tanh(3) ** 2)] * 2 + [0, 0], rel=1e-4)


def test_a_second_backward_is_refused_as_it_would_be():
    w = gg.ones(3, requires_grad=True)

    def step():
        (loss := (w * w).sum()).backward()
        return loss

    for function in (step, lambda: (w * w).sum()):
        loss = warm(function)()
        with pytest.raises(RuntimeError, match="backward through the graph a second time"):
            gg.autograd.backward([loss]), loss.backward()


@pytest.mark.parametrize("is_whole", [False, True])
def test_a_nan_that_is_born_in_a_replay_is_named(is_whole):
    w = gg.ones(2, requires_grad=True)

    def loss_of(x):
        born_at[0] = next_line() if born_at[0] is None else born_at[0]
        return gg.where(x > 0, (x * w).sqrt(), 0).sum()

    born_at = [None]
    loss_of(gg.ones(2))
    compiled = warm((lambda x: loss_of(x).backward()) if is_whole else loss_of, gg.ones(2))

    with pytest.warns(gg.NanGradientWarning, match="SqrtBackward0") as caught:
        result = compiled(-gg.ones(2))
        is_whole or result.backward()
    assert born_at[0] in str(caught[0].message)


def test_an_error_in_a_replay_is_the_plain_error_after_the_same_effects():
    count, table = gg.zeros(()), gg.ones(3)
    pick = warm(lambda i: (count.add_(1), table[i], count.add_(10))[1], gg.tensor([1]))

    with pytest.raises(IndexError, match="out of bounds"):
        pick(gg.tensor([7]))
    assert (count.item(), count._version) == (34, 7)


def test_threads_share_one_compiled_function():
    w = gg.ones(200, 200, requires_grad=True)
    compiled, wrong = warm(lambda x: (w @ x).sum(), gg.ones(200, 200)), []

    def work(number):
        for _ in range(30):
            (grad,) = gg.autograd.grad(compiled(gg.full((200, 200), float(number))), w)
            wrong.extend([number] * (not (grad == 200 * number).all()))

    threads = [threading.Thread(target=work, args=(number,)) for number in range(4)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]

    assert wrong == []


def test_a_function_that_keeps_missing_stops_being_captured():
    compiled = gg.compile(lambda x: x.clamp(SCALE, SCALE))
    try:
        for globals()["SCALE"] in range(300):
            assert compiled(gg.ones(1)).item() == SCALE
    finally:
        globals()["SCALE"] = 1.0

    assert compiled._compiled.is_stopped
    assert "`SCALE` changes from call to call" in causes(compiled._compiled)


def test_the_number_of_tapes_is_bounded():
    compiled = gg.compile(lambda x: x + 1)
    for size in range(1, 14):
        for _ in range(40):
            compiled(gg.ones(size))

    assert len(compiled._compiled.programs) == 8
