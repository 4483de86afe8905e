"""A short roll becomes a window on its source, where nothing can tell."""

import random

import pytest
from support.guarded import needs_compiler
from support.twins import causes, compare

import glassgrad as gg

pytestmark = needs_compiler


def test_a_stencil_copies_only_the_ends():
    def program(compile):
        @compile
        def diffuse(x):
            for _ in range(10):
                x = x + 0.1 * (x.roll(1) + x.roll(-1) + x.roll(2) - 3 * x)
            return x

        for _ in range(3):
            yield diffuse(gg.rand(50))

    ((captured,),) = compare(program).programs.values()
    # The argument has no margins, so its three rolls take two copies each.
    assert "+".join(captured.tapes[0].kernels.elements()).count("copy") == 3 * 2 + 9 * 2


MOVES = {
    "roll": lambda a, b, shift: a.roll(shift, 0),
    "roll inside": lambda a, b, shift: a.roll(shift, -1),
    "add": lambda a, b, shift: a.roll(shift, 0) + b,
    "mul": lambda a, b, shift: (a * b.roll(shift, 0)).sin(),
    "write": lambda a, b, shift: a.mul_(0.5),
    "mean": lambda a, b, shift: a + b[1:].mean(0),
    "product": lambda a, b, shift: a + (a.flatten() @ b.flatten()).tanh(),
    "turn": lambda a, b, shift: a.transpose(0, -1).contiguous().transpose(0, -1),
}


@pytest.mark.parametrize("seed", range(24))
def test_random_programs_of_rolls(seed):
    draw = random.Random(seed)
    shape = draw.choice([(4,), (13,), (70,), (16, 5), (9, 1), (12, 2, 3)])
    shifts, moves = [0, 1, -1, 2, -3, 11, shape[0] - 1], list(MOVES.values())
    plan = [
        (draw.choice(moves), draw.randrange(count), draw.randrange(count), draw.choice(shifts))
        for count in range(2, 14)
    ]
    summed, copied = draw.sample(range(14), 6), draw.randrange(14)

    def mix(x, w):
        values = [x * w, x + w]
        for move, a, b, shift in plan:
            values.append(move(values[a], values[b], shift))
        return sum([values[each] for each in summed]), values[copied].detach().clone()

    def step(x, w):
        y, other = mix(x, w)
        return y.detach(), other, gg.autograd.grad(y.square().sum(), w)

    def program(compile):
        w = gg.rand(shape, dtype=gg.float64, requires_grad=True)
        compiled = compile(step if seed % 2 else mix)
        for _ in range(4):
            x = gg.rand(shape, dtype=gg.float64, requires_grad=True)
            yield (results := compiled(x, w))
            if results[0].requires_grad:
                yield gg.autograd.grad(results[0].square().sum(), (x, w))

    compiled = compare(program)
    assert compiled.hits, causes(compiled)
