"""Gradients that reach one tensor through several of its parts add up."""

import random

import pytest

import glassgrad as gg

PARTS = [
    lambda y: y,
    lambda y: y[1:],
    lambda y: y[:, :3],
    lambda y: y.chunk(2, 1)[1],
    lambda y: y.unbind(0)[2],
    lambda y: y.diagonal(),
    lambda y: y.t()[1:3],
    lambda y: y[::2, None],
    lambda y: y[0].expand(3, -1)[1:],
    lambda y: y[[0, 0, 1]],
    lambda y: y.unfold(0, 2, 1)[1:],
    lambda y: y.reshape(-1)[3:9],
]


@pytest.mark.parametrize("dtype", [gg.bfloat16, gg.float16, gg.float32], ids=str)
@pytest.mark.parametrize("create_graph", [False, True])
def test_an_element_counts_once_for_each_part_that_has_it(dtype, create_graph):
    draw = random.Random(0)
    for turn in range(40):
        parts, turned = draw.choices(PARTS, k=4), gg.t if turn % 2 else lambda x: x
        numbers = gg.arange(24).view(4, 6)
        counts = gg.cat([part(turned(numbers)).flatten() for part in parts]).bincount(minlength=24)
        w = (numbers % 3).to(dtype).requires_grad_()
        y = turned(w) * 1

        loss = sum(part(y).square().float().sum() for part in parts)
        (grad,) = gg.autograd.grad(loss, w, create_graph=create_graph)

        assert grad.tolist() == (2 * (numbers % 3) * counts.view(4, 6)).tolist()
