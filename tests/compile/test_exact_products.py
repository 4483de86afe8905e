"""Small products that recur get code for their exact sizes and strides."""

import random

import pytest
from support.guarded import needs_compiler
from support.twins import compare

import glassgrad as gg
import glassgrad.nn.functional as F

pytestmark = needs_compiler


def products_in(compiled):
    programs = [program for listed in compiled.programs.values() for program in listed]
    return sum(tape.kernels["product"] for program in programs for tape in program.tapes)


def matrix(draw, rows, columns, dtype):
    values = gg.randint(-3, 4, (2 * rows, columns + 3)).to(dtype)
    layout = draw.choice(["dense", "turned", "gapped"])
    part = values[::2, 1 : columns + 1]
    return {"dense": part.clone(), "turned": part.t().contiguous().t(), "gapped": part}[layout]


@pytest.mark.parametrize("seed", range(16))
def test_any_sizes_and_layouts(seed):
    def program(compile):
        draw = random.Random(seed)
        m, n, k = (draw.choice([1, 2, 3, 7, 8, 13, 25, 33, 51]) for _ in range(3))
        dtype = draw.choice([gg.float32, gg.float64])
        xs = [matrix(draw, m, k, dtype).requires_grad_() for _ in range(4)]
        w, bias = matrix(draw, k, n, dtype).requires_grad_(), gg.ones(n, dtype=dtype)

        @compile
        def step(xs, w, bias):
            total = 0
            for x in xs:
                y = x @ w + bias if seed % 2 else F.linear(x, w.t(), bias)
                total = total + y * 2 + (x @ w[:, 0])[:, None] + (x[0] @ w) + x.sum(0).sum()
            return total.detach(), gg.autograd.grad(total, [*xs, w, bias], total.detach() % 3)

        for _ in range(3):
            yield step(xs, w, bias.requires_grad_())
            bias.data += 1

    compiled = compare(program)
    assert compiled.hits
    assert products_in(compiled)


@pytest.mark.parametrize("changed", ["left", "right", "product"])
def test_a_write_between_a_product_and_its_addition(changed):
    def program(compile):
        @compile
        def step(x, w):
            x, w, total = x.clone(), w.clone(), gg.zeros(5, 9)
            for _ in range(4):
                product = x @ w.t()
                {"left": x, "right": w, "product": product}[changed].mul_(2)
                total += product
            return total

        for _ in range(3):
            yield step(gg.rand(5, 9), gg.rand(9, 9))

    assert products_in(compare(program)) == 4


def test_a_product_that_is_added_to_its_own_factor():
    def program(compile):
        @compile
        def step(x, w):
            x = x.clone()
            for _ in range(4):
                x += x @ w
            return x

        for _ in range(3):
            yield step(gg.rand(7, 50), gg.rand(50, 50) / 50)

    assert products_in(compare(program)) == 4
