"""Long graphs and long runs. These count calls and bytes, never seconds."""

import gc
import sys
import tracemalloc
import weakref

import pytest

import glassgrad as gg


def written_in_place(x):
    x = x * 1
    x[0] = x[1] * x[0]
    return x


class Same(gg.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x.clone()

    @staticmethod
    def backward(ctx, grad):
        return grad


LINKS = {
    "op": lambda x: x * x.detach(),
    "view": lambda x: x[:],
    "write": written_in_place,
    "several outputs": lambda x: gg.stack(x.unbind()),
    "function": Same.apply,
    "hook": lambda x: (x.register_hook(lambda grad: grad), x + 0)[1],
}


def run_chain(link, length):
    end = start = gg.ones(2, requires_grad=True)
    first = None
    for _ in range(length):
        end = link(end)
        first = first or weakref.ref(end.grad_fn)
    end[1].backward()
    assert start.grad.tolist() == [0, 1]
    del end
    assert first() is None


@pytest.mark.parametrize("link", LINKS)
def test_a_graph_deeper_than_the_stack_is_built_run_and_freed(link):
    run_chain(LINKS[link], 5 * sys.getrecursionlimit())


@pytest.mark.parametrize("link", LINKS)
def test_work_grows_in_proportion_to_the_graph(link):
    def calls(length):
        events = []
        sys.setprofile(lambda *_: events.append(None))
        try:
            run_chain(LINKS[link], length)
        finally:
            sys.setprofile(None)
        return len(events)

    assert calls(800) < 4.4 * calls(200)


def growth_over(steps):
    """The bytes gained over `steps` training steps, while a graph from before them is alive."""
    model = gg.nn.Sequential(gg.nn.Linear(100, 3), gg.nn.BatchNorm1d(3), gg.nn.Tanh())
    optimizer = gg.optim.Adam(model.parameters())
    data = gg.linspace(0, 1, 400).view(4, 100)
    old = model(data)

    def train(count):
        for step in range(count):
            data[step % 4] = step % 7 + 0.5
            optimizer.zero_grad()
            (model(data) - 1).square().sum().backward()
            optimizer.step()
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        before = train(100)
        gained = train(steps) - before
    finally:
        tracemalloc.stop()
    assert old.grad_fn is not None
    return gained


def test_training_beside_an_old_graph_gains_no_memory():
    assert growth_over(400) < 20_000
