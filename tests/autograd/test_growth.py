"""Loops over one tensor: at ten times the size, they take ten times the memory and the work."""

import tracemalloc

import numpy as np
import pytest

import glassgrad as gg
from glassgrad._graph import journal

WIDTH = 64


def one(i):
    return gg.tensor([i])


def grid(i):
    return gg.full((1, WIDTH), i)


def row_mask(out, i):
    return (gg.arange(len(out)) == i)[:, None]


WRITES = {
    "setitem": lambda out, i, row: out.__setitem__(i, row[0]),
    "index_put_": lambda out, i, row: out.index_put_((one(i),), row),
    "index_copy_": lambda out, i, row: out.index_copy_(0, one(i), row),
    "index_add_": lambda out, i, row: out.index_add_(0, one(i), row),
    "index_fill_": lambda out, i, row: out.index_fill_(0, one(i), row.mean()),
    "index_reduce_": lambda out, i, row: out.index_reduce_(0, one(i), row, "amax"),
    "scatter_": lambda out, i, row: out.scatter_(0, grid(i), row),
    "scatter_add_": lambda out, i, row: out.scatter_add_(0, grid(i), row),
    "scatter_reduce_": lambda out, i, row: out.scatter_reduce_(0, grid(i), row, "mean"),
    "put_": lambda out, i, row: out.put_(gg.arange(WIDTH) + i * WIDTH, row),
    "masked_fill_": lambda out, i, row: out.masked_fill_(row_mask(out, i), row.mean()),
    "masked_scatter_": lambda out, i, row: out.masked_scatter_(row_mask(out, i), row),
}


def peak(run, size):
    tracemalloc.start()
    try:
        run(size)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def assert_linear(run):
    run(20)  # imports and caches
    # Python's free lists hide some of the small run. Quadratic growth gives over 40.
    assert peak(run, 200) < 20 * peak(run, 20)


def differentiate(loss, w, order):
    if order == 2:
        loss = gg.autograd.grad(loss, w, create_graph=True)[0].sum()
    loss.backward()


@pytest.mark.parametrize(
    ("write", "order"),
    [*((name, 1) for name in WRITES), ("setitem", 2), ("index_copy_", 2), ("scatter_add_", 2)],
)
def test_recurrence_takes_linear_memory(write, order):
    def run(size):
        w, out = gg.ones(1, WIDTH, requires_grad=True), gg.zeros(size, WIDTH)
        for i in range(1, size):
            WRITES[write](out, i, (out[i - 1] * w + 0.1).tanh())
        differentiate(out.sum(), w, order)

    assert_linear(run)


@pytest.mark.parametrize("write", [name for name in WRITES if "masked" not in name])
def test_write_allocates_nothing_of_the_size_of_its_target(write):
    out, row = gg.zeros(4000, WIDTH), gg.ones(1, WIDTH, requires_grad=True)
    WRITES[write](out, 1, row)
    assert peak(lambda i: WRITES[write](out, i, row), 2) < out.nbytes / 20


def read_through_data(size):
    w, out = gg.ones(WIDTH, requires_grad=True), gg.ones(size, WIDTH)
    for i in range(1, size):
        out[i] = out.data[i - 1] * w
    out.sum().backward()
    assert w.grad.tolist() == [size - 1] * WIDTH


def write_through_data(size):
    w, cache, loss = gg.ones(WIDTH, requires_grad=True), gg.ones(size, WIDTH), 0
    for i in range(1, size):
        alias = cache.data
        row = alias[i - 1] * w
        alias[i] = row.detach()
        loss = loss + row.sum()
    loss.backward()
    assert w.grad.tolist() == [size - 1] * WIDTH


def write_real_parts(size):
    w, out = gg.ones(WIDTH, requires_grad=True), gg.full((size, WIDTH), 1j)
    for i in range(1, size):
        out.real[i] = out[i - 1].imag * w
    out.real.sum().backward()
    assert w.grad.tolist() == [size - 1] * WIDTH


@pytest.mark.parametrize("run", [read_through_data, write_through_data, write_real_parts])
def test_loop_through_another_view_of_the_memory_is_linear(run, monkeypatch):
    assert_linear(run)
    logged, record = [], journal.Journal.record

    def counted(self, storage, array, *rest):
        logged.append(array.size)
        record(self, storage, array, *rest)

    monkeypatch.setattr(journal.Journal, "record", counted)
    run(200)
    assert np.sum(logged) <= 200 * WIDTH
