"""Shapes that never recur leave memory behind only in caches that have a bound."""

import functools
import gc
import itertools
import os
import sys

import pytest
from support.guarded import needs_compiler

import glassgrad as gg
from glassgrad._core import capacity
from glassgrad._transforms.capture import products
from glassgrad.nn import functional as F

STEPS = int(os.environ.get("SHAPE_STEPS", 200))


def blocks_outside_bounded_caches():
    gc.collect()
    for each in gc.get_objects():
        if type(each) is functools._lru_cache_wrapper and each.cache_info().maxsize:
            each.cache_clear()
    capacity._tables.clear()
    gc.collect()
    return sys.getallocatedblocks()


@pytest.mark.parametrize(
    "wrap", [lambda f: f, gg.compile, gg.vmap], ids=["eager", "compile", "vmap"]
)
def test_memory_is_flat(wrap):
    linear, convolution = gg.nn.Linear(4, 4), gg.nn.Conv1d(4, 4, 3, padding=1)
    optimizer = gg.optim.Adam([*linear.parameters(), *convolution.parameters()])

    def model(x):
        hidden = F.layer_norm(linear(x).tanh(), (4,)).reshape(-1, x.shape[-2], 4)
        hidden = F.scaled_dot_product_attention(hidden, hidden, hidden, is_causal=True)
        hidden = F.max_pool1d(F.pad(convolution(hidden.mT), (1, 1), "replicate"), 2)
        hidden[..., 0] = 0
        return gg.einsum("bij,bij->b", hidden, hidden).sum()

    function = wrap(model)
    shapes = ((1 + step % 20, 2 + step // 20, 4) for step in itertools.count())

    def train(steps, repeats):
        for shape in itertools.islice(shapes, steps):
            for _ in range(repeats):
                optimizer.zero_grad()
                function(gg.ones(shape)).sum().backward()
                optimizer.step()
        return blocks_outside_bounded_caches()

    before = train(40, 3)
    assert train(STEPS, 1) - before < 150


@needs_compiler
def test_only_so_many_products_get_machine_code_of_their_own(monkeypatch):
    monkeypatch.setattr(products, "_ever_chosen", set())
    monkeypatch.setattr(products, "_MOST_KINDS_EVER", 1)
    weight, has_own = gg.eye(4) * 2, []
    for rows in (2, 3, 2):
        compiled = gg.compile(lambda x: x @ weight @ weight)
        assert [compiled(gg.ones(rows, 4)).sum().item() for _ in range(3)] == [16 * rows] * 3
        ((program,),) = compiled._compiled.programs.values()
        has_own.append("product" in program.tapes[0].kernels)
    assert has_own == [True, False, True]
