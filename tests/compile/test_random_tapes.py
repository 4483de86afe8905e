"""Random runs of views, writes and arithmetic, where fusing and sharing memory could go wrong.

For a long run, set GLASSGRAD_PROGRAMS to the number of programs.
"""

import os
import random

import pytest
from support.guarded import needs_compiler
from support.twins import compare

import glassgrad as gg

pytestmark = needs_compiler

COUNT = int(os.environ.get("GLASSGRAD_PROGRAMS", 30))
# Each gives a square of the same size, or a part that broadcasts to one.
READS = (
    lambda a, b, i: a * b,
    lambda a, b, i: a + b,
    lambda a, b, i: a - 0.5 * b[i],
    lambda a, b, i: a.tanh(),
    lambda a, b, i: a.t(),
    lambda a, b, i: a[:],
    lambda a, b, i: a.clone(),
    lambda a, b, i: a.detach(),
    lambda a, b, i: a.roll(i, i % 2),
    lambda a, b, i: (a @ b).sin() + a,
    lambda a, b, i: a + b @ a.t() / len(a),
    lambda a, b, i: a * b.sum(0).cos() + b.sum().sin(),
    lambda a, b, i: a * b[:, i : i + 1],
    lambda a, b, i: gg.where(a > 0.31, a, b),
    lambda a, b, i: gg.cat([a[i:], b[:i]]),
    lambda a, b, i: gg.stack(a.unbind(1)),
    lambda a, b, i: a.softmax(i % 2),
    lambda a, b, i: a[gg.arange(len(a)).flip(0)],
    lambda a, b, i: gg.zeros_like(a),
    lambda a, b, i: a + gg.rand_like(a),
)
WRITES = (
    lambda a, b, i: a.mul_(0.5),
    lambda a, b, i: a.add_(b.sin()),
    lambda a, b, i: a.add_((a @ b) / len(a)),
    lambda a, b, i: a.copy_(b.cos()),
    lambda a, b, i: a.tanh_(),
    lambda a, b, i: a[i].mul_(b[0].clone()),
    lambda a, b, i: a[:, i].zero_(),
    lambda a, b, i: a[i:].copy_(b[: len(b) - i] * 2),
    lambda a, b, i: a.__setitem__(i, a[i - 1].tanh() * b[i]),
    lambda a, b, i: a.__setitem__((i, 0), b[0, i] * 3),
    lambda a, b, i: a.diagonal().add_(1),
)


def drawn(seed):
    draw = random.Random(seed)
    size = draw.choice([2, 3, 5, 8, 11, 17, 33])
    steps = tuple(
        (draw.choice(WRITES if draw.random() < 0.3 else READS), *draw.choices(range(97), k=3))
        for _ in range(draw.randrange(3, 9))
    )
    return size, steps * draw.choice([1, 3]), draw.choice(["inside", "outside", "twice"])


def run(steps, x, w):
    made = [x * 1, w * 1]
    for step, first, second, index in steps:
        a, b = made[-1 - first % min(len(made), 4)], made[second % len(made)]
        if step not in WRITES:
            made.append(step(a, b, index % len(a)))
        else:
            step(a, b, index % len(a))
    return made[-1] * x + made[len(made) // 2].sin() * w


@pytest.mark.parametrize("first", range(0, COUNT, 10))
def test_a_replay_gives_what_the_plain_call_does(first):
    hits = 0
    for seed in range(first, first + 10):
        size, steps, backward = drawn(seed)

        def step(x, w, steps=steps, backward=backward):
            result = run(steps, x, w)
            if backward == "outside":
                return result
            loss = result.sin().sum()
            if backward == "twice":
                loss = loss + gg.autograd.grad(loss, x, create_graph=True)[0].square().sum()
            loss.backward()
            return result.detach()

        def program(compile, size=size, step=step):
            compiled = compile(step)
            for _ in range(4):
                x, w = (gg.rand(size, size, dtype=gg.float64).requires_grad_() for _ in "xw")
                if (result := compiled(x, w)).requires_grad:
                    result.sin().sum().backward()
                yield result, x.grad, w.grad

        hits += compare(program).hits > 0
    assert hits >= 7
